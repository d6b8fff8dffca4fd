//go:build unix

package input

import (
	"os"
	"syscall"
	"testing"
)

func TestAFIFOIsReadOnlyIfNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := syscall.Mkfifo("pipe.yaml", 0o600); err != nil {
		t.Fatal(err)
	}
	if got := summary(Paths([]string{"."}, nil, Options{})); got != "" {
		t.Errorf("the folder gave %q", got)
	}
	written := make(chan error, 1)
	go func() { written <- os.WriteFile("pipe.yaml", []byte(manifest("a")), 0o600) }()
	if got := summary(Paths([]string{"pipe.yaml"}, nil, Options{})); got != "pipe.yaml" {
		t.Fatalf("the FIFO gave %q", got)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}

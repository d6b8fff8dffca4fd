package sidecar

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestPrepareSaysWhatToFix(t *testing.T) {
	for _, c := range []struct {
		name  string
		spoil func(Dirs) error
		want  string
	}{
		{"no private volume", func(d Dirs) error { return os.Remove(d.Private) }, "mount a writable emptyDir"},
		{"no shared volume", func(d Dirs) error { return os.Remove(d.Shared) }, "mount a writable emptyDir"},
		{"a damaged key is not replaced", func(d Dirs) error { return os.WriteFile(d.KeyPairFile(), []byte("x"), 0o600) }, "delete the pod"},
	} {
		t.Run(c.name, func(t *testing.T) {
			dirs := Dirs{Private: t.TempDir(), Shared: t.TempDir()}
			if err := c.spoil(dirs); err != nil {
				t.Fatal(err)
			}
			if err := dirs.Prepare("127.0.0.1", &rest.Config{}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestPrepareRecoversFromAKilledRun(t *testing.T) {
	dirs := Dirs{Private: t.TempDir(), Shared: t.TempDir(), Projected: "/projected"}
	if err := os.Symlink("/stale", filepath.Join(dirs.Shared, "token.new")); err != nil {
		t.Fatal(err)
	}
	if err := dirs.Prepare("127.0.0.1", &rest.Config{}); err != nil {
		t.Fatal(err)
	}
	if target, err := os.Readlink(filepath.Join(dirs.Shared, "token")); target != "/projected/token" {
		t.Errorf("token links to %q, %v", target, err)
	}
}

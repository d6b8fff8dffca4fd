package controller

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"
)

func TestReloaderWaitsForTheWriter(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("old")
	duringRead := func() {}
	r, err := newReloader([]string{path}, slog.New(slog.DiscardHandler), func(*string) (*string, error) {
		text, err := os.ReadFile(path)
		duringRead()
		return new(string(text)), err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range []struct {
		name string
		do   func()
		want string
	}{
		{"a write begins", func() { write("n") }, "old"},
		{"it goes on", func() { write("ne") }, "old"},
		{"it goes on during the read", func() { duringRead = func() { write("newer") } }, "old"},
		{"it has just ended", func() { duringRead = func() {} }, "old"},
		{"the file has rested", func() {}, "newer"},
		{"the file goes", func() { _ = os.Remove(path) }, "newer"},
		{"it stays away", func() {}, "newer"},
	} {
		step.do()
		r.Poll()
		if got := *r.Current(); got != step.want {
			t.Fatalf("%s: the content is %q, want %q", step.name, got, step.want)
		}
	}
}

//go:build unix

package install

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"precast.dev/precast/internal/shim/rpp/rpptest"
)

func TestCaps(t *testing.T) {
	w := newWorld(t)
	padding := strings.Repeat("x", 4096)
	layer := rpptest.Archive(t, rpptest.File{Name: "padding", Content: padding}, rpptest.File{Name: "plugin", Content: padding})
	target := filepath.Join(w.home, "out")
	w.must(extract(bytes.NewReader(layer), "plugin", target, sizeLimits{file: 4096, archive: 1 << 20}))
	w.wantError(extract(bytes.NewReader(layer), "plugin", target, sizeLimits{file: 4095, archive: 1 << 20}), "plugin is larger than")
	w.wantError(extract(bytes.NewReader(layer), "plugin", target, sizeLimits{file: 4096, archive: 2048}), "unpacks to more than 2.0 KiB")
	w.wantError(copyVerified(io.Discard, nil, descriptor{Size: 1<<30 + 1}, defaultSizeLimits), "larger than 1024.0 MiB")
	w.wantError(copyVerified(io.Discard, strings.NewReader(padding), descriptor{Size: 10}, defaultSizeLimits), "(11 bytes)")
}

func (w *world) lockAged(age time.Duration) string {
	path, then := filepath.Join(w.home, "install.lock"), time.Now().Add(-age)
	w.must(os.WriteFile(path, nil, 0o644))
	w.must(os.Chtimes(path, then, then))
	return path
}

func TestLockIsStaleAfterAnHourAndHasOneHeir(t *testing.T) {
	w := newWorld(t)
	w.lockAged(59 * time.Minute)
	_, err := lock(w.home)
	w.wantError(err, "another install holds")

	w.lockAged(61 * time.Minute)
	heirs := make(chan func(), 16)
	var contenders sync.WaitGroup
	for range cap(heirs) {
		contenders.Go(func() {
			if unlock, err := lock(w.home); err == nil {
				heirs <- unlock
			}
		})
	}
	contenders.Wait()
	if len(heirs) != 1 {
		t.Fatalf("%d hold the lock", len(heirs))
	}

	successor := w.lockAged(0)
	(<-heirs)()
	if _, err := os.Stat(successor); err != nil {
		t.Errorf("another holder's lock was released: %v", err)
	}
}

func TestHeldLockStaysFresh(t *testing.T) {
	w := newWorld(t)
	path := w.lockAged(2 * time.Hour)
	go keepFresh(t.Context(), path, time.Millisecond)
	if wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return !isStale(path), nil }) != nil {
		t.Fatal("the lock is still stale")
	}
}

func TestDefaultRoot(t *testing.T) {
	w := newWorld(t)
	w.must(os.WriteFile(filepath.Join(w.home, "file"), nil, 0o644))
	before := w.disk()
	for system, want := range map[string]string{"opt/lib": "opt/lib", "file/lib": ".deckhouse-cli"} {
		if root, err := DefaultRoot(filepath.Join(w.home, system), false); err != nil || string(root) != filepath.Join(w.home, want) {
			t.Errorf("with %s: got %s, %v; want %s", system, root, err, want)
		}
	}
	w.wantDisk(before)
}

func TestReadOnlySystemRootServesOnlyWhatItHolds(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can write anywhere")
	}
	w := newWorld(t)
	system, home := w.Root, Root(filepath.Join(w.home, ".deckhouse-cli"))
	w.have("tool", "v1.0.0", "")
	w.must(os.Chmod(string(system), 0o555))
	t.Cleanup(func() { w.must(os.Chmod(string(system), 0o755)) })
	wantRoot := func(installed bool, want Root) {
		t.Helper()
		if root, err := DefaultRoot(string(system), installed); err != nil || root != want {
			t.Errorf("got %s, %v; want %s", root, err, want)
		}
	}
	wantRoot(true, system)
	wantRoot(false, home)
	w.Root = home
	w.have("tool", "v1.0.0", "")
	wantRoot(true, home)
}

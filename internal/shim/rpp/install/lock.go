package install

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"precast.dev/precast/internal/shim/reload"
)

const (
	lockName   = "install.lock"
	staleAfter = time.Hour
)

// lock acquires a folder's install.lock as d8 does: the lock is held while the file exists, and is stale once the file is older than staleAfter.
func lock(dir string) (unlock func(), err error) {
	path, token := filepath.Join(dir, lockName), rand.Text()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	err = claim(path, token)
	if errors.Is(err, fs.ErrExist) && isStale(path) {
		err = reclaim(path, token)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil, fmt.Errorf("another install holds %s: wait for it, or delete the file if none is running", path)
	} else if err != nil {
		return nil, err
	}
	held, release := context.WithCancel(context.Background())
	go keepFresh(held, path, time.Minute)
	return func() {
		release()
		if holder, _ := os.ReadFile(path); string(holder) == token {
			_ = os.Remove(path)
		}
		removeIfEmpty(dir)
	}, nil
}

func claim(path, token string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(token)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

func isStale(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && time.Since(info.ModTime()) > staleAfter
}

// reclaim replaces a stale lock. It holds a second lock meanwhile, or the slower of two processes would delete the faster one's new lock.
func reclaim(path, token string) error {
	guard := path + ".reclaim"
	if isStale(guard) {
		_ = os.Remove(guard)
	}
	if err := claim(guard, token); err != nil {
		return err
	}
	defer os.Remove(guard)
	if isStale(path) {
		_ = os.Remove(path)
	}
	return claim(path, token)
}

// keepFresh renews the lock's modification time, so that it does not become stale during a slow download.
func keepFresh(held context.Context, path string, every time.Duration) {
	reload.Every(held, every, func() { _ = os.Chtimes(path, time.Now(), time.Now()) })
}

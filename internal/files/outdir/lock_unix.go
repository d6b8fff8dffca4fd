//go:build unix

package outdir

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// lock waits until no other write holds the folder. Locking the folder itself
// leaves no file to commit by mistake, and nothing stale after a crash.
func lock(root *os.Root) (io.Closer, error) {
	folder, err := root.Open(".")
	if err != nil {
		return nil, err
	}
	// Any other error means that the file system cannot lock a folder, which is no reason to refuse a render.
	for {
		if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); !errors.Is(err, syscall.EINTR) {
			return folder, nil
		}
	}
}

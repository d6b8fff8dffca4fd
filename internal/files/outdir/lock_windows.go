package outdir

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	lockFile          = ".precast-lock"
	deleteOnClose     = 0x04000000        // FILE_FLAG_DELETE_ON_CLOSE
	errSharingRefused = syscall.Errno(32) // ERROR_SHARING_VIOLATION
	lockRetryInterval = 50 * time.Millisecond
)

// lock waits until no other write holds the folder. Windows cannot lock a
// folder, so this opens a file unshared, which the system deletes even after a crash.
func lock(root *os.Root) (io.Closer, error) {
	name, err := syscall.UTF16PtrFromString(filepath.Join(root.Name(), lockFile))
	if err != nil {
		return nil, err
	}
	for {
		handle, err := syscall.CreateFile(name, syscall.GENERIC_WRITE, 0, nil, syscall.OPEN_ALWAYS, deleteOnClose, 0)
		if err == nil {
			return os.NewFile(uintptr(handle), lockFile), nil
		}
		if !errors.Is(err, errSharingRefused) {
			return nil, err
		}
		time.Sleep(lockRetryInterval)
	}
}

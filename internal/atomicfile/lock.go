package atomicfile

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Lock waits for the lock on path, which is a file beside it, and makes their
// folder if need be. That file is never removed: two processes could then lock
// two of one name.
func Lock(path string) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	return func() { lock.Close() }, lock.Lock()
}

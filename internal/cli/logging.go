package cli

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// A batchWriter gathers log lines for a tenth of a second, so that a busy server
// does not make a system call for each.
type batchWriter struct {
	mu      sync.Mutex
	out     *bufio.Writer
	pending bool // a flush is on its way
}

func newBatchWriter(out io.Writer) *batchWriter {
	return &batchWriter{out: bufio.NewWriterSize(out, 64<<10)}
}

func (w *batchWriter) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.pending {
		w.pending = true
		time.AfterFunc(100*time.Millisecond, w.flush)
	}
	if len(line) > w.out.Available() {
		w.out.Flush() // so that a line is never split
	}
	return w.out.Write(line)
}

func (w *batchWriter) flush() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = false
	w.out.Flush()
}

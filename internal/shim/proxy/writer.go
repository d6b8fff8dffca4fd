package proxy

import (
	"net/http"
	"slices"
	"time"
)

// writeChunk is how many bytes a client must read within the stall timeout.
const writeChunk = 256 << 10

// deadlineWriter sets a deadline on each write. A client that has stopped reading would otherwise hold
// its buffers and upstream watches for ever. After one failure, every write fails.
type deadlineWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
	err     error
}

func (p *Proxy) newDeadlineWriter(w http.ResponseWriter) *deadlineWriter {
	return &deadlineWriter{ResponseWriter: w, control: http.NewResponseController(w), timeout: p.stallTimeout}
}

func (w *deadlineWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, writeChunk) {
		w.withDeadline(func() error {
			n, err := w.ResponseWriter.Write(chunk)
			written += n
			return err
		})
	}
	return written, w.err
}

// send writes pieces in order; a failure shows in the next FlushError.
func (w *deadlineWriter) send(pieces ...[]byte) {
	for _, piece := range pieces {
		_, _ = w.Write(piece)
	}
}

// FlushError is what http.ResponseController calls to flush.
func (w *deadlineWriter) FlushError() error {
	w.withDeadline(w.control.Flush)
	return w.err
}

// withDeadline runs one write. It clears the deadline afterwards, or HTTP/2 would reset an idle stream when the deadline passes.
func (w *deadlineWriter) withDeadline(write func() error) {
	if w.err != nil {
		return
	}
	_ = w.control.SetWriteDeadline(time.Now().Add(w.timeout))
	if w.err = write(); w.err == nil {
		_ = w.control.SetWriteDeadline(time.Time{})
	}
}

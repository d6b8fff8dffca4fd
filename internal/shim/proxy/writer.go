package proxy

import (
	"net/http"
	"slices"
	"time"
)

// writeChunk is how much a client must take within the stall timeout.
const writeChunk = 256 << 10

// impatientWriter gives up on a client that has stopped reading, which would
// otherwise hold its buffers and upstream streams for ever. After one failure
// every write fails.
type impatientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
	timeout time.Duration
	err     error
}

func (p *Proxy) impatient(w http.ResponseWriter) *impatientWriter {
	return &impatientWriter{ResponseWriter: w, control: http.NewResponseController(w), timeout: p.stallTimeout}
}

func (w *impatientWriter) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, writeChunk) {
		w.timed(func() error {
			n, err := w.ResponseWriter.Write(chunk)
			written += n
			return err
		})
	}
	return written, w.err
}

// send writes pieces in order; a failure shows in the next FlushError.
func (w *impatientWriter) send(pieces ...[]byte) {
	for _, piece := range pieces {
		_, _ = w.Write(piece)
	}
}

// FlushError is what http.ResponseController calls to flush.
func (w *impatientWriter) FlushError() error {
	w.timed(w.control.Flush)
	return w.err
}

// timed clears the deadline afterwards, as HTTP/2 would end an idle stream on it.
func (w *impatientWriter) timed(write func() error) {
	if w.err != nil {
		return
	}
	_ = w.control.SetWriteDeadline(time.Now().Add(w.timeout))
	if w.err = write(); w.err == nil {
		_ = w.control.SetWriteDeadline(time.Time{})
	}
}

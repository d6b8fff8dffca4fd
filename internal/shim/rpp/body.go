package rpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// boundedBody fails a reply that grows beyond a limit or stops arriving.
type boundedBody struct {
	body     io.ReadCloser
	patience time.Duration
	// abort cancels the request.
	abort context.CancelFunc
}

func bounded(body io.ReadCloser, limit int64, patience time.Duration, abort context.CancelFunc) io.ReadCloser {
	return boundedBody{http.MaxBytesReader(nil, body, limit), patience, abort}
}

func (b boundedBody) Read(p []byte) (int, error) {
	watchdog := time.AfterFunc(b.patience, b.abort)
	n, err := b.body.Read(p)
	if !watchdog.Stop() { // The server may answer the abort with a clean end, which would pass for a whole reply.
		return n, fmt.Errorf("the proxy sent nothing for %s", b.patience)
	}
	if over, isOver := errors.AsType[*http.MaxBytesError](err); isOver {
		err = tooLarge(over.Limit) // The original speaks of a request.
	}
	return n, err
}

func (b boundedBody) Close() error {
	defer b.abort()
	return b.body.Close()
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the reply is larger than the limit of %d MiB", limit/mebibyte)
}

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
	body         io.ReadCloser
	stallTimeout time.Duration
	// abort cancels the request when no data arrives for stallTimeout.
	abort context.CancelFunc
}

func bounded(body io.ReadCloser, limit int64, stallTimeout time.Duration, abort context.CancelFunc) io.ReadCloser {
	return boundedBody{http.MaxBytesReader(nil, body, limit), stallTimeout, abort}
}

func (b boundedBody) Read(p []byte) (int, error) {
	watchdog := time.AfterFunc(b.stallTimeout, b.abort)
	n, err := b.body.Read(p)
	if !watchdog.Stop() { // After the abort the body may end cleanly, which would look like a complete response.
		return n, fmt.Errorf("the proxy sent nothing for %s", b.stallTimeout)
	}
	if over, isOver := errors.AsType[*http.MaxBytesError](err); isOver {
		err = tooLarge(over.Limit) // MaxBytesError's own message is about a request body.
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

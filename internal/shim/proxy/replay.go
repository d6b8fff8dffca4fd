package proxy

import (
	"bytes"
	"io"
	"net/http"
)

// maxReplayBytes is the largest body that the API server takes for an object.
const maxReplayBytes = 3 << 20

// replayable lets the transport send a request again if the server retires the
// connection before handling it. Servers do so to balance load, to shut down,
// and after any caller's unauthenticated request. A body that is larger or of
// unknown length is a stream, and is left as it is.
func replayable(r *http.Request) (*http.Request, error) {
	if r.GetBody != nil || r.Body == nil || r.ContentLength <= 0 || r.ContentLength > maxReplayBytes {
		return r, nil
	}
	defer r.Body.Close()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	copied := *r
	copied.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	copied.Body, _ = copied.GetBody()
	return &copied, nil
}

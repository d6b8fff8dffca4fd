package proxy

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"
	"k8s.io/client-go/rest"
)

func TestBodiesCanBeSentAgain(t *testing.T) {
	r, err := replayable(httptest.NewRequest(http.MethodPost, "/", strings.NewReader("a write")))
	if err != nil || r.GetBody == nil {
		t.Fatalf("the body cannot be sent again: %v", err)
	}
	expect(t, r.Body, "a write")
	again, err := r.GetBody()
	if err != nil {
		t.Fatal(err)
	}
	expect(t, again, "a write")
}

// A merged watch has a stream for each namespace, and all of them wait while its client is slow.
// On synctest's clock, the server's deadline passes only once nothing more can be sent.
func TestUnreadWatchHoldsLittle(t *testing.T) { synctest.Test(t, testUnreadWatchHoldsLittle) }

func testUnreadWatchHoldsLittle(t *testing.T) {
	const want = 256 << 10
	taken := make(chan int, 1)
	memory := bufconn.Listen(1 << 20)
	server := &httptest.Server{Listener: memory, EnableHTTP2: true, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		control, sent := http.NewResponseController(w), 0
		_ = control.Flush()
		for chunk := make([]byte, 16<<10); sent <= want; sent += len(chunk) {
			_ = control.SetWriteDeadline(time.Now().Add(500 * time.Millisecond))
			if _, err := w.Write(chunk); err != nil {
				break
			}
		}
		taken <- sent
	})}}
	server.StartTLS()
	t.Cleanup(server.Close)
	u, err := newUpstream(&rest.Config{
		Host: server.URL, TLSClientConfig: rest.TLSClientConfig{Insecure: true},
		Proxy: func(*http.Request) (*url.URL, error) { return nil, nil },
		Dial:  func(ctx context.Context, _, _ string) (net.Conn, error) { return memory.DialContext(ctx) },
	})
	if err != nil {
		t.Fatal(err)
	}
	tenant := caller{http.Header{"Authorization": {"Bearer tenant"}}}
	stream, err := u.open(t.Context(), tenant, call{path: "/api/v1/namespaces/a/configmaps", query: url.Values{"watch": {"true"}}})
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	if got := <-taken; got > want || stream.ProtoMajor != 2 {
		t.Errorf("took in %d unread bytes over %s, want at most %d over HTTP/2", got, stream.Proto, want)
	}
}

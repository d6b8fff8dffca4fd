package proxy

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"sync"

	"precast.dev/precast/internal/shim/kube"
)

var errIntercepted = errors.New("the reply is withheld")

// passThrough relays a request and its response. intercept, if set, sees the status code first, with 200 for an
// accepted upgrade. It may return an error to respond with instead, or errIntercepted to have nothing written.
func (p *Proxy) passThrough(w http.ResponseWriter, r *http.Request, intercept func(status int) error) {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	watch := isWatch(r) && !isUpgrade(r)
	if watch {
		w = p.newDeadlineWriter(w)
	}
	relay := httputil.ReverseProxy{
		Transport:  p.upstream,
		BufferPool: copyBuffers{},
		ErrorLog:   slog.NewLogLogger(p.log.Handler(), slog.LevelDebug),
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.RawQuery = pr.In.URL.RawQuery
			pr.SetURL(p.upstream.base)
			pr.SetXForwarded()
		},
		ModifyResponse: func(reply *http.Response) error {
			status := reply.StatusCode
			if status == http.StatusSwitchingProtocols {
				status = http.StatusOK
			}
			if intercept != nil {
				if err := intercept(status); err != nil {
					return err
				}
			}
			p.metrics.requests.WithLabelValues("passed").Inc()
			if watch && reply.StatusCode == http.StatusOK {
				go p.cancelOnDrain(ctx, cancel)
				reply.Body = drainedBody{reply.Body, p.draining}
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if !errors.Is(err, errIntercepted) {
				p.fail(w, r, err)
			}
		},
	}
	relay.ServeHTTP(w, r.WithContext(ctx))
}

func (p *Proxy) cancelOnDrain(ctx context.Context, cancel func()) {
	_ = kube.Sleep(ctx, minWatchDuration)
	select {
	case <-p.draining.Done():
		cancel()
	case <-ctx.Done():
	}
}

// drainedBody turns the error of a stream that Drain cancelled into io.EOF, so that the client sees a clean end of its watch.
type drainedBody struct {
	io.ReadCloser
	draining context.Context
}

func (b drainedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && b.draining.Err() != nil {
		err = io.EOF
	}
	return n, err
}

type (
	copyBuffer  = [32 << 10]byte
	copyBuffers struct{}
)

var copyBufferPool = sync.Pool{New: func() any { return new(copyBuffer) }}

func (copyBuffers) Get() []byte  { return copyBufferPool.Get().(*copyBuffer)[:] }
func (copyBuffers) Put(b []byte) { copyBufferPool.Put((*copyBuffer)(b)) }

package kube

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
)

// backoff gives up after about 13 seconds.
var backoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 1.7, Jitter: 0.3, Steps: 10}

// Retry repeats a request after 429, 5xx or a broken connection. The request must
// be safe to repeat, since the server may have acted before its reply was lost.
func Retry[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for pauses := backoff; ; {
		result, err := request()
		if err == nil || !isTransient(err) || pauses.Steps == 0 || Sleep(ctx, pauses.Step()) != nil {
			return result, err
		}
	}
}

func isTransient(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		code := status.Status().Code
		// The server also answers 500 to a body that does not fit its schema.
		return code == http.StatusTooManyRequests || code >= 500 && !strings.Contains(err.Error(), "failed to create typed")
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || utilnet.IsProbableEOF(err) ||
		utilnet.IsTimeout(err) || strings.Contains(err.Error(), "stream error") || strings.Contains(err.Error(), "http2:")
}

// Sleep waits, unless the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}

// PollInterval is the pause between two looks at something that is awaited.
const PollInterval = 200 * time.Millisecond

// Parallelism is how many requests are under way at once.
const Parallelism = 16

// Each does work for every item, Parallelism at a time.
func Each[T any](items []T, work func(T)) {
	_ = Try(items, func(item T) error {
		work(item)
		return nil
	})
}

// Map is Each for work that has a result. The results are in the order of the items.
func Map[In, Out any](items []In, work func(In) Out) []Out {
	results, indexes := make([]Out, len(items)), make([]int, len(items))
	for i := range indexes {
		indexes[i] = i
	}
	Each(indexes, func(i int) { results[i] = work(items[i]) })
	return results
}

// Try is Each for work that can fail. It returns the first error, and starts nothing after it.
func Try[T any](items []T, work func(T) error) error {
	group, untilFailure := errgroup.WithContext(context.Background())
	group.SetLimit(Parallelism)
	for _, item := range items {
		group.Go(func() error {
			if err := untilFailure.Err(); err != nil {
				return err // The group keeps only its first error.
			}
			return work(item)
		})
	}
	return group.Wait()
}

package webhook

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/domain/admission"
)

const (
	// DefaultMaxInflightBytes suits a memory limit of 1Gi. A parsed review takes 30 times its size or more.
	DefaultMaxInflightBytes = 8 << 20
	// smallReview covers nearly every pod and workload.
	smallReview = 64 << 10
	// longestWait is the most that an API server can be told to wait for a webhook.
	longestWait = 30 * time.Second
)

// limiter bounds memory by the total size of the reviews under way.
// Small reviews have their own queue, so that they never wait behind large ones.
type limiter struct {
	small, large *semaphore.Weighted
	// capacity is that of each queue.
	capacity int64
}

func newLimiter(maxBytes int64) *limiter {
	capacity := max(1, maxBytes/2)
	return &limiter{small: semaphore.NewWeighted(capacity), large: semaphore.NewWeighted(capacity), capacity: capacity}
}

// admit waits for room for a body of that size. One that is too large for its queue, or whose size is unknown (-1), has the queue to itself.
func (l *limiter) admit(ctx context.Context, size int64, deadline time.Time) (release func(), err error) {
	queue, weight := l.large, l.capacity
	if size >= 0 {
		weight = min(size, l.capacity)
		if size <= smallReview {
			queue = l.small
		}
	}
	if !queue.TryAcquire(weight) {
		// A review that started at its deadline would skip the plugins whose failure is ignored.
		ctx, cancel := context.WithTimeout(ctx, time.Until(deadline)*3/4)
		defer cancel()
		if err := queue.Acquire(ctx, weight); err != nil {
			return nil, err
		}
	}
	return func() { queue.Release(weight) }, nil
}

// turnAway answers with a Status, since the API server shows its user no other text of a 503.
func turnAway(out http.ResponseWriter, r *http.Request, deadline time.Time) {
	// A client that is still sending would see a broken connection, and not the answer. Errors mean that it has gone.
	_ = http.NewResponseController(out).SetReadDeadline(deadline)
	_, _ = io.Copy(io.Discard, r.Body)
	status := apierrors.NewServiceUnavailable("too many reviews are under way: add replicas, or raise --max-inflight-bytes and the memory limit").Status()
	status.APIVersion, status.Kind = "v1", "Status"
	out.Header().Set("Content-Type", "application/json")
	out.WriteHeader(http.StatusServiceUnavailable)
	_ = json.NewEncoder(out).Encode(status)
}

// deadlineOf returns when the verdict is due, by the time-out that the API server puts in the URL.
func deadlineOf(r *http.Request) time.Time {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		timeout = longestWait
	}
	return time.Now().Add(admission.ReviewTime(timeout))
}

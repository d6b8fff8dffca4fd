// Package warmer warms a registry's pull-through cache with the images that admission requests name.
package warmer

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"sync"

	"github.com/distribution/reference"
	"k8s.io/utils/lru"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/domain/admission/warmerconfig"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	queueLength = 1024
	// maxSeenImages is the size of the LRU cache that keeps an image from being requested twice.
	maxSeenImages = 16384
)

type job struct {
	image string
	cache *warmerconfig.ProxyCache
}

type warmer struct {
	caches   []warmerconfig.ProxyCache
	registry registry
	log      *slog.Logger
	queue    chan job
	stop     context.CancelFunc
	workers  sync.WaitGroup

	enqueueMu sync.Mutex
	// seen holds the images that are queued, under way or warm.
	seen *lru.Cache
}

// New starts a plugin that allows every request at once and warms the cache in the background.
// It is also an io.Closer. The registry's credentials come from the variables hUSER and hPW.
func New(configuration string, log *slog.Logger) (admission.Plugin, error) {
	config, err := warmerconfig.Read(configuration)
	if err != nil {
		return nil, err
	}
	user, password := os.Getenv(warmerconfig.UserEnv), os.Getenv(warmerconfig.PasswordEnv)
	if user == "" || password == "" {
		return nil, errors.New("the registry's credentials are missing: set the environment variables hUSER and hPW")
	}
	transport, err := newTransport(config.CAFile)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &warmer{
		caches:   config.ProxyCaches,
		registry: registry{client: &http.Client{Transport: transport}, user: user, password: password},
		log:      log,
		queue:    make(chan job, queueLength),
		stop:     stop,
		seen:     lru.New(maxSeenImages),
	}
	for range config.Jobs {
		w.workers.Go(func() { w.work(ctx) })
	}
	return w, nil
}

func (w *warmer) Execute(_ context.Context, request *admission.Request) (plugin.Result, error) {
	if tree, err := node.FromJSON(request.Object); err == nil && !request.DryRun {
		for _, image := range kinds.Images(object.ID{Group: request.Group, Kind: request.Kind}, tree) {
			names := admission.ImageSpellings(image.Reference)
			if i := slices.IndexFunc(names, func(name string) bool { return w.cacheOf(name) >= 0 }); i >= 0 {
				w.enqueue(names[i])
			}
		}
	}
	return plugin.Result{Allowed: true}, nil
}

// cacheOf returns the index of the first cache that matches, or -1.
func (w *warmer) cacheOf(image string) int {
	return slices.IndexFunc(w.caches, func(c warmerconfig.ProxyCache) bool { return c.Matches(image) })
}

func (w *warmer) enqueue(image string) {
	// Only a well-formed name goes into a URL: any other could hold ../ or a query.
	if _, err := reference.Parse(image); err != nil {
		return
	}
	w.enqueueMu.Lock()
	defer w.enqueueMu.Unlock()
	if _, seen := w.seen.Get(image); seen {
		return
	}
	w.seen.Add(image, nil)
	select {
	case w.queue <- job{image, &w.caches[w.cacheOf(image)]}:
	default:
		w.seen.Remove(image)
		w.log.Warn("image not warmed: the queue is full", "image", image)
	}
}

func (w *warmer) work(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case job := <-w.queue:
			if err := w.registry.warm(ctx, job.cache, job.image); err == nil {
				w.log.Info("image warmed", "image", job.image)
			} else if ctx.Err() == nil {
				w.seen.Remove(job.image)
				w.log.Warn("image not warmed: it is tried again when next seen", "image", job.image, "error", err)
			}
		}
	}
}

// Close abandons the work that is left.
func (w *warmer) Close() error {
	w.stop()
	w.workers.Wait()
	w.registry.client.CloseIdleConnections()
	return nil
}

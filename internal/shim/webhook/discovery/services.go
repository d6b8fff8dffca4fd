package discovery

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"precast.dev/precast/internal/shim/webhook/grpcplugin"
)

const (
	// askInterval is how often each Service is asked again. A plugin's entry can change with no event, and replicas must not keep different ones.
	askInterval = 5 * time.Second
	askTimeout  = 2 * time.Second
	askAtOnce   = 16
)

// endpoint is where a Service is asked. The address is empty if it has no port.
type endpoint struct{ name, address string }

// answer is a Service's last entry, which stays in force while the plugin is down, so that its grpcUnallowOnFailure holds.
type answer struct {
	text              string
	received, failing bool
}

func endpointOf(live *unstructured.Unstructured) endpoint {
	var service corev1.Service
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &service); err != nil || len(service.Spec.Ports) == 0 {
		return endpoint{name: live.GetName()}
	}
	host := service.Name + "." + service.Namespace + ".svc"
	if service.Spec.Type == corev1.ServiceTypeExternalName {
		host = cmp.Or(strings.TrimSuffix(service.Spec.ExternalName, "."), host)
	}
	return endpoint{service.Name, net.JoinHostPort(host, strconv.Itoa(int(service.Spec.Ports[0].Port)))}
}

func (w *Watcher) keepAsking(ctx context.Context) {
	ticker := time.NewTicker(askInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-w.changed:
		}
		w.askServices(ctx)
	}
}

// askServices is the only writer of the answers, and is never called twice at once.
func (w *Watcher) askServices(ctx context.Context) {
	known, last := byName(w.services), w.answers
	answers := make(map[endpoint]answer, len(known))
	var asking errgroup.Group
	asking.SetLimit(askAtOnce)
	for _, service := range known {
		asking.Go(func() error {
			at := endpointOf(service)
			a := w.ask(ctx, at, last[at])
			w.mutex.Lock()
			defer w.mutex.Unlock()
			answers[at] = a
			return nil
		})
	}
	_ = asking.Wait() // No call returns an error.
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.answers = answers
}

func (w *Watcher) ask(ctx context.Context, at endpoint, last answer) answer {
	text, err := "", errors.New("the Service has no port")
	if at.address != "" {
		limited, cancel := context.WithTimeout(ctx, askTimeout)
		defer cancel()
		text, err = grpcplugin.Discover(limited, at.address)
	}
	if err == nil {
		return answer{text: text, received: true}
	}
	if !last.failing && ctx.Err() == nil {
		w.opts.Log.Warn("a plugin's Service does not answer", "service", at.name, "keepingItsLastEntry", last.received, "error", err)
	}
	last.failing = true
	return last
}

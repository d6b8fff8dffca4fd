package proxy

import (
	"context"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// merge is one request being answered from the caller's namespaces.
type merge struct {
	*request
	proxy  *Proxy
	format format
	set    set
	recent bool // the set is from the cache
}

// mergeIfForbidden decides what to do with the API server's status code for a cluster-wide request. If
// it returns neither a merge nor an error, the server's response is passed on.
func (p *Proxy) mergeIfForbidden(ctx context.Context, r *request, status int) (*merge, error) {
	switch status {
	case http.StatusForbidden:
		m, err := p.newMerge(ctx, r)
		return m, unlessHidden(err)
	case http.StatusOK, http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		// The caller now has cluster-wide access, but the API server cannot resume from the proxy's resourceVersion or continue token.
		if r.resumes() {
			return nil, errNoLongerMerged
		}
	}
	return nil, nil
}

// newMerge returns nil unless the kind is namespaced, or the caller's own Namespaces are served.
func (p *Proxy) newMerge(ctx context.Context, r *request) (*merge, error) {
	resource, err := p.discover(ctx, r)
	if err != nil || !resource.Namespaced && !p.servesOwnNamespaces(r) {
		return nil, err
	}
	if err := r.parseOptions(); err != nil {
		return nil, err
	}
	m := &merge{request: r, proxy: p}
	plain := metav1.TypeMeta{Kind: resource.Kind, APIVersion: r.resource.GroupVersion().String()}
	if m.format, err = negotiate(strings.Join(r.http.Header.Values("Accept"), ","), plain); err != nil {
		return nil, err
	}
	if !resource.Namespaced {
		return m, nil
	}
	if !r.options.Watch {
		m.set, m.recent = p.cachedSet(r)
	}
	if !m.recent {
		if m.set, err = p.reviewSet(ctx, r); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (m *merge) serve(w http.ResponseWriter) {
	list, watch := m.serveList, m.serveWatch
	if m.proxy.servesOwnNamespaces(m.request) {
		list, watch = m.serveNamespaceList, m.serveNamespaceWatch
	}
	mode, serve := "list", list
	if m.options.Watch {
		mode, serve = "watch", watch
	}
	m.proxy.metrics.requests.WithLabelValues(mode).Inc()
	if err := serve(m.http.Context(), m.proxy.newDeadlineWriter(w)); err != nil {
		m.proxy.fail(w, m.http, err)
	}
}

package proxy

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	discoveryLifetime = time.Minute
	maxSetLifetime    = 5 * time.Second
)

// set is the namespaces in which a caller may list a resource, in the order in which the API server lists them.
type set []string

func (s set) hash() string {
	sum := sha256.Sum256([]byte(strings.Join(s, "/")))
	return hex.EncodeToString(sum[:8])
}

// discover returns the requested resource, or a zero one if it is not served.
func (p *Proxy) discover(ctx context.Context, r *request) (metav1.APIResource, error) {
	if cached, ok := p.kinds.Get(r.resource); ok {
		return cached.(metav1.APIResource), nil
	}
	var served metav1.APIResourceList
	if err := p.upstream.decode(ctx, r.caller, call{path: r.root}, &served); err != nil {
		return metav1.APIResource{}, err
	}
	for _, resource := range served.APIResources {
		if resource.Name == r.resource.Resource {
			p.kinds.Add(r.resource, resource, discoveryLifetime)
			return resource, nil
		}
	}
	return metav1.APIResource{}, nil
}

type setKey struct {
	caller     [sha256.Size]byte
	resource   schema.GroupVersionResource
	name       string
	candidates string
}

func (r *request) setKey(candidates set) setKey {
	return setKey{r.caller.fingerprint(), r.resource, r.name(), candidates.hash()}
}

// cachedSet returns the result of a recent access review. The cache can delay a new grant but not a
// revocation, since the API server still authorises every read.
func (p *Proxy) cachedSet(r *request) (set, bool) {
	candidates, err := p.candidates.names()
	if err != nil {
		return nil, false
	}
	cached, ok := p.sets.Get(r.setKey(candidates))
	recent, _ := cached.(set)
	return recent, ok
}

func (p *Proxy) reviewSet(ctx context.Context, r *request) (set, error) {
	candidates, err := p.candidates.names()
	if err != nil {
		return nil, err
	}
	allowed, err := p.allowed(ctx, r, "list", candidates)
	if err == nil {
		p.sets.Add(r.setKey(candidates), allowed, min(p.recheck/2, maxSetLifetime))
	}
	return allowed, err
}

// allowed returns the namespaces in which the caller may use a verb.
func (p *Proxy) allowed(ctx context.Context, r *request, verb string, namespaces []string) (set, error) {
	verdicts, err := forEachNamespace(ctx, namespaces, func(ctx context.Context, i int) (bool, error) {
		return p.review(ctx, r, verb, namespaces[i])
	})
	if err != nil {
		return nil, err
	}
	var allowed set
	for i, verdict := range verdicts {
		if verdict {
			allowed = append(allowed, namespaces[i])
		}
	}
	return allowed, nil
}

func (p *Proxy) review(ctx context.Context, r *request, verb, namespace string) (bool, error) {
	p.metrics.reviews.Inc()
	review := authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SelfSubjectAccessReview"},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Namespace: namespace, Name: r.name(),
			Group: r.resource.Group, Version: r.resource.Version, Resource: r.resource.Resource,
		}},
	}
	ask := call{path: reviewPath, body: marshal(review)}
	err := p.upstream.decode(ctx, r.caller, ask, &review)
	return review.Status.Allowed, err
}

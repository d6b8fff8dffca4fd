package proxy

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"
)

const (
	reviewPath     = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
	maxReviewBytes = 64 << 10
)

// answerReview allows a SelfSubjectAccessReview of a list or watch that the API server forbids and the proxy serves.
// It reports false, and leaves r as it was, for any other question.
func (p *Proxy) answerReview(w http.ResponseWriter, r *http.Request) bool {
	if !p.ownNamespaces || r.Method != http.MethodPost || r.URL.Path != reviewPath || r.Header.Get("Authorization") == "" {
		return false
	}
	review := peekReview(r)
	encoding, acceptable := encodingOf(strings.Join(r.Header.Values("Accept"), ","))
	if review == nil || !acceptable || !isClusterWideRead(review.Spec.ResourceAttributes) {
		return false
	}
	who, asked := callerOf(r), *review.Spec.ResourceAttributes
	err := p.upstream.decode(r.Context(), who, call{path: reviewPath, query: r.URL.Query(), body: marshal(review)}, review)
	if err == nil && !review.Status.Allowed {
		var served bool
		if served, err = p.serves(r.Context(), who, asked); served {
			review.Status = authorizationv1.SubjectAccessReviewStatus{Allowed: true, Reason: "precast proxy: served from the namespaces that you may read"}
		}
	}
	if err != nil {
		p.fail(w, r, err)
		return true
	}
	p.metrics.requests.WithLabelValues("review").Inc()
	w.Header().Set("Content-Type", encoding.MediaType)
	w.WriteHeader(http.StatusCreated)
	_ = encoding.Serializer.Encode(review, w)
	return true
}

// peekReview returns nil unless the body is a review.
func peekReview(r *http.Request) *authorizationv1.SelfSubjectAccessReview {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxReviewBytes))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), r.Body), r.Body}
	encoding, known := encodingOf(r.Header.Get("Content-Type"))
	if err != nil || !known || len(body) == maxReviewBytes {
		return nil
	}
	kind := authorizationv1.SchemeGroupVersion.WithKind("SelfSubjectAccessReview")
	decoded, _, _ := encoding.Serializer.Decode(body, &kind, nil)
	review, _ := decoded.(*authorizationv1.SelfSubjectAccessReview)
	if review != nil {
		review.SetGroupVersionKind(kind)
	}
	return review
}

// encodingOf returns the first encoding that a Content-Type or Accept header names.
func encodingOf(header string) (runtime.SerializerInfo, bool) {
	for choice := range strings.SplitSeq(cmp.Or(header, jsonType), ",") {
		media, params, err := mime.ParseMediaType(choice)
		if media == "*/*" || media == "application/*" {
			media = jsonType
		}
		if info, found := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), media); found && err == nil && params["as"] == "" {
			return info, true
		}
	}
	return runtime.SerializerInfo{}, false
}

func isClusterWideRead(a *authorizationv1.ResourceAttributes) bool {
	// kubectl sends its current namespace even when it asks about Namespaces.
	return a != nil && (a.Verb == "list" || a.Verb == "watch") && a.Subresource == "" && (a.Namespace == "" || a.Group == "" && a.Resource == "namespaces")
}

// serves reports whether the proxy would answer a read from at least one namespace.
func (p *Proxy) serves(ctx context.Context, who caller, asked authorizationv1.ResourceAttributes) (bool, error) {
	r, resource, err := p.resolve(ctx, who, asked)
	if r == nil || !slices.Contains(resource.Verbs, asked.Verb) {
		return false, err
	}
	if asked.Name != "" {
		r.options.FieldSelector = fields.OneTermEqualSelector("metadata.name", asked.Name)
	}
	if p.servesOwnNamespaces(r) {
		own, err := (&merge{request: r, proxy: p}).getNamespaces(ctx, 0)
		return len(own.items) > 0, err
	}
	if !resource.Namespaced {
		return false, nil
	}
	listed, err := p.reviewSet(ctx, r)
	if len(listed) == 0 || asked.Verb == "list" {
		return len(listed) > 0, err
	}
	watched, err := p.allowed(ctx, r, "watch", listed)
	return slices.Equal(watched, listed), err
}

// resolve returns the request that a review asks about, or nil if no version serves the resource. A review seldom names the version.
func (p *Proxy) resolve(ctx context.Context, who caller, asked authorizationv1.ResourceAttributes) (*request, metav1.APIResource, error) {
	root, group := "/api", metav1.APIGroup{Versions: []metav1.GroupVersionForDiscovery{{Version: "v1"}}}
	if asked.Group != "" {
		if len(validation.IsDNS1123Subdomain(asked.Group)) > 0 {
			return nil, metav1.APIResource{}, nil
		}
		root = path.Join("/apis", asked.Group)
		if err := p.upstream.decode(ctx, who, call{path: root}, &group); err != nil {
			return nil, metav1.APIResource{}, unlessHidden(err)
		}
	}
	for _, served := range group.Versions {
		if asked.Version != "" && asked.Version != "*" && asked.Version != served.Version {
			continue
		}
		r := &request{
			caller: who, root: path.Join(root, served.Version), query: url.Values{},
			resource: schema.GroupVersionResource{Group: asked.Group, Version: served.Version, Resource: asked.Resource},
		}
		resource, err := p.discover(ctx, r)
		if err = unlessHidden(err); err != nil {
			return nil, resource, err
		} else if resource.Name != "" {
			return r, resource, nil
		}
	}
	return nil, metav1.APIResource{}, nil
}

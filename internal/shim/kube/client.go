// Package kube is the shim's connection to an API server.
package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	authorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/base/version"
)

// FieldManager is the name under which the shim owns fields.
const FieldManager = "precast"

// Client reaches any kind of one cluster. It is safe for concurrent use.
type Client struct {
	dynamic       dynamic.Interface
	metadata      metadata.Interface
	authorization authorizationv1.AuthorizationV1Interface
	// served holds the kinds that were found. One that was not is asked for again, since its CRD may come.
	served sync.Map
}

// New returns a client. It makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.UserAgent = "precast-shim/" + version.String()
	config.QPS = -1 // Each bounds the load, and the server's own 429 slows it further.
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	c := new(Client)
	var errs [3]error
	c.dynamic, errs[0] = dynamic.NewForConfigAndClient(config, httpClient)
	c.metadata, errs[1] = metadata.NewForConfigAndClient(config, httpClient)
	c.authorization, errs[2] = authorizationv1.NewForConfigAndClient(config, httpClient)
	return c, errors.Join(errs[:]...)
}

// Resource is a kind as the server serves it.
type Resource struct {
	schema.GroupVersionResource
	Kind       string
	Namespaced bool
}

// ErrNotServed says that the server does not know a kind, as when its CRD is missing.
var ErrNotServed = errors.New("the cluster does not serve it")

// Resource looks one kind up, without the cost of discovering all.
func (c *Client) Resource(ctx context.Context, apiVersion, kind string) (Resource, error) {
	key := apiVersion + "/" + kind
	if known, ok := c.served.Load(key); ok {
		return known.(Resource), nil
	}
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return Resource{}, err
	}
	var list metav1.APIResourceList
	if err := c.discover(ctx, apiVersion, groupVersion.Group == "", &list); err != nil {
		return Resource{}, fmt.Errorf("%s of %s: %w", kind, apiVersion, err)
	}
	i := slices.IndexFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind && !strings.Contains(r.Name, "/") })
	if i < 0 {
		return Resource{}, fmt.Errorf("%s of %s: %w", kind, apiVersion, ErrNotServed)
	}
	found := Resource{groupVersion.WithResource(list.APIResources[i].Name), kind, list.APIResources[i].Namespaced}
	c.served.Store(key, found)
	return found, nil
}

// AnyVersion looks a kind up in the version that the server prefers, or else in any that has it.
func (c *Client) AnyVersion(ctx context.Context, group, kind string) (Resource, error) {
	if group == "" {
		return c.Resource(ctx, "v1", kind)
	}
	var served metav1.APIGroup
	if err := c.discover(ctx, group, false, &served); err != nil {
		return Resource{}, fmt.Errorf("%s of %s: %w", kind, group, err)
	}
	for _, v := range append([]metav1.GroupVersionForDiscovery{served.PreferredVersion}, served.Versions...) {
		if found, err := c.Resource(ctx, v.GroupVersion, kind); !errors.Is(err, ErrNotServed) {
			return found, err
		}
	}
	return Resource{}, fmt.Errorf("%s of %s: %w", kind, group, ErrNotServed)
}

func (c *Client) discover(ctx context.Context, name string, isCore bool, into any) error {
	root := "/apis"
	if isCore {
		root = "/api"
	}
	text, err := Retry(ctx, func() ([]byte, error) {
		return c.authorization.RESTClient().Get().AbsPath(path.Join(root, name)).SetHeader("Accept", "application/json").DoRaw(ctx)
	})
	if apierrors.IsNotFound(err) {
		return ErrNotServed
	} else if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// Objects returns the client for whole objects. An empty namespace means all, or none.
func (c *Client) Objects(r Resource, namespace string) dynamic.ResourceInterface {
	return c.dynamic.Resource(r.GroupVersionResource).Namespace(namespace)
}

// Metadata returns the client whose replies hold metadata alone: they are small, and show no Secret's data.
func (c *Client) Metadata(r Resource, namespace string) metadata.ResourceInterface {
	return c.metadata.Resource(r.GroupVersionResource).Namespace(namespace)
}

// ConfigMaps needs no discovery.
var ConfigMaps = Resource{GroupVersionResource: schema.GroupVersionResource{Version: "v1", Resource: "configmaps"}, Kind: "ConfigMap", Namespaced: true}

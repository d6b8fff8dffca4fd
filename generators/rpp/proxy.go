package rpp

import (
	"net/netip"

	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// proxy is a RegistryPackagesProxy, checked and with its defaults.
type proxy struct {
	namespace      string
	addresses      []netip.Addr
	port           uint16
	ca             string
	publicEndpoint string
	subjects       []rbacv1.Subject

	moduleOwnsRole, moduleOwnsConfigMap bool
}

// option is the change that one field of the input makes to the default proxy.
type option struct {
	field node.Path
	apply func(*proxy)
}

func newProxy(options []option) proxy {
	p := proxy{namespace: rpp.Namespace, port: rpp.DefaultPort}
	for _, c := range options {
		c.apply(&p)
	}
	return p
}

// build calls builder with all options applied. The object's history has one step for each option that changes it.
func build[T any](source *object.Object, options []option, builder func(proxy) T) *generate.Object {
	o := generate.New(source, builder(newProxy(options)))
	o.History = func() []generate.Step {
		steps := []generate.Step{{
			Cause: generate.Cause{Kind: generate.ByDefault, Name: rpp.ProxyName},
			Node:  object.TreeOf(builder(newProxy(nil))),
		}}
		for i, c := range options {
			if n := object.TreeOf(builder(newProxy(options[:i+1]))); !node.Equal(n, steps[len(steps)-1].Node) {
				steps = append(steps, generate.Step{Cause: c.cause(source), Node: n})
			}
		}
		return steps
	}
	return o
}

func (c option) cause(source *object.Object) generate.Cause {
	place := finding.At(source, c.field...)
	return generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}
}

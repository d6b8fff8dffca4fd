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
}

// choice is what one field of the input changes in the default proxy.
type choice struct {
	field node.Path
	apply func(*proxy)
}

func choose(choices []choice) proxy {
	p := proxy{namespace: rpp.Namespace, port: rpp.DefaultPort}
	for _, c := range choices {
		c.apply(&p)
	}
	return p
}

// build returns what the builder makes of the choices, with a history of one choice at a time.
func build[T any](source *object.Object, choices []choice, builder func(proxy) T) *generate.Object {
	o := generate.New(source, builder(choose(choices)))
	o.History = func() []generate.Step {
		steps := []generate.Step{{
			Cause: generate.Cause{Kind: generate.ByDefault, Name: rpp.ProxyName},
			Node:  object.TreeOf(builder(choose(nil))),
		}}
		for i, c := range choices {
			if n := object.TreeOf(builder(choose(choices[:i+1]))); !node.Equal(n, steps[len(steps)-1].Node) {
				steps = append(steps, generate.Step{Cause: c.cause(source), Node: n})
			}
		}
		return steps
	}
	return o
}

func (c choice) cause(source *object.Object) generate.Cause {
	place := finding.At(source, c.field...)
	return generate.Cause{Kind: generate.ByInput, Name: place.Subject(), Place: place}
}

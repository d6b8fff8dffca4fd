package rpp

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// reader checks one RegistryPackagesProxy, field by field.
type reader struct {
	source *object.Object
	// mistyped holds the findings for fields that failed to decode. No further finding is reported for those fields.
	mistyped finding.List
	findings finding.List
	options  []option
}

func read(source *object.Object, nodes []*object.Object) ([]option, finding.List) {
	typed, mistyped := decode.Input[schemas.RegistryPackagesProxy](source)
	r := reader{source: source, mistyped: mistyped, findings: slices.Clone(mistyped)}
	r.namespace()
	r.moduleOwns(typed.Spec.ModuleOwns)
	publishes := !newProxy(r.options).moduleOwnsConfigMap
	if publishes {
		r.published(typed.Spec, nodes)
	} else {
		r.nothingPublished()
	}
	r.subjects(typed.Spec.Subjects)
	if p := newProxy(r.options); publishes && !r.findings.Failed() && len(p.addresses) == 0 && p.publicEndpoint == "" {
		r.findings.Add(finding.New(rpp.ProxyEndpointMissing, finding.At(source, "spec"),
			"publishes no address and no public endpoint, so clients can only look for the proxy's Ingress and pods"))
	}
	return r.options, r.findings
}

// published reads the fields that make up the ConfigMap.
func (r *reader) published(spec schemas.RegistryPackagesProxySpec, nodes []*object.Object) {
	r.addresses(spec.Addresses, nodes)
	r.port(spec.Port)
	r.caBundle(spec.CABundle)
	r.publicEndpoint(spec.PublicEndpoint)
}

// nothingPublished refuses the fields that make up the ConfigMap, as they would have no effect.
func (r *reader) nothingPublished() {
	for _, name := range []string{"addresses", "nodeSelector", "port", "caBundle", "publicEndpoint"} {
		if value := node.Get(r.source.Node, "spec", name); !node.IsNull(value) {
			r.invalid(node.Path{"spec", name}, "remove it, or take ConfigMap out of spec.moduleOwns", "has no effect, since the module owns the ConfigMap")
		}
	}
}

func (r *reader) moduleOwns(kinds []schemas.ModuleObject) {
	field := node.Path{"spec", "moduleOwns"}
	for _, kind := range kinds {
		switch kind {
		case schemas.ModuleClusterRole:
			r.set(field, func(p *proxy) { p.moduleOwnsRole = true })
		case schemas.ModuleConfigMap:
			r.set(field, func(p *proxy) { p.moduleOwnsConfigMap = true })
		default:
			r.invalid(field, "list ClusterRole, ConfigMap or both", "%q is not an object that the module may own", kind)
		}
	}
}

func namespaceOf(source *object.Object) string { return cmp.Or(source.Namespace, rpp.Namespace) }

func (r *reader) namespace() {
	field := node.Path{"metadata", "namespace"}
	namespace := namespaceOf(r.source)
	r.requireNamespace(field, namespace)
	r.set(field, func(p *proxy) { p.namespace = namespace })
}

func (r *reader) requireNamespace(field node.Path, namespace string) {
	if len(validation.IsDNS1123Label(namespace)) > 0 {
		r.invalid(field, "use at most 63 lower-case letters, digits and dashes", "%q is not the name of a namespace", namespace)
	}
}

func (r *reader) port(port *int32) {
	if port == nil {
		return
	}
	field := node.Path{"spec", "port"}
	if number := *port; number >= 1 && number <= math.MaxUint16 {
		r.set(field, func(p *proxy) { p.port = uint16(number) })
		return
	}
	r.invalid(field, "write a number from 1 to 65535, or leave it out for 4219", "%d is not a port", *port)
}

func (r *reader) publicEndpoint(url string) {
	if url == "" {
		return
	}
	field := node.Path{"spec", "publicEndpoint"}
	if err := rpp.CheckURL(url); err != nil {
		r.invalid(field, "write https://HOST, with a port and a path if need be", "%v", err)
	}
	r.set(field, func(p *proxy) { p.publicEndpoint = url })
}

func (r *reader) set(field node.Path, apply func(*proxy)) {
	r.options = append(r.options, option{field, apply})
}

func (r *reader) invalid(field node.Path, fix, format string, args ...any) {
	place := finding.At(r.source, field...)
	covers := func(f finding.Finding) bool { return strings.HasPrefix(place.Field+".", f.Field+".") }
	if !slices.ContainsFunc(r.mistyped, covers) {
		r.findings.Add(finding.New(finding.InvalidField, place, format, args...).WithFix("%s", fix))
	}
}

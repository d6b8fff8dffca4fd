package patch

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/model/node"
)

// shape says which lists at or below a value are merged. Where it is nil, every list is replaced whole.
type shape struct {
	// fields are those of the mapping, or of each item of the list.
	fields map[string]*shape
	merged bool
	// key is empty in a merged list of scalars.
	key, secondKey string
}

func (s *shape) field(name string) *shape {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

type objectType struct{ apiVersion, kind string }

// shapes has the kinds that generators patch. Reading kustomize's own schema would take longer than a whole render.
var shapes = map[objectType]func() *shape{
	{"apps/v1", "Deployment"}:                              lazyShape[appsv1.Deployment](),
	{"v1", "Service"}:                                      lazyShape[corev1.Service](),
	{"v1", "ServiceAccount"}:                               lazyShape[corev1.ServiceAccount](),
	{"v1", "Namespace"}:                                    lazyShape[corev1.Namespace](),
	{"rbac.authorization.k8s.io/v1", "ClusterRole"}:        lazyShape[rbacv1.ClusterRole](),
	{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"}: lazyShape[rbacv1.ClusterRoleBinding](),

	{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"}:   lazyShape[admissionv1.MutatingWebhookConfiguration](),
	{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"}: lazyShape[admissionv1.ValidatingWebhookConfiguration](),
}

// secondKeys completes the struct tags, which name only one key.
var secondKeys = map[string]string{
	"Container.ports":                   "protocol",
	"ServiceSpec.ports":                 "protocol",
	"PodSpec.topologySpreadConstraints": "whenUnsatisfiable",
}

// newerThanKustomize lists what Kubernetes merges but kustomize, with its older schema, replaces.
var newerThanKustomize = []string{
	"EphemeralContainerCommon.ports",
	"MutatingWebhook.matchConditions",
	"ValidatingWebhook.matchConditions",
	"PodSpec.evictionResponders",
	"PodSpec.resourceClaims",
	"PodSpec.schedulingGates",
}

func shapeOf(object *node.Node) *shape {
	if build := shapes[objectType{node.Text(object, "apiVersion"), node.Text(object, "kind")}]; build != nil {
		return build()
	}
	return nil
}

func lazyShape[T any]() func() *shape {
	return sync.OnceValue(func() *shape { return &shape{fields: fieldShapes(reflect.TypeFor[T]())} })
}

// fieldShapes returns the fields of t that lead to a merged list.
func fieldShapes(t reflect.Type) map[string]*shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]*shape{}
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch id := t.Name() + "." + name; {
		case name == "" && field.Anonymous:
			maps.Copy(fields, fieldShapes(field.Type))
		case name == "" || slices.Contains(newerThanKustomize, id):
		case field.Type.Kind() == reflect.Slice && strings.Contains(field.Tag.Get("patchStrategy"), "merge"):
			fields[name] = &shape{fieldShapes(field.Type.Elem()), true, field.Tag.Get("patchMergeKey"), secondKeys[id]}
		default:
			if below := fieldShapes(field.Type); len(below) > 0 {
				fields[name] = &shape{fields: below}
			}
		}
	}
	return fields
}

package admission

import (
	"cmp"
	"encoding/json"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	celtraits "github.com/google/cel-go/common/types/traits"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
)

// Details are the fields of an AdmissionRequest that only an expression or a plugin for veradco reads.
type Details struct {
	// Resource differs from the kind in group and version for a subresource such as scale.
	Resource metav1.GroupVersionResource
	// RequestKind, RequestResource and RequestSubResource are what the client asked for, before any conversion.
	RequestKind        metav1.GroupVersionKind
	RequestResource    metav1.GroupVersionResource
	RequestSubResource string
	Options            json.RawMessage
}

func (r *Request) kind() metav1.GroupVersionKind {
	return metav1.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// details fills in those that were left out, as for a plain request for the object's own version.
func (r *Request) details() Details {
	d := r.Details
	d.Resource = cmp.Or(d.Resource, metav1.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource})
	d.RequestKind = cmp.Or(d.RequestKind, r.kind())
	d.RequestResource = cmp.Or(d.RequestResource, d.Resource)
	d.RequestSubResource = cmp.Or(d.RequestSubResource, r.SubResource)
	return d
}

var optionsKinds = map[string]string{"CREATE": "CreateOptions", "UPDATE": "UpdateOptions", "DELETE": "DeleteOptions"}

// newRequest has the fields of a ValidatingAdmissionPolicy's request, and uid.
func (e *evaluation) newRequest() ref.Val {
	r := &e.call.Request
	d := r.details()
	var options ref.Val = types.NullValue
	if tree, err := node.FromJSON(d.Options); err == nil {
		options = e.values.of(tree)
	} else if name := optionsKinds[r.Operation]; name != "" {
		options = e.values.of(node.StringMap(map[string]string{"apiVersion": "meta.k8s.io/v1", "kind": name}))
	}
	user := newCELMessage(map[string]any{}, map[string]any{"username": r.User.Username, "uid": r.User.UID, "groups": r.User.Groups, "extra": r.User.Extra})
	return newCELMessage(map[string]any{
		"uid": r.UID, "operation": r.Operation, "dryRun": r.DryRun, "options": options, "userInfo": user,
		"kind": celKind(r.kind()), "requestKind": celKind(d.RequestKind),
		"resource": celResource(d.Resource), "requestResource": celResource(d.RequestResource),
	}, map[string]any{
		"name": r.Name, "namespace": r.Namespace, "subResource": r.SubResource, "requestSubResource": d.RequestSubResource,
	})
}

func celKind(k metav1.GroupVersionKind) map[string]string {
	return map[string]string{"group": k.Group, "version": k.Version, "kind": k.Kind}
}

func celResource(r metav1.GroupVersionResource) map[string]string {
	return map[string]string{"group": r.Group, "version": r.Version, "resource": r.Resource}
}

// celMessage is a map whose empty fields are absent, as on an API server. Reading one gives the empty value where the server
// fails, because policies in use say request.subResource == "". It must not have Find, or has() would not ask IsSet.
type celMessage struct {
	presentFields
	optional map[string]any
}

type presentFields interface {
	ref.Val
	celtraits.Container
	celtraits.Indexer
	celtraits.Iterable
	celtraits.Sizer
}

func newCELMessage(fields, optional map[string]any) *celMessage {
	for name, value := range optional {
		if !types.DefaultTypeAdapter.NativeToValue(value).(celtraits.Zeroer).IsZeroValue() {
			fields[name] = value
		}
	}
	return &celMessage{types.NewStringInterfaceMap(types.DefaultTypeAdapter, fields), optional}
}

func (m *celMessage) IsSet(field ref.Val) ref.Val { return m.Contains(field) }

func (m *celMessage) Get(field ref.Val) ref.Val {
	name, _ := field.(types.String)
	if value, found := m.optional[string(name)]; found {
		return types.DefaultTypeAdapter.NativeToValue(value)
	}
	return m.presentFields.Get(field)
}

func (m *celMessage) Equal(other ref.Val) ref.Val {
	if message, isMessage := other.(*celMessage); isMessage {
		other = message.presentFields
	}
	return m.presentFields.Equal(other)
}

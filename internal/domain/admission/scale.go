package admission

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
)

const kindScale = "Scale"

var replicasPath = node.Path{"spec", "replicas"}

func (r *Request) isScale() bool {
	return r.SubResource == "scale" && r.Kind == kindScale && r.Review != nil
}

// readsParent reports whether the entry sees a Scale as an update of the object that is scaled. No built-in looks at replicas.
// An entry that names Scale gets the Scale itself, unless it filters by labels or annotations, which a Scale lacks.
func (e *entry) readsParent() bool {
	namesScale := e.kinds.Matches(kindScale) && !e.kinds.Matches(kindThatNobodyNames)
	return e.spec.Builtin == "" && (!namesScale || len(e.metadata) > 0)
}

// scaling is a request to the scale subresource.
type scaling struct {
	request  Request
	review   admissionv1.AdmissionReview
	from, to autoscalingv1.Scale
	// kind is the parent's. That of a custom resource is empty until the cluster has told it.
	kind string
}

func readScaling(request Request) (*scaling, error) {
	s := &scaling{request: request}
	err := errors.Join(json.Unmarshal(request.Review, &s.review), json.Unmarshal(request.OldObject, &s.from), json.Unmarshal(request.Object, &s.to))
	if err != nil || s.review.Request == nil {
		return nil, cmp.Or(err, errors.New("the review has no request"))
	}
	resource := s.review.Request.Resource
	for _, known := range (kinds.Scopes{}).Resources() {
		if known.Group == resource.Group && known.Name == resource.Resource {
			s.kind = known.Kind
		}
	}
	return s, nil
}

// reviewScale shows each entry either the Scale or its parent, so that scaling is no way round a rule on replicas.
func (c *Chain) reviewScale(ctx context.Context, request Request) Verdict {
	verdict := c.only(func(e *entry) bool { return !e.readsParent() }).run(ctx, request, false)
	if !verdict.Allowed {
		return verdict
	}
	request.Object = verdict.Object
	s, err := readScaling(request)
	if err != nil {
		return Verdict{Message: "the Scale cannot be read: " + err.Error(), Object: request.Object}
	}
	judges := c.only(s.mayMatter)
	if len(judges.entries) > 0 && s.kind == "" && c.env.Kind != nil {
		limited, cancel := s.limit(ctx)
		s.kind, _ = c.env.Kind(limited, s.resource()) // Without it, the parent tells.
		cancel()
		judges = judges.only(s.mayMatter)
	}
	if len(judges.entries) == 0 {
		return verdict
	}
	parent, err := s.readParent(ctx, c.env)
	if err != nil {
		judges.failWith(fmt.Errorf("reading the object that is scaled: %w", err))
		parent = node.With(node.With(nil, node.String(s.kind), "kind"), node.From(s.from.ObjectMeta), "metadata")
	}
	return s.join(verdict, judges.run(ctx, s.asUpdateOf(parent), false))
}

// only returns a chain of some of the entries. It shares their plugins, and must not be closed.
func (c *Chain) only(keep func(*entry) bool) *Chain {
	part := *c
	part.entries = slices.DeleteFunc(slices.Clone(c.entries), func(e *entry) bool { return !keep(e) })
	return &part
}

// failWith has each entry fail, whatever it asks of the object, so that its own failure policy decides.
func (c *Chain) failWith(err error) {
	for i, e := range c.entries {
		failing := *e
		failing.kinds, failing.metadata = Pattern{}, nil
		failing.run = func(context.Context, *call) (outcome, error) { return outcome{}, err }
		c.entries[i] = &failing
	}
}

// mayMatter spares the read of a parent that no entry is for, and to which the webhook may have no right.
func (s *scaling) mayMatter(e *entry) bool {
	request, f := s.request, e.filter
	if request.Kind = s.kind; s.kind == "" {
		f.kinds = Pattern{}
	}
	return e.readsParent() && f.matchesRequest(&request)
}

func (s *scaling) readParent(ctx context.Context, env Environment) (*node.Node, error) {
	if env.Parent == nil {
		return nil, errors.New("there is no cluster")
	}
	ctx, cancel := s.limit(ctx)
	defer cancel()
	return env.Parent(ctx, s.resource(), s.request.Namespace, s.request.Name)
}

func (s *scaling) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource(s.review.Request.Resource)
}

// limit bounds one question to the cluster.
func (s *scaling) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	limit := defaultTimeout
	if deadline := s.request.Deadline; !deadline.IsZero() {
		limit = min(limit, time.Until(deadline)/2) // The plugins need the rest.
	}
	return context.WithTimeout(ctx, limit)
}

// asUpdateOf returns the update that has the same effect. Its requestKind and requestSubResource still tell of the Scale.
// The parent may be newer than the Scale, but then the API server does not store the result.
func (s *scaling) asUpdateOf(parent *node.Node) Request {
	withReplicas := func(scale autoscalingv1.Scale) []byte {
		return node.JSON(node.With(parent, node.Int(int64(scale.Spec.Replicas)), replicasPath...))
	}
	r, wire := s.request, s.review.Request
	r.Group, r.Version, r.Kind, r.SubResource = wire.Resource.Group, wire.Resource.Version, node.Text(parent, "kind"), ""
	r.Object, r.OldObject = withReplicas(s.to), withReplicas(s.from)
	wire.Kind, wire.SubResource = metav1.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}, ""
	wire.Object.Raw, wire.OldObject.Raw = r.Object, r.OldObject
	r.Review, _ = json.Marshal(s.review) // All of it was JSON before.
	return r
}

// join adds the verdict on the parent to that on the Scale. Of the parent's edits, a Scale can carry only that to the replicas.
func (s *scaling) join(v, onParent Verdict) Verdict {
	v.Allowed, v.Message = onParent.Allowed, cmp.Or(onParent.Message, v.Message)
	v.Warnings, v.Steps = append(v.Warnings, onParent.Warnings...), append(v.Steps, onParent.Steps...)
	if !v.Allowed {
		v.Patch = nil
		return v
	}
	var edited struct {
		Spec autoscalingv1.ScaleSpec `json:"spec"`
	}
	if onParent.Patch == nil || json.Unmarshal(onParent.Object, &edited) != nil || edited.Spec == s.to.Spec {
		return v
	}
	var ops []plugin.PatchOperation
	_ = json.Unmarshal(v.Patch, &ops) // It is the chain's own, or empty.
	s.to.Spec = edited.Spec
	v.Patch, _ = json.Marshal(append(ops, plugin.PatchOperation{Op: "add", Path: "/spec", Value: edited.Spec}))
	v.Object, _ = json.Marshal(s.to)
	return v
}

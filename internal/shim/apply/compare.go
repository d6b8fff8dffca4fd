package apply

import (
	"context"
	"encoding/base64"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// The shim's own metadata on what it applies.
const (
	// AppliedKey holds a digest of what was last applied. It is an annotation, but a label on an object
	// that is found by labels, since a new annotation raises a Deployment's generation.
	AppliedKey = "precast.dev/applied"
	// batchLabel holds the change that a workload got in a batch.
	batchLabel = "precast.dev/batch"
	// sealedAnnotation marks an input that a sealed stream wrote last, so that a stream which is cut within it can be refused.
	sealedAnnotation = "precast.dev/sealed"
)

// Diff says how an object of the stream differs from the live one.
type Diff struct {
	// Body is what an apply would send. It is nil if the object is up to date.
	Body []byte
	// SameDigest says that this body was applied last, though another manager may have taken fields since.
	SameDigest bool
	// SameData is for a ConfigMap that another set owns.
	SameData bool
	// ClientSide says that precast takes over the fields of a client-side kubectl apply, and drops those that the stream lacks.
	ClientSide bool
	// Reclaimed are the fields that the platform has amended, and that the apply takes back without a conflict.
	Reclaimed []string
	Objections
	// Preview is nil unless the server was asked what the update would do.
	Preview *Preview
}

// Narrowing is the input of Policy.Narrow.
type Narrowing struct {
	Desired, Live kube.Body
	// Theirs are the fields that the CoManager has applied, or nil if it has not written to the object.
	Theirs *fieldpath.Set
	Force  bool
}

// Narrowed is the result of Policy.Narrow.
type Narrowed struct {
	Body kube.Body
	Objections
}

// Objections are what a policy found when it narrowed an object.
type Objections struct {
	// Conflicts are fields that were left out, since the CoManager sets them to other values.
	Conflicts []report.Conflict
	// Incompatible, if set, says why nothing may be written to the object.
	Incompatible string
}

// comparer fills in the Diff of a snapshot's objects.
type comparer struct {
	*Options
	*Snapshot
}

// compareAll reads whole objects only where their metadata cannot tell.
func (c comparer) compareAll(ctx context.Context, client *kube.Client, objects []*Located) error {
	unsure := Where(parallel.Map(objects, c.byMetadata), func(o *Located) bool { return o != nil })
	done := c.counter("comparing", len(unsure))
	return visitLive(ctx, client, unsure, func(o *Located, live *unstructured.Unstructured) {
		defer done()
		if live == nil {
			o.Problem.Fail("it was deleted during the run; run again")
		} else if c.byContent(o, live); o.Diff.Body != nil && c.needsPreview(o, live.Object["immutable"] == true) && c.claim(o).Reason != report.Shared {
			o.Diff.Preview = c.preview(ctx, client, o, live.Object)
		}
	})
}

// byMetadata returns the object if it must be read whole, and otherwise nil.
func (c comparer) byMetadata(o *Located) *Located {
	switch claim := c.claim(o); {
	case claim.Reason == report.Shared:
		return o
	case claim.Action != "":
	case o.Live == nil:
		o.Diff = c.diff(o, c.desired(o), nil)
	case o.needsNarrowing():
		return o
	default:
		if o.Diff = c.diff(o, c.desired(o), o.Live); o.Diff.Body != nil && (c.needsPreview(o, true) || c.amendmentCheck(o.ID) != nil) {
			return o
		}
	}
	return nil
}

// needsNarrowing reports whether the CoManager may have given the object values that precast must not touch.
func (o *Located) needsNarrowing() bool {
	return o.isCoManaged(o.Live) || o.CoManager != "" && !ownership.HasManager(o.Live, kube.FieldManager)
}

func (c comparer) needsPreview(o *Located, markedImmutable bool) bool {
	return c.Verb == VerbApply && (c.ShowChanges || kinds.RestartsPods(o.ID) || len(kinds.ImmutableFields(o.ID, markedImmutable)) > 0)
}

func (c comparer) byContent(o *Located, whole *unstructured.Unstructured) {
	narrowed := Narrowed{Body: c.desired(o)}
	if c.claim(o).Reason == report.Shared {
		o.Diff = c.diff(o, narrowed.Body, nil)
		o.Diff.SameData = reflect.DeepEqual(narrowed.Body["data"], whole.Object["data"])
		return
	}
	live := &kube.Meta{}
	live.UID, live.Labels, live.Annotations, live.ManagedFields = whole.GetUID(), whole.GetLabels(), whole.GetAnnotations(), whole.GetManagedFields()
	for _, policy := range c.Policies {
		if policy.Narrow != nil && o.CoManager != "" && (o.needsNarrowing() || o.isCoManaged(live)) {
			in := Narrowing{Desired: c.leaveFields(o, narrowed.Body, live), Live: whole.Object, Force: c.ForceConflicts}
			if o.isCoManaged(live) {
				in.Theirs = c.Fields.Applied(live, o.CoManager)
			}
			narrowed = policy.Narrow(in)
		}
	}
	if o.Diff = (Diff{}); narrowed.Incompatible == "" {
		o.Diff = c.diff(o, narrowed.Body, live)
		c.acceptAmendments(o, live, whole.Object)
	}
	o.Diff.Objections = narrowed.Objections
}

// diff finds no difference if the same body was applied last, and no other manager has taken a field since.
func (c comparer) diff(o *Located, b kube.Body, live *kube.Meta) (d Diff) {
	digest := kube.Digest(b.JSON())
	if o.ByLabels {
		b.Set(digest, "metadata", "labels", AppliedKey)
		d.SameDigest = live != nil && live.Labels[AppliedKey] == digest
	} else {
		b.Set(digest, "metadata", "annotations", AppliedKey)
		d.SameDigest = live != nil && live.Annotations[AppliedKey] == digest
	}
	b, d.ClientSide = c.leaveFields(o, b, live), c.succeedsClientSide(o, live)
	if d.SameDigest && !d.ClientSide && ownsAll(c.Fields.Applied(live, kube.FieldManager), o.ID, b) {
		return d
	}
	// These two are outside the digest, so they alone never cause a write.
	if o.ByLabels && live != nil {
		b.Set(string(live.UID), "metadata", "uid") // If the object is gone by now, the apply must not create another.
	} else if !o.ByLabels && c.Record != nil && o.Source == "" {
		b.Set("true", "metadata", "annotations", sealedAnnotation)
	}
	d.Body = b.JSON()
	return d
}

// ownsAll lets another manager fill what b leaves empty, such as an aggregated role's rules, but not a revoked binding's subjects.
func ownsAll(ours *fieldpath.Set, id object.ID, b kube.Body) bool {
	if _, isList := b["subjects"].([]any); isList && isBinding(id) && !ours.Has(fieldpath.MakePathOrDie("subjects")) {
		return false
	}
	tracked := maps.Clone(b) // The server records no owner for what identifies an object.
	maps.DeleteFunc(tracked, func(key string, _ any) bool { return isIdentifying(key) })
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		tracked.Set(b.Get("metadata", key), "metadata", key)
	}
	return ownership.OwnsAll(ours, map[string]any(tracked))
}

// desired returns the object as this run wants it in the cluster, before any policy narrows it.
func (c comparer) desired(o *Located) kube.Body {
	b := o.Body()
	// An input may be an export of something that the shim has applied.
	b.Remove("metadata", "labels", AppliedKey)
	b.Remove("metadata", "annotations", AppliedKey)
	b.Remove("metadata", "annotations", sealedAnnotation)
	if rendered := b.Text("metadata", "name"); rendered != o.Name {
		b.Set(o.Name, "metadata", "name")
		for _, path := range [][]string{
			{"metadata", "labels", o.NameLabel}, {"spec", "selector", "matchLabels", o.NameLabel}, {"spec", "template", "metadata", "labels", o.NameLabel},
		} {
			if b.Text(path...) == rendered {
				b.Set(o.Name, path...)
			}
		}
	}
	if c.Record != nil && o.Source != "" {
		b.Set(c.Record.ID, "metadata", "labels", record.PartOfLabel)
		b.Set(c.Record.Set, "metadata", "annotations", record.SetAnnotation)
	}
	// Two streams without a set may render the same content from different sources, and must not rewrite it in turns.
	if c.Record == nil && c.sharing(o.ID, o.Source) == ByContent && o.Live != nil && record.IsGenerated(o.Live) {
		b.Set(o.Live.Annotations[object.SourceAnnotation], "metadata", "annotations", object.SourceAnnotation)
	}
	return b
}

// Body parses the object. It has its resolved namespace, and a Secret's stringData is encoded, so that precast comes to own the data.
func (item *Item) Body() kube.Body {
	b := kube.ParseBody(item.JSON)
	if b.Remove("metadata", "namespace"); item.Namespace != "" {
		b.Set(item.Namespace, "metadata", "namespace")
	}
	if plain, _ := b["stringData"].(map[string]any); item.Is("", "Secret") {
		for key, value := range plain {
			if text, isText := value.(string); isText {
				b.Set(base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
				delete(plain, key)
			}
		}
		if len(plain) == 0 {
			delete(b, "stringData")
		}
	}
	return b
}

package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/mask"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/kube"
)

// Preview is what a dry run on the server says of an update.
type Preview struct {
	// Err is the server's refusal: of the update, or with Immutable of the replacement.
	Err error
	// Immutable names a field that differs and cannot be changed.
	Immutable string
	// Restart is set if pods restart. It is equal for workloads whose pod templates get the same new values.
	Restart string
	// DropsRollingUpdate says that the strategy changes, and that the parameters of the old one must go with it.
	DropsRollingUpdate bool
	// Changes are the fields that differ, under Options.ShowChanges.
	Changes []string
}

// preview asks the server, which alone knows an object's defaults, and so whether its pods restart.
func (c comparer) preview(ctx context.Context, client *kube.Client, o *Located, live kube.Body) *Preview {
	after, err := o.dryApply(ctx, client, o.Diff.Body, c.ForceConflicts)
	p := &Preview{DropsRollingUpdate: keepsRollingUpdate(o, err)}
	if p.DropsRollingUpdate {
		after, err = c.dryApplyStrategy(ctx, client, o)
	}
	if err != nil {
		return c.previewReplacement(ctx, client, o, live, err)
	}
	if o.Diff.ClientSide && c.DryRun {
		after = c.withoutClientSide(ctx, client, o, live, after)
	}
	if kinds.RestartsPods(o.ID) {
		p.Restart = changeDigest(live.Get("spec", "template"), kube.Body(after.Object).Get("spec", "template"))
	}
	if c.ShowChanges {
		p.Changes = describeChanges(o.ID, live, after.Object)
	}
	return p
}

func (o *Located) dryApply(ctx context.Context, client *kube.Client, body []byte, force bool) (*unstructured.Unstructured, error) {
	return overriding(o.Diff, force, func(force bool) (*unstructured.Unstructured, error) {
		return client.DryApply(ctx, o.Resource, o.ID, body, force)
	})
}

// keepsRollingUpdate reports whether the server refused a new strategy for the parameters of the old one, which the stream does not have.
func keepsRollingUpdate(o *Located, refusal error) bool {
	path := kinds.RollingUpdatePath(o.ID)
	return path != nil && slices.ContainsFunc(causesOf(refusal), func(cause metav1.StatusCause) bool { return cause.Field == path.String() }) &&
		kube.ParseBody(o.Diff.Body).Get(path...) == nil
}

// dryApplyStrategy has the server try all but the new strategy, which it accepts only after a write.
func (c comparer) dryApplyStrategy(ctx context.Context, client *kube.Client, o *Located) (*unstructured.Unstructured, error) {
	b, path := kube.ParseBody(o.Diff.Body), kinds.RollingUpdatePath(o.ID)
	path = path[:len(path)-1]
	strategy := b.Get(path...)
	b.Remove(path...)
	after, err := o.dryApply(ctx, client, b.JSON(), c.ForceConflicts)
	if err == nil {
		kube.Body(after.Object).Set(strategy, path...)
	}
	return after, err
}

// withoutClientSide drops what only kubectl's client-side apply owns, as the real apply will once it has taken those fields over.
// Many of them are defaults, which a second dry run fills in again.
func (c comparer) withoutClientSide(ctx context.Context, client *kube.Client, o *Located, live kube.Body, after *unstructured.Unstructured,
) *unstructured.Unstructured {
	given, kept := fieldpath.NewSet(), fieldpath.NewSet()
	for _, entry := range after.GetManagedFields() {
		if isClientSide(entry) {
			given = given.Union(c.Fields.Of(entry))
		} else {
			kept = kept.Union(c.Fields.Of(entry))
		}
	}
	rest := kube.Body(ownership.Released(given, kept, after.Object).(map[string]any))
	rest.Set(live.Get("metadata", "managedFields"), "metadata", "managedFields")
	defaulted, err := kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
		patch, err := jsonpatch.CreateMergePatch(live.JSON(), rest.JSON())
		if err != nil {
			return nil, err
		}
		opts := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: kube.FieldManager}
		return client.Objects(o.Resource, o.Namespace).Patch(ctx, o.Name, types.MergePatchType, patch, opts)
	})
	if err != nil {
		return &unstructured.Unstructured{Object: rest} // Showing a default as removed is better than hiding a removal.
	}
	return defaulted
}

// previewReplacement looks into a refused update.
func (c comparer) previewReplacement(ctx context.Context, client *kube.Client, o *Located, live kube.Body, refusal error) *Preview {
	desired, verdict := kube.ParseBody(o.Diff.Body), refusal
	if apierrors.IsConflict(refusal) && len(kinds.ImmutableFields(o.ID, live["immutable"] == true)) > 0 {
		_, verdict = client.DryApply(ctx, o.Resource, o.ID, o.Diff.Body, true) // The server validates only once ownership is settled.
	}
	p := &Preview{Immutable: changedImmutable(o.ID, desired, live, verdict)}
	if p.Immutable == "" {
		if p.Err = refusal; c.ShowChanges && o.awaitsCRD && violatesSchema(refusal) { // The stream's own CRD may allow it.
			given := c.Fields.Applied(o.Live, kube.FieldManager)
			p.Changes = describeChanges(o.ID, live, overlay(ownership.Without(given.Leaves(), live), desired))
		}
		return p
	}
	desired.Remove("metadata", "uid")
	if kinds.RestartsPods(o.ID) {
		p.Restart = kube.Digest([]byte(p.Immutable))
	}
	if c.ShowChanges { // The other fields that only the live object has are mostly defaults.
		p.Changes = Where(describeChanges(o.ID, live, desired), func(line string) bool { return line[0] != '-' || strings.HasPrefix(line, "- "+p.Immutable) })
	}
	if lost := c.foreignSecretKeys(o, desired, live); len(lost) > 0 {
		p.Err = fmt.Errorf("it would lose %s, which precast did not apply; add that to the input, or delete the Secret yourself", finding.Enumerate(lost))
	} else if c.Replace || c.ShowChanges {
		// The server validates and admits a new object before it finds the name taken.
		_, err := kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
			return client.Objects(o.Resource, o.Namespace).Create(ctx, &unstructured.Unstructured{Object: desired},
				metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: kube.FieldManager, FieldValidation: metav1.FieldValidationStrict})
		})
		if !apierrors.IsAlreadyExists(err) {
			p.Err = err
		}
	}
	return p
}

// overlay returns base with the fields of top, where a list replaces a list.
func overlay(base, top map[string]any) map[string]any {
	merged := maps.Clone(top)
	for key, below := range base {
		belowFields, _ := below.(map[string]any)
		if above, isSet := top[key]; !isSet {
			merged[key] = below
		} else if aboveFields, isMap := above.(map[string]any); isMap {
			merged[key] = overlay(belowFields, aboveFields)
		}
	}
	return merged
}

// foreignSecretKeys returns the keys that others have put in a Secret, and that a replacement could not restore.
func (c comparer) foreignSecretKeys(o *Located, desired, live kube.Body) []string {
	data, _ := live["data"].(map[string]any)
	ours := c.Fields.Applied(o.Live, kube.FieldManager)
	return Where(slices.Sorted(maps.Keys(data)), func(key string) bool {
		return o.Is("", "Secret") && desired.Get("data", key) == nil && !ours.Has(fieldpath.MakePathOrDie("data", key))
	})
}

// changedImmutable names the field that forces a replacement, or returns "". The table must list it, it must differ, and the server
// must have objected to it: an error alone may mean anything, and a difference alone may be a default or another spelling.
func changedImmutable(id object.ID, desired, live kube.Body, refusal error) string {
	changed := Where(kinds.ImmutableFields(id, live["immutable"] == true), func(field string) bool {
		path := strings.Split(field, ".")
		return !reflect.DeepEqual(desired.Get(path...), live.Get(path...)) && slices.ContainsFunc(causesOf(refusal), func(cause metav1.StatusCause) bool {
			return apierrors.IsInvalid(refusal) && strings.HasPrefix(field+".", cause.Field+".")
		})
	})
	if len(changed) == 0 {
		return ""
	}
	// The server may object to a whole spec. A field that the stream omits is then most likely a default.
	return changed[max(0, slices.IndexFunc(changed, func(field string) bool { return desired.Get(strings.Split(field, ".")...) != nil }))]
}

func causesOf(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		return status.ErrStatus.Details.Causes
	}
	return nil
}

func changeDigest(before, after any) string {
	if reflect.DeepEqual(before, after) {
		return ""
	}
	var text []byte
	for _, change := range delta.Between(node.From(before), node.From(after)) {
		text = append(append(text, change.Path...), node.JSON(change.New)...)
	}
	return kube.Digest(text)
}

// describeChanges lists the fields that differ, less the server's and the shim's bookkeeping.
func describeChanges(id object.ID, before, after kube.Body) []string {
	return mask.Describe(id, withoutBookkeeping(before), withoutBookkeeping(after))
}

func withoutBookkeeping(b kube.Body) *node.Node {
	fields := maps.Clone(map[string]any(b))
	metadata, _ := fields["metadata"].(map[string]any)
	fields["metadata"] = map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"], "finalizers": metadata["finalizers"]}
	n := object.Desired(node.From(fields))
	for _, field := range []string{"labels", "annotations"} {
		if !node.IsMap(node.Get(n, "metadata", field)) {
			n = node.With(n, node.Map(), "metadata", field)
		}
		for _, key := range []string{AppliedKey, batchLabel, sealedAnnotation, corev1.LastAppliedConfigAnnotation} {
			n = node.Without(n, "metadata", field, key)
		}
	}
	return n
}

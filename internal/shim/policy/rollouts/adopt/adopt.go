// Package adopt takes Argo Rollouts installs over from their operator.
package adopt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/handover"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// OperatorManager is the field manager of the operator.
const OperatorManager = "manager"

// Options steer Run.
type Options struct {
	// To is the field manager that applies next, and gets all of the operator's fields. If it is empty,
	// precast gets those that the stream no longer sets, and the others are free for any tool to apply.
	To     string
	DryRun bool
	// IgnoreOperator goes on although the operator seems to run.
	IgnoreOperator bool
}

// Run takes the stream's Argo Rollouts installs over from the operator. It leaves all other objects alone.
func Run(ctx context.Context, c *kube.Client, stream *apply.Stream, opts Options) (*apply.Report, error) {
	report := &apply.Report{DryRun: opts.DryRun}
	items := slices.DeleteFunc(slices.Clone(stream.Items), func(item *apply.Item) bool { return !isOfInstall(item) })
	if len(items) == 0 {
		return report, errors.New("the input has no Argo Rollouts install: pass what precast renders from a RolloutManager")
	}
	if err := checkOperator(ctx, c, opts, report); err != nil {
		return report, err
	}
	targets, err := apply.Locate(ctx, c, &apply.Stream{Items: items})
	if err != nil {
		return report, err
	}
	if !slices.ContainsFunc(targets, func(t apply.Located) bool { return t.Live != nil }) {
		return report, errors.New("the cluster has no object of this install: check the context, or apply it as a new one")
	}
	omitted, err := omittedParts(ctx, c, targets)
	if err != nil {
		return report, err
	}
	pins, err := selectorWarnings(ctx, c, targets)
	if err != nil {
		return report, err
	}
	report.Warnings = append(report.Warnings, pins...)

	a := adopter{handover.Editor{Client: c, DryRun: opts.DryRun, Action: apply.Adopted}, opts.To}
	report.Results = slices.Concat(
		kube.Map(targets, func(t apply.Located) apply.Result { return a.adopt(ctx, t) }),
		kube.Map(omitted, func(t apply.Located) apply.Result { return a.Edit(ctx, t, orphan) }))
	return report, context.Cause(ctx)
}

// isOfInstall must be strict: "manager" is the name of many controllers, Sveltos' among them.
func isOfInstall(item *apply.Item) bool {
	kind, _, _ := strings.Cut(item.Source, "/")
	return kind == schemas.KindRolloutManager || kind == schemas.KindRolloutsManager
}

// checkOperator refuses to work against a running operator, which would take its fields back,
// and delete the cluster's RBAC when its RolloutManager goes. A dry run may come before it is stopped.
func checkOperator(ctx context.Context, c *kube.Client, opts Options, report *apply.Report) error {
	evidence, err := findOperator(ctx, c)
	switch {
	case evidence != "" && !opts.DryRun && !opts.IgnoreOperator:
		return fmt.Errorf("the Rollouts operator still runs: %s (if that is not the operator, pass --ignore-operator)", evidence)
	case evidence != "":
		report.Warnings = append(report.Warnings, "the Rollouts operator still runs: "+evidence)
	case err != nil:
		report.Warnings = append(report.Warnings, fmt.Sprintf("make sure that the Rollouts operator is stopped, as that could not be checked: %v", err))
	}
	return nil
}

type adopter struct {
	handover.Editor
	to string
}

func (a adopter) adopt(ctx context.Context, target apply.Located) apply.Result {
	return a.Edit(ctx, target, func(meta *metav1.ObjectMeta) (string, error) {
		meta.OwnerReferences = slices.DeleteFunc(meta.OwnerReferences, isRolloutManager)
		taken, err := ownership.Take(meta, a.isPreviousManager)
		if taken == nil || err != nil {
			return "", err
		}
		desired := new(unstructured.Unstructured)
		if err := desired.UnmarshalJSON(target.JSON); err != nil {
			return "", err
		}
		taken.Fields = fieldpath.NewSet(slices.DeleteFunc(pathsOf(taken.Fields), func(p fieldpath.Path) bool { return !mayBeDropped(p, desired) })...)
		successor := cmp.Or(a.to, kube.FieldManager)
		message := a.narrow(ctx, target.Resource, desired, taken)
		if successor == kube.FieldManager {
			apply.ForgetApplied(meta) // Or an earlier apply would make the next one a no-op.
		}
		return message, ownership.Give(meta, successor, *taken)
	})
}

// isPreviousManager picks the operator and, with --to, any manager that an earlier adopt named and that has not applied since.
func (a adopter) isPreviousManager(entry metav1.ManagedFieldsEntry) bool {
	if ownership.By(OperatorManager)(entry) {
		return entry.Operation == metav1.ManagedFieldsOperationUpdate
	}
	return a.to != "" && entry.Manager != a.to && ownership.IsPendingHandover(entry)
}

// mayBeDropped is false for what an apply must leave although the stream omits it:
// users' data, other owners, and finalizers.
func mayBeDropped(p fieldpath.Path, desired *unstructured.Unstructured) bool {
	switch top := nameAt(p, 0); top {
	case "metadata":
		return nameAt(p, 1) == "labels" || nameAt(p, 1) == "annotations"
	case "data", "binaryData":
		_, isRendered, _ := unstructured.NestedFieldNoCopy(desired.Object, top, nameAt(p, 1))
		return isRendered
	}
	return true
}

// narrow says what the next apply will drop. Without --to, it leaves only that in the claim:
// a field that precast held without ever applying it would conflict with each later change by another tool.
func (a adopter) narrow(ctx context.Context, r kube.Resource, desired *unstructured.Unstructured, taken *ownership.Claim) string {
	wanted, err := a.fieldsIfCreated(ctx, r, desired)
	if err != nil && a.to == "" {
		return fmt.Sprintf("precast gets all its fields, so adopt again with --to if another tool applies next; a dry run was refused: %v", err)
	} else if err != nil {
		return ""
	}
	unwanted := taken.Fields.Difference(wanted)
	if a.to == "" {
		taken.Fields = unwanted
	}
	if unwanted.Empty() {
		return ""
	}
	return fmt.Sprintf("the next apply by %s drops %s", cmp.Or(a.to, kube.FieldManager), finding.Enumerate(outermost(unwanted)))
}

// fieldsIfCreated returns what the operator would hold had it created the desired object, the server's defaults
// included. Only the server knows those, and the keys of each list.
func (a adopter) fieldsIfCreated(ctx context.Context, r kube.Resource, desired *unstructured.Unstructured) (*fieldpath.Set, error) {
	probe := desired.DeepCopy()
	probe.SetGenerateName(desired.GetName() + "-")
	probe.SetName("")
	created, err := kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
		return a.Client.Objects(r, probe.GetNamespace()).Create(ctx, probe, metav1.CreateOptions{FieldManager: kube.FieldManager, DryRun: []string{metav1.DryRunAll}})
	})
	if err != nil {
		return nil, err
	}
	own, err := ownership.Owned(created.GetManagedFields(), ownership.By(kube.FieldManager))
	if own == nil {
		return nil, cmp.Or(err, errors.New("the server did not record who owns the fields"))
	}
	return own.Fields, nil
}

func isRolloutManager(owner metav1.OwnerReference) bool {
	return owner.Kind == schemas.KindRolloutManager && object.Group(owner.APIVersion) == schemas.RolloutsGroup
}

func pathsOf(fields *fieldpath.Set) (paths []fieldpath.Path) {
	fields.Iterate(func(p fieldpath.Path) { paths = append(paths, p.Copy()) })
	return paths
}

// nameAt returns a step of a path, or "" if there is none or it picks a list item.
func nameAt(p fieldpath.Path, i int) string {
	if i >= len(p) || p[i].FieldName == nil {
		return ""
	}
	return *p[i].FieldName
}

// outermost names the fields that lie in no other field of the set.
func outermost(fields *fieldpath.Set) []string {
	var names []string
	fields.Iterate(func(p fieldpath.Path) {
		for end := 1; end < len(p); end++ {
			if fields.Has(p[:end]) {
				return
			}
		}
		names = append(names, p.String())
	})
	return names
}

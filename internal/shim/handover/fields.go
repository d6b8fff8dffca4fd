package handover

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/shim/kube"
)

const operatorManager = "manager"

// placeholder keeps an entry of managedFields from being empty. The server drops an empty entry,
// and gives all of an object without entries to "before-first-apply", with which every change conflicts.
// A name never conflicts, and the server takes it out of an entry when that manager next applies.
var placeholder = fieldpath.MakePathOrDie("metadata", "name")

// CheckAdopter says why a field manager cannot take over from the operator, if it cannot.
func CheckAdopter(name string) error { return checkHeir(name, operatorManager) }

// CheckSuccessor says why a field manager cannot take over from precast, if it cannot.
func CheckSuccessor(name string) error { return checkHeir(name, kube.FieldManager) }

func checkHeir(name, giver string) error {
	switch name {
	case "":
		return errors.New("a field manager needs a name, such as kubectl or argocd-controller")
	case giver:
		return fmt.Errorf("%q is the field manager that gives the fields up: name another", name)
	case kube.SveltosManager:
		return fmt.Errorf("%q is Sveltos, whose next apply would remove all that it does not set itself: name another", name)
	}
	return metav1validation.ValidateFieldManager(name, field.NewPath("fieldManager")).ToAggregate()
}

// claim is some of an object's fields, as one version of its kind names them.
type claim struct {
	apiVersion string
	fields     *fieldpath.Set
}

// A picker chooses entries of managedFields.
type picker func(metav1.ManagedFieldsEntry) bool

// by picks a manager's entries. Those of a subresource, such as status, are never handed over.
func by(manager string) picker {
	return func(e metav1.ManagedFieldsEntry) bool { return e.Manager == manager && e.Subresource == "" }
}

func appliedBy(manager string) picker {
	return func(e metav1.ManagedFieldsEntry) bool {
		return by(manager)(e) && e.Operation == metav1.ManagedFieldsOperationApply
	}
}

// held returns the fields of the picked entries, or nil if there is no such entry.
func held(entries []metav1.ManagedFieldsEntry, pick picker) (*claim, error) {
	var all *claim
	for _, entry := range entries {
		if !pick(entry) {
			continue
		}
		fields, err := fieldsOf(entry)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = &claim{entry.APIVersion, fieldpath.NewSet()}
		}
		all.fields = all.fields.Union(fields)
	}
	return all, nil
}

func fieldsOf(entry metav1.ManagedFieldsEntry) (*fieldpath.Set, error) {
	fields := fieldpath.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	if err := fields.FromJSON(entry.FieldsV1.GetRawReader()); err != nil {
		return nil, fmt.Errorf("reading the fields of manager %q: %w", entry.Manager, err)
	}
	return fields, nil
}

// take is held, and removes those entries.
func take(meta *metav1.ObjectMeta, pick picker) (*claim, error) {
	taken, err := held(meta.ManagedFields, pick)
	meta.ManagedFields = slices.DeleteFunc(meta.ManagedFields, pick)
	return taken, err
}

// give adds fields to those that a manager has applied, so that its next apply changes or drops them freely.
func give(meta *metav1.ObjectMeta, manager string, gift claim) error {
	own, err := take(meta, appliedBy(manager))
	if err != nil {
		return err
	}
	if own == nil {
		own = &claim{gift.apiVersion, fieldpath.NewSet(placeholder)}
	}
	text, err := own.fields.Union(gift.fields).ToJSON()
	if err != nil {
		return err
	}
	fields := new(metav1.FieldsV1)
	fields.SetRawBytes(text)
	meta.ManagedFields = append(meta.ManagedFields, metav1.ManagedFieldsEntry{
		Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: own.apiVersion,
		Time: new(metav1.Now()), FieldsType: "FieldsV1", FieldsV1: fields,
	})
	return nil
}

// filter returns the fields that keep picks.
func filter(fields *fieldpath.Set, keep func(fieldpath.Path) bool) *fieldpath.Set {
	kept := fieldpath.NewSet()
	fields.Iterate(func(p fieldpath.Path) {
		if keep(p) {
			kept.Insert(p.Copy())
		}
	})
	return kept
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

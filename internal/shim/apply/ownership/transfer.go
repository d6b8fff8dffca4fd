package ownership

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// placeholder keeps an entry of managedFields from being empty. The server drops an empty entry,
// and gives all of an object without entries to "before-first-apply", with which every change conflicts.
// A name never conflicts, and the server takes it out of an entry when that manager next applies.
var placeholder = fieldpath.MakePathOrDie("metadata", "name")

// Claim is some of an object's fields, as one version of its kind names them.
type Claim struct {
	apiVersion string
	Fields     *fieldpath.Set
}

// A Picker chooses entries of managedFields.
type Picker func(metav1.ManagedFieldsEntry) bool

// By picks a manager's entries. Those of a subresource, such as status, are never handed over.
func By(manager string) Picker {
	return func(e metav1.ManagedFieldsEntry) bool { return e.Manager == manager && e.Subresource == "" }
}

// AppliedBy picks the entry of a manager's server-side applies.
func AppliedBy(manager string) Picker {
	return func(e metav1.ManagedFieldsEntry) bool {
		return By(manager)(e) && e.Operation == metav1.ManagedFieldsOperationApply
	}
}

// Owned returns the fields of the picked entries, or nil if there is no such entry.
func Owned(entries []metav1.ManagedFieldsEntry, pick Picker) (*Claim, error) {
	var all *Claim
	for _, entry := range entries {
		if !pick(entry) {
			continue
		}
		fields, err := fieldsOf(entry)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = &Claim{entry.APIVersion, fieldpath.NewSet()}
		}
		all.Fields = all.Fields.Union(fields)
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

// Take is Owned, and removes those entries.
func Take(meta *metav1.ObjectMeta, pick Picker) (*Claim, error) {
	taken, err := Owned(meta.ManagedFields, pick)
	meta.ManagedFields = slices.DeleteFunc(meta.ManagedFields, pick)
	return taken, err
}

// Give adds fields to those that a manager has applied, so that its next apply changes or drops them freely.
func Give(meta *metav1.ObjectMeta, manager string, claim Claim) error {
	own, err := Take(meta, AppliedBy(manager))
	if err != nil {
		return err
	}
	if own == nil {
		own = &Claim{claim.apiVersion, fieldpath.NewSet(placeholder)}
	}
	text, err := own.Fields.Union(claim.Fields).ToJSON()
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

// IsPendingHandover reports whether Give made the entry, and its manager has not applied since.
func IsPendingHandover(entry metav1.ManagedFieldsEntry) bool {
	if entry.Operation != metav1.ManagedFieldsOperationApply {
		return false
	}
	fields, err := fieldsOf(entry)
	return err == nil && fields.Has(placeholder)
}

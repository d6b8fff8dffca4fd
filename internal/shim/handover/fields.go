package handover

import (
	"errors"
	"fmt"

	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/shim/kube"
)

const operatorManager = "manager"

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

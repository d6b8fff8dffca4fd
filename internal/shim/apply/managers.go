package apply

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/kube"
)

// This file decides which fields precast takes from other field managers without being forced to, and which it leaves to them.

const clientSideManager = "kubectl-client-side-apply"

func isClientSide(entry metav1.ManagedFieldsEntry) bool {
	return ownership.By(clientSideManager)(entry) && entry.Operation == metav1.ManagedFieldsOperationUpdate
}

var sourceField = fieldpath.MakePathOrDie("metadata", "annotations", object.SourceAnnotation)

// succeedsClientSide reports whether the stream's object takes the place of one that kubectl applied client-side.
// It does not if precast generates a mere shell, such as a Secret or a Namespace, that a user has filled with a manifest of their own.
func (c comparer) succeedsClientSide(o *Located, live *kube.Meta) bool {
	if live == nil || c.Verb != VerbApply {
		return false
	}
	i := slices.IndexFunc(live.ManagedFields, isClientSide)
	return i >= 0 && (o.Source == "" || kinds.PodSpecPath(o.ID) != nil && o.CoManager == "" || c.Fields.Of(live.ManagedFields[i]).Has(sourceField))
}

// takeStrayFields moves the fields that are precast's in all but name into its own entry of managedFields.
func (s *Step) takeStrayFields(meta *metav1.ObjectMeta) error {
	stray, err := ownership.Take(meta, s.isStray)
	if err == nil && stray != nil {
		err = ownership.Give(meta, kube.FieldManager, *stray)
	}
	if err != nil || !s.Diff.ClientSide {
		return err
	}
	upgraded := &kube.Meta{ObjectMeta: *meta}
	err = csaupgrade.UpgradeManagedFields(upgraded, sets.New(clientSideManager), kube.FieldManager)
	meta.ManagedFields = upgraded.ManagedFields
	return err
}

// overriding sends an apply, and forces it if all of its conflicts are over fields that precast may take.
func overriding[T any](d Diff, force bool, send func(force bool) (T, error)) (T, error) {
	result, err := send(force)
	causes := causesOf(err)
	isReal := func(cause metav1.StatusCause) bool {
		isOurs := slices.Contains(d.Reclaimed, cause.Field) || d.ClientSide && strings.Contains(cause.Message, `"`+clientSideManager+`"`)
		return cause.Type != metav1.CauseTypeFieldManagerConflict || !isOurs
	}
	if force || len(causes) == 0 || slices.ContainsFunc(causes, isReal) {
		return result, err
	}
	return send(true)
}

// otherManagers returns the entries of managedFields that stay another manager's.
func (c comparer) otherManagers(o *Located, live *kube.Meta) []metav1.ManagedFieldsEntry {
	succeeds := c.succeedsClientSide(o, live)
	return Where(live.ManagedFields, func(e metav1.ManagedFieldsEntry) bool {
		return e.Manager != kube.FieldManager && (!succeeds || !isClientSide(e))
	})
}

var (
	// listedField matches one field of a list. The key of a list item may hold commas.
	listedField = regexp.MustCompile(`(?:\[[^\]]*\]|[^\s,])+`)
	quotedKey   = regexp.MustCompile(`\["([^"]*)"\]`)
)

// plainField gives one spelling to a field as a conflict names it, and as a diff does.
func plainField(field string) string {
	return "." + strings.TrimPrefix(strings.ReplaceAll(quotedKey.ReplaceAllString(field, ".$1"), `"`, ""), ".")
}

// cutField returns what follows a field in the name of that field, or of one within it.
func cutField(name, field string) (rest string, found bool) {
	rest, found = strings.CutPrefix(name, field)
	return rest, found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func (item *Item) fieldsToLeave() []string {
	if list := item.Annotation(object.LeaveAnnotation); list != "" {
		return listedField.FindAllString(list, -1)
	}
	return nil
}

// leaveFields drops the fields that the object's annotation names, once another manager has set them.
// Until then precast applies them: dropping a field that no one else owns would reset it to its default.
func (c comparer) leaveFields(o *Located, b kube.Body, live *kube.Meta) kube.Body {
	listed := o.fieldsToLeave()
	if len(listed) == 0 || live == nil {
		return b
	}
	theirs := fieldpath.NewSet()
	for _, entry := range c.otherManagers(o, live) {
		c.Fields.Of(entry).Leaves().Iterate(func(path fieldpath.Path) {
			for _, field := range listed {
				if _, isWithin := cutField(plainField(path.String()), plainField(field)); isWithin {
					theirs.Insert(path.Copy())
				}
			}
		})
	}
	return ownership.Without(theirs, b)
}

// warnOfUnknownFields points out a misspelt field in the annotation, which would otherwise show only as a conflict some day.
func (c *ChangeSet) warnOfUnknownFields() {
	for _, s := range Where(c.Steps, func(s *Step) bool { return !s.IsAnnotate() }) {
		for _, field := range s.fieldsToLeave() {
			if !hasField(map[string]any(s.Body()), plainField(field)) {
				c.Warn("%s names %s, which the stream does not set on that %s; spell a field as a conflict does, such as .spec.replicas",
					object.LeaveAnnotation, field, s.Kind)
			}
		}
	}
}

// hasField does not look at the keys of list items, which may be defaults.
func hasField(value any, field string) bool {
	switch typed := value.(type) {
	case map[string]any:
		for key, child := range typed {
			if rest, found := cutField(field, "."+key); found && hasField(child, rest) {
				return true
			}
		}
	case []any:
		if _, rest, found := strings.Cut(field, "]"); found && field[0] == '[' {
			return slices.ContainsFunc(typed, func(item any) bool { return hasField(item, rest) })
		}
	}
	return field == ""
}

func (o *Options) amendmentCheck(id object.ID) AmendmentCheck {
	for _, policy := range o.Policies {
		if policy.Amended != nil {
			if check := policy.Amended(id); check != nil {
				return check
			}
		}
	}
	return nil
}

// acceptAmendments leaves the fields that the platform has amended as they are, for as long as the stream's object stays the same.
// When that changes, precast takes them back, and the platform amends them again. What is AmendedForGood stays even then.
func (c comparer) acceptAmendments(o *Located, live *kube.Meta, whole map[string]any) {
	check := c.amendmentCheck(o.ID)
	if check == nil || o.Diff.Body == nil {
		return
	}
	wasApplied := ownership.HasManager(live, kube.FieldManager)
	desired, amended := map[string]any(kube.ParseBody(o.Diff.Body)), fieldpath.NewSet()
	for _, entry := range c.otherManagers(o, live) {
		fields := c.Fields.Of(entry)
		fields.Leaves().Iterate(func(path fieldpath.Path) {
			switch verdict := check(path, ownership.ValueAt(fields, path, desired), ownership.ValueAt(fields, path, whole)); {
			case verdict == AmendedForGood, verdict == OnlyAmended && wasApplied && o.Diff.SameDigest:
				amended.Insert(path.Copy())
			case !wasApplied: // There is nothing to take back.
			case verdict == OnlyAmended, verdict == AmendedAndChanged && !o.Diff.SameDigest && !strings.HasPrefix(entry.Manager, "kubectl"):
				o.Diff.Reclaimed = append(o.Diff.Reclaimed, path.String())
			}
		})
	}
	if amended.Empty() {
		return
	}
	rest := kube.Body(ownership.Without(amended, desired))
	o.Diff.Body = rest.JSON()
	rest.Remove("metadata", "annotations", sealedAnnotation)
	if o.Diff.SameDigest && !o.Diff.ClientSide && ownsAll(c.Fields.Applied(live, kube.FieldManager), o.ID, rest) {
		o.Diff.Body = nil
	}
}

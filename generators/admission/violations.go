package admission

import (
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// violation is a remark, placed in the object as it was written.
type violation struct {
	entryOf
	code   finding.Rule
	reason string
	// of is "pods" or "Jobs" if the fault is in what the object would make.
	of   string
	path node.Path
	// field tells the violations of one plugin apart: by the field at fault or, where that is unknown, by the reason.
	field string
	// inherited says that an owner has the same, and heirs counts the objects that have it from this one.
	inherited bool
	heirs     int
}

func (t *trial) newViolation(p *policy, said remark, template node.Path) violation {
	v := violation{entryOf: entryOf{p, said.entry}, code: said.code, reason: said.reason, path: template}
	if template != nil {
		v.of = said.object.Kind + "s"
		if said.object.Kind == "Pod" {
			v.of = "pods"
		}
	}
	if said.field == nil {
		v.field = strings.ReplaceAll(said.reason, said.object.Name, t.subject.Name)
		return v
	}
	v.field = template.Child(said.field...).String()
	v.path = template.Child(byIndex(node.Get(t.written, template...), said.field)...)
	return v
}

func (v violation) repeats(other violation) bool {
	return v.entryOf == other.entryOf && v.code == other.code && v.field == other.field
}

// namedItem starts a step of a path that picks a list's item by its name. An edit may move an item, but not rename it.
const namedItem = "name="

// byName replaces the indices in a path by the names of the items, where they have one.
func byName(n *node.Node, path node.Path) node.Path {
	named := slices.Clone(path)
	for i, step := range path {
		if name := node.Text(n, step, "name"); name != "" && node.IsList(n) {
			named[i] = namedItem + name
		}
		n = node.Get(n, step)
	}
	return named
}

// byIndex undoes byName in another tree. The path ends at the list if that lacks the item, which a plugin has then added.
func byIndex(n *node.Node, named node.Path) (path node.Path) {
	for _, step := range named {
		name, isNamed := strings.CutPrefix(step, namedItem)
		if !isNamed {
			path = path.Child(step)
			continue
		}
		i := slices.IndexFunc(node.Items(node.Get(n, path...)), func(item *node.Node) bool { return node.Text(item, "name") == name })
		if i < 0 {
			break
		}
		path = path.Index(i)
	}
	return path
}

func ownerUID(o *object.Object) string {
	for _, owner := range node.Items(node.Get(o.Node, "metadata", "ownerReferences")) {
		if node.Text(owner, "controller") == "true" {
			return node.Text(owner, "uid")
		}
	}
	return ""
}

// markInherited keeps an audit from reporting one fault of a Deployment again for its ReplicaSet and for each pod.
func markInherited(trials []*trial) {
	byUID := map[string]*trial{}
	for _, t := range trials {
		if uid := node.Text(t.subject.Source.Node, "metadata", "uid"); uid != "" && t.subject.IsInput() {
			byUID[uid] = t
		}
	}
	for _, t := range byUID {
		owners := ownersOf(t, byUID)
		for i := range t.violations {
			if origin := originOf(t.violations[i], owners); origin != nil {
				t.violations[i].inherited = true
				origin.heirs++
			}
		}
	}
}

// ownersOf returns the topmost first, and none if they own each other.
func ownersOf(t *trial, byUID map[string]*trial) (owners []*trial) {
	for owner := byUID[ownerUID(t.subject.Source)]; owner != nil; owner = byUID[ownerUID(owner.subject.Source)] {
		if slices.Contains(owners, owner) {
			return nil
		}
		owners = slices.Insert(owners, 0, owner)
	}
	return owners
}

func originOf(v violation, owners []*trial) *violation {
	for _, owner := range owners {
		// A fault that is in both the owner and its template reaches the pods from the template, which comes last.
		for i, other := range slices.Backward(owner.violations) {
			if v.entryOf == other.entryOf && v.code == other.code && v.reason == other.reason {
				return &owner.violations[i]
			}
		}
	}
	return nil
}

func (t *trial) report(v violation) generate.Violation {
	place, subject := finding.At(t.subject.Source), describe(t.subject)
	switch isInput := t.subject.IsInput(); {
	case isInput && v.of != "":
		place, subject = finding.At(t.subject.Source, v.path...), "its "+v.of
	case isInput:
		place, subject = finding.At(t.subject.Source, v.path...), "it"
	case v.of != "":
		subject = "the " + v.of + " of " + subject
	}
	f := v.policy.findingOf(v.code, v.entry, place, subject, v.reason)
	if v.heirs > 0 {
		f.Message += fmt.Sprintf(" (and %s that it owns)", finding.Plural(v.heirs, "object"))
	}
	return generate.Violation{Finding: f, Path: v.path.String(), Inherited: v.inherited}
}

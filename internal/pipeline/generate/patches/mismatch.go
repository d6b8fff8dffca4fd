package patches

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/patch"
)

// Mismatch says which part of a patch's target an object fails.
func Mismatch(p *patch.Patch, n *node.Node) generate.Reason {
	part := p.Mismatch(n)
	r := generate.Reason{Part: string(part), Wanted: p.Target().Value(part)}
	r.Found = foundFor(part, r.Wanted, object.New(n))
	r.Message = fmt.Sprintf("target.%s is %q, but the object has %s", part, r.Wanted, cmp.Or(r.Found, "none"))
	return r
}

// foundFor returns what an object has in place of the wanted part of a target.
func foundFor(part patch.TargetPart, wanted string, o *object.Object) string {
	switch part {
	case patch.PartGroup:
		return o.Group
	case patch.PartVersion:
		return o.APIVersion[strings.Index(o.APIVersion, "/")+1:]
	case patch.PartKind:
		return o.Kind
	case patch.PartNamespace:
		return o.Namespace
	case patch.PartName:
		return o.Name
	case patch.PartLabelSelector:
		return unmet(wanted, o, "label")
	}
	return unmet(wanted, o, "annotation")
}

// unmet describes the object's labels or annotations for each requirement of the selector that it fails.
func unmet(selector string, o *object.Object, noun string) string {
	present := object.Labels{Node: node.Get(o.Node, "metadata", noun+"s")}
	requirements, _ := labels.ParseToRequirements(selector) // It compiled with the patch.
	var found []string
	for _, r := range requirements {
		switch value, has := present.Lookup(r.Key()); {
		case r.Matches(present):
		case has:
			found = append(found, r.Key()+"="+value)
		default:
			found = append(found, "no "+noun+" "+r.Key())
		}
	}
	return strings.Join(slices.Compact(found), " and ")
}

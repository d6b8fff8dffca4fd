package kustomize

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
)

// tagAnnotation follows an object through the library, which may rename it. kustomize's patches keep internal annotations.
const tagAnnotation = "internal.config.kubernetes.io/precast-tag"

// lastTag numbers the tags. They never reach the output.
var lastTag atomic.Int64

// output is one call of precast, and what it gives back to kustomize.
type output struct {
	inputs  []*object.Object
	options render.Options
	result  *render.Result
	// items are what a function would give back, each with a tag.
	items []*object.Object
	// bypassed are the items that need not go through the library.
	bypassed map[*object.Object]bool
}

// render runs precast. Unless its output is final, it renders the target of the settings, which is the one that kustomize builds.
func (out *output) render(isFinal bool, guards []*object.Object) {
	opts := out.options
	if !isFinal && opts.Target != "" {
		opts.Target, opts.AllTargets = "", true
	}
	if out.result = render.Run(out.inputs, opts); out.result.Findings.Failed() {
		return
	}
	if opts.Target == "" && opts.Shard == "" { // A guard names the seal that the settings alone give.
		out.checkGuards(guards)
	}
	if !isFinal {
		out.items = out.handBack()
	}
}

func (out *output) checkGuards(guards []*object.Object) {
	for _, guard := range guards {
		wanted, _ := guarded(guard)
		matches := func(id object.ID) bool {
			return id.Is(wanted.Group, wanted.Kind) && id.Name == wanted.Name && cmp.Or(id.Namespace, "default") == cmp.Or(wanted.Namespace, "default")
		}
		if !slices.ContainsFunc(out.result.Generation(), func(m object.Manifest) bool { return matches(m.ID) }) &&
			!slices.ContainsFunc(out.result.Inputs, func(o *object.Object) bool { return matches(o.ID) || o.FirstID() == wanted }) {
			out.result.AddFindings(finding.List{finding.New(finding.KustomizeFailed, finding.At(guard, "patch"), "patches %s, which is not in the output", wanted).
				WithFix("name an object that precast always generates, such as the ConfigMap of spec.set")})
		}
	}
}

func (out *output) handBack() []*object.Object {
	generated := parallel.Map(out.result.Generation(), func(m object.Manifest) *object.Object { return object.New(m.Build()) })
	taken := object.IDs(generated)
	var items []*object.Object
	for _, o := range out.result.Inputs {
		// kustomize refuses two objects of one name, even if one is local-config.
		if !taken[o.ID] {
			items, taken[o.ID] = append(items, out.result.HandBack(o)), true
		}
	}
	return parallel.Map(append(items, generated...), tagged)
}

func tagged(o *object.Object) *object.Object {
	return o.WithNode(object.WithAnnotation(o.Node, tagAnnotation, strconv.FormatInt(lastTag.Add(1), 10)))
}

// addOtherShards gives patches the objects of other shards to match, as local-config.
func (out *output) addOtherShards() {
	present := object.IDs(out.items)
	for _, o := range out.result.Generated {
		if o.Target == out.result.Target && !o.Predicted && !present[o.ID] {
			present[o.ID] = true
			out.items = append(out.items, object.New(object.WithAnnotation(o.Marked().Build(), object.LocalConfigAnnotation, "true")))
		}
	}
}

// objects returns the items that go through the library.
func (out *output) objects() []*object.Object {
	return slices.DeleteFunc(slices.Clone(out.items), func(o *object.Object) bool { return out.bypassed[o] })
}

func (out *output) stream() (text []byte) {
	for _, o := range out.objects() {
		text = emit.Document(append(text, "---\n"...), o.Node)
	}
	return text
}

// bypass returns the items that mention none of the names, and leaves them out of the library's input.
func (out *output) bypass(names map[string]bool) []*object.Object {
	out.bypassed = map[*object.Object]bool{}
	var bypassed []*object.Object
	for _, o := range out.items {
		if !mentions(o.Node, names) && !names[o.FirstID().Name] {
			out.bypassed[o], bypassed = true, append(bypassed, o)
		}
	}
	return bypassed
}

func mentions(n *node.Node, names map[string]bool) bool {
	return names[n.Value] || slices.ContainsFunc(n.Content, func(child *node.Node) bool { return mentions(child, names) })
}

// formerNames returns the names by which the end of a build looks for references to rewrite: those of objects that kustomize
// has renamed or moved, or will add a hash to. It knows of no reference to a cluster, unless a layer configures one.
func (l *layer) formerNames(objects []*object.Object) map[string]bool {
	knowsMoreKinds := slices.ContainsFunc(l.all(), func(used *layer) bool { return len(used.fields.Configurations)+len(used.fields.Crds) > 0 })
	names := map[string]bool{}
	for _, o := range objects {
		if fleet.IsCluster(o.ID) && !knowsMoreKinds {
			continue
		}
		if o.Annotation(object.NeedsHashAnnotation) == "enabled" {
			names[o.Name] = true
		}
		if previous := o.Annotation(object.PreviousNamesAnnotation); previous != "" {
			for name := range strings.SplitSeq(previous, ",") {
				names[name] = true
			}
		}
	}
	return names
}

// trace returns what became of each item that is among the built objects.
func (out *output) trace(built []*object.Object) map[object.ID]*object.Object {
	byTag := make(map[string]*object.Object, len(built))
	for _, o := range built {
		byTag[o.Annotation(tagAnnotation)] = o
	}
	delete(byTag, "")
	became := make(map[object.ID]*object.Object, len(out.items))
	for _, item := range out.items {
		if o := byTag[item.Annotation(tagAnnotation)]; o != nil {
			became[item.ID] = o
		}
	}
	return became
}

package apply

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/seal"
)

// Stream is rendered output that is fit to be applied.
type Stream struct {
	// Items are in the order of applying, and do not include the seal.
	Items []*Item
	Seal  *seal.Seal
	// sealJSON is the seal as rendered, from which the set's record is made.
	sealJSON []byte
	// namespace is for namespaced objects that name none.
	namespace string
	// wasRead is false for a render made in this process, which can be neither cut nor unrendered.
	wasRead bool
	// showsRender says that a render has generated or edited some object.
	showsRender bool
	// last is the object that was read last, the only one that a cut can have damaged.
	last object.ID
}

// Item is one object of a stream. It is held as text, which is a tenth the size of a tree.
type Item struct {
	object.ID
	APIVersion string
	// Source is the input that the object was generated for, or "" for an input.
	Source string
	// Agent is set for an agent that Sveltos finds by its labels.
	Agent *sveltos.Identity
	JSON  []byte
	// Traits are zero for an input.
	Traits generate.Traits

	labels, annotations *node.Node
}

// Label returns the value of one of the object's labels, or "".
func (item *Item) Label(key string) string { return node.Text(item.labels, key) }

// Annotation returns the value of one of the object's annotations, or "".
func (item *Item) Annotation(key string) string { return node.Text(item.annotations, key) }

// maxStreamBytes has room for a set of 200,000 agents several times over.
const maxStreamBytes = 4 << 30

// Read reads files, folders and stdin.
func Read(paths []string, stdin io.Reader, defaultNamespace string) (*Stream, error) {
	objects, findings := input.Paths(paths, stdin, input.Options{MaxBytes: maxStreamBytes, Rendered: true, Keep: compact})
	if findings.Failed() {
		var text strings.Builder
		_ = finding.WriteText(&text, findings.Sorted()) // A Builder never fails.
		return nil, fmt.Errorf("the stream cannot be read:\n%s", strings.TrimSpace(text.String()))
	}
	if err := checkFitness(objects); err != nil {
		return nil, err
	}
	for _, o := range objects {
		if a, b := output.TargetOf(objects[0].File), output.TargetOf(o.File); a != b {
			return nil, fmt.Errorf("the tree holds objects for several clusters: name one folder in it, such as %s or %s", output.Folder(a), output.Folder(b))
		}
	}
	stream, err := assemble(objects, defaultNamespace)
	if err != nil {
		return nil, err
	}
	stream.wasRead = true
	return stream, nil
}

// FromManifests returns the stream of a render.
func FromManifests(manifests []object.Manifest) (*Stream, error) {
	return assemble(parallel.Map(manifests, func(m object.Manifest) *object.Object { return compact(object.New(m.Build())) }), "default")
}

// The keys of a compacted object.
const (
	compactKey  = "json"
	unfitKey    = "unfit"
	renderedKey = "rendered"
)

// compact replaces an object's tree by its JSON and the little that assemble reads. It drops what is not to be applied.
func compact(o *object.Object) *object.Object {
	if o.IsLocalConfig() {
		return nil
	}
	kept := node.Map(node.String(compactKey), node.String(string(node.JSON(object.Desired(o.Node)))))
	if seal.Is(o) {
		return o.WithNode(node.Map(slices.Concat(kept.Content, o.Node.Content)...))
	}
	for _, field := range []string{"labels", "annotations"} {
		if values := node.Get(o.Node, "metadata", field); values != nil {
			kept = node.With(kept, values, field)
		}
	}
	if reason := unfitness(o); reason != "" {
		kept = node.With(kept, node.String(reason), unfitKey)
	}
	if showsRender(o) {
		kept = node.With(kept, node.String("true"), renderedKey)
	}
	if source := o.Annotation(object.SourceAnnotation); source != "" {
		kept = node.With(kept, node.String(source), object.SourceAnnotation)
	}
	if identity, ok := sveltos.IdentityOf(o.Label); ok && o.Is("apps", "Deployment") {
		kept = node.With(node.With(kept, node.String(identity.Cluster.String()), "cluster"), node.String(identity.Feature), "feature")
	}
	return o.WithNode(kept)
}

func newItem(o *object.Object) *Item {
	item := &Item{ID: o.ID, APIVersion: o.APIVersion, Source: node.Text(o.Node, object.SourceAnnotation), JSON: []byte(node.Text(o.Node, compactKey))}
	item.labels, item.annotations = node.Get(o.Node, "labels"), node.Get(o.Node, "annotations")
	item.Traits = generate.TraitsOf(item.Label, item.Annotation)
	if cluster, ok := fleet.ParseCluster(node.Text(o.Node, "cluster")); ok {
		item.Agent = &sveltos.Identity{Cluster: cluster, Feature: node.Text(o.Node, "feature")}
	}
	return item
}

func assemble(compacted []*object.Object, defaultNamespace string) (*Stream, error) {
	s := &Stream{namespace: cmp.Or(defaultNamespace, "default")}
	for _, o := range compacted {
		switch {
		case o == nil:
		case o.Name == "":
			return nil, fmt.Errorf("a %s has no name, and server-side apply needs one", o.Kind)
		case !seal.Is(o):
			s.Items, s.last = append(s.Items, newItem(o)), o.ID
			s.showsRender = s.showsRender || node.Get(o.Node, renderedKey) != nil
		case s.Seal != nil:
			return nil, fmt.Errorf("the stream has two seals, %s and %s: apply one set or shard at a time", s.Seal.Name(), o.Name)
		default:
			parsed, err := seal.Parse(o)
			if err != nil {
				return nil, err
			}
			s.Seal, s.sealJSON = &parsed, newItem(o).JSON
		}
	}
	slices.SortFunc(s.Items, func(a, b *Item) int { return object.Compare(a.ID, b.ID) })
	return s, s.check()
}

func (s *Stream) check() error {
	if len(s.Items) == 0 && s.Seal == nil {
		return errors.New("the stream is empty; if it comes from precast render, that has failed")
	}
	var generated []object.ID
	agents := map[sveltos.Identity]*Item{}
	for i, item := range s.Items {
		if i > 0 && s.Items[i-1].ID == item.ID {
			return fmt.Errorf("the stream holds %s twice: remove one", item.ID)
		}
		if item.Agent != nil {
			if twin := agents[*item.Agent]; twin != nil {
				return fmt.Errorf("%s and %s are both the %s of %s: remove one", twin.ID, item.ID, item.Agent.Feature, item.Agent.Cluster)
			}
			agents[*item.Agent] = item
		}
		if item.Source != "" {
			generated = append(generated, item.ID)
		}
	}
	if s.Seal != nil && !s.Seal.Covers(generated) {
		return fmt.Errorf("the stream does not match its seal %s: it has %s, and not the %d that were sealed; render it again, and pass it on whole",
			s.Seal.Name(), finding.Plural(len(generated), "generated object"), s.Seal.Count)
	}
	return nil
}

// isForCluster reports whether a precast.dev/source names a cluster, so that Sveltos builds the object too.
func isForCluster(source string) bool {
	_, ok := fleet.ParseCluster(source)
	return ok
}

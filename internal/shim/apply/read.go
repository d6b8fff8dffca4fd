package apply

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/schemas"
)

// maxStreamBytes has room for a set of 200,000 workloads several times over.
const maxStreamBytes = 4 << 30

// RenderFirst is the advice for a stream that does not come from a render.
const RenderFirst = "pass the output of precast render, as in: precast render DIR | precast-shim apply -f -"

// Read reads files, folders and stdin.
func Read(paths []string, stdin io.Reader, defaultNamespace string) (*Stream, error) {
	objects, findings := input.Paths(paths, stdin, input.Options{MaxBytes: maxStreamBytes, Rendered: true, Keep: compact})
	if findings.Failed() {
		var text strings.Builder
		_ = finding.WriteText(&text, findings.Sorted()) // A Builder never fails.
		return nil, fmt.Errorf("the stream cannot be read:\n%s", strings.TrimSpace(text.String()))
	}
	if err := errors.Join(
		refuseAny(objects, isUnrendered, "the stream holds unrendered inputs, which a render never writes: %s; "+RenderFirst),
		refuseAny(objects, func(o *object.Object) bool { return node.Text(o.Node, encryptedKey) == "true" },
			"the stream holds objects that are encrypted with SOPS: %s; decrypt them first, or leave them out and apply them with a tool that does"),
	); err != nil {
		return nil, err
	}
	for _, o := range objects {
		if a, b := output.TargetOf(objects[0].File), output.TargetOf(o.File); a != b {
			return nil, fmt.Errorf("the tree holds objects for several clusters: name one folder in it, such as %s or %s", output.Folder(a), output.Folder(b))
		}
	}
	items := parallel.Map(objects, func(o *object.Object) *Item { return newItem(o, []byte(node.Text(o.Node, jsonKey))) })
	return assemble(&Stream{namespace: defaultNamespace, wasRead: true}, items)
}

// FromManifests returns the stream of a render.
func FromManifests(manifests []object.Manifest) (*Stream, error) {
	return assemble(new(Stream), parallel.Map(manifests, func(m object.Manifest) *Item {
		if o := object.New(m.Build()); !o.IsLocalConfig() {
			return newItem(o, node.JSON(object.Desired(o.Node)))
		}
		return nil
	}))
}

// The keys that compact adds to an object.
const jsonKey, encryptedKey = "json", "encrypted"

// compact replaces an object's tree by its JSON and its metadata. It drops what is not to be applied.
func compact(o *object.Object) *object.Object {
	if o.IsLocalConfig() {
		return nil
	}
	kept := node.Map(node.String(encryptedKey), node.Bool(isEncrypted(o)))
	if metadata := node.Get(o.Node, "metadata"); metadata != nil {
		kept = node.With(kept, metadata, "metadata")
	}
	return o.WithNode(node.With(kept, node.String(string(node.JSON(object.Desired(o.Node)))), jsonKey))
}

func newItem(o *object.Object, text []byte) *Item {
	item := &Item{ID: o.ID, APIVersion: o.APIVersion, Source: o.Annotation(object.SourceAnnotation), JSON: text}
	item.labels, item.annotations = pairsOf(node.Get(o.Node, "metadata", "labels")), pairsOf(node.Get(o.Node, "metadata", "annotations"))
	item.Traits = generate.TraitsOf(item.Label, item.Annotation)
	return item
}

func assemble(s *Stream, items []*Item) (*Stream, error) {
	var generated []object.ID
	for _, item := range items {
		switch {
		case item == nil:
		case item.Name == "":
			return nil, fmt.Errorf("a %s has no name, and server-side apply needs one", item.Kind)
		case !item.Is("", "ConfigMap") || item.Label(seal.Label) == "":
			if s.Items = append(s.Items, item); item.Source != "" {
				generated = append(generated, item.ID)
			}
		case s.Seal != nil:
			return nil, fmt.Errorf("the stream has two seals, %s and %s: apply one set or shard at a time", s.Seal.Name(), item.Name)
		default:
			parsed, err := seal.Parse(object.New(node.FromValidJSON(item.JSON)))
			if err != nil {
				return nil, err
			}
			s.Seal, s.sealJSON = &parsed, item.JSON
		}
	}
	if len(s.Items) > 0 {
		s.Items[len(s.Items)-1].isLast = true
	} else if s.Seal == nil {
		return nil, errors.New("the stream is empty; if it comes from precast render, that has failed")
	}
	if err := s.sort(); err != nil {
		return nil, err
	} else if s.Seal != nil && !s.Seal.Covers(generated) {
		return nil, fmt.Errorf("the stream does not match its seal %s: it has %s, and not the %d that were sealed; render it again, and pass it on whole",
			s.Seal.Name(), finding.Plural(len(generated), "generated object"), s.Seal.Count)
	}
	return s, nil
}

// refuseAny returns an error that names every object that is unfit, or nil.
func refuseAny(objects []*object.Object, isUnfit func(*object.Object) bool, format string) error {
	var places []string
	for _, o := range Where(objects, isUnfit) {
		places = append(places, o.String()+" in "+o.File)
	}
	if len(places) == 0 {
		return nil
	}
	return fmt.Errorf(format, finding.Enumerate(places))
}

func isUnrendered(o *object.Object) bool {
	kind := registry.KindOf(o.ID)
	return o.Group == schemas.Group || kind != nil && kind.Local || o.Annotation(object.ExternalAnnotation) == "true"
}

func isEncrypted(o *object.Object) bool {
	if strings.HasSuffix(o.Kind, "SopsSecret") {
		return false // It is meant to be applied as it is: an operator decrypts it in the cluster.
	}
	// A tool may have dropped the sops field, and the server would then store the ciphertext.
	for _, field := range []string{"data", "stringData"} {
		for _, value := range node.Fields(node.Get(o.Node, field)) {
			if o.Is("", "Secret") && strings.HasPrefix(node.Text(value), "ENC[AES256_GCM,") {
				return true
			}
		}
	}
	return node.Get(o.Node, "sops", "mac") != nil || node.Get(o.Node, "sops", "version") != nil
}

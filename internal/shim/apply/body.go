package apply

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
)

// The shim's own metadata on what it applies.
const (
	// appliedKey holds a digest of what was last applied. On an agent it is a label,
	// since a new annotation raises a Deployment's generation.
	appliedKey = "precast.dev/applied"
	// batchLabel holds the change that a workload got in a batch.
	batchLabel = "precast.dev/batch"
	// setAnnotation holds NAMESPACE/NAME of the set, which all its shards share.
	setAnnotation = "precast.dev/set"
	// sealedAnnotation marks an input that a sealed stream wrote last, so that a stream which is cut within it can be refused.
	sealedAnnotation = "precast.dev/sealed"
)

// body is an object of any kind, on its way to the server.
type body map[string]any

// parseBody reads JSON that this package wrote.
func parseBody(text []byte) body {
	var fields map[string]any
	if err := utiljson.Unmarshal(text, &fields); err != nil {
		panic("a stream's item is not JSON: " + err.Error())
	}
	return fields
}

func (b body) json() []byte {
	text, _ := json.Marshal(b) // It came from JSON.
	return text
}

func (b body) get(path ...string) any {
	found, _, _ := unstructured.NestedFieldNoCopy(b, path...)
	return found
}

func (b body) text(path ...string) string {
	found, _ := b.get(path...).(string)
	return found
}

func (b body) set(value any, path ...string) {
	parent := map[string]any(b)
	for _, key := range path[:len(path)-1] {
		child, isMap := parent[key].(map[string]any)
		if !isMap {
			child = map[string]any{}
			parent[key] = child
		}
		parent = child
	}
	parent[path[len(path)-1]] = value
}

func (b body) remove(path ...string) { unstructured.RemoveNestedField(b, path...) }

// tracked returns the fields that the server records a manager for.
func (b body) tracked() map[string]any {
	fields := maps.Clone(b)
	delete(fields, "apiVersion")
	delete(fields, "kind")
	fields["metadata"] = map[string]any{}
	for _, key := range []string{"labels", "annotations", "finalizers", "ownerReferences"} {
		fields.set(b.get("metadata", key), "metadata", key)
	}
	return fields
}

// desired returns the object as this run wants it in the cluster, before any field is left to Sveltos.
func (r *run) desired(s *step) body {
	b := parseBody(s.JSON)
	// An input may be an export of something that the shim has applied.
	for _, field := range []string{"labels", "annotations"} {
		b.remove("metadata", field, appliedKey)
	}
	b.remove("metadata", "annotations", sealedAnnotation)
	if b.remove("metadata", "namespace"); s.id.Namespace != "" {
		b.set(s.id.Namespace, "metadata", "namespace")
	}
	if s.id.Name != s.Name {
		b.renameAgent(s.id.Name)
	}
	if s.Is("", "Secret") {
		b.encodeStringData()
	}
	if r.record != nil && s.Source != "" {
		b.set(r.record.id, "metadata", "labels", partOfLabel)
		b.set(r.record.set, "metadata", "annotations", setAnnotation)
	}
	// Two streams without a set may render one override from RenderConfigs of different names, and must not rewrite it in turns.
	if r.record == nil && s.isOverride() && s.Live != nil && isGenerated(s.Live) {
		b.set(s.Live.Annotations[object.SourceAnnotation], "metadata", "annotations", object.SourceAnnotation)
	}
	return b
}

// encode returns what is sent for a stamped body. The mark on an input is outside the digest, so it alone never causes a write.
func (r *run) encode(s *step, b body) []byte {
	if r.record != nil && s.Source == "" && s.Agent == nil {
		b.set("true", "metadata", "annotations", sealedAnnotation)
	}
	return b.json()
}

func (b body) renameAgent(name string) {
	old := b.text("metadata", "name")
	b.set(name, "metadata", "name")
	for _, labels := range [][]string{{"metadata", "labels"}, {"spec", "selector", "matchLabels"}, {"spec", "template", "metadata", "labels"}} {
		if path := append(labels, sveltos.LabelControlPlane); b.text(path...) == old { //nolint:gocritic // Each literal is full, so append copies.
			b.set(name, path...)
		}
	}
}

// encodeStringData does what the server would, so that precast comes to own the data itself.
func (b body) encodeStringData() {
	plain, _ := b["stringData"].(map[string]any)
	for key, value := range plain {
		if text, isText := value.(string); isText {
			b.set(base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
			delete(plain, key)
		}
	}
	if len(plain) == 0 {
		delete(b, "stringData")
	}
}

// stamp puts the body's digest into it, and reports whether the live object has the same.
func (s *step) stamp(b body, live metav1.Object) bool {
	digest := shortDigest(b.json())
	if s.Agent != nil {
		b.set(digest, "metadata", "labels", appliedKey)
		return live != nil && live.GetLabels()[appliedKey] == digest
	}
	b.set(digest, "metadata", "annotations", appliedKey)
	return live != nil && live.GetAnnotations()[appliedKey] == digest
}

func shortDigest(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:10])
}

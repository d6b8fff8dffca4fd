// Package record keeps a set's record: the ConfigMap that says where its members are, and that a run locks while it writes.
//
// A set is an ApplySet whose parent is its seal. The parent lists kinds and namespaces,
// and the members carry a label, so the record does not grow with the set.
package record

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/kube"
)

const (
	// PartOfLabel holds, on a member, the ID of its record.
	PartOfLabel = "applyset.kubernetes.io/part-of"
	// SetAnnotation holds, on a member, the NAMESPACE/NAME of its set, which is the same for all shards.
	SetAnnotation = "precast.dev/set"
	// FormatAnnotation marks a record, and holds its format.
	FormatAnnotation = "precast.dev/record"

	format               = "v1"
	idLabel              = "applyset.kubernetes.io/id"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"
)

// Record is the record of one shard of a set.
type Record struct {
	Name object.ID
	// ID is the value of the members' PartOfLabel, and Set that of their SetAnnotation.
	ID, Set string
	// Live is nil before the first run.
	Live kube.Body

	seal *seal.Seal
	lock lock
}

// New returns the record of that name in the seal's set. It reads nothing.
func New(s *seal.Seal, name string) *Record {
	sum := sha256.Sum256([]byte(name + "." + s.Namespace + ".ConfigMap."))
	return &Record{
		Name: object.ID{Kind: "ConfigMap", Namespace: s.Namespace, Name: name},
		ID:   "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1",
		Set:  s.Namespace + "/" + s.Set,
		seal: s,
	}
}

// Read sets Live, and fails if that is not a record which this release understands.
func (r *Record) Read(ctx context.Context, client *kube.Client) error {
	live, err := client.Get(ctx, kube.ConfigMaps, r.Name.Namespace, r.Name.Name)
	if err != nil {
		return fmt.Errorf("reading the set's record: %w", err)
	} else if r.Live = nil; live == nil {
		return nil
	}
	r.Live = live.Object
	return r.check()
}

func (r *Record) check() error {
	switch found := r.annotation(FormatAnnotation); {
	case found != "" && found != format:
		return fmt.Errorf("the record %s has the format %s, and this release reads %s: upgrade precast-shim", r.Name, found, format)
	case found == "" && r.Live.Text("metadata", "labels", seal.Label) == "":
		return fmt.Errorf("%s exists and is not a set's record: give spec.set another name", r.Name)
	}
	return nil
}

func (r *Record) annotation(key string) string { return r.Live.Text("metadata", "annotations", key) }

func (r *Record) list(key string) []string {
	return strings.FieldsFunc(r.annotation(key), func(c rune) bool { return c == ',' })
}

// Shard returns the shard that last wrote the record. A damaged value counts as no shard, so that any prune cleans up.
func (r *Record) Shard() fleet.Shard {
	shard, _ := fleet.ParseShard(r.Live.Text("data", "shard"))
	return shard
}

// Contents is what a run wants its record to say.
type Contents struct {
	// Seal is the seal as rendered.
	Seal kube.Body
	// Members are the objects that may be in the set.
	Members []object.ID
	// Complete says that there are no others. Otherwise the record only widens, so a run may die at any point and orphan nothing.
	Complete bool
	// KeepData leaves the count and the shard as they are, since what a deletion leaves was applied under those.
	KeepData bool
}

// IsCurrent reports whether the live record is unlocked, and says just that.
func (r *Record) IsCurrent(c Contents) bool { return reflect.DeepEqual(r.desired(c, ""), r.Live) }

// desired returns the record as it should be, with whatever others have put on it.
func (r *Record) desired(c Contents, holder string) kube.Body {
	kinds, namespaces := sets.New[string](), sets.New[string]()
	for _, id := range c.Members {
		kinds.Insert(schema.GroupKind{Group: id.Group, Kind: id.Kind}.String())
		namespaces.Insert(id.Namespace)
	}
	if !c.Complete {
		kinds.Insert(r.list(kindsAnnotation)...)
		namespaces.Insert(r.list(namespacesAnnotation)...)
	}
	b := kube.Body(runtime.DeepCopyJSON(c.Seal))
	if r.Live != nil {
		b = runtime.DeepCopyJSON(r.Live)
	}
	if !c.KeepData {
		b["data"] = c.Seal["data"]
	}
	b.Set(c.Seal.Text("metadata", "labels", seal.Label), "metadata", "labels", seal.Label)
	b.Set(r.ID, "metadata", "labels", idLabel)
	for key, value := range map[string]string{
		toolingAnnotation:    "precast/" + format,
		FormatAnnotation:     format,
		kindsAnnotation:      strings.Join(sets.List(kinds), ","),
		namespacesAnnotation: strings.Join(sets.List(namespaces.Delete("", r.Name.Namespace)), ","),
		lockAnnotation:       holder,
	} {
		b.Set(value, "metadata", "annotations", key)
	}
	if holder == "" {
		b.Remove("metadata", "annotations", lockAnnotation)
	}
	return b
}

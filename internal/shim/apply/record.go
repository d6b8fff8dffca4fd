package apply

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/kube"
)

// A set is an ApplySet whose parent is its seal. The parent lists kinds and namespaces
// and the members carry a label, so the record's size does not grow with the set's.
const (
	partOfLabel          = "applyset.kubernetes.io/part-of"
	setIDLabel           = "applyset.kubernetes.io/id"
	toolingAnnotation    = "applyset.kubernetes.io/tooling"
	kindsAnnotation      = "applyset.kubernetes.io/contains-group-kinds"
	namespacesAnnotation = "applyset.kubernetes.io/additional-namespaces"

	formatAnnotation = "precast.dev/record"
	recordFormat     = "v1"
)

// record is a set's ConfigMap in the cluster.
type record struct {
	name object.ID
	// id is the members' label, and set the name that all shards share.
	id, set string
	// live is nil before the first run.
	live *unstructured.Unstructured
	lock lock
}

// newRecord returns the record of that name in the seal's set.
func newRecord(s *seal.Seal, name string) *record {
	sum := sha256.Sum256([]byte(name + "." + s.Namespace + ".ConfigMap."))
	return &record{
		name: object.ID{Kind: "ConfigMap", Namespace: s.Namespace, Name: name},
		id:   "applyset-" + base64.RawURLEncoding.EncodeToString(sum[:]) + "-v1",
		set:  s.Namespace + "/" + s.Set,
	}
}

// readRecord waits until no other run holds the set, unless this one only looks.
func (r *run) readRecord(ctx context.Context) error {
	if r.stream.Seal == nil {
		return nil
	}
	r.record = newRecord(r.stream.Seal, r.stream.Seal.Name())
	if err := r.record.read(ctx, r.client); err != nil {
		return err
	}
	// The set fleet-0 and the first shard of the set fleet would share a record, and prune each other.
	if other := r.record.field("data", "set"); other != "" && other != r.stream.Seal.Set && !r.TakeOver {
		return fmt.Errorf("%s is the record of the set %s: give spec.set another name, or pass --take-over", r.record.name, other)
	}
	if r.record.live == nil && !r.readOnly {
		if problem, err := r.namespaceProblem(ctx, r.record.name.Namespace); err != nil {
			return err
		} else if problem != "" {
			return fmt.Errorf("the set's record cannot be written, since %s; nothing was written", problem)
		}
	}
	if r.DryRun {
		return nil
	}
	return r.awaitUnlocked(ctx)
}

func (rec *record) read(ctx context.Context, client *kube.Client) (err error) {
	if rec.live, err = client.Get(ctx, kube.ConfigMaps, rec.name.Namespace, rec.name.Name); err != nil {
		return fmt.Errorf("reading the set's record: %w", err)
	} else if rec.live == nil {
		return nil
	}
	return rec.check()
}

func (rec *record) check() error {
	if format := rec.annotation(formatAnnotation); format != "" && format != recordFormat {
		return fmt.Errorf("the record %s has the format %s, and this release reads %s: upgrade precast-shim", rec.name, format, recordFormat)
	}
	if rec.live.GetLabels()[seal.Label] == "" && rec.annotation(formatAnnotation) == "" {
		return errors.New(rec.name.String() + " exists and is not a set's record: give spec.set another name")
	}
	return nil
}

func (rec *record) field(path ...string) string {
	if rec.live == nil {
		return ""
	}
	return body(rec.live.Object).text(path...)
}

func (rec *record) annotation(key string) string { return rec.field("metadata", "annotations", key) }

func (rec *record) list(key string) []string {
	return strings.FieldsFunc(rec.annotation(key), func(r rune) bool { return r == ',' })
}

// extent is where a set's members may be.
type extent struct{ kinds, namespaces map[string]bool }

func (e extent) add(id object.ID) {
	e.kinds[schema.GroupKind{Group: id.Group, Kind: id.Kind}.String()], e.namespaces[id.Namespace] = true, true
}

// extent covers the stream and all that is still to be pruned. It covers the old record as well
// unless this run has seen every member, so that a run may die at any point and orphan nothing.
func (r *run) extent(sawAllMembers bool) extent {
	e := extent{kinds: map[string]bool{}, namespaces: map[string]bool{}}
	for _, s := range r.steps {
		if s.Source != "" {
			e.add(s.id)
		}
	}
	for _, s := range r.stale {
		if !s.done && r.record.recordOf(s.live) == r.record.id {
			e.add(s.id)
		}
	}
	if !sawAllMembers {
		for _, kind := range r.record.list(kindsAnnotation) {
			e.kinds[kind] = true
		}
		for _, namespace := range r.record.list(namespacesAnnotation) {
			e.namespaces[namespace] = true
		}
	}
	delete(e.namespaces, "")
	delete(e.namespaces, r.record.name.Namespace)
	return e
}

// recordFor returns the record as it should be, unlocked, with whatever others have put on it.
func (r *run) recordFor(e extent) body {
	rendered := parseBody(r.stream.sealJSON)
	b := parseBody(r.stream.sealJSON)
	if r.record.live != nil {
		b = r.record.live.DeepCopy().Object
	}
	if !r.deleting { // What a deletion leaves was still applied under the earlier shard count.
		b["data"] = rendered["data"]
	}
	b.set(rendered.text("metadata", "labels", seal.Label), "metadata", "labels", seal.Label)
	b.set(r.record.id, "metadata", "labels", setIDLabel)
	for key, value := range map[string]string{
		toolingAnnotation:    "precast/" + recordFormat,
		formatAnnotation:     recordFormat,
		kindsAnnotation:      strings.Join(slices.Sorted(maps.Keys(e.kinds)), ","),
		namespacesAnnotation: strings.Join(slices.Sorted(maps.Keys(e.namespaces)), ","),
	} {
		b.set(value, "metadata", "annotations", key)
	}
	b.remove("metadata", "annotations", lockAnnotation)
	return b
}

func (r *run) recordIsOutdated() bool {
	if r.record == nil || r.deleting {
		return r.record != nil && r.record.live != nil
	}
	return r.record.live == nil || !reflect.DeepEqual(map[string]any(r.recordFor(r.extent(r.Prune))), r.record.live.Object)
}

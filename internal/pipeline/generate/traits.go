package generate

import (
	"cmp"
	"strconv"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Traits are what the review and the applier need to know of a generated object.
// The zero value is an object of the management cluster that is pruned once it leaves the output.
type Traits struct {
	// Target is the managed cluster that the object goes to, as KIND/NS/NAME. Empty means the management cluster.
	Target    string
	Retention Retention
	// FailureGroup is the key of the objects that are held back together: when one fails to apply,
	// none of the others is pruned. Empty means the objects of the same source.
	FailureGroup string
	// Wave orders the restarts of a change: each wave, counted from 1, must be healthy before the next is touched. It is 0 without waves.
	Wave int
}

// Retention says when the applier deletes an object that has left the output.
type Retention string

// The values of Retention.
const (
	// Prune deletes it.
	Prune Retention = ""
	// WithCluster keeps it for as long as the cluster that is its source exists.
	WithCluster Retention = "with-cluster"
)

// NamespaceGroup is the failure group of all that installs or confines a controller in one namespace.
func NamespaceGroup(namespace string) string { return "Namespace/" + namespace }

// DefaultFailureGroup is the failure group of a source's objects that name none.
func DefaultFailureGroup(source string) string {
	return unwrittenTraits(source, func(string) string { return "" }).FailureGroup
}

// The annotations that hold the traits, and their words for the zero values.
const (
	TargetAnnotation       = "precast.dev/target"
	RetentionAnnotation    = "precast.dev/retention"
	FailureGroupAnnotation = "precast.dev/failure-group"
	WaveAnnotation         = "precast.dev/wave"
	// SyncWaveAnnotation repeats the wave for Argo CD, unless the user has set it.
	SyncWaveAnnotation = "argocd.argoproj.io/sync-wave"

	managementTarget = "management"
	pruneRetention   = "prune"
)

// TraitsOf reads the traits of a rendered or live object from its labels and annotations.
// FailureGroup is never empty for a generated object. An input has a wave at most.
func TraitsOf(label, annotation func(key string) string) Traits {
	source := annotation(object.SourceAnnotation)
	if source == "" {
		return Traits{Wave: WaveOf(annotation)}
	}
	t := unwrittenTraits(source, label)
	t.Wave = WaveOf(annotation)
	if target := annotation(TargetAnnotation); target != "" {
		t.Target = strings.TrimPrefix(target, managementTarget)
	}
	if retention := annotation(RetentionAnnotation); retention != "" {
		t.Retention = Retention(strings.TrimPrefix(retention, pruneRetention))
	}
	t.FailureGroup = cmp.Or(annotation(FailureGroupAnnotation), t.FailureGroup)
	return t
}

// WaveOf reads the wave of a generated object or an input, which is 0 if it has none.
func WaveOf(annotation func(key string) string) int {
	wave, _ := strconv.Atoi(annotation(WaveAnnotation)) // What is not a number is no wave.
	return max(0, wave)
}

// writtenTraits holds the annotations that TraitsOf needs to give an object's traits back. Those that it does not need are empty.
type writtenTraits struct {
	target, retention, failureGroup string
	wave                            int
}

func (t Traits) written(source string, labels *node.Node) writtenTraits {
	w, unwritten := writtenTraits{wave: t.Wave}, unwrittenTraits(source, object.Labels{Node: labels}.Get)
	if t.Target != unwritten.Target {
		w.target = cmp.Or(t.Target, managementTarget)
	}
	if t.Retention != unwritten.Retention {
		w.retention = cmp.Or(string(t.Retention), pruneRetention)
	}
	if group := cmp.Or(t.FailureGroup, source); group != unwritten.FailureGroup {
		w.failureGroup = group
	}
	return w
}

func (w writtenTraits) addTo(annotations *node.Node) *node.Node {
	set := func(key, value string) {
		if value != "" {
			annotations = node.With(annotations, node.String(value), key)
		}
	}
	set(TargetAnnotation, w.target)
	set(RetentionAnnotation, w.retention)
	set(FailureGroupAnnotation, w.failureGroup)
	if w.wave > 0 {
		set(WaveAnnotation, strconv.Itoa(w.wave))
		if node.Text(annotations, SyncWaveAnnotation) == "" {
			set(SyncWaveAnnotation, strconv.Itoa(w.wave))
		}
	}
	return annotations
}

// unwrittenTraits is what the absence of the annotations means. It is part of the stream's format, and never changes:
// the first release wrote none of them, and its streams and live objects must keep their meaning.
// No generator needs a line here, since any trait that differs from these is written out.
func unwrittenTraits(source string, label func(key string) string) Traits {
	kind, rest, _ := strings.Cut(source, "/")
	if kind == schemas.KindRolloutManager || kind == schemas.KindRolloutsManager || kind == schemas.KindControllerScope {
		namespace, _, _ := strings.Cut(rest, "/")
		return Traits{FailureGroup: NamespaceGroup(namespace)}
	}
	t := Traits{FailureGroup: source}
	if _, isCluster := fleet.ParseCluster(source); isCluster {
		t.Retention = WithCluster
		if _, isCentralized := sveltos.IdentityOf(label); !isCentralized {
			t.Target = source
		}
	}
	return t
}

package sveltos

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/internal/pipeline/patch"
)

// namedPatch is a compiled patch and where it comes from: a ConfigMap's key, a setting, or a Patch.
type namedPatch struct {
	*patch.Patch
	cause generate.Cause
	// user is set for a Patch, which is filled in for one object.
	user *generate.PatchResult
	// isShared says that many agents get the patch.
	isShared bool
	// outline is set for the key of a ConfigMap.
	outline func() string
}

func settingPatch(cause generate.Cause, operations ...patch.Operation) *namedPatch {
	return &namedPatch{Patch: patch.FromOperations(operations...), cause: cause}
}

// sharedPatch is a settingPatch for all agents of a template.
func sharedPatch(cause generate.Cause, operations ...patch.Operation) *namedPatch {
	p := settingPatch(cause, operations...)
	p.isShared = true
	return p
}

// patchSet is one ConfigMap's patches, in ascending order of their keys.
type patchSet struct {
	source  *object.Object
	patches []*namedPatch
	// findings are those of compiling it, and readers counts the agents whose override it is.
	findings finding.List
	readers  int
}

// all returns the patches of a set that may be nil.
func (s *patchSet) all() []*namedPatch {
	if s == nil {
		return nil
	}
	return s.patches
}

// library finds patch ConfigMaps among the inputs, and compiles each one once.
type library struct {
	configMaps map[object.ID]*object.Object
	compiled   map[object.ID]*patchSet
	// ahead has the sets that were compiled before they were asked for.
	ahead    parallel.Cache[*object.Object, *patchSet]
	findings *finding.List
}

func newLibrary(in *generate.Inputs, findings *finding.List) *library {
	l := &library{configMaps: map[object.ID]*object.Object{}, compiled: map[object.ID]*patchSet{}, findings: findings}
	for _, o := range in.OfKind("", "ConfigMap") {
		l.configMaps[o.ID] = o
	}
	return l
}

func configMapID(namespace, name string) object.ID {
	return object.ID{Kind: "ConfigMap", Namespace: namespace, Name: name}
}

// globalFor returns an agent's global patches. If no setting names any, it returns the ConfigMap with the chart's default name, if there is one.
func (l *library) globalFor(k *kind, s *settings) (global *patchSet, unnamed *object.Object) {
	if name := k.settings(s).PatchConfigMap; name != "" {
		global = l.get(configMapID(s.Namespace, name), s.at(k.setting, "patchConfigMap"))
		global.share()
		return global, nil
	}
	o := l.configMaps[configMapID(s.Namespace, k.chartConfigMap)]
	if o == nil || node.IsNull(node.Get(o.Node, "data")) || k == driftDetection && !s.mayDetectDrift() {
		return nil, nil
	}
	l.findings.Add(k.unnamedPatches(sveltos.PatchConfigMapUnused, s, o, "no setting makes these the global patches of %s", k.name))
	return nil, o
}

func (k *kind) unnamedPatches(code finding.Rule, s *settings, o *object.Object, format string, args ...any) finding.Finding {
	return finding.New(code, finding.At(o), format, args...).WithFix("set %s: %s", s.at(k.setting, "patchConfigMap").Field, o.Name)
}

// overrideFor returns the cluster's own patches for an agent, or nil. It reports false for a bad reference.
func (l *library) overrideFor(c *cluster, k *kind) (*patchSet, bool) {
	reference := c.Annotation(k.overrideAnnotation)
	if reference == "" {
		return nil, true
	}
	place := finding.At(c.Object, "metadata", "annotations", k.overrideAnnotation)
	id, ok := k.overrideID(c, reference)
	if !ok {
		l.findings.Add(finding.New(sveltos.InvalidOverrideRef, place, "%q does not name a ConfigMap", reference))
		return nil, false
	}
	set := l.get(id, place)
	if set == nil {
		return nil, false
	}
	if set.readers++; set.readers == minSharers {
		set.share()
	}
	return set, true
}

// compileAhead compiles the ConfigMaps that clusters name, on all cores.
func (l *library) compileAhead(clusters []*cluster) {
	parallel.Map(clusters, func(c *cluster) *cluster {
		for _, k := range kinds {
			if id, ok := k.overrideID(c, c.Annotation(k.overrideAnnotation)); ok && l.configMaps[id] != nil {
				l.setOf(l.configMaps[id])
			}
		}
		return c
	})
}

func (l *library) setOf(source *object.Object) *patchSet {
	return l.ahead.Get(source, func() *patchSet { return compile(source) })
}

func (l *library) get(id object.ID, namedAt finding.Place) *patchSet {
	if set := l.compiled[id]; set != nil {
		return set
	}
	source := l.configMaps[id]
	if source == nil {
		l.findings.Add(l.notFound(id, namedAt))
		return nil
	}
	if source.IsApplied() && source.Annotation(object.NeedsHashAnnotation) == "enabled" {
		l.findings.Add(finding.New(sveltos.PatchConfigMapRenamed, finding.At(source),
			"kustomize will add a hash to the name of this patch ConfigMap, and Sveltos looks for %s", id.Name))
	}
	l.compiled[id] = l.setOf(source)
	l.findings.Add(l.compiled[id].findings...)
	return l.compiled[id]
}

// maxSuggestionCandidates limits the search for similar names, which would take quadratic time in a fleet with many missing references.
const maxSuggestionCandidates = 200

func (l *library) notFound(id object.ID, namedAt finding.Place) finding.Finding {
	missing := finding.New(sveltos.PatchConfigMapNotFound, namedAt, "%s is not among the inputs", id)
	missing.Missing = id
	if len(l.configMaps) > maxSuggestionCandidates {
		return missing
	}
	var neighbours []string
	for _, other := range slices.SortedFunc(maps.Keys(l.configMaps), object.Compare) {
		if other.Name == id.Name {
			return missing.WithFix("there is %s: move it to namespace %s, or, in an annotation, refer to it as NAMESPACE/NAME", other, id.Namespace)
		} else if other.Namespace == id.Namespace {
			neighbours = append(neighbours, other.Name)
		}
	}
	if closest := text.Closest(id.Name, neighbours); closest != "" {
		return missing.WithFix("did you mean %s?", closest)
	}
	return missing
}

func compile(source *object.Object) *patchSet {
	typed, findings := decode.Input[corev1.ConfigMap](source)
	set := &patchSet{source: source, findings: findings}
	if findings.Failed() {
		return set
	}
	for _, key := range slices.Sorted(maps.Keys(typed.Data)) {
		cause := keyCause(source, key)
		compiled, err := patch.Parse(typed.Data[key])
		if err != nil {
			set.findings.Add(patches.Finding(finding.InvalidPatch, cause.Place, "", err))
			continue
		}
		set.patches = append(set.patches, &namedPatch{Patch: compiled, cause: cause, outline: sync.OnceValue(compiled.Outline)})
	}
	return set
}

func keyCause(source *object.Object, key string) generate.Cause {
	return generate.Cause{
		Kind:  generate.ByPatch,
		Name:  fmt.Sprintf("%s/%s[%s]", source.Namespace, source.Name, key),
		Place: finding.At(source, "data", key),
	}
}

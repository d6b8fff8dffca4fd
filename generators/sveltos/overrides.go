package sveltos

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
)

// override is the content of a ConfigMap that makes Sveltos build an agent as precast would.
type override struct {
	hash string
	data *node.Node
	size int
	// unordered lists the patches of an object whose result depends on their order. If it is set, the override cannot be written.
	unordered []*namedPatch
}

// overridesFor points each agent that needs it at an override, and emits each distinct override once in each shard.
func overridesFor(agents []*instance, s *settings) generate.Output {
	var known parallel.Cache[string, *override]
	var nativeOrder parallel.Cache[string, bool]
	var encodings encodings
	overrides := parallel.Map(agents, func(a *instance) *override {
		if a.failed() || a.needsNoOverride(&nativeOrder) {
			return nil
		}
		return known.Get(a.overrideKey(), func() *override { return a.newOverride(&encodings) })
	})

	out := generate.Output{Findings: overrideFindings(agents, overrides, s)}
	emitted := map[string]bool{}
	mode := func() generate.Cause { return s.cause("mode") }
	for i, o := range overrides {
		a := agents[i]
		if o == nil || o.unordered != nil {
			continue
		}
		if a.overrideHash = o.hash; a.leftToShim() {
			continue
		}
		name := o.nameFor(a)
		if !emitted[name] {
			emitted[name] = true
			out.Objects = append(out.Objects, o.configMap(name, a))
		}
		out.Edits = append(out.Edits, generate.Edit{
			Object: a.cluster.ID,
			Path:   node.Path{"metadata", "annotations", a.overrideAnnotation},
			Value:  node.String(s.Namespace + "/" + name),
			Cause:  mode,
			Refers: configMapID(s.Namespace, name),
		})
	}
	return out
}

// leftToShim reports whether the agent's override is for precast-shim run to apply, and not for this render.
func (a *instance) leftToShim() bool { return a.cluster.External && !a.settings.in.Live }

// nameFor returns the ConfigMap's name. It includes the index of the cluster's shard, so that no two shards own the same ConfigMap.
func (o *override) nameFor(a *instance) string {
	prefix, shard := a.settings.OverridePrefix, a.settings.in.Shard
	if shard.IsWhole() {
		return prefix + "-" + o.hash
	}
	return fmt.Sprintf("%s-%d-%s", prefix, shard.Of(a.cluster.ID).Index, o.hash)
}

// overrideFindings reports the overrides that cannot be written, or will not reach their agents from this output.
func overrideFindings(agents []*instance, overrides []*override, s *settings) finding.List {
	var refused groups[*override]
	var stripped groups[*component]
	var external, unapplied []*instance
	for i, a := range agents {
		switch o := overrides[i]; {
		case o == nil:
			continue
		case o.unordered != nil:
			refused.add(o, a)
			continue
		case a.leftToShim():
			external = append(external, a)
		case !s.in.Live && (a.cluster.IsLocalConfig() || s.in.GeneratedOnly):
			unapplied = append(unapplied, a)
		}
		if a.unnamedGlobal != nil && a.unnamedGlobal.IsInCluster() && a.override == nil {
			stripped.add(a.component, a)
		}
	}
	var findings finding.List
	for o, group := range refused.all() {
		findings.Add(o.orderDependentFinding(group))
	}
	for c, group := range stripped.all() {
		findings.Add(c.unnamedPatches(sveltos.GlobalPatchesDropped, s, c.unnamedGlobal,
			"a generated override would replace these global patches for %s", describe(group)))
	}
	if len(unapplied) > 0 {
		findings.Add(finding.New(sveltos.OverrideNotApplied, finding.At(unapplied[0].cluster.Object),
			"Sveltos will not find the override of %s, since the annotated cluster is not in the output", describe(unapplied)))
	}
	if len(external) > 0 {
		findings.Add(finding.New(sveltos.ExternalClusterOverride, finding.At(external[0].cluster.Object),
			"a render writes no override for an external cluster, here for %s", finding.Plural(len(external), "agent")))
	}
	return findings
}

func (a *instance) failed() bool {
	return slices.ContainsFunc(a.parts, func(p part) bool { return p.failed() })
}

// overrideKey is equal for agents that get the same override.
func (a *instance) overrideKey() string {
	words := []string{a.cluster.provider}
	for i := range a.parts {
		words = append(words, a.buildKey(&a.parts[i]))
	}
	return strings.Join(words, "\n")
}

func (a *instance) newOverride(encodings *encodings) *override {
	data, o := map[string]string{}, &override{}
	for i := range a.parts {
		p := &a.parts[i]
		e := encodings.of(a, p)
		if maps.Copy(data, texts(a.encode(p, e))); e == unwritable {
			o.unordered = p.applied
		}
	}
	o.data = node.StringMap(data)
	text := node.JSON(o.data)
	digest := sha256.Sum256(text)
	o.hash, o.size = hex.EncodeToString(digest[:8]), len(text)
	return o
}

// configMap returns the override, with the history that it has for one of its agents.
func (o *override) configMap(name string, a *instance) *generate.Object {
	s := a.settings
	generated := &generate.Object{ID: configMapID(s.Namespace, name), Source: s.in.Config, NamedBy: a.cluster.ID, Patching: generate.Unpatchable}
	generated.Build = func() *node.Node {
		metadata := node.Map(node.String("name"), node.String(name), node.String("namespace"), node.String(s.Namespace))
		n := node.Map(node.String("apiVersion"), node.String("v1"), node.String("kind"), node.String("ConfigMap"), node.String("metadata"), metadata)
		if len(o.data.Content) == 0 {
			return n
		}
		return node.With(n, o.data, "data")
	}
	generated.History = func() []generate.Step { return a.overrideHistory(generated.Build()) }
	if o.size < corev1.MaxSecretSize/2 {
		generated.Shape = "override" // Its name and keys are precast's, so only its size could be invalid.
	}
	return generated
}

func (o *override) orderDependentFinding(agents []*instance) finding.Finding {
	var causes []string
	for _, p := range o.unordered {
		causes = append(causes, p.cause.String())
	}
	firstMerge := max(0, slices.IndexFunc(o.unordered, (*namedPatch).IsMerge))
	return finding.New(sveltos.PatchOrderDependent, o.unordered[firstMerge].cause.Place,
		"Sveltos applies keys in random order, and not every order of %s gives the same result for %s",
		finding.Enumerate(causes), describe(agents))
}

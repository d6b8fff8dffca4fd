package kustomize

import (
	"cmp"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
)

// overrideRefs returns the ConfigMaps that an input names, by annotation.
func overrideRefs(input *object.Object) iter.Seq2[string, object.ID] {
	return func(yield func(string, object.ID) bool) {
		for _, key := range cmp.Or(registry.KindOf(input.ID), new(generate.Kind)).References {
			if input.Annotation(key) != "" && !yield(key, overrideRef(input, key)) {
				return
			}
		}
	}
}

func overrideRef(cluster *object.Object, key string) object.ID {
	namespace, name, hasNamespace := strings.Cut(cluster.Annotation(key), "/")
	if !hasNamespace {
		namespace, name = "", namespace
	}
	return object.ID{Kind: "ConfigMap", Namespace: cmp.Or(namespace, cluster.Namespace), Name: name}
}

func dangling(cluster *object.Object, key string, renamed object.ID) finding.Finding {
	fate := "removed from the output"
	if renamed != (object.ID{}) {
		fate = "turned into " + renamed.String()
	}
	return finding.New(finding.DanglingOverride, finding.At(cluster, "metadata", "annotations", key),
		"names %s, which kustomize has %s", overrideRef(cluster, key), fate)
}

// danglingAfterBuild reports the references that held in precast's output and no longer hold in the build's.
func danglingAfterBuild(outputs []*output, built []*object.Object) finding.List {
	present := object.IDs(built)
	var findings finding.List
	for _, out := range outputs {
		became, written := out.trace(built), object.IDs(slices.DeleteFunc(slices.Clone(out.items), (*object.Object).IsLocalConfig))
		for _, was := range out.items {
			cluster := became[was.ID]
			if cluster == nil && was.IsLocalConfig() && out.result.Shard().Holds(was.ID) {
				cluster = was // Another tool applies it as it is.
			} else if cluster == nil {
				continue
			}
			for key, ref := range overrideRefs(cluster) {
				before := overrideRef(was, key)
				if !present[ref] && written[before] && was.Annotation(key) == cluster.Annotation(key) {
					findings.Add(dangling(cluster, key, cmp.Or(became[before], new(object.Object)).ID))
				}
			}
		}
	}
	if len(findings) == 0 {
		return DanglingOverrides(built, nil) // The overlay may have set a reference itself.
	}
	return findings
}

// DanglingOverrides reports the clusters of a built stream that name a ConfigMap which the stream holds only under another name.
// A ConfigMap that is merely absent may be applied in another chain. generated are the stream's objects that precast made.
func DanglingOverrides(objects []*object.Object, generated []object.ID) finding.List {
	isGenerated, present := object.IDs(generated), object.IDs(objects)
	maps.Copy(present, isGenerated)
	maps.DeleteFunc(present, func(id object.ID, _ bool) bool { return !id.Is("", "ConfigMap") })
	unused := maps.Clone(present)
	for _, o := range objects {
		for _, ref := range overrideRefs(o) {
			delete(unused, ref)
		}
	}
	candidates := slices.SortedFunc(maps.Keys(unused), object.Compare)
	var findings finding.List
	for _, cluster := range objects {
		for key, ref := range overrideRefs(cluster) {
			if present[ref] {
				continue
			}
			if i := slices.IndexFunc(candidates, func(id object.ID) bool { return isRenamed(ref, id, cluster.ID, isGenerated[id]) }); i >= 0 {
				findings.Add(dangling(cluster, key, candidates[i]))
			}
		}
	}
	return findings
}

var (
	hashSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-[bcdfghkmt2456789]{10}$`) })
	digest     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`-[0-9a-f]{8}`) })
)

// isRenamed reports whether an overlay can have made a ConfigMap of the one that a cluster names. It would have given
// the cluster the same namespace, prefix and suffix. A generated name holds a digest, which is proof enough.
func isRenamed(named, found, cluster object.ID, isGenerated bool) bool {
	prefix, suffix, contains := strings.Cut(found.Name, named.Name)
	switch {
	case !contains || named.Name == "":
		return false
	case isGenerated && digest().MatchString(named.Name):
		return true
	}
	return (found.Namespace == named.Namespace || found.Namespace == cluster.Namespace) &&
		strings.HasPrefix(cluster.Name, prefix) && strings.HasSuffix(cluster.Name, hashSuffix().ReplaceAllString(suffix, ""))
}

package kustomize

import (
	"cmp"
	"iter"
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

func dangling(cluster *object.Object, key string, renamed *object.ID) finding.Finding {
	fate := "removed from the output"
	if renamed != nil {
		fate = "turned into " + renamed.String()
	}
	return finding.New(finding.DanglingOverride, finding.At(cluster, "metadata", "annotations", key),
		"names %s, which kustomize has %s", overrideRef(cluster, key), fate)
}

// danglingAfterBuild reports the references that held in precast's output and no longer hold in the build's.
func danglingAfterBuild(outputs []*output, built []*object.Object) finding.List {
	present := idsOf(built)
	var findings finding.List
	for _, out := range outputs {
		became, written := out.trace(built), idsOf(slices.DeleteFunc(slices.Clone(out.items), (*object.Object).IsLocalConfig))
		for _, was := range out.items {
			cluster := became[was.ID]
			if cluster == nil && was.IsLocalConfig() && out.result.Shard().Holds(was.ID) {
				cluster = was // Another tool applies it as it is.
			} else if cluster == nil {
				continue
			}
			for key, ref := range overrideRefs(cluster) {
				before := overrideRef(was, key)
				if present[ref] || !written[before] || was.Annotation(key) != cluster.Annotation(key) {
					continue
				}
				if renamed := became[before]; renamed != nil {
					findings.Add(dangling(cluster, key, &renamed.ID))
				} else {
					findings.Add(dangling(cluster, key, nil))
				}
			}
		}
	}
	if len(findings) == 0 {
		return DanglingOverrides(built, nil) // The overlay may have set a reference itself.
	}
	return findings
}

func idsOf(objects []*object.Object) map[object.ID]bool {
	ids := make(map[object.ID]bool, len(objects))
	for _, o := range objects {
		ids[o.ID] = true
	}
	return ids
}

// DanglingOverrides reports the clusters of a built stream that name a ConfigMap which the stream holds only under another name.
// A ConfigMap that is merely absent may be applied in another way. generated are the stream's ConfigMaps that precast made.
func DanglingOverrides(objects []*object.Object, generated []object.ID) finding.List {
	unused, isGenerated := map[object.ID]bool{}, map[object.ID]bool{}
	for _, id := range generated {
		unused[id], isGenerated[id] = true, true
	}
	for _, o := range objects {
		if o.Is("", "ConfigMap") {
			unused[o.ID] = true
		}
	}
	for _, o := range objects {
		for _, ref := range overrideRefs(o) {
			if _, isPresent := unused[ref]; isPresent {
				unused[ref] = false
			}
		}
	}
	var candidates []object.ID
	for id, isUnused := range unused {
		if isUnused {
			candidates = append(candidates, id)
		}
	}
	slices.SortFunc(candidates, object.Compare)
	var findings finding.List
	for _, cluster := range objects {
		for key, ref := range overrideRefs(cluster) {
			if _, isPresent := unused[ref]; isPresent {
				continue
			}
			if i := slices.IndexFunc(candidates, func(id object.ID) bool { return isRenamed(ref, id, cluster.ID, isGenerated[id]) }); i >= 0 {
				findings.Add(dangling(cluster, key, &candidates[i]))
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

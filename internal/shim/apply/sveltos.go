package apply

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/shim/kube"
)

// besideSveltos returns what precast may apply to an object that Sveltos builds too, or nil for nothing.
//
// Sveltos cannot remove a field that precast shares, which can block its own upgrade. So precast
// applies only its additions, and reports the fields on which the two disagree.
func (r *run) besideSveltos(s *step, desired body, live *unstructured.Unstructured, sets *fieldSets) body {
	version := argument(desired, "--version=")
	if running := argument(live.Object, "--version="); running != version && running != "" && version != "" {
		s.set(Conflicted, "it runs --version=%s and the stream has %s, so it is left alone; set spec.sveltos.version to the installed release", running, version)
		return nil
	}
	if !hasManager(live, kube.SveltosManager) {
		return desired
	}
	rest, _ := subtraction{differs: func(path fieldpath.Path, wanted, actual any) bool {
		if isSameRelease(wanted, actual, version) {
			return false
		}
		if !r.ForceConflicts {
			s.conflicts = append(s.conflicts, Conflict{Manager: kube.SveltosManager, Field: path.String()})
		}
		return r.ForceConflicts
	}}.without(sets.of(live, kube.SveltosManager), nil, map[string]any(desired), live.Object)
	slices.SortFunc(s.conflicts, func(a, b Conflict) int { return cmp.Compare(a.Field, b.Field) })
	return rest.(map[string]any)
}

// isSameRelease reports whether a release tag stands for the digest that Sveltos runs, which precast may not know.
func isSameRelease(wanted, actual any, version string) bool {
	tagged, _ := wanted.(string)
	pinned, _ := actual.(string)
	repository, hasTag := strings.CutSuffix(tagged, ":"+version)
	return hasTag && strings.HasPrefix(pinned, repository+"@sha256:")
}

func arguments(workload body) []string {
	var all []string
	containers, _ := workload.get("spec", "template", "spec", "containers").([]any)
	for _, container := range containers {
		if fields, isMap := container.(map[string]any); isMap && slices.Contains([]any{"manager", "controller", rolloutsName}, fields["name"]) {
			args, _, _ := unstructured.NestedStringSlice(fields, "args")
			all = append(all, args...)
		}
	}
	return all
}

// argument returns what follows a prefix among the arguments of an agent or a Rollouts controller.
func argument(workload body, prefix string) string {
	for _, arg := range slices.Backward(arguments(workload)) {
		if value, found := strings.CutPrefix(arg, prefix); found {
			return value
		}
	}
	return ""
}

package rollouts

import (
	"maps"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// environment merges lists of variables, in which the last entry of a name wins. The result
// is sorted by name, except that an entry waits for those that it names with $(NAME),
// because the kubelet expands only what is already defined.
func environment(lists ...[]corev1.EnvVar) []corev1.EnvVar {
	entries, pending := map[string]corev1.EnvVar{}, waitList{}
	for _, entry := range slices.Concat(lists...) {
		entries[entry.Name], pending[entry.Name] = entry, references(entry.Value)
	}
	var ordered []corev1.EnvVar
	for names := slices.Sorted(maps.Keys(entries)); len(names) > 0; {
		name := pending.next(names)
		ordered = append(ordered, entries[name])
		delete(pending, name)
		names = slices.DeleteFunc(names, func(other string) bool { return other == name })
	}
	return ordered
}

// waitList holds the variables that have no place yet, each with the names that it refers to.
type waitList map[string][]string

// next returns the first of the sorted names that waits for nothing or, if all wait, one that is on a cycle.
func (w waitList) next(names []string) string {
	for _, name := range names {
		if w.blocker(name) == "" {
			return name
		}
	}
	name := names[0]
	for seen := map[string]bool{}; !seen[name]; name = w.blocker(name) {
		seen[name] = true
	}
	return name
}

func (w waitList) blocker(name string) string {
	for _, other := range w[name] {
		if _, waiting := w[other]; waiting && other != name {
			return other
		}
	}
	return ""
}

// expansion matches $$ too, so that the escaped $$(NAME) is passed over.
var expansion = regexp.MustCompile(`\$\$|\$\(([^)]*)\)`)

func references(value string) []string {
	var names []string
	for _, match := range expansion.FindAllStringSubmatch(value, -1) {
		if match[1] != "" {
			names = append(names, match[1])
		}
	}
	return names
}

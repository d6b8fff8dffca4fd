package scope

import (
	"fmt"
	"strings"
)

// Annotation lists the namespaces of a confined Deployment or RolloutManager.
const Annotation = "precast.dev/namespaces"

// Format returns the annotation's value.
func Format(namespaces []string) string { return strings.Join(sortedSet(namespaces), ",") }

// Parse returns the namespaces in the annotation's value, sorted and unique. An empty value is an error.
func Parse(value string) ([]string, error) {
	var namespaces []string
	for entry := range strings.SplitSeq(value, ",") {
		name := strings.TrimSpace(entry)
		if !isNamespace(name) {
			return nil, fmt.Errorf("%q is not the name of a namespace", name)
		}
		namespaces = append(namespaces, name)
	}
	return sortedSet(namespaces), nil
}

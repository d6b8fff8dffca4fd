// Package keep defines the keep marks: the annotations that tell Argo CD, kpt, Flux and Helm never to delete an object.
package keep

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// The annotations that the tools read. Argo CD's two hold options with commas between them.
const (
	ArgoCDSyncOptions    = "argocd.argoproj.io/sync-options"
	ArgoCDCompareOptions = "argocd.argoproj.io/compare-options"
	KptDeletion          = "client.lifecycle.config.k8s.io/deletion"
	FluxPrune            = "kustomize.toolkit.fluxcd.io/prune"
	HelmResourcePolicy   = "helm.sh/resource-policy"
)

// Marks are annotations, as a mapping that many objects share. The zero value has none.
type Marks struct{ annotations *node.Node }

func newMarks(keysAndValues ...string) Marks {
	content := make([]*node.Node, len(keysAndValues))
	for i, text := range keysAndValues {
		content[i] = node.String(text)
	}
	return Marks{node.Map(content...)}
}

var (
	// Always keeps an object from every tool. Without IgnoreExtraneous, an object that
	// Argo CD may not prune would leave its Application OutOfSync for good.
	Always = newMarks(
		ArgoCDSyncOptions, "Prune=false,Delete=false",
		ArgoCDCompareOptions, "IgnoreExtraneous",
		KptDeletion, "detach",
		FluxPrune, "disabled",
		HelmResourcePolicy, "keep",
	)
	// WithoutApplication keeps an object when its Argo CD Application is deleted, and lets every tool prune it.
	WithoutApplication = newMarks(ArgoCDSyncOptions, "Delete=false")
)

// WithSyncOption returns the marks with one more of Argo CD's sync options.
func (m Marks) WithSyncOption(option string) Marks {
	return Marks{node.With(m.annotations, node.String(node.Text(m.annotations, ArgoCDSyncOptions)+","+option), ArgoCDSyncOptions)}
}

// Join returns an object's annotations with the marks. The user's other options for Argo CD stay.
func (m Marks) Join(annotations *node.Node) *node.Node {
	if node.IsNull(annotations) {
		return m.annotations
	}
	for key := range node.Fields(m.annotations) {
		if joined := m.joined(key, node.Text(annotations, key)); joined != node.Text(annotations, key) {
			annotations = node.With(annotations, node.String(joined), key)
		}
	}
	return annotations
}

// joined returns the value of one mark, given what the user wrote in that annotation.
func (m Marks) joined(key, written string) string {
	value := node.Text(m.annotations, key)
	if key != ArgoCDSyncOptions && key != ArgoCDCompareOptions {
		return value
	}
	all := options(value)
	for _, option := range options(written) {
		if !slices.ContainsFunc(all, func(other string) bool { return optionName(other) == optionName(option) }) {
			all = append(all, option)
		}
	}
	return strings.Join(all, ",")
}

func options(list string) []string {
	var all []string
	for option := range strings.SplitSeq(list, ",") {
		if option = strings.TrimSpace(option); option != "" {
			all = append(all, option)
		}
	}
	return all
}

func optionName(option string) string {
	name, _, _ := strings.Cut(option, "=")
	return name
}

// IsMark reports whether an annotation is one that the keep marks use.
func IsMark(key string) bool { return node.Get(Always.annotations, key) != nil }

// IsKeptByAny reports whether an object's annotations stop at least one tool from pruning it.
func IsKeptByAny(n *node.Node) bool {
	annotations := node.Get(n, "metadata", "annotations")
	return slices.Contains(options(node.Text(annotations, ArgoCDSyncOptions)), "Prune=false") ||
		slices.ContainsFunc([]string{FluxPrune, KptDeletion, HelmResourcePolicy}, func(key string) bool {
			return node.Text(annotations, key) == node.Text(Always.annotations, key)
		})
}

// IsKept reports whether an object's annotations stop Argo CD, kpt and Flux from pruning it.
// Helm's mark is not asked for, since output of the first format has the other three alone.
func IsKept(n *node.Node) bool {
	annotations := node.Get(n, "metadata", "annotations")
	return slices.Contains(options(node.Text(annotations, ArgoCDSyncOptions)), "Prune=false") &&
		node.Text(annotations, FluxPrune) == "disabled" && node.Text(annotations, KptDeletion) == "detach"
}

package e2e

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/files/output"
	"precast.dev/precast/internal/pipeline/registry"
	pipeline "precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/testenv/badge"
)

// renderWithBadges renders in this process, with a generator that neither binary links.
func renderWithBadges(inputs ...string) string {
	GinkgoHelper()
	usual := registry.Definitions
	registry.Definitions = append(slices.Clip(usual), badge.Definition)
	defer func() { registry.Definitions = usual }()

	objects, findings := input.Stream("fleet.yaml", strings.NewReader(documents(inputs...)), input.Options{})
	rendered := pipeline.Run(objects, pipeline.Options{ReadFindings: findings})
	Expect(rendered.Findings.Failed()).To(BeFalse(), "%v", rendered.Findings)
	var stream strings.Builder
	Expect(output.Stream(&stream, rendered.Manifests())).To(Succeed())
	return stream.String()
}

var _ = Describe("a generator that the shim does not know", func() {
	DescribeTable("has its objects applied, and pruned while their cluster exists", func(mode string) {
		f := newSealedFleet()
		f.Mode = mode
		hasBadge := func(cluster string) bool {
			return exists(typed.CoreV1().ConfigMaps(f.Namespace).Get(ctx, cluster+"-badge", metav1.GetOptions{}))
		}
		kept, changed := sveltosCluster(f.Namespace, "kept"), sveltosCluster(f.Namespace, "changed")
		Expect(applied(renderWithBadges(f.String(), kept, changed)).of("ConfigMap", "changed-badge").Action).To(Equal("created"))
		Expect(hasBadge("changed")).To(BeTrue())

		changed = strings.Replace(changed, "metadata: {", "metadata: {labels: {badge: none}, ", 1)
		Expect(applied(renderWithBadges(f.String(), kept, changed), "--prune").Summary).To(HaveKeyWithValue("pruned", 1))
		Expect(hasBadge("changed")).To(BeFalse())
		Expect(hasBadge("kept")).To(BeTrue())
	}, Entry("in Deployments mode", "Deployments"), Entry("in Overrides mode", "Overrides"))
})

package e2e

import (
	"fmt"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a stream that is not a whole render", func() {
	var f sealedFleet
	var cluster string
	BeforeEach(func() {
		f = newSealedFleet()
		f.Mode, f.AzureIdentity = "Overrides", "WebhookLabel"
		cluster = azureCluster(f.Namespace, "c0")
	})
	asLocalConfig := func(config settings) string {
		return strings.Replace(config.String(), "metadata: {", `metadata: {annotations: {config.kubernetes.io/local-config: "true"}, `, 1)
	}
	// refusedByRun expects run to log a refusal before any write.
	refusedByRun := func(stream, message string) {
		GinkgoHelper()
		proxy := intercept(nil)
		run := startShim(proxy.Kubeconfig, "", "run", "--namespace", f.Namespace, "-f", tempFile("out.yaml", stream))
		Eventually(func() string { return string(run.Err.Contents()) }).Should(ContainSubstring(message))
		Expect(proxy.writes()).NotTo(ContainElement(Not(MatchRegexp("/(leases|events)"))))
	}

	DescribeTable("is refused if it would take precast's override from a cluster", func(set string) {
		f.Set = set
		applied(f.render(cluster))
		for _, inputs := range []string{cluster, withOverride(cluster, "mine"), documents(asLocalConfig(f.settings), cluster)} {
			refusedUnwritten(inputs, "apply", "--force-conflicts", "--take-over").says("c0 would lose the override", "precast render")
		}
		refusedByRun(cluster, "would lose the override")
	}, Entry("of a set", "fleet"), Entry("of no set", ""))

	It("applies if it is a package that was rendered in place, or plain manifests", func() {
		applied(documents(asLocalConfig(f.settings), f.render(cluster)), "--prune")
		other := azureCluster(f.Namespace, "c1")
		applied(withOverride(other, "mine"))
		Expect(applied(other).Summary).To(HaveKeyWithValue("updated", 1))
	})

	DescribeTable("is refused wherever it was cut, unless the rest changes nothing", func(mode string) {
		f.Mode = mode
		applied(f.render(cluster))
		f.AzureIdentity = "ProjectedToken"
		stream := f.render(cluster)
		lines, refusals := strings.SplitAfter(strings.TrimSuffix(stream, "\n"), "\n"), 0
		start := slices.Index(lines, "kind: SveltosCluster\n")
		for end := start + 1; end < len(lines); end++ {
			if end > start+20 && end < len(lines)-15 && end%20 != 0 {
				continue // The lines of an agent are all alike in this.
			}
			proxy := intercept(nil)
			out := proxy.shim(strings.Join(lines[:end], ""), "apply")
			Expect(proxy.writes()).To(BeEmpty(), fmt.Sprintf("cut after %q: %s", lines[end-1], out))
			refusals += out.Code
		}
		Expect(refusals).To(BeNumerically(">", 20))
		refusedByRun(stream[:strings.LastIndex(stream, "\n---")], "cut short")
	}, Entry("in Deployments mode", "Deployments"), Entry("in Overrides mode", "Overrides"))

	It("is told from a render without a set that drops its last override", func() {
		f.Set = ""
		applied(f.render(cluster))
		Expect(applied(f.render(sveltosCluster(f.Namespace, "c0"))).Summary).To(Equal(map[string]int{"updated": 1}))
	})

	It("is refused if it ends after a new cluster that uses the set's override", func() {
		applied(f.render(cluster))
		for _, o := range parse(f.render(azureCluster(f.Namespace, "c1"))) {
			if o.GetKind() == "SveltosCluster" {
				refusedUnwritten(string(must(o.MarshalJSON())), "apply").says("cut short", "uses an override of the set")
			}
		}
	})
})

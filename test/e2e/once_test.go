package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
)

func markedAs(annotation, text string) string {
	o := parse(text)[0]
	o.SetAnnotations(map[string]string{annotation: "true"})
	return string(must(yaml.Marshal(o.Object)))
}

func external(text string) string    { return markedAs(object.ExternalAnnotation, text) }
func localConfig(text string) string { return markedAs(object.LocalConfigAnnotation, text) }

func clusterAnnotations(namespace, name string) map[string]string {
	GinkgoHelper()
	return must(untyped.Resource(sveltosClusterResource).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})).GetAnnotations()
}

// overrideText returns the patches that Sveltos would read for a cluster, or "" if it finds none.
func overrideText(namespace, cluster string) string {
	GinkgoHelper()
	home, name, isSet := strings.Cut(clusterAnnotations(namespace, cluster)[sveltos.AgentOverrideAnnotation], "/")
	if !isSet {
		return ""
	}
	configMap, err := typed.CoreV1().ConfigMaps(home).Get(ctx, name, metav1.GetOptions{})
	if !exists(configMap, err) {
		return ""
	}
	return fmt.Sprint(configMap.Data)
}

func configMapNames(namespace string) (names []string) {
	GinkgoHelper()
	for _, configMap := range must(typed.CoreV1().ConfigMaps(namespace).List(ctx, metav1.ListOptions{})).Items {
		names = append(names, configMap.Name)
	}
	return names
}

var _ = Describe("run --once", func() {
	var (
		ns     string
		config settings
	)
	BeforeEach(func() {
		ns = newNamespace()
		config = settings{Namespace: ns, Set: "fleet", Mode: "Overrides", PatchConfigMap: "global"}
	})
	team := func(name string) string {
		return patchConfigMap(ns, "global", `[{"op": "add", "path": "/metadata/labels/team", "value": "`+name+`"}]`)
	}
	folder := func(texts ...string) string {
		return writeFolder(map[string]string{"precast": config.String(), "inputs": documents(texts...)})
	}
	once := func(path string, flags ...string) outcome {
		GinkgoHelper()
		return shim("", append([]string{"run", "--once", "--config", path}, flags...)...)
	}

	It("shares a folder and its set with render, and neither undoes the other's work", func() {
		applyAs("helm", team("live"))
		applyAs("other", azureCluster(ns, "listed"), azureCluster(ns, "unlisted"))
		dir := folder(external(team("stale")), azureCluster(ns, "in-git"), external(azureCluster(ns, "listed")), external(azureCluster(ns, "absent")),
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: plain, namespace: "+ns+"}}")
		stream := precast("", "render", dir).exits(0).Stdout
		applied(stream, "--prune")
		inGit := clusterAnnotations(ns, "in-git")

		once(dir).exits(0).says("updated   SveltosCluster/"+ns+"/listed", "not found in the cluster: SveltosCluster/"+ns+"/absent")
		for _, name := range []string{"listed", "unlisted"} {
			Expect(slices.Collect(maps.Keys(clusterAnnotations(ns, name)))).To(ConsistOf(sveltos.AgentOverrideAnnotation, object.OriginalAnnotation))
			Expect(overrideText(ns, name)).To(ContainSubstring("live"))
		}
		Expect(clusterAnnotations(ns, "in-git")).To(Equal(inGit))

		By("having nothing left to write, even with a copy of the folder from before the cluster came to Git")
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.URL.Query().Has("watch") {
				http.Error(w, "CI may not watch", http.StatusForbidden)
				return
			}
			server.ServeHTTP(w, r)
		})
		proxy.shim(stream, "apply", "--prune").exits(0)
		proxy.shim("", "run", "--once", "--config", dir).exits(0)
		proxy.shim("", "run", "--once", "--config", folder(external(team("stale")))).exits(0).says("another render writes them: SveltosCluster/" + ns + "/in-git")
		Expect(proxy.writes()).To(BeEmpty())
	})

	It("applies the Patches of a bare config by what the live clusters hold, and holds back only those that one fails on", func() {
		with := func(cluster, metadata string) string {
			return strings.Replace(cluster, "metadata: {", "metadata: {"+metadata+", ", 1)
		}
		applyAs("other", team("red"), sveltosCluster(ns, "dev"),
			with(sveltosCluster(ns, "good"), "labels: {env: prod}, annotations: {example.com/owner: payments}"),
			with(sveltosCluster(ns, "invalid"), "labels: {env: prod}, annotations: {example.com/owner: not a label}"),
			with(sveltosCluster(ns, "lacking"), "labels: {env: prod}"))
		patch := `{apiVersion: precast.dev/v1alpha1, kind: Patch, metadata: {name: owner}, spec: {clusterSelector: env=prod, patch: ` + strconv.Quote(
			`- {op: add, path: /metadata/labels/owner, value: '{{ index .Cluster.metadata.annotations "example.com/owner" }}'}`) + `}}`
		once(tempFile("fleet.yaml", documents(config.String(), patch))).exits(1).
			says("/lacking: held back by PatchFailed", "/invalid: held back by InvalidField", "held back 2 objects")
		Expect(overrideText(ns, "good")).To(And(ContainSubstring("payments"), ContainSubstring("red")))
		for _, name := range []string{"dev", "invalid", "lacking"} {
			Expect(overrideText(ns, name)).To(BeEmpty())
		}
	})

	It("gives equal overrides a name of its own, and prunes the old one in the same run", func() {
		applyAs("other", sveltosCluster(ns, "a"))
		dir := folder(localConfig(team("red")), sveltosCluster(ns, "in-git"))
		applied(precast("", "render", dir).exits(0).Stdout)
		once(dir).exits(0)
		Expect(overrideText(ns, "a")).To(And(ContainSubstring("red"), Equal(overrideText(ns, "in-git"))))
		Expect(clusterAnnotations(ns, "a")[sveltos.AgentOverrideAnnotation]).NotTo(Equal(clusterAnnotations(ns, "in-git")[sveltos.AgentOverrideAnnotation]))

		done := once(folder(localConfig(team("blue")), sveltosCluster(ns, "in-git")), "--output=json").exits(0).report()
		Expect(done.Summary).To(Equal(map[string]int{"created": 1, "updated": 1, "pruned": 1}))
		Expect(overrideText(ns, "a")).To(ContainSubstring("blue"))
		Expect(overrideText(ns, "in-git")).To(ContainSubstring("red"))
	})

	It("takes only the clusters that inputs.external selects, and no RolloutManager", func() {
		applyAs("other", sveltosCluster(ns, "prod-1"), sveltosCluster(ns, "test-1"), rolloutManager(ns, namespaceScope))
		text := config.String() + "  inputs: {external: [{kind: SveltosCluster, name: 'prod-*'}]}\n"
		once(tempFile("fleet.yaml", documents(text, localConfig(team("red"))))).exits(0).says("left alone", "test-1")
		Expect(overrideText(ns, "prod-1")).To(ContainSubstring("red"))
		Expect(clusterAnnotations(ns, "test-1")).To(BeEmpty())
		Expect(deployments(ns)).To(BeEmpty())
	})

	It("leaves no cluster without its override when the shard count changes", func() {
		applyAs("other", sveltosClusters(ns, 8)...)
		for _, shard := range []string{"", "1/2", "0/2", "2/3", "0/3", "1/3", ""} {
			config.Shard = shard
			once(folder(localConfig(team("red")))).exits(0)
			for i := range 8 {
				Expect(overrideText(ns, fmt.Sprint("c", i))).To(ContainSubstring("red"), "after shard %q", shard)
			}
		}
	})

	It("starts over for a cluster that changes under it", func() {
		applyAs("other", sveltosCluster(ns, "a"))
		var first sync.Once
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			if r.Method == http.MethodPatch && strings.HasSuffix(r.URL.Path, "/sveltosclusters/a") {
				first.Do(func() {
					must(untyped.Resource(sveltosClusterResource).Namespace(ns).
						Patch(ctx, "a", types.MergePatchType, []byte(`{"metadata": {"labels": {"new": "label"}}}`), metav1.PatchOptions{}))
				})
			}
			server.ServeHTTP(w, r)
		})
		proxy.shim("", "run", "--once", "--config", folder(localConfig(team("red")))).exits(0)
		Expect(overrideText(ns, "a")).To(ContainSubstring("red"))
	})

	It("exits 1 for a cluster that is held back, and applies the others", func() {
		applyAs("other", sveltosCluster(ns, "a"), withOverride(sveltosCluster(ns, "lost"), "missing"))
		once(folder(localConfig(team("red")))).exits(1).says("skipped   SveltosCluster/"+ns+"/lost: held back by PatchConfigMapNotFound", "held back 1 object")
		Expect(overrideText(ns, "a")).To(ContainSubstring("red"))
	})

	It("exits 1 for a kind that it may not read", func() {
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if strings.HasSuffix(r.URL.Path, "/sveltosclusters") {
				http.Error(w, "no rights", http.StatusForbidden)
				return
			}
			server.ServeHTTP(w, r)
		})
		proxy.shim("", "run", "--once", "--config", folder(localConfig(team("red")))).exits(1).says("reading sveltosclusters")
	})

	It("applies a stream, and exits 1 for a conflict or a prune over the limit", func() {
		config = settings{Namespace: ns, Set: "fleet"}
		stream := config.render(rolloutManager(ns, namespaceScope))
		cleanUpRollouts()
		shim(stream, "run", "--once", "--prune").exits(0).says("created   Deployment/" + ns + "/argo-rollouts")
		must(typed.AppsV1().Deployments(ns).Patch(ctx, "argo-rollouts", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{}))
		shim(stream, "run", "--once").exits(1).says("conflict", ".spec.replicas")
		shim(config.render(), "run", "--once", "--prune", "--max-prune=1").exits(1).says("nothing was pruned")
		Expect(deployments(ns)).To(HaveLen(1))
	})
})

package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/schemas"
)

// spreadClusters returns six names, one for each shard of six, and so some for each shard of two or three in any namespace.
func spreadClusters(namespace, prefix string) []string {
	names := make([]string, 6)
	for i := 0; slices.Contains(names, ""); i++ {
		id := object.ID{Group: schemas.SveltosGroup, Kind: schemas.KindSveltosCluster, Namespace: namespace, Name: fmt.Sprint(prefix, i)}
		names[fleet.Shard{Count: len(names)}.Of(id).Index] = id.Name
	}
	return names
}

// spreadAzureClusters returns those clusters as inputs.
func spreadAzureClusters(namespace, prefix string) (clusters []string) {
	for _, name := range spreadClusters(namespace, prefix) {
		clusters = append(clusters, azureCluster(namespace, name))
	}
	return clusters
}

// shards returns the stream of each of the shards, which are separated by commas. "" is the whole.
func (f sealedFleet) shards(shards string, inputs ...string) (streams []string) {
	GinkgoHelper()
	for f.Shard = range strings.SplitSeq(shards, ",") {
		streams = append(streams, f.render(inputs...))
	}
	return streams
}

// records returns the names of the live records.
func (f sealedFleet) records() (names []string) {
	GinkgoHelper()
	for _, record := range must(typed.CoreV1().ConfigMaps(f.Namespace).List(ctx, metav1.ListOptions{LabelSelector: seal.Label})).Items {
		names = append(names, record.Name)
	}
	return names
}

func recordsOf(streams []string) (names []string) {
	for _, stream := range streams {
		objects := parse(stream)
		names = append(names, objects[len(objects)-1].GetName())
	}
	return names
}

func applyEach(streams []string) {
	GinkgoHelper()
	for _, stream := range streams {
		applied(stream)
	}
}

var _ = Describe("shards", func() {
	var (
		f                sealedFleet
		staying, leaving []string
	)
	BeforeEach(func() {
		f = newSealedFleet()
		cleanUpRollouts()
		staying, leaving = spreadAzureClusters(f.Namespace, "stays"), spreadAzureClusters(f.Namespace, "leaves")
	})
	pruning := []string{"apply", "--prune", "--max-prune=100"}

	DescribeTable("orphan nothing when their count changes and objects leave", func(from, to string, atOnce bool) {
		before, after := f.shards(from, slices.Concat(staying, leaving, []string{rolloutManager(f.Namespace, "{}")})...), f.shards(to, staying...)
		applyEach(before)
		// Without their clusters, nothing but the shard count protects the agents that stay.
		deleteAll(slices.Concat(staying, leaving)...)
		templates := f.podTemplates()

		var runs []process
		for _, stream := range after {
			if runs = append(runs, startShim(adminKubeconfig, stream, pruning...)); !atOnce {
				runs[len(runs)-1].wait()
			}
		}
		for _, run := range runs {
			run.wait().exits(0)
		}
		expectExactly(documents(after...), before...)
		for uid, template := range f.podTemplates() {
			Expect(templates).To(HaveKeyWithValue(uid, template))
		}
		Expect(f.records()).To(ConsistOf(recordsOf(after)))
	},
		Entry("from none to two", "", "1/2,0/2", false),
		Entry("from two to three", "0/2,1/2", "0/3,1/3,2/3", false),
		Entry("from three to two", "0/3,1/3,2/3", "1/2,0/2", false),
		Entry("from two to none", "0/2,1/2", "", false),
		Entry("from three to two, all at once", "0/3,1/3,2/3", "0/2,1/2", true),
	)

	It("keep the record of a shard that is gone until its last protected member can go", func() {
		before, after := f.shards("0/2,1/2", slices.Concat(staying, leaving)...), f.render(staying...)
		applyEach(before)
		Expect(applied(after, "--prune").Summary).To(HaveKeyWithValue("kept", len(leaving)))
		Expect(f.records()).To(ConsistOf("fleet", "fleet-0", "fleet-1"))

		deleteAll(leaving...)
		applied(after, "--prune", "--dry-run")
		Expect(f.records()).To(HaveLen(3))
		Expect(applied(after, "--prune").Summary).To(HaveKeyWithValue("pruned", len(leaving)))
		Expect(f.records()).To(ConsistOf("fleet"))
	})

	It("leave no override behind, and delete none that a cluster names", func() {
		f.Mode, f.AzureIdentity = "Overrides", "WebhookLabel"
		var earlier []string
		for _, shards := range []string{"", "0/3,1/3,2/3", "1/2,0/2", ""} {
			streams := f.shards(shards, staying...)
			for _, stream := range streams {
				applied(stream, "--prune")
				expectOverridesInPlace(f.Namespace)
			}
			expectExactly(documents(streams...), earlier...)
			Expect(f.records()).To(ConsistOf(recordsOf(streams)))
			earlier = append(earlier, streams...)
		}
	})

	It("leave an empty record that its own run has just locked", func() {
		applyEach(f.shards("1/2"))
		racing := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			defer GinkgoRecover()
			if r.Method == http.MethodDelete {
				lock := `{"metadata": {"annotations": {"precast.dev/lock": "{}"}}}`
				must(typed.CoreV1().ConfigMaps(f.Namespace).Patch(ctx, "fleet-1", types.MergePatchType, []byte(lock), metav1.PatchOptions{}))
			}
			server.ServeHTTP(w, r)
		})
		racing.shim(f.render(), "apply", "--prune").exits(0)
		Expect(f.records()).To(ConsistOf("fleet", "fleet-1"))
	})

	It("are found by a user who may not list ConfigMaps", func() {
		before := f.shards("0/3,1/3,2/3", leaving...)
		applyEach(before)
		deleteAll(leaving...)
		unlisted := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/configmaps") {
				answerWith(w, http.StatusForbidden, metav1.StatusReasonForbidden)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		unlisted.shim(f.render(), pruning...).exits(0)
		Expect(survivorsOf(before...)).To(BeEmpty())
		Expect(f.records()).To(ConsistOf("fleet"))
	})

	DescribeTableSubtree("of another count than the stream's", func(mode, live, given string) {
		var before, streams []string
		BeforeEach(func() {
			f.Mode, f.AzureIdentity = mode, "WebhookLabel"
			inputs := append(staying, rolloutManager(f.Namespace, "{}"))
			before, streams = f.shards(live, inputs...), f.shards(given, inputs...)
			applyEach(before)
		})

		It("are reached by delete", func() {
			deleteAll(staying...)
			for _, stream := range streams {
				shim(stream, "delete").exits(0)
			}
			Expect(survivorsOf(before...)).To(BeEmpty())
			Expect(f.records()).To(BeEmpty())
		})

		It("are reached by detach", func() {
			for _, stream := range streams {
				shim(stream, "detach").exits(0)
			}
			for _, o := range generatedIn(documents(before...)) {
				Expect(managers(must(clientFor(o).Get(ctx, o.GetName(), metav1.GetOptions{})))).To(ConsistOf("kubectl"), o.GetName())
			}
			Expect(f.records()).To(BeEmpty())
		})
	},
		Entry("with agents, given none", "Deployments", "0/2,1/2", ""),
		Entry("with agents, given two", "Deployments", "", "1/2,0/2"),
		Entry("with overrides, given none", "Overrides", "0/2,1/2", ""),
		Entry("with overrides, given two", "Overrides", "", "1/2,0/2"),
	)
})

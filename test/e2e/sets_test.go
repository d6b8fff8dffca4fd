package e2e

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("sets", func() {
	var f, other sealedFleet
	BeforeEach(func() {
		f = newSealedFleet()
		other = f
		other.Set = "other"
	})

	It("never prunes another set's objects", func() {
		theirs := other.render(sveltosCluster(f.Namespace, "c9"))
		applied(theirs)
		applied(f.of(1))
		f.retire(0)
		Expect(applied(f.render(), "--prune").Summary).To(HaveKeyWithValue("pruned", 1))
		expectExactly(theirs)
	})

	It("refuses another set's object, unless it is told to take it over", func() {
		applied(f.of(2))
		before := f.podTemplates()
		refusedUnwritten(other.of(1), "apply").says("fleet", "--take-over")
		refusedUnwritten(settings{Namespace: f.Namespace}.render(sveltosCluster(f.Namespace, "c0")), "apply").says("--take-over")

		applied(other.of(1), "--take-over")
		Expect(f.podTemplates()).To(Equal(before))
		refusedUnwritten(f.of(2), "apply").says("other", "--take-over")

		f.retire(0)
		applied(f.render(), "--prune")
		expectExactly(other.of(1), f.of(2))
	})

	It("does not delete another set's object", func() {
		applied(f.of(1))
		f.retire(0)
		refusedUnwritten(other.of(1), "delete").says("fleet")
	})

	It("does not take a set whose name looks like a shard's for a sibling", func() {
		f.Shard, other.Set = "1/2", "fleet-0"
		applied(other.of(6))
		refusedUnwritten(f.of(6), "apply").says("--take-over")
	})

	It("does not share a record with a set whose name is a shard's", func() {
		f.Shard, other.Set = "0/2", "fleet-0"
		applied(other.of(2))
		f.retire(0)
		refusedUnwritten(f.render(), "apply", "--prune").says("record of the set fleet-0")
	})

	It("moves objects between shards with no restart and no loss", func() {
		const clusters = 16
		cleanUpRollouts()
		manager := rolloutManager(f.Namespace, "{}")
		whole := f.of(clusters, manager)
		applied(whole, "--prune")
		before := f.podTemplates()

		for _, shards := range [][]string{{"0/2", "1/2"}, {"2/3", "1/3", "0/3"}, {"0/2", "1/2"}, {""}} {
			for _, f.Shard = range shards {
				By(fmt.Sprintf("applying the shard %q", f.Shard))
				Expect(applied(f.of(clusters, manager), "--prune").Summary).NotTo(Or(HaveKey("pruned"), HaveKey("created"), HaveKey("restarted")))
			}
			Expect(f.podTemplates()).To(Equal(before))
		}
		expectExactly(whole)
	})

	It("lets each shard prune its own share alone", func() {
		clusters := spreadAzureClusters(f.Namespace, "c")
		streams := f.shards("0/2,1/2", clusters...)
		applyEach(streams)
		deleteAll(clusters...)
		Expect(applied(f.shards("0/2")[0], "--prune").Summary).To(HaveKeyWithValue("pruned", 3))
		Expect(generatedIn(streams[1])).To(HaveLen(3))
		expectExactly(streams[1], streams[0])
	})
})

package diff

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/node"
)

// Inputs are compared by their patterns, and rendered streams one object at a time.
func TestPatternsGiveTheReportOfTheObjects(t *testing.T) {
	operations := []string{
		"{op: add, path: /spec/replicas, value: 2}",
		"{op: add, path: /metadata/labels/team, value: cluster-1}",
		"{op: add, path: /spec/template/spec/containers/0/args/0, value: --cluster-name=cluster-2}",
		"{op: add, path: /spec/template/spec/containers/0/args/-, value: --more}",
		"{op: remove, path: /spec/template/spec/containers/0/args/0}",
	}
	randomFleet := func(random *rand.Rand) string {
		patch := []string{"- {op: add, path: /spec/paused, value: false}"}
		for range random.IntN(3) {
			patch = append(patch, operations[random.IntN(len(operations))])
		}
		fleet := fleetOf(4+random.IntN(2), fmt.Sprint("example.com/agent:", random.IntN(2)))
		return strings.Replace(fleet, "agent: {", "namespace: team, agent: {patchConfigMap: patches, ", 1) +
			document("v1", "ConfigMap", "patches", `data: {a: "`+strings.Join(patch, `\n- `)+`"}`)
	}
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		before, after := randomFleet(random), randomFleet(random)
		got, want := mustCompare(t, before, after, Inputs), mustCompare(t, rendered(t, before), rendered(t, after), Rendered)
		if got, want := node.From([]any{got.Summary, got.Entries}), node.From([]any{want.Summary, want.Entries}); !node.Equal(got, want) {
			t.Fatalf("seed %d: got\n%s\nwant\n%s", seed, node.JSON(got), node.JSON(want))
		}
	}
}

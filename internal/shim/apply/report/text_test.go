package report

import (
	"strings"
	"testing"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/object"
)

func TestTextFoldsEqualResults(t *testing.T) {
	agents := func(change string, clusters ...string) (results []Result) {
		for _, cluster := range clusters {
			results = append(results, Result{
				Object: object.ID{Kind: "Deployment", Namespace: "ns", Name: "agent-" + strings.Repeat(cluster, 20)}, Source: "Cluster/fleet/" + cluster,
				Action: Updated, Changes: []string{strings.ReplaceAll(change, "CLUSTER", cluster)},
			})
		}
		return results
	}
	const folded, hint = "updated   Deployment agent-* of 4 clusters (fleet/a, fleet/b, fleet/c and fleet/d)\n", "--verbose lists each object\n"
	const single = "updated   Deployment/ns/agent-eeeeeeeeeeeeeeeeeeee of Cluster/fleet/e\n"
	const bothValues = "conflict  Node/n\n  .x is owned by \"hpa\": it is 0, and the stream has \"<1>\"\n1 conflict\n"
	conflict := Result{Object: object.ID{Kind: "Node", Name: "n"}, Action: Conflicted, Conflicts: []Conflict{{"hpa", ".x", 0, "<1>"}}}
	for want, results := range map[string][]Result{
		folded + "  + tier: a\n" + hint + "4 updated\n":                agents("+ tier: a", "a", "b", "c", "d"),
		folded + "  + of: <cluster>\n" + hint + "4 updated\n":          agents("+ of: CLUSTER", "a", "b", "c", "d"),
		folded + "  + x\n" + single + "  + y\n" + hint + "5 updated\n": append(agents("+ x", "a", "b", "c", "d"), agents("+ y", "e")...),
		bothValues: {conflict},
	} {
		var short, verbose strings.Builder
		var plain text.Palette
		r := &Report{Results: results}
		if err := r.WriteText(&short, plain, false); err != nil || short.String() != want {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &short, want)
		}
		if err := r.WriteText(&verbose, plain, true); err != nil || strings.Count(verbose.String(), "\n") != 2*len(results)+1 {
			t.Errorf("got %v and\n%s\nwant each object", err, &verbose)
		}
	}
}

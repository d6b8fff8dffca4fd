package apply_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

func TestScheduleOrdersRestarts(t *testing.T) {
	workload := func(name string, wave int, diff apply.Diff, pairs ...string) *apply.Located {
		o := wanted("Deployment", name, "App/ns/a", live(name, "App/ns/a", pairs...), diff)
		o.Traits.Wave = wave
		return o
	}
	restart := func(name string, wave int) *apply.Located {
		return workload(name, wave, apply.Diff{Body: differs.Body, Preview: &apply.Preview{Restart: "new"}})
	}
	got := func(name, change string, diff apply.Diff) *apply.Located {
		return workload(name, 1, diff, "precast.dev/batch", change+".goal")
	}
	two := apply.Options{BatchSize: new(2)}
	for name, test := range map[string]struct {
		opts    apply.Options
		objects []*apply.Located
		want    string
	}{
		"few, without waves":   {objects: list(restart("a", 0), restart("b", 0)), want: "earlier:, at once: a b"},
		"many, without waves":  {two, list(restart("a", 0), restart("b", 0), restart("c", 0)), "earlier:, at once:, a b, c"},
		"waves of one":         {objects: list(restart("a", 10), restart("b", 2), restart("c", 1)), want: "earlier:, at once:, c, b, a"},
		"batches within waves": {two, list(restart("a", 1), restart("b", 1), restart("c", 1), restart("d", 2)), "earlier:, at once:, a b, c, d"},
		"a high limit":         {apply.Options{MaxRestarts: new(99)}, list(restart("a", 1), restart("b", 2)), "earlier:, at once:, a, b"},
		"beside no wave":       {objects: list(restart("a", 1), restart("b", 0)), want: "earlier:, at once: b, a"},
		"a rerun":              {objects: list(got("a", "new", apply.Diff{}), restart("b", 2)), want: "earlier: a, at once:, b"},
		"a rerun with an edit": {objects: list(got("a", "new", differs), restart("b", 2)), want: "earlier: a, at once:, b"},
		"another change":       {objects: list(got("a", "old", apply.Diff{}), restart("b", 2)), want: "earlier:, at once:, b"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := scene{opts: test.opts, objects: test.objects}.plan()
			schedule := c.Schedule(c.Steps)
			parts := []string{fmt.Sprintf("earlier:%s, at once:%s", namesOf(schedule.Earlier), namesOf(schedule.AtOnce))}
			for _, batch := range schedule.Batches {
				parts = append(parts, namesOf(batch))
			}
			if text := strings.Join(parts, ","); text != test.want {
				t.Errorf("scheduled %q, want %q", text, test.want)
			}
		})
	}
}

func namesOf(steps []*apply.Step) string {
	var names strings.Builder
	for _, s := range steps {
		names.WriteString(" " + s.Name)
	}
	return names.String()
}

func TestPlanHasAStepForEachAnnotate(t *testing.T) {
	resource := resourceOf("Thing")
	annotate := []apply.Annotate{{Resource: resource, Live: live("a", ""), Set: map[string]*string{"k": new("v")}}, {Resource: resource, Live: live("b", "")}}
	c, _ := scene{opts: apply.Options{Annotate: annotate}, objects: list(wanted("Deployment", "web", "App/ns/a", nil, differs))}.plan()
	var got []string
	for _, s := range c.Steps {
		got = append(got, fmt.Sprint(s.Name, " ", s.Action, " ", s.Annotation("k")))
	}
	if want := list("a updated v", "b unchanged ", "web created "); !slices.Equal(got, want) {
		t.Errorf("planned %q, want %q", got, want)
	}
}

func TestPlanKeepsADriftAgentThatHasFinalizersToRemove(t *testing.T) {
	agent := list(member("Deployment", "drift", cluster,
		"feature", "drift-detection", "cluster-namespace", "ns", "cluster-name", "prod", "cluster-type", "sveltos"))
	summary := func(cluster string, finalizers ...string) []kube.Meta {
		found := live("summary", "", "version.projectsveltos.io/clustername", cluster, "version.projectsveltos.io/clustertype", "sveltos")
		found.Finalizers = finalizers
		return list(*found)
	}
	check(t, map[string]scene{
		"a finalizer":       {members: agent, summaries: summary("prod", "f"), want: list("kept: it has yet to remove")},
		"no finalizer":      {members: agent, summaries: summary("prod"), want: list("pruned")},
		"another cluster's": {members: agent, summaries: summary("dev", "f"), want: list("pruned")},
	})
}

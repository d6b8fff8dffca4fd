package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/render"
)

// Overview is what a render holds, as a way into the other views.
type Overview struct {
	Target string `json:"target,omitempty"`
	// Providers counts the clusters that have agents.
	Providers map[string]int `json:"providers"`
	// Generated and Predicted count by kind the objects that precast builds, and those that an operator does.
	Generated      map[string]int `json:"generated"`
	Predicted      map[string]int `json:"predicted"`
	EditedInputs   int            `json:"editedInputs"`
	ManagedTargets int            `json:"managedTargets"`
	Patches        int            `json:"patches"`
	// Examples are flags that explain a part of this render.
	Examples []string `json:"examples"`

	operator string
}

func overviewOf(result *render.Result, subjects []subject, target string) *Overview {
	v := &Overview{
		Target: target, Patches: len(patchesOf(result)), Examples: []string{},
		Providers: map[string]int{}, Generated: map[string]int{}, Predicted: map[string]int{},
	}
	clusters := clustersOf(subjects)
	for _, c := range clusters {
		v.Providers[c.provider]++
	}
	edited, targets := map[string]bool{}, map[string]bool{"": true}
	for _, edit := range result.Edits {
		edited[edit.Object.String()] = true
	}
	var example subject
	for _, s := range subjects {
		switch targets[s.target()] = true; {
		case s.generated == nil && edited[s.String()]:
			v.EditedInputs++
		case s.generated == nil:
		case s.generated.Predicted:
			v.Predicted[s.Kind]++
			v.operator = s.generated.Operator
		default:
			v.Generated[s.Kind]++
		}
		if s.generated != nil && s.target() == target && example.Kind != "Deployment" {
			example = s
		}
	}
	if v.ManagedTargets = len(targets) - 1; len(clusters) > 0 {
		v.Examples = append(v.Examples, "--cluster "+clusters[0].name)
	}
	if example.generated != nil {
		v.Examples = append(v.Examples, "--object "+example.String()+" --field metadata")
	}
	if v.Patches > 0 {
		v.Examples = append(v.Examples, "--patches")
	}
	return v
}

func (p *printer) overview(v *Overview) {
	if v.Target != "" {
		p.line("%-10s %s", "Target", v.Target)
	}
	p.counts("Clusters", v.Providers)
	p.counts("Generated", v.Generated)
	p.counts("Predicted", v.Predicted)
	if len(v.Predicted) > 0 && v.EditedInputs > 0 {
		p.line("%-10s %s builds these; precast edits %s to steer it", "", v.operator, finding.Plural(v.EditedInputs, "cluster"))
	} else if len(v.Predicted) > 0 {
		p.line("%-10s %s builds these", "", v.operator)
	}
	if v.ManagedTargets > 0 && v.Target == "" {
		p.line("%-10s %s with objects of its own, for --target", "Managed", finding.Plural(v.ManagedTargets, "cluster"))
	}
	p.line("%-10s %d", "Patches", v.Patches)
	if len(v.Examples) > 0 {
		p.heading("To look closer, add")
	}
	for _, example := range v.Examples {
		p.line("  %s", example)
	}
}

func (p *printer) counts(title string, counts map[string]int) {
	var parts []string
	total := 0
	for _, key := range largestFirst(counts) {
		total += counts[key]
		parts = append(parts, sprintf("%s %d", key, counts[key]))
	}
	if total > 0 {
		p.line("%-10s %d (%s)", title, total, strings.Join(parts, ", "))
	}
}

func largestFirst(counts map[string]int) []string {
	return slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
}

// Package check has the policies among the inputs judge every manifest and all that is generated, and reports their verdicts.
package check

import (
	"slices"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/load"
)

// Result is a finished check.
type Result struct {
	Plugins []generate.PluginVerdicts
	// Others are the findings that are no verdicts: those of the render, and those about the policies.
	Others finding.List
}

// Run renders a source for every target, unless the options name one, and judges the result.
func Run(source input.Source, opts load.Options) Result {
	// As the render's option, GeneratedOnly would refuse to lose an edit of an input.
	withInputs := !opts.GeneratedOnly
	opts.Judging, opts.AllTargets, opts.GeneratedOnly = true, true, false
	rendered := load.Render(source, opts)
	judgement := rendered.Judge(withInputs)
	return Result{Plugins: judgement.Plugins, Others: slices.Concat(rendered.Findings, judgement.Findings).Sorted()}
}

// Findings returns all findings. A violation that an object has from its owner is among them once, at the owner.
func (r Result) Findings() finding.List {
	findings := slices.Clone(r.Others)
	for _, p := range r.Plugins {
		for _, verdict := range p.Verdicts {
			for _, v := range verdict.Violations {
				if !v.Inherited {
					findings.Add(v.Finding)
				}
			}
		}
	}
	return findings.Sorted()
}

func findingsOf(verdict generate.Verdict) (findings finding.List) {
	for _, v := range verdict.Violations {
		findings.Add(v.Finding)
	}
	return findings
}

// tally counts the objects of one plugin.
type tally struct {
	Name    string `json:"name"`
	Judged  int    `json:"judged"`
	Denied  int    `json:"denied"`
	Warned  int    `json:"warned"`
	Skipped string `json:"skipped,omitempty"`
}

func (r Result) tallies() []tally {
	tallies := make([]tally, len(r.Plugins))
	for i, p := range r.Plugins {
		tallies[i] = tally{Name: p.Name, Judged: len(p.Verdicts), Skipped: p.Skipped}
		for _, verdict := range p.Verdicts {
			if findings := findingsOf(verdict); findings.Failed() {
				tallies[i].Denied++
			} else if len(findings) > 0 {
				tallies[i].Warned++
			}
		}
	}
	return tallies
}

// objects counts those that any plugin judged.
func (r Result) objects() int {
	judged := map[*generate.Object]bool{}
	for _, p := range r.Plugins {
		for _, verdict := range p.Verdicts {
			judged[verdict.Object] = true
		}
	}
	return len(judged)
}

package render

import (
	"fmt"
	"slices"
	"strconv"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
)

// judge applies the settings that decide what a finding weighs.
func judge(findings finding.List, in *generate.Inputs, opts Options) finding.List {
	findings.Add(checkIgnored(in)...)
	if opts.ReadFindings.Failed() {
		// What seems absent may be in the part that could not be read.
		findings = slices.DeleteFunc(findings, func(f finding.Finding) bool {
			return f.Missing != object.ID{} || f.Severity == finding.Warning
		})
	}
	var judged finding.List
	for _, f := range foldWarnings(findings.Sorted()) {
		switch {
		case f.Severity != finding.Error && slices.Contains(in.Settings.Ignore, string(f.Code)):
			continue
		case opts.WarningsHidden && f.Is(finding.ApplicationTooLarge): // Hidden, this warning would mean an outage.
			f.Severity = finding.Error
		case f.Severity == finding.Warning && !f.DryRun && (opts.Strict || in.Settings.Strict):
			f.Severity = finding.Error
			f.Message += " (a warning, but the render is strict)"
		}
		judged.Add(f)
	}
	return judged.Sorted()
}

// checkSize reports an output that one Application cannot hold.
func (r *Result) checkSize(most int) finding.List {
	if most == 0 {
		return nil
	}
	count := len(r.Manifests())
	if count <= most {
		return nil
	}
	// Shards are uneven and fleets grow, so aim at two thirds of the limit.
	shards := count*max(r.shard.Count, 1)/(most*2/3) + 1
	return finding.List{finding.New(finding.ApplicationTooLarge, finding.Place{},
		"the output has %d objects; above about %d the Application's status outgrows etcd's limit, and the sync would never end", count, most).
		WithFix("split the clusters over %d Applications, with the parameter shard from 0/%[1]d to %d/%[1]d, and give other manifests an Application of their own; "+
			"if etcd's limit was raised, add %[3]s to spec.ignore", shards, shards-1, finding.ApplicationTooLarge.Code)}
}

func checkIgnored(in *generate.Inputs) finding.List {
	var silenceable []string
	for _, meaning := range registry.Catalogue() {
		if meaning.Severity != finding.Error {
			silenceable = append(silenceable, string(meaning.Code))
		}
	}
	var findings finding.List
	for i, code := range in.Settings.Ignore {
		if !slices.Contains(silenceable, code) {
			findings.Add(finding.New(finding.InvalidField, in.Setting("ignore", strconv.Itoa(i)), "%q is not the code of a warning", code).
				WithFix("%s", text.OneOf(code, silenceable)))
		}
	}
	return findings
}

// mostRepeats is how often one warning is shown before the rest are counted.
const mostRepeats = 10

// foldWarnings keeps a field that a whole fleet shares from burying every other finding.
func foldWarnings(sorted finding.List) finding.List {
	type likeness struct {
		code           finding.Code
		field, message string
	}
	total, seen := map[likeness]int{}, map[likeness]int{}
	for _, f := range sorted {
		total[likeness{f.Code, f.Field, f.Message}]++
	}
	var folded finding.List
	for _, f := range sorted {
		like := likeness{f.Code, f.Field, f.Message}
		if seen[like]++; f.Severity != finding.Error && seen[like] > mostRepeats {
			continue
		}
		if rest := total[like] - mostRepeats; f.Severity != finding.Error && seen[like] == mostRepeats && rest > 0 {
			f.Message += fmt.Sprintf(" (and in %s more)", finding.Plural(rest, "object"))
		}
		folded.Add(f)
	}
	return folded
}

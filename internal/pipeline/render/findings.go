package render

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
)

// applySeverities applies spec.ignore and spec.strict.
func applySeverities(findings finding.List, in *generate.Inputs, opts Options) finding.List {
	findings.Add(checkIgnored(in)...)
	if opts.ReadFindings.Failed() {
		// What seems absent may be in the part that could not be read.
		findings = slices.DeleteFunc(findings, func(f finding.Finding) bool {
			return f.Missing != object.ID{} || f.Severity == finding.Warning
		})
	}
	return withSeverities(foldWarnings(findings.Sorted()), in, opts)
}

func withSeverities(findings finding.List, in *generate.Inputs, opts Options) finding.List {
	var adjusted finding.List
	for _, f := range findings {
		switch {
		case f.Severity != finding.Error && slices.Contains(in.Settings.Ignore, string(f.Code)):
			continue
		case opts.WarningsHidden && f.Is(finding.ApplicationTooLarge): // Hidden, this warning would mean an outage.
			f.Severity = finding.Error
		case f.Severity == finding.Warning && !f.DryRun && (opts.Strict || in.Settings.Strict):
			f.Severity = finding.Error
			f.Message += " (a warning, but the render is strict)"
		}
		adjusted.Add(f)
	}
	return adjusted.Sorted()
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

// WarningCodes returns the codes of the findings that are no errors by default.
func WarningCodes() (codes []string) {
	for _, rule := range registry.Catalogue() {
		if rule.Severity != finding.Error {
			codes = append(codes, string(rule.Code))
		}
	}
	return codes
}

func checkIgnored(in *generate.Inputs) finding.List {
	warnings := WarningCodes()
	var findings finding.List
	for i, code := range in.Settings.Ignore {
		if !slices.Contains(warnings, code) {
			findings.Add(finding.New(finding.InvalidField, in.Setting("ignore", strconv.Itoa(i)), "%q is not the code of a warning", code).
				WithFix("%s", text.OneOf(code, warnings)))
		}
	}
	return findings
}

// maxRepeats is how often one warning is shown before the rest are counted.
const maxRepeats = 10

// foldWarnings keeps a field that a whole fleet shares from burying every other finding.
func foldWarnings(sorted finding.List) finding.List {
	type repeatKey struct {
		code           finding.Code
		field, message string
	}
	total, seen := map[repeatKey]int{}, map[repeatKey]int{}
	for _, f := range sorted {
		total[repeatKey{f.Code, f.Field, f.Message}]++
	}
	var folded finding.List
	for _, f := range sorted {
		key := repeatKey{f.Code, f.Field, f.Message}
		if seen[key]++; f.Severity != finding.Error && seen[key] > maxRepeats {
			continue
		}
		if rest := total[key] - maxRepeats; f.Severity != finding.Error && seen[key] == maxRepeats && rest > 0 {
			f.Message += fmt.Sprintf(" (and in %s more)", finding.Plural(rest, "object"))
		}
		folded.Add(f)
	}
	return folded
}

// relevant drops the findings about inputs that are neither written nor read by a generator, since a repository holds many unrelated files.
func (read *inputs) relevant(findings finding.List) finding.List {
	if len(findings) == 0 {
		return nil
	}
	readers, isUnused := registry.Readers(read.Inputs), map[object.ID]bool{}
	for _, o := range read.all {
		isWritten := !isLocal(o) && !read.GeneratedOnly && read.Target == ""
		_, isRead := readers[o.ID]
		soFar, hasCopy := isUnused[o.ID]
		isUnused[o.ID] = (soFar || !hasCopy) && o.Kind != "" && !isWritten && !isRead && registry.KindOf(o.ID) == nil
	}
	return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return isUnused[f.Object] })
}

// hostedFixes replace the fixes that name a flag, where a host calls precast and its user has none.
var hostedFixes = map[finding.Code]string{
	finding.NoInputs.Code:              "check the folder that the host renders",
	finding.OnlySettings.Code:          "check that the host passes the clusters too, or add OnlySettings to spec.ignore if an empty render is intended",
	finding.HelmTemplateSkipped.Code:   "render the chart with Helm and precast's post-renderer, or leave it out with spec.inputs.exclude",
	finding.ManagedClusterObjects.Code: "render each in a package or Application of its own, with the setting target: KIND/NAMESPACE/NAME",
}

func withHostedFixes(findings finding.List) {
	for i, f := range findings {
		findings[i].Fix = cmp.Or(hostedFixes[f.Code], f.Fix)
	}
}

var variable = regexp.MustCompile(`\$\{[A-Za-z_][^}]*\}`)

// withVariableFixes corrects the advice for a value that is wrong only because Flux or envsubst has yet to fill it in.
func withVariableFixes(findings finding.List) finding.List {
	for i, f := range findings {
		if name := variable.FindString(f.Message); name != "" && f.Severity == finding.Error {
			findings[i] = f.WithFix("substitute %s before precast reads it, as in `flux envsubst < FILE | precast render -`", name)
		}
	}
	return findings
}

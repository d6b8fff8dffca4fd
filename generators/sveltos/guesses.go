package sveltos

import (
	"errors"
	"fmt"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// templateFindings reports what precast does not know of the agents' templates, and the held patches that an agent does not get.
func templateFindings(agents []*instance, s *settings) finding.List {
	if s.release.isInvalid {
		return nil
	}
	var users groups[*template]
	for _, a := range agents {
		if a.isGuess || a.release != nil {
			users.add(a.template, a)
		}
	}
	findings := heldPatchFindings(agents)
	var guessed []string
	var guessMatters bool
	for t, group := range users.all() {
		if t.isGuess {
			guessed = append(guessed, fmt.Sprintf("%s (%s)", group[0].kind.name, t.placement))
			guessMatters = guessMatters || slices.ContainsFunc(group, (*instance).dependsOnTemplate)
		} else {
			findings.Add(t.gaps(group)...)
		}
	}
	if len(guessed) > 0 && !s.refusesVersion() {
		findings.Add(s.templateUnknown(guessed, guessMatters))
	}
	return findings
}

// dependsOnTemplate reports whether a wrong template could make the output wrong. An override that only adds labels fits any template.
func (a *instance) dependsOnTemplate() bool {
	return a.settings.Mode == schemas.ModeDeployments || a.failed() || slices.ContainsFunc(a.parts, func(p part) bool {
		return slices.ContainsFunc(p.applied, func(applied *namedPatch) bool { return applied != a.webhookLabel })
	})
}

func (s *settings) templateUnknown(guessed []string, matters bool) finding.Finding {
	place, lacks := s.at("version"), "precast has no template of "+s.Version
	if s.release.source != nil {
		place, lacks = finding.At(s.release.source, "spec"), "has no template"
	}
	slices.Sort(guessed)
	f := finding.New(sveltos.SveltosTemplateUnknown, place, "%s for %s, and uses that of %s to %s as a guess",
		lacks, finding.Enumerate(guessed), sveltos.OldestBuiltIn, sveltos.NewestBuiltIn)
	if s.release.source != nil {
		f.Fix = sveltos.ReplaceRelease
	}
	if !matters {
		f.Severity = finding.Info
		f.Message += "; the output does not depend on it, but the agents that diff and explain show do"
	}
	return f
}

// gaps reports what a given template leaves open.
func (t *template) gaps(agents []*instance) finding.List {
	var findings finding.List
	for _, flag := range t.unfilled {
		left := slices.DeleteFunc(slices.Clone(agents), func(a *instance) bool { return !slices.Contains(a.emptyArguments, flag) })
		if len(left) > 0 {
			findings.Add(finding.New(sveltos.AgentArgumentEmpty, t.place("deployment"),
				"precast has no value for %s, which stays empty in %s", flag, describe(left)))
		}
	}
	if a := agents[0]; a.managed && t.givenCompanions == nil && a.settings.Mode == schemas.ModeDeployments && !sveltos.IsBuiltIn(a.settings.Version) {
		f := finding.New(sveltos.SveltosTemplateUnknown, t.place(), "has no companions, so %s gets the RBAC of %s to %s",
			a.kind.name, sveltos.OldestBuiltIn, sveltos.NewestBuiltIn)
		f.Severity, f.Fix = finding.Info, sveltos.ReplaceRelease
		findings.Add(f)
	}
	return findings
}

// unfilledIn returns the template's empty arguments that no patch has given a value.
func (t *template) unfilledIn(container *node.Node) []string {
	return slices.DeleteFunc(slices.Clone(t.unfilled), func(flag string) bool {
		return !slices.ContainsFunc(node.Items(node.Get(container, "args")), func(arg *node.Node) bool { return arg.Value == flag })
	})
}

// blameGuess rewrites the failures of patches on a guessed template, since they may well fit the real one.
func (a *instance) blameGuess() {
	if !a.isGuess {
		return
	}
	for _, p := range a.parts {
		for i, f := range p.failures {
			if cause, ok := errors.AsType[*patch.Error](f.err); ok && f.code.Code == finding.PatchFailed.Code {
				p.failures[i].code, p.failures[i].err = sveltos.PatchNeedsTemplate, &patch.Error{
					Line:    cause.Line,
					Message: fmt.Sprintf("the template of %s is unknown, and in precast's guess at it, %s", a.settings.Version, cause.Message),
				}
			}
		}
	}
}

package live

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

// agentKind is one of the agents that can run in the management cluster.
type agentKind struct {
	name, feature, setting, overrideAnnotation string
	settings                                   func(*schemas.SveltosSettings) *schemas.WorkloadSettings
}

var agentKinds = []agentKind{
	{
		name: sveltos.AgentName, feature: sveltos.FeatureAgent, setting: "agent", overrideAnnotation: sveltos.AgentOverrideAnnotation,
		settings: func(s *schemas.SveltosSettings) *schemas.WorkloadSettings { return &s.Agent.WorkloadSettings },
	},
	{
		name: sveltos.DriftName, feature: sveltos.FeatureDrift, setting: "driftDetection", overrideAnnotation: sveltos.DriftOverrideAnnotation,
		settings: func(s *schemas.SveltosSettings) *schemas.WorkloadSettings { return &s.DriftDetection.WorkloadSettings },
	},
}

func releaseObject(version string, spec schemas.SveltosReleaseSpec) *object.Object {
	kind := metav1.TypeMeta{APIVersion: schemas.APIVersion, Kind: schemas.KindSveltosRelease}
	return object.New(object.TreeOf(schemas.SveltosRelease{TypeMeta: kind, ObjectMeta: metav1.ObjectMeta{Name: version}, Spec: spec}))
}

// release returns a SveltosRelease with what the live agents show and precast lacks, or nothing.
func (s *install) release(settings *schemas.SveltosSettings, findings *finding.List) []*object.Object {
	if s.version == "" || sveltos.CanonicalVersion(s.version) != s.version {
		return nil
	}
	var spec schemas.SveltosReleaseSpec
	builtIn, learned := sveltos.BuiltIn(s.version), false
	// A SveltosRelease of digests alone would lift the refusal to render a later release from guessed templates.
	digestSuffices := !sveltos.IsAfterLine(s.version, sveltos.NewestBuiltIn)
	for _, k := range agentKinds {
		lesson := s.study(k, settings)
		released := sveltos.AgentIn(&spec, k.name)
		if digest := lesson.digest(); digest != sveltos.AgentIn(&builtIn, k.name).Digest {
			released.Digest = digest
		}
		if !sveltos.IsBuiltIn(s.version) || released.Digest != "" && lesson.outgrows(sveltos.AgentIn(&builtIn, k.name).Templates[0]) {
			released.Templates = lesson.templates(findings)
		}
		learned = learned || released.Digest != "" && digestSuffices || len(released.Templates) > 0
	}
	if !learned {
		return nil
	}
	return []*object.Object{releaseObject(s.version, spec)}
}

// lesson is what the live agents of one kind show of their release.
type lesson struct {
	agentKind
	version, registry string
	samples           []sample
}

// sample is a live agent of the release, and the patches that Sveltos gave it.
type sample struct {
	agent
	owner   *object.Object
	patches []schemas.HeldPatch
	// unknownPatches says why patches may be incomplete, or is "".
	unknownPatches string
}

func (s *install) study(k agentKind, settings *schemas.SveltosSettings) lesson {
	l := lesson{agentKind: k, version: s.version, registry: settings.Registry}
	clusters := map[object.ID]*object.Object{}
	for _, c := range s.clusters {
		clusters[c.ID] = c
	}
	sources := patchSources{install: s, kind: k, global: k.settings(settings).PatchConfigMap, parsed: map[object.ID][]keyedPatch{}}
	for _, a := range s.agents {
		if a.identity.Feature == k.feature && a.version() == s.version {
			next := sample{agent: a, owner: clusters[a.identity.Cluster]}
			next.patches, next.unknownPatches = sources.patchesOf(a, next.owner)
			l.samples = append(l.samples, next)
		}
	}
	return l
}

// outgrows reports whether the unpatched agents have other arguments than a built-in template, as those of a later patch release may.
// An agent whose cluster is not in the export may have an override, and so does not count.
func (l lesson) outgrows(builtIn schemas.AgentTemplate) bool {
	arguments := func(deployment []byte) string {
		n := node.FromValidJSON(deployment)
		return string(node.JSON(node.Get(n, sveltos.ContainerPath(n).Child("args")...)))
	}
	votes := adopt.Tally{}
	for _, a := range l.samples {
		if a.owner == nil || len(a.patches) > 0 || a.isEdited() {
			continue
		}
		if deployment, whyNot := a.template(l.registry); whyNot == "" {
			votes.Add(arguments([]byte(deployment)), a.cluster())
		}
	}
	return len(votes) > 0 && votes.MostCommon() != arguments(builtIn.Deployment)
}

// hasPatchedImage reports whether one of the agent's patches names its image, which then says nothing of the release.
func (a sample) hasPatchedImage() bool {
	image := agentImage(a.Node)
	return slices.ContainsFunc(a.patches, func(p schemas.HeldPatch) bool { return image != "" && strings.Contains(p.Content, image) })
}

// digest returns the commonest digest of the images that Sveltos chose, or "". It needs no managed fields, but heeds them.
func (l lesson) digest() string {
	votes := adopt.Tally{}
	for _, a := range l.samples {
		repository, digest, isPinned := strings.Cut(agentImage(a.Node), "@")
		isSveltos := len(a.managedFields()) == 0 || agentImage(a.asSent()) != ""
		if isPinned && isSveltos && repository == sveltos.Repository(l.registry, l.name) && !a.hasPatchedImage() {
			votes.Add(digest, a.Name)
		}
	}
	return votes.MostCommon()
}

// template returns the Deployment of the template that the agent was built from, or why it does not show it.
func (a sample) template(registry string) (deployment, whyNot string) {
	sent := a.asSent()
	switch {
	case len(a.managedFields()) == 0:
		return "", "the export has no managed fields"
	case sent == nil:
		return "", "Sveltos has never applied it"
	case a.unknownPatches != "":
		return "", a.unknownPatches
	case agentImage(sent) == "" || node.Get(agentContainer(sent), "args") == nil:
		return "", "another field manager has taken its image or arguments"
	}
	extracted, err := sveltos.ExtractTemplate(sent, sveltos.Origin{Registry: registry, Cluster: a.owner})
	if err != nil {
		return "", err.Error()
	}
	n := node.FromValidJSON(extracted.Template.Deployment)
	if a.hasPatchedImage() {
		n = node.With(n, node.String(agentImage(sent)), sveltos.ContainerPath(n).Child("image")...)
	}
	return string(node.JSON(n)), ""
}

// ballot counts the shapes of the agents that have the same patches.
type ballot struct {
	patches []schemas.HeldPatch
	// intact are the agents that only Sveltos has written to. The edited ones count only if there is no other.
	intact, edited adopt.Tally
}

func (b *ballot) votes() adopt.Tally {
	if len(b.intact) > 0 {
		return b.intact
	}
	return b.edited
}

// support is the number of intact agents that have the commonest shape.
func (b *ballot) support() int { return len(b.intact[b.intact.MostCommon()]) }

// covers reports whether b's template, with more patches applied, gives other's agents, and has no less evidence for it.
func (b *ballot) covers(other *ballot) bool {
	return len(b.patches) < len(other.patches) && b.support() >= other.support() &&
		!slices.ContainsFunc(b.patches, func(p schemas.HeldPatch) bool { return !slices.Contains(other.patches, p) })
}

// ballots returns a ballot for each set of patches that needs a template, those with the most patches first, and why other agents have no vote.
func (l lesson) ballots() (needed []*ballot, excluded adopt.Tally) {
	results := parallel.Map(l.samples, func(a sample) (r struct{ deployment, whyNot string }) {
		r.deployment, r.whyNot = a.template(l.registry)
		return r
	})
	byPatches, excluded := map[string]*ballot{}, adopt.Tally{}
	for i, a := range l.samples {
		if results[i].whyNot != "" {
			excluded.Add(results[i].whyNot, a.cluster())
			continue
		}
		key := fmt.Sprintf("%q", a.patches)
		if byPatches[key] == nil {
			byPatches[key] = &ballot{patches: a.patches, intact: adopt.Tally{}, edited: adopt.Tally{}}
		}
		votes := byPatches[key].intact
		if a.isEdited() {
			votes = byPatches[key].edited
		}
		votes.Add(results[i].deployment, a.cluster())
	}
	for _, key := range slices.SortedFunc(maps.Keys(byPatches), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(byPatches[a].patches), len(byPatches[b].patches)), cmp.Compare(a, b))
	}) {
		if b := byPatches[key]; !slices.ContainsFunc(needed, func(smaller *ballot) bool { return smaller.covers(b) }) {
			needed = append(needed, b)
		}
	}
	slices.Reverse(needed)
	return needed, excluded
}

func (l lesson) templates(findings *finding.List) (templates []schemas.AgentTemplate) {
	ballots, excluded := l.ballots()
	if len(ballots) == 0 {
		findings.Add(l.notLearned(excluded))
		return nil
	}
	var held []string
	for _, b := range ballots {
		templates = append(templates, schemas.AgentTemplate{
			Placement: schemas.PlacementManagement, Patches: b.patches, Deployment: []byte(b.votes().MostCommon()),
		})
		findings.Add(l.doubts(b)...)
		for _, p := range b.patches {
			held = append(held, fmt.Sprintf("%s[%s]", p.ConfigMap, p.Key))
		}
	}
	if isClean := len(ballots[len(ballots)-1].patches) == 0; !isClean {
		findings.Add(finding.New(sveltos.PatchedTemplateLearned, finding.Place{}, "every live %s is patched, so its templates for %s hold %s",
			l.name, l.version, finding.Enumerate(slices.Compact(slices.Sorted(slices.Values(held))))))
	}
	return templates
}

func (l lesson) notLearned(excluded adopt.Tally) finding.Finding {
	lacks := fmt.Sprintf("precast has no template of %s %s", l.name, l.version)
	if len(excluded) > 0 {
		return finding.New(sveltos.TemplateNotLearned, finding.Place{}, "%s, and cannot learn it from the live agents: %s", lacks, excluded)
	}
	return finding.New(sveltos.TemplateNotLearned, finding.Place{}, "%s, and the export has no such agent to learn it from", lacks).
		WithFix("if any cluster gets this agent, run precast import --template on Sveltos' own agent manifests, or export the agents once they run")
}

func (l lesson) doubts(b *ballot) finding.List {
	votes, total := b.votes(), 0
	for _, clusters := range votes {
		total += len(clusters)
	}
	switch chosen := votes[votes.MostCommon()]; {
	case len(b.intact) == 0:
		return finding.List{finding.New(sveltos.TemplateUncertain, finding.Place{},
			"the template of %s is that of %s, which was edited by hand and may lack the edited fields", l.name, finding.Enumerate(chosen))}
	case 2*len(chosen) <= total:
		return finding.List{finding.New(sveltos.TemplateUncertain, finding.Place{},
			"%d agents with the same patches have %d shapes, and none has a majority; the template of %s is that of %s",
			total, len(votes), l.name, finding.Enumerate(chosen))}
	}
	return nil
}

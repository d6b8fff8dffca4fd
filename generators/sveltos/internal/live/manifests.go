package live

import (
	"cmp"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

// manifest is one of Sveltos' agent Deployments, and the objects that come with it.
type manifest struct {
	sveltos.Extracted
	source     *object.Object
	companions []*object.Object
}

// fromManifests returns the SveltosRelease that Sveltos' own agent manifests describe.
func fromManifests(objects []*object.Object) ([]*object.Object, finding.List) {
	manifests, findings := readManifests(objects)
	if len(manifests) == 0 {
		if !findings.Failed() {
			findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.Place{}, "the files have no Deployment of a Sveltos agent"))
		}
		return nil, findings
	}
	version := releaseOf(manifests, &findings)
	var spec schemas.SveltosReleaseSpec
	for i, m := range manifests {
		released := sveltos.AgentIn(&spec, m.Agent)
		if i > 0 && compareManifests(manifests[i-1], m) == 0 {
			findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.At(m.source), "is a second %s for placement %s", m.Agent, m.Template.Placement))
		} else if released.Digest != "" && m.Digest != "" && released.Digest != m.Digest {
			findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.At(m.source), "has another digest than the other manifest of %s", m.Agent))
		}
		released.Digest = cmp.Or(released.Digest, m.Digest)
		released.Templates = append(released.Templates, m.templateFor(version))
	}
	return []*object.Object{releaseObject(version, spec)}, findings
}

// readManifests gives each Deployment the objects before it in its file, and the last one also those after it.
func readManifests(objects []*object.Object) (manifests []*manifest, findings finding.List) {
	pending, last := map[string][]*object.Object{}, map[string]*manifest{}
	for _, o := range objects {
		if !adopt.IsDeployment(o) {
			pending[o.File] = append(pending[o.File], o)
			continue
		}
		extracted, err := sveltos.ExtractTemplate(o.Node, sveltos.Origin{})
		switch {
		case isAgent(o):
			findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.At(o), "is the agent of one cluster, and not a manifest").
				WithFix("import an export of live agents without --template"))
		case err != nil:
			findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.At(o), "%v", err))
		default:
			last[o.File] = &manifest{Extracted: extracted, source: o, companions: pending[o.File]}
			manifests = append(manifests, last[o.File])
		}
		delete(pending, o.File)
	}
	for file, m := range last {
		m.companions = append(m.companions, pending[file]...)
	}
	slices.SortStableFunc(manifests, compareManifests)
	return manifests, findings
}

func compareManifests(a, b *manifest) int {
	return cmp.Or(cmp.Compare(a.Agent, b.Agent), cmp.Compare(b.Template.Placement, a.Template.Placement))
}

// releaseOf returns the manifests' --version. The applier's counts only alone, since some releases ship the applier of an earlier one.
func releaseOf(manifests []*manifest, findings *finding.List) string {
	versions := adopt.Tally{}
	hasOthers := slices.ContainsFunc(manifests, func(m *manifest) bool { return m.Agent != sveltos.ApplierName })
	for _, m := range manifests {
		if m.Agent == sveltos.ApplierName && hasOthers {
			continue
		}
		if versions.Add(m.Version, m.Agent); m.Version == "" || sveltos.CanonicalVersion(m.Version) != m.Version {
			findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.At(m.source), "its --version is %q, which is not a release", m.Version))
		}
	}
	if len(versions) > 1 {
		findings.Add(finding.New(sveltos.InvalidAgentManifest, finding.Place{}, "the manifests are of several releases: %s", versions))
	}
	return versions.MostCommon()
}

func (m *manifest) templateFor(version string) schemas.AgentTemplate {
	template := m.Template
	if m.Version != version {
		n := node.FromValidJSON(template.Deployment)
		template.Deployment = node.JSON(node.Rewrite(n, func(arg *node.Node) *node.Node {
			if arg.Value == sveltos.VersionArg {
				return node.String(sveltos.VersionArg + m.Version)
			}
			return arg
		}, sveltos.ContainerPath(n).Child("args", node.Each)...))
	}
	if template.Placement == schemas.PlacementManaged {
		for _, o := range m.companions {
			template.Companions = append(template.Companions, node.JSON(o.Node))
		}
	}
	return template
}

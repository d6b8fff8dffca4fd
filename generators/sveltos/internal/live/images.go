package live

import (
	"cmp"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

// isReleased reports whether an image is one that a release of Sveltos brings: in its repository, by digest or by the tag of the live release.
func (s *install) isReleased(k agentKind, image string) bool {
	repository, version := workload.SplitImage(image)
	return strings.HasSuffix(repository, "projectsveltos/"+k.name) && (strings.Contains(image, "@") || version != "" && version == s.version)
}

// imageSetting returns the image that, as a setting, makes more agents of a kind match their live image than match now, or "".
// It is never an image that Sveltos chose, since the setting would outlast the release.
func (s *install) imageSetting(k agentKind, rendered adopt.Trial) string {
	differing, matching := adopt.Tally{}, adopt.Tally{}
	displaced := map[string]string{}
	for _, a := range s.agents {
		o := rendered.Objects[a.ID]
		if o == nil || a.identity.Feature != k.feature || cmp.Or(a.version(), s.version) != s.version {
			continue
		}
		if live, ours := agentImage(a.Node), agentImage(o.Build()); live == ours {
			matching.Add(live, a.Name)
		} else if !s.isReleased(k, live) && agentImage(a.asSent()) == "" {
			differing.Add(live, a.Name)
			displaced[live] = ours
		}
	}
	if image := differing.MostCommon(); len(differing[image]) > len(matching[displaced[image]]) {
		return image
	}
	return ""
}

// strayImages leaves out the agents of another release, which are reported as such.
func (s *install) strayImages(rendered adopt.Trial) finding.List {
	strays := adopt.Tally{}
	for _, a := range s.agents {
		if o := rendered.Objects[a.ID]; o != nil && a.version() == s.version && agentImage(a.Node) != agentImage(o.Build()) {
			strays.Add(agentImage(a.Node), a.cluster())
		}
	}
	if len(strays) == 0 {
		return nil
	}
	return finding.List{finding.New(sveltos.MixedAgentImages, finding.Place{}, "one setting cannot also keep %s", strays)}
}

// pinnedImages reports the settings that hold a released image. Outside Overrides mode Sveltos still replaces the image, so there it only warns.
func (s *install) pinnedImages(in *generate.Inputs) (findings finding.List) {
	settings := &in.Settings.Sveltos
	for _, k := range agentKinds {
		if image := k.settings(settings).Image; s.isReleased(k, image) {
			f := finding.New(sveltos.AgentImagePinned, in.Setting("sveltos", k.setting, "image"),
				"pins %s, which is Sveltos' own image and would stay after an upgrade", image)
			if settings.Mode == schemas.ModeOverrides {
				f.Severity = finding.Error
			}
			findings.Add(f)
		}
	}
	return findings
}

package sveltos

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

// settings is spec.sveltos with defaults applied. An invalid value is reported and replaced by its default, so that the run can continue.
type settings struct {
	schemas.SveltosSettings
	in            *generate.Inputs
	driftClusters labels.Selector
	waves         []labels.Selector
	// driftChoices are the clusters of the profiles that ask for drift detection.
	driftChoices []*clusterChoice
	release      release
}

func readSettings(in *generate.Inputs, findings *finding.List) *settings {
	s := &settings{SveltosSettings: in.Settings.Sveltos, in: in}
	s.Mode = oneOf(s, findings, "mode", s.Mode, schemas.ModeDeployments, schemas.ModeOverrides)
	s.Placement = oneOf(s, findings, "placement", s.Placement, schemas.PlacementManagement, schemas.PlacementManaged)
	s.OverridePolicy = oneOf(s, findings, "overridePolicy", s.OverridePolicy, schemas.OverrideReplace, schemas.OverrideMerge)
	s.AzureIdentity = oneOf(s, findings, "azureIdentity", s.AzureIdentity,
		schemas.AzureIdentityNone, schemas.AzureIdentityWebhookLabel, schemas.AzureIdentityProjectedToken)
	s.readVersion(findings)
	s.readNamespace(findings)
	s.readRegistry(findings)
	s.readOverridePrefix(findings)
	s.readClusterSelector(findings)
	s.readWaves(findings)
	s.checkNewClusters(findings)
	s.readRelease(findings)
	s.readProfiles(findings)
	return s
}

// at returns the place of a setting below spec.sveltos.
func (s *settings) at(path ...string) finding.Place {
	return s.in.Setting(node.Path{"sveltos"}.Child(path...)...)
}

func (s *settings) cause(path ...string) generate.Cause {
	place := s.at(path...)
	return generate.Cause{Kind: generate.BySetting, Name: place.Field, Place: place}
}

// oneOf returns value if it is allowed, and otherwise the default, which comes first.
func oneOf[T ~string](s *settings, findings *finding.List, field string, value T, allowed ...T) T {
	if slices.Contains(allowed, value) {
		return value
	}
	if value != "" {
		findings.Add(notOneOf(s.at(field), value, allowed...))
	}
	return allowed[0]
}

func notOneOf[T ~string](place finding.Place, value T, allowed ...T) finding.Finding {
	words := make([]string, len(allowed))
	for i, word := range allowed {
		words[i] = string(word)
	}
	return finding.New(finding.InvalidField, place, "%q is not one of %s", value, strings.Join(words, ", ")).
		WithFix("%s", text.OneOf(string(value), words))
}

func (s *settings) readVersion(findings *finding.List) {
	if s.Version != "" && sveltos.CanonicalVersion(s.Version) != s.Version {
		example := cmp.Or(sveltos.CanonicalVersion(strings.TrimLeft(s.Version, "vV")), sveltos.DefaultVersion)
		findings.Add(finding.New(finding.InvalidField, s.at("version"), "%q is not a Sveltos release", s.Version).
			WithFix("write it in full, as Sveltos does: %s", example))
		s.Version = ""
	}
	s.Version = cmp.Or(s.Version, sveltos.DefaultVersion)
}

// versionFindings reports an unset or untested Sveltos version. Call it only if the output depends on the version.
func (s *settings) versionFindings() finding.List {
	switch {
	case s.in.Settings.Sveltos.Version == "":
		defaulted := finding.New(sveltos.SveltosVersionDefaulted, s.at("version"),
			"not set, so the agents are those of %s; Sveltos ignores an agent whose version is not its own", s.Version)
		if s.in.WarningsHidden {
			defaulted.Severity = finding.Error
			defaulted.Fix += ", or the Application parameter sveltos-version"
		}
		return finding.List{defaulted}
	case s.refusesVersion():
		return finding.List{finding.New(sveltos.UntestedSveltosVersion, s.at("version"),
			"precast knows the agents of Sveltos up to %s, and those of %s may differ", sveltos.NewestBuiltIn, s.Version)}
	}
	return nil
}

// refusesVersion reports whether precast would have to emit agents that are later than any it knows, without being told to.
func (s *settings) refusesVersion() bool {
	return s.Mode == schemas.ModeDeployments && sveltos.IsAfterLine(s.Version, sveltos.NewestBuiltIn) && !s.AllowUntestedVersion && s.release.source == nil
}

func (s *settings) readNamespace(findings *finding.List) {
	if s.Namespace != "" && len(validation.IsDNS1123Label(s.Namespace)) > 0 {
		findings.Add(invalidNamespace(s.at("namespace"), s.Namespace))
		s.Namespace = ""
	}
	s.Namespace = cmp.Or(s.Namespace, sveltos.DefaultNamespace)
}

func invalidNamespace(place finding.Place, namespace string) finding.Finding {
	return finding.New(finding.InvalidField, place, "%q is not a valid namespace", namespace).
		WithFix("use at most 63 lower-case letters, digits and inner hyphens")
}

func (s *settings) readRegistry(findings *finding.List) {
	if s.Registry == "" {
		return
	}
	if _, err := reference.Parse(s.Registry + "/projectsveltos/sveltos-agent"); err != nil {
		findings.Add(finding.New(finding.InvalidImage, s.at("registry"), "%q cannot start an image reference", s.Registry).
			WithFix("write HOST[:PORT][/PATH], without a scheme or a final slash"))
		s.Registry = ""
	}
}

// maxOverridePrefixLength leaves room in a ConfigMap's name for a shard's index and the hash.
const maxOverridePrefixLength = 200

func (s *settings) readOverridePrefix(findings *finding.List) {
	if s.OverridePrefix != "" && (len(s.OverridePrefix) > maxOverridePrefixLength || len(validation.IsDNS1123Subdomain(s.OverridePrefix)) > 0) {
		findings.Add(finding.New(finding.InvalidField, s.at("overridePrefix"), "%q cannot start the name of a ConfigMap", s.OverridePrefix).
			WithFix("use at most %d lower-case letters, digits, and inner hyphens and dots; precast adds the final hyphen", maxOverridePrefixLength))
		s.OverridePrefix = ""
	}
	s.OverridePrefix = cmp.Or(s.OverridePrefix, sveltos.DefaultOverridePrefix) + s.in.NameSuffix
}

func (s *settings) readClusterSelector(findings *finding.List) {
	var err error
	if s.driftClusters, err = labels.Parse(s.DriftDetection.ClusterSelector); err != nil {
		findings.Add(finding.New(finding.InvalidField, s.at("driftDetection", "clusterSelector"), "%v", err).
			WithFix("write a label selector, such as env=prod,tier in (a,b)"))
		s.driftClusters = labels.Everything()
	}
}

func (s *settings) checkNewClusters(findings *finding.List) {
	for i, pattern := range s.NewClusters {
		if _, err := path.Match(pattern, ""); err != nil || strings.Count(pattern, "/") != 2 {
			findings.Add(finding.New(finding.InvalidField, s.at("newClusters", strconv.Itoa(i)), "%q is not a pattern of clusters", pattern).
				WithFix("write KIND/NAMESPACE/NAME, with * for any text within a part"))
		}
	}
}

func (s *settings) isNew(c *cluster) bool {
	return slices.ContainsFunc(s.NewClusters, func(pattern string) bool {
		matches, _ := path.Match(pattern, c.String()) // A bad pattern is reported already.
		return matches
	})
}

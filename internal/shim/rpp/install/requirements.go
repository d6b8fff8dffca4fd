package install

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"precast.dev/precast/internal/shim/rpp"
)

const skipHint = " (--skip-cluster-checks installs it anyway)"

// Cluster answers what contracts ask of it. A function is called for each contract that needs its answer.
type Cluster struct {
	Kubernetes, Deckhouse func() (string, error)
	// Modules returns the version of each enabled module.
	Modules func() (map[string]string, error)
}

// verdict is how one version's requirements stand.
type verdict struct{ unmet, warnings []string }

func (v *verdict) why() string { return rpp.Printable(strings.Join(v.unmet, "; ")) }

// require records that something is needed in vain, unless whyNot is empty.
func (v *verdict) require(what, whyNot string) {
	if whyNot != "" {
		v.unmet = append(v.unmet, fmt.Sprintf("it needs %s, %s", what, whyNot))
	}
}

func (v *verdict) skip(what, why string) {
	v.warnings = append(v.warnings, fmt.Sprintf("%s was not checked: %s", what, why))
}

// judgeCluster warns of what the user may not read or the cluster does not have. Any other failure to read is an error.
// d8 does not run what it cannot check, so such a version is refused where it would replace one that d8 runs.
func (p *Plugins) judgeCluster(wants requirements, replacesWorking bool) (verdict, error) {
	var v verdict
	for _, part := range []struct {
		name, wanted string
		judge        func(Cluster, requirements) error
	}{
		{"Kubernetes", wants.Kubernetes.Constraint, v.kubernetes},
		{"Deckhouse", wants.Deckhouse.Constraint, v.deckhouse},
		{"modules", wants.describeModules(), v.modules},
	} {
		if part.wanted == "" {
			continue
		}
		what := rpp.Printable(part.name + " " + part.wanted)
		switch err := part.judge(p.Cluster, wants); {
		case err == nil:
		case p.SkipClusterChecks || rpp.IsGap(err):
			v.skip("the need for "+what, err.Error())
		default:
			return verdict{}, fmt.Errorf("needs %s, and what the cluster has is unknown: %w%s", what, err, skipHint)
		}
	}
	switch {
	case p.SkipClusterChecks:
		return verdict{warnings: slices.Concat(v.unmet, v.warnings)}, nil
	case len(v.unmet) > 0:
		v.unmet[len(v.unmet)-1] += skipHint
	case wants.concernCluster() && p.Cluster.hasGap():
		const why = "d8 runs it only with D8_PLUGINS_SKIP_CLUSTER_CHECKS=1, or for a user who can get Deployment d8-system/deckhouse and list modules.deckhouse.io"
		if replacesWorking {
			v.unmet = append(v.unmet, why+skipHint)
		} else {
			v.warnings = append(v.warnings, why)
		}
	}
	return v, nil
}

// hasGap reports whether one of the reads is refused that d8 makes for any cluster requirement, even one on Kubernetes alone.
func (c Cluster) hasGap() bool {
	_, deckhouseErr := c.Deckhouse()
	_, modulesErr := c.Modules()
	return rpp.IsGap(deckhouseErr) || rpp.IsGap(modulesErr)
}

func (v *verdict) kubernetes(cluster Cluster, wants requirements) error {
	reported, err := cluster.Kubernetes()
	if err != nil {
		return err
	}
	version := reportedVersion(reported)
	if !version.Known() {
		return fmt.Errorf("the API server reports the version %q", reported)
	}
	v.require("Kubernetes "+wants.Kubernetes.Constraint, misfit(wants.Kubernetes.Constraint, version))
	return nil
}

func (v *verdict) deckhouse(cluster Cluster, wants requirements) error {
	reported, err := cluster.Deckhouse()
	if err == nil {
		v.requireVersion("Deckhouse "+wants.Deckhouse.Constraint, wants.Deckhouse.Constraint, reported)
	}
	return err
}

// requireVersion lets pass what reports no version, such as a development build.
func (v *verdict) requireVersion(what, constraint, reported string) {
	if why := misfit(constraint, reportedVersion(reported)); why == versionUnknown {
		v.skip("the need for "+what, fmt.Sprintf("it reports the version %q", reported))
	} else {
		v.require(what, why)
	}
}

func (v *verdict) modules(cluster Cluster, wants requirements) error {
	enabled, err := cluster.Modules()
	if err != nil {
		return err
	}
	for i, want := range wants.Modules.all() {
		if reported, on := enabled[want.Name]; on {
			v.requireVersion("module "+want.String(), want.Constraint, reported)
		} else if i < len(wants.Modules.Mandatory) {
			v.require("module "+want.String(), "which is not enabled")
		}
	}
	matches := func(want requirement) bool {
		reported, on := enabled[want.Name]
		return on && misfit(want.Constraint, reportedVersion(reported)) == ""
	}
	for _, group := range wants.Modules.AnyOf {
		if !slices.ContainsFunc(group.Modules, matches) {
			v.require("one of the modules "+group.String(), "and none is enabled at such a version")
		}
	}
	for _, group := range wants.Modules.NoneOf {
		for _, banned := range group.Modules {
			if reported, on := enabled[banned.Name]; matches(banned) {
				v.unmet = append(v.unmet, fmt.Sprintf("it rules out module %s, which is enabled", banned))
			} else if on && !reportedVersion(reported).Known() {
				v.skip("the ban on module "+banned.String(), fmt.Sprintf("it reports the version %q", reported))
			}
		}
	}
	return nil
}

// reportedVersion reads the version of a part of the cluster, without a suffix that only names a build.
func reportedVersion(reported string) Version {
	text, _, _ := strings.Cut(reported, "+")
	if numbers, suffix, _ := strings.Cut(text, "-"); !prerelease.MatchString(suffix) {
		text = numbers
	}
	number, _ := semver.NewVersion(text)
	return Version{reported, number}
}

const versionUnknown = "and the installed version is unknown"

// misfit says why a version does not satisfy a constraint, or nothing if it does.
// As in d8, a version with a suffix satisfies only a constraint that has one.
func misfit(constraint string, version Version) string {
	if constraint == "" {
		return ""
	}
	switch parsed, err := semver.NewConstraint(constraint); {
	case err != nil:
		return "which is not a version constraint"
	case !version.Known():
		return versionUnknown
	case !parsed.Check(version.number):
		return "not " + version.Tag
	}
	return ""
}

func (r requirements) concernCluster() bool {
	return r.Kubernetes.Constraint != "" || r.Deckhouse.Constraint != "" || r.describeModules() != ""
}

// describeModules is empty if the contract says nothing of modules.
func (r requirements) describeModules() string {
	var parts []string
	for _, module := range r.Modules.Mandatory {
		parts = append(parts, module.String())
	}
	for _, module := range r.Modules.Conditional {
		parts = append(parts, module.String()+" if enabled")
	}
	for _, group := range r.Modules.AnyOf {
		parts = append(parts, "one of "+group.String())
	}
	for _, group := range r.Modules.NoneOf {
		parts = append(parts, "none of "+group.String())
	}
	return strings.Join(parts, "; ")
}

func (g moduleGroup) String() string {
	var names []string
	for _, module := range g.Modules {
		names = append(names, module.String())
	}
	return strings.Join(names, ", ")
}

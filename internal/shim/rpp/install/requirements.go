package install

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// verdict is how one version's requirements stand.
type verdict struct{ unmet, warnings []string }

// judge fails only when the cluster cannot be asked, which says nothing in favour of an older version.
func (p *Plugins) judge(name string, version Version, wants requirements, others []Installed) (verdict, error) {
	v := verdict{unmet: slices.Concat(missingPlugins(name, wants.Plugins, others), brokenDependents(name, version, others))}
	if unchecked := wants.unchecked(); len(unchecked) > 0 {
		v.warnings = append(v.warnings, "these requirements were not checked: "+strings.Join(unchecked, "; "))
	}
	mismatch, err := p.kubernetesMismatch(wants.Kubernetes.Constraint)
	switch {
	case err != nil && !p.SkipClusterChecks:
		return verdict{}, fmt.Errorf("%s needs Kubernetes %q, and the cluster's version is unknown: %w (--skip-cluster-checks installs it anyway)",
			version, wants.Kubernetes.Constraint, err)
	case err != nil:
		v.warnings = append(v.warnings, fmt.Sprintf("Kubernetes %s was not checked: %v", wants.Kubernetes.Constraint, err))
	case mismatch != "" && p.SkipClusterChecks:
		v.warnings = append(v.warnings, mismatch)
	case mismatch != "":
		v.unmet = append(v.unmet, mismatch+" (--skip-cluster-checks installs it anyway)")
	}
	return v, nil
}

func (p *Plugins) kubernetesMismatch(constraint string) (string, error) {
	if constraint == "" {
		return "", nil
	}
	reported, err := p.Kubernetes()
	if err != nil {
		return "", err
	}
	// What follows the numbers names a vendor's build, not a pre-release: v1.30.2-eks-1 is 1.30.2.
	numbers, _, _ := strings.Cut(strings.ReplaceAll(reported, "+", "-"), "-")
	number, err := semver.NewVersion(numbers)
	if err != nil {
		return "", fmt.Errorf("the API server reports %q: %w", reported, err)
	}
	if why := misfit(constraint, Version{reported, number}); why != "" {
		return fmt.Sprintf("it needs Kubernetes %s, %s", constraint, why), nil
	}
	return "", nil
}

var namesPrerelease = regexp.MustCompile(`\d-\w`)

// misfit says why a version does not satisfy a constraint, or nothing if it does.
// A pre-release counts as its release too: <2 is not meant to admit 2.0.0-rc.1.
func misfit(constraint string, version Version) string {
	if constraint == "" {
		return ""
	}
	parsed, err := semver.NewConstraint(constraint)
	if err != nil {
		return "which is not a version constraint"
	}
	parsed.IncludePrerelease = true
	switch {
	case !version.Known():
		return "and the installed version is unknown"
	case !parsed.Check(version.number), !namesPrerelease.MatchString(constraint) && !parsed.Check(version.release()):
		return "not " + version.Tag
	}
	return ""
}

func missingPlugins(name string, wants needs, others []Installed) (unmet []string) {
	for n, want := range wants.all() {
		if i := indexOf(others, want.Name); i >= 0 {
			if why := misfit(want.Constraint, others[i].Version); why != "" {
				unmet = append(unmet, fmt.Sprintf("it needs plugin %s, %s", want, why))
			}
		} else if n < len(wants.Mandatory) && want.Name != name {
			unmet = append(unmet, fmt.Sprintf("it needs plugin %s: install that first", want))
		}
	}
	return unmet
}

func brokenDependents(name string, version Version, others []Installed) (unmet []string) {
	for _, other := range others {
		for _, want := range other.needs.all() {
			if why := misfit(want.Constraint, version); want.Name == name && why != "" {
				unmet = append(unmet, fmt.Sprintf("the installed plugin %s needs %s, %s (to move both, remove %[1]s and install it again afterwards)",
					other.Name, want, why))
			}
		}
	}
	return unmet
}

// unchecked names what only Deckhouse's own resources could answer, which the download role may not read.
func (r requirements) unchecked() (names []string) {
	if r.Deckhouse.Constraint != "" {
		names = append(names, "Deckhouse "+r.Deckhouse.Constraint)
	}
	for _, module := range r.Modules.Mandatory {
		names = append(names, fmt.Sprintf("module %s", module))
	}
	for _, module := range r.Modules.Conditional {
		names = append(names, fmt.Sprintf("module %s, if enabled", module))
	}
	for _, group := range r.Modules.AnyOf {
		names = append(names, fmt.Sprintf("one of the modules %s", group))
	}
	for _, group := range r.Modules.NoneOf {
		names = append(names, fmt.Sprintf("none of the modules %s", group))
	}
	return names
}

func (g moduleGroup) String() string {
	var names []string
	for _, module := range g.Modules {
		names = append(names, module.String())
	}
	return strings.Join(names, ", ")
}

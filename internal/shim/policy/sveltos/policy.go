// Package sveltos holds what the shim must know to work beside a running Sveltos, which builds the same agents,
// finds them by their labels under any name, and forces its own fields.
package sveltos

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// Policy holds the applier's rules for agents and overrides.
var Policy = apply.Policy{
	Sharing: sharing, Locate: locateAgents, Narrow: narrow, Skip: skipAgentsWithoutCluster,
	Protect: func(c *apply.ChangeSet) {
		keepDriftAgentsInUse(c)
		keepUsedOverrides(c)
	},
	Check: func(c *apply.ChangeSet) {
		checkUnsealed(c)
		detachAgents(c)
		takeOverClusters(c)
	},
	Rollout: planOverrides, RestartOperator: restartAddonController,
	BeforeWrite: watchAgents, AfterWrite: settleRaces,
}

// narrow leaves only precast's additions, and reports the fields on which it and Sveltos disagree.
// Sveltos cannot remove a field that precast owns too, which can block its own upgrade.
func narrow(in apply.Narrowing) apply.Narrowed {
	out, version := apply.Narrowed{Body: in.Desired}, versionArgument(in.Desired)
	if running := versionArgument(in.Live); running != version && running != "" && version != "" {
		out.Incompatible = "it runs --version=" + running + " and the stream has " + version +
			", so it is left alone; set spec.sveltos.version to the installed release"
	} else if in.Theirs != nil {
		out.Body = ownership.Subtraction(func(path fieldpath.Path, desired, live any) bool {
			if isSameRelease(desired, live, version) {
				return false
			} else if !in.Force {
				out.Conflicts = append(out.Conflicts, report.Conflict{Manager: sveltos.FieldManager, Field: path.String()})
			}
			return in.Force
		}).Without(in.Theirs, in.Desired, in.Live)
		slices.SortFunc(out.Conflicts, func(a, b report.Conflict) int { return cmp.Compare(a.Field, b.Field) })
	}
	return out
}

// isSameRelease reports whether a release tag stands for the digest that Sveltos runs, which precast may not know.
func isSameRelease(desired, live any, version string) bool {
	tagged, _ := desired.(string)
	pinned, _ := live.(string)
	repository, hasTag := strings.CutSuffix(tagged, ":"+version)
	return hasTag && strings.HasPrefix(pinned, repository+"@sha256:")
}

// versionArgument returns the value of an agent's last --version, or "".
func versionArgument(agent kube.Body) (version string) {
	containers, _ := agent.Get("spec", "template", "spec", "containers").([]any)
	for _, container := range containers {
		fields, _ := container.(map[string]any)
		args, _, _ := unstructured.NestedStringSlice(fields, "args")
		for _, arg := range args {
			if value, found := strings.CutPrefix(arg, "--version="); found && (fields["name"] == "manager" || fields["name"] == "controller") {
				version = value
			}
		}
	}
	return version
}

package golden

import (
	"os"
	"path/filepath"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
)

// formatFile says which format --update wrote. A folder without it is of the first format, or hand-written,
// and is compared only on what that format recorded, so that an upgrade of precast does not fail it.
const (
	formatFile    = "format.txt"
	currentFormat = "2\n"
)

func (c Case) isFirstFormat() bool {
	_, err := os.Stat(filepath.Join(c.expected(), formatFile))
	return err != nil
}

// firstFormatWarnings are the warnings that a findings.txt of the first format may list.
var firstFormatWarnings = []finding.Code{
	"AdmissionEditNotApplied", "AdmissionPluginFailed", "AdmissionPolicyDoubt", "AdmissionWouldDeny", "AdoptionRestarts",
	"AgentOutsideNamespace", "AzureIdentityMissing", "ClusterRoleBindingNotFound", "ClusterRoleNotFound", "ClusterTerminating",
	"GlobalPatchesShadowed", "GrantedThroughGroup", "ImageDigestUnknown", "ImportNotCompared", "LiveVersionUntested", "MisspeltKind",
	"MixedAgentImages", "MixedSveltosVersions", "NodeAddressMissing", "OddPluginChecksum", "OddPluginLocation", "OverrideNotApplied",
	"OwnedLiveObject", "PartialDriftDetection", "PartlyPinnedCluster", "PatchConfigMapUnused", "PatchMatchedNothing", "ProxyEndpointMissing",
	"RuleNotPlaced", "ScopeEditNotApplied", "ShimImageDefaulted", "SveltosVersionDefaulted", "TenantSecretsHidden", "TenantSecretsVisible",
	"UnknownField", "UnusedAgentPin", "UnusedSelectorPin", "VeradcoConfigSkipped", "WebhookMatchesEveryKind",
}

func isLaterWarning(f finding.Finding) bool {
	return f.Severity == finding.Warning && !slices.Contains(firstFormatWarnings, f.Code)
}

// inFirstFormat returns a rendered object as the first format would have recorded it.
func inFirstFormat(rendered, expected *node.Node) *node.Node {
	for _, d := range registry.Definitions {
		if d.FirstFormat != nil && registry.IsGenerated(object.New(rendered)) {
			rendered = d.FirstFormat(rendered, expected)
		}
	}
	return withoutLaterMarks(rendered, expected)
}

// withoutLaterMarks removes from a rendered object the keep marks that the first format did not write,
// unless the expected object has them.
func withoutLaterMarks(rendered, expected *node.Node) *node.Node {
	lacks := func(key string) bool { return node.Get(expected, "metadata", "annotations", key) == nil }
	o := object.New(rendered)
	if !registry.IsGenerated(o) && lacks(keep.ProtectedAnnotation) {
		unprotected, _ := keep.Unprotect(rendered) // The render has just written the record.
		return unprotected
	}
	return object.WithoutAnnotations(rendered, func(key string) bool {
		isLater := key == keep.ArgoCDCompareOptions || key == keep.HelmResourcePolicy || key == keep.ArgoCDSyncOptions && !keep.IsKept(rendered)
		return isLater && lacks(key)
	})
}

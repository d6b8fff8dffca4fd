package rollouts

import "precast.dev/precast/internal/model/finding"

// Rules lists the finding codes below.
var Rules finding.Catalogue

// Codes of the scope rule for a set of RolloutManagers.
var (
	InvalidRolloutManagerScope = Rules.Define(finding.Error, "InvalidRolloutManagerScope",
		"a cluster-scoped RolloutManager is mixed with namespace-scoped or confined ones, a namespace-scoped one is also confined, "+
			"or spec.rollouts.allowedScope forbids a manager's scope",
		"keep one cluster-scoped manager alone, or give each one namespaceScoped: true or a ControllerScope")
	InvalidRolloutManagerNamespace = Rules.Define(finding.Error, "InvalidRolloutManagerNamespace",
		"a cluster-scoped or confined RolloutManager is in a namespace that spec.rollouts.clusterScopedNamespaces does not list",
		"move the manager, or add its namespace to spec.rollouts.clusterScopedNamespaces, which takes exact names")
	MultipleClusterScopedRolloutManager = Rules.Define(finding.Error, "MultipleClusterScopedRolloutManager",
		"more than one RolloutManager is cluster-scoped, so their controllers would fight over every Rollout",
		"keep one of them, or give each one namespaceScoped: true or a ControllerScope")
	DuplicateRolloutManager = Rules.Define(finding.Error, "DuplicateRolloutManager",
		"two namespace-scoped or confined RolloutManagers share a namespace, so their objects would have the same names",
		"keep one manager in each namespace")
	OverlappingRolloutManagers = Rules.Define(finding.Error, "OverlappingRolloutManagers",
		"a confined RolloutManager has a namespace that another manager controls too, so their controllers would fight over its Rollouts",
		"give each namespace to one manager; a manager always has the namespace that it is in")
	ControllerScopeMissing = Rules.Define(finding.Error, "ControllerScopeMissing",
		"a RolloutManager is annotated precast.dev/namespaces but has no ControllerScope, so its install would reach the whole cluster",
		"add a ControllerScope for the Deployment argo-rollouts in the manager's namespace, or remove the annotation")
)

// Codes of a single Argo Rollouts install.
var (
	ReservedLabel = Rules.Define(finding.Error, "ReservedLabel",
		"additionalMetadata or a selector pin changes app.kubernetes.io/name, or sets a precast.dev/ label",
		"remove the label, or use another key")
	ReservedPluginName = Rules.Define(finding.Error, "ReservedPluginName",
		"a RolloutManager lists the built-in traffic plugin argoproj-labs/openshift",
		"remove the entry, and set spec.rollouts.openShiftPlugin in the RenderConfig")
	ConflictingArgument = Rules.Define(finding.Error, "ConflictingArgument",
		"extraCommandArgs repeats or contradicts what namespaceScoped or ha decides",
		"remove the argument, and set namespaceScoped or ha.enabled")
	ConflictingSelectorPin = Rules.Define(finding.Error, "ConflictingSelectorPin",
		"a Rollouts selector pin disagrees with another pin, or with a label in additionalMetadata",
		"keep one pin for the namespace, equal to the live Deployment's selector")
	UnusedSelectorPin = Rules.Define(finding.Warning, "UnusedSelectorPin",
		"an Adoption pins a Rollouts selector in a namespace that has no RolloutManager",
		"correct the namespace, or remove the pin")
	MisspeltKind = Rules.Define(finding.Warning, "MisspeltKind",
		"an input has the kind RolloutsManager, which precast reads as RolloutManager but no cluster knows",
		"write kind: RolloutManager")
	PluginRightsMissing = Rules.Define(finding.Warning, "PluginRightsMissing",
		"a Rollouts traffic plugin needs rights that no input gives the controller",
		"add the Patch that the finding gives, or the role and binding that grant them")
	OddPluginLocation = Rules.Define(finding.Warning, "OddPluginLocation",
		"a Rollouts plugin's location is not an http, https or file URL, so the controller would exit at start",
		"write an https://, http:// or file:// URL")
	OddPluginChecksum = Rules.Define(finding.Warning, "OddPluginChecksum",
		"a Rollouts plugin's sha256 is not 64 lower-case hex digits, so no download can match it",
		"write the digits that sha256sum prints for the plugin")
)

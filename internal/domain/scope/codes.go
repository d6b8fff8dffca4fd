package scope

import "precast.dev/precast/internal/model/finding"

// Rules lists the finding codes below.
var Rules finding.Catalogue

// Codes of the ControllerScope transformer.
var (
	ScopedDeploymentNotFound = Rules.Define(finding.Error, "ScopedDeploymentNotFound",
		"a ControllerScope names a Deployment that is neither generated nor among the inputs",
		"add the Deployment to the inputs, with the ControllerScope's namespace in its metadata")
	NamespaceSelectorMatchedNothing = Rules.Define(finding.Error, "NamespaceSelectorMatchedNothing",
		"a ControllerScope's namespaceSelector picks no Namespace among the inputs",
		"correct the selector, or add the Namespaces to the inputs, as external if another tool owns them")
	NamespaceTerminating = Rules.Define(finding.Warning, "NamespaceTerminating",
		"a selected Namespace is being deleted and can take no Role, so it is left out",
		"remove it from the inputs")
	ServiceAccountShared = Rules.Define(finding.Error, "ServiceAccountShared",
		"another workload runs as a scoped controller's ServiceAccount, and would lose its rights too",
		"give the controller a ServiceAccount of its own")
	SidecarConflict = Rules.Define(finding.Error, "SidecarConflict",
		"a scoped controller's pod cannot take the proxy sidecar",
		"change that field of the pod, or remove the ControllerScope")
	ClusterRoleBindingNotFound = Rules.Define(finding.Warning, "ClusterRoleBindingNotFound",
		"no ClusterRoleBinding names a scoped controller's ServiceAccount, so no right is moved or revoked",
		"add the controller's ClusterRoleBindings and ClusterRoles to the inputs")
	ClusterRoleNotFound = Rules.Define(finding.Warning, "ClusterRoleNotFound",
		"a scoped controller is bound to a ClusterRole whose rules are not all among the inputs",
		"add a ClusterRole that spells out the rules, if the controller needs a cluster-scoped kind from it")
	RuleNotPlaced = Rules.Define(finding.Warning, "RuleNotPlaced",
		"a scoped controller's rule has a wildcard or a kind of unknown scope, and is granted only in the namespaces",
		"name each resource, and add the CustomResourceDefinitions of custom ones to the inputs")
	GrantedThroughGroup = Rules.Define(finding.Warning, "GrantedThroughGroup",
		"a scoped controller keeps cluster-wide rights as a member of a group",
		"bind the ServiceAccounts that need the role by name")
	TenantSecretsHidden = Rules.Define(finding.Warning, "TenantSecretsHidden",
		"a scoped Rollouts controller has self-service notifications on, but may not list its tenants' Secrets",
		"keep notification Secrets in the controller's namespace, or grant list and watch on Secrets in each namespace that you trust with its Istio credentials")
	TenantSecretsVisible = Rules.Define(finding.Warning, "TenantSecretsVisible",
		"a scoped Rollouts controller may be able to list its tenants' Secrets, and would take one with a certain label as its kubeconfig for Istio",
		"bind it only to ClusterRoles that are among the inputs, name each resource and aggregate nothing")
	ScopeEditNotApplied = Rules.Define(finding.Warning, "ScopeEditNotApplied",
		"a ControllerScope must change an input that the output leaves out",
		"let precast write the input: remove its local-config annotation, and render without --generated-only")
)

package schemas

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// KindAdmissionPolicy is the kind of an AdmissionPolicy.
const KindAdmissionPolicy = "AdmissionPolicy"

// The values of a failurePolicy.
const (
	FailurePolicyFail   = "Fail"
	FailurePolicyIgnore = "Ignore"
)

// AdmissionPolicy is a chain of plugins that judge and edit objects, in a render and in a webhook.
type AdmissionPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the chain. It is a superset of veradco's configuration file.
	Spec AdmissionPolicySpec `json:"spec,omitzero"`
}

// AdmissionPolicySpec holds the chain. It is a superset of veradco's configuration file.
type AdmissionPolicySpec struct {
	// Plugins run in order, each on the edits of those before it. The first denial ends the run.
	Plugins []AdmissionPlugin `json:"plugins,omitempty"`
	// FailurePolicy says what a plugin's error or time-out does: Fail, the default, denies, and Ignore warns.
	FailurePolicy string `json:"failurePolicy,omitempty"`
	// FailOnPluginLoadingFails, when false, leaves out a plugin that cannot be loaded. The default is true.
	FailOnPluginLoadingFails *bool `json:"failOnPluginLoadingFails,omitempty"`
	// ActivateDiscovery has the webhook add the gRPC plugins of the Services in veradco-plugins that have the label veradco.discover.
	ActivateDiscovery bool `json:"activateDiscovery,omitempty"`
	// ActivateCRD has the webhook add the plugins of the VeradcoPlugin objects in veradco-plugins.
	ActivateCRD bool `json:"activateCRD,omitempty"`
	// VeradcoConfigMap names a veradco configuration among the inputs. Its plugins run after those listed here.
	VeradcoConfigMap *VeradcoConfigMap `json:"veradcoConfigMap,omitempty"`
	// Webhook, when set, renders an install that enforces the policy in the cluster.
	Webhook *AdmissionWebhook `json:"webhook,omitempty"`
}

// VeradcoConfigMap names the key of a ConfigMap that holds a veradco configuration.
type VeradcoConfigMap struct {
	// Name is the ConfigMap's.
	Name string `json:"name"`
	// Namespace may be left out if only one ConfigMap has the name.
	Namespace string `json:"namespace,omitempty"`
	// Key is in data. The default is veradco.yaml.
	Key string `json:"key,omitempty"`
}

// AdmissionPlugin is one entry of the chain: one of builtin, cel, wasm and path, and filters that must all match.
// A filter is an unanchored Go regular expression, negated by the prefix (!~).
type AdmissionPlugin struct {
	// Name appears in messages and metrics.
	Name string `json:"name,omitempty"`

	// Builtin is add_sidecar, enforce_labels, forbid_tag, generic, registry_cache, registry_cache_warmer or rollouts_scope.
	Builtin string `json:"builtin,omitempty"`
	// CEL admits the requests for which an expression is true.
	CEL *CELRule `json:"cel,omitempty"`
	// WASM runs a Go plugin that was compiled to WebAssembly.
	WASM *WASMModule `json:"wasm,omitempty"`
	// Path is a gRPC plugin's HOST:PORT, or the .so path of one of veradco's built-ins.
	Path string `json:"path,omitempty"`
	// Code is one Go file in base64, for precast-shim plugin build or the webhook's builderImage.
	Code string `json:"code,omitempty"`
	// Configuration is handed to the plugin.
	Configuration string `json:"configuration,omitempty"`

	// Kinds filters by kind, without group or version.
	Kinds string `json:"kinds,omitempty"`
	// Operations filters by CREATE, UPDATE, DELETE or CONNECT.
	Operations string `json:"operations,omitempty"`
	// Namespaces filters by namespace, which is empty for a cluster-scoped object.
	Namespaces string `json:"namespaces,omitempty"`
	// Labels must all be on the object, with matching values.
	Labels []MetadataFilter `json:"labels,omitempty"`
	// Annotations must all be on the object, with matching values.
	Annotations []MetadataFilter `json:"annotations,omitempty"`
	// Scope filters by phase, Mutating or Validating.
	Scope string `json:"scope,omitempty"`
	// Endpoints filters by the route's path, such as /validate/pods.
	Endpoints string `json:"endpoints,omitempty"`
	// ExemptUsers are exact user names whose requests the plugin does not see, as in system:serviceaccount:ci:deployer.
	ExemptUsers []string `json:"exemptUsers,omitempty"`
	// ExemptGroups are exact group names whose members' requests the plugin does not see.
	ExemptGroups []string `json:"exemptGroups,omitempty"`

	// DryRun turns the plugin's denials into warnings and drops its edits.
	DryRun bool `json:"dryRun,omitempty"`
	// FailurePolicy replaces the policy's for this plugin.
	FailurePolicy string `json:"failurePolicy,omitempty"`
	// Timeout limits one call, as in 500ms. The default is 2s, and 500ms for gRPC.
	Timeout string `json:"timeout,omitempty"`

	// GRPCServerCACertFile turns on TLS.
	GRPCServerCACertFile string `json:"grpcServerCaCertFile,omitempty"`
	// GRPCClientCertFile turns on mutual TLS, with grpcClientKeyFile.
	GRPCClientCertFile string `json:"grpcClientCertFile,omitempty"`
	// GRPCClientKeyFile is the key of grpcClientCertFile.
	GRPCClientKeyFile string `json:"grpcClientKeyFile,omitempty"`
	// GRPCAutoAccept calls the plugin in the background and allows at once.
	GRPCAutoAccept bool `json:"grpcAutoAccept,omitempty"`
	// GRPCUnallowOnFailure is veradco's spelling of failurePolicy: true is Fail, and false is Ignore.
	GRPCUnallowOnFailure *bool `json:"grpcUnallowOnFailure,omitempty"`
}

// MetadataFilter matches one label or annotation.
type MetadataFilter struct {
	// Key is literal, and must be present even when the value is negated.
	Key string `json:"key"`
	// Value is a pattern.
	Value string `json:"value,omitempty"`
}

// CELRule admits the requests for which an expression is true.
type CELRule struct {
	// Expression may use object, oldObject, request, namespaceObject, params and variables, as in a ValidatingAdmissionPolicy.
	Expression string `json:"expression"`
	// Message is the reason for a denial. The default quotes the expression.
	Message string `json:"message,omitempty"`
	// MessageExpression computes the reason. Message is used if it fails, or gives no text, several lines or over 5 KiB.
	MessageExpression string `json:"messageExpression,omitempty"`
	// Variables are named expressions. Each may use those before it, and is evaluated only if it is read.
	Variables *[]CELVariable `json:"variables,omitempty"` // A pointer keeps CELRule comparable.
	// Params is any value, which the expressions read as params.
	Params any `json:"params,omitempty"`
}

// CELVariable is an expression that others read as variables.NAME.
type CELVariable struct {
	// Name is a CEL identifier.
	Name string `json:"name"`
	// Expression gives the value.
	Expression string `json:"expression"`
}

// WASMModule says where a compiled Go plugin is: in a file or in a ConfigMap.
type WASMModule struct {
	// File holds the module, raw or compressed with gzip or zstd.
	File string `json:"file,omitempty"`
	// ConfigMap holds the compressed module in its binaryData.
	ConfigMap *WASMConfigMap `json:"configMap,omitempty"`
	// Parts is the number of files or ConfigMaps that a large module is split over: NAME, NAME.part-2, and so on.
	Parts int `json:"parts,omitempty"`
	// Digest is sha256:HEX of the raw module.
	Digest string `json:"digest"`
	// Memory limits one instance, as in 64Mi.
	Memory string `json:"memory,omitempty"`
}

// WASMConfigMap names one key of a ConfigMap.
type WASMConfigMap struct {
	// Name is the ConfigMap's.
	Name string `json:"name"`
	// Namespace is the ConfigMap's.
	Namespace string `json:"namespace,omitempty"`
	// Key is in binaryData.
	Key string `json:"key,omitempty"`
}

// AdmissionWebhook describes the install that enforces a policy in the cluster.
type AdmissionWebhook struct {
	// Namespace is where the webhook runs. It is exempt from the policy.
	Namespace string `json:"namespace,omitempty"`
	// Replicas is the number of pods.
	Replicas *int32 `json:"replicas,omitempty"`
	// CertManager takes the certificate from cert-manager. By default the webhook makes and rotates its own.
	CertManager *WebhookCertManager `json:"certManager,omitempty"`
	// ServiceMonitor has Prometheus scrape the webhook.
	ServiceMonitor bool `json:"serviceMonitor,omitempty"`
	// VeradcoMetrics also serves veradco's two metrics, for dashboards that were made for it.
	VeradcoMetrics bool `json:"veradcoMetrics,omitempty"`
	// TimeoutSeconds is how long the API server waits, from 1 to 30.
	TimeoutSeconds *int32 `json:"timeoutSeconds,omitempty"`
	// ExemptNamespaces are never sent to the webhook.
	ExemptNamespaces []string `json:"exemptNamespaces,omitempty"`
	// Resources replaces the default, even when empty: requests of 50m CPU and 128Mi, and a limit of 1Gi.
	Resources *ContainerResources `json:"resources,omitempty"`
	// Secrets are mounted as /etc/precast/secrets/NAME, for the plugins' certificates and keys.
	Secrets []string `json:"secrets,omitempty"`
	// BuilderImage has go and precast-shim on its PATH. With it, the entries' code is built as each pod starts, and a render does not run them.
	BuilderImage string `json:"builderImage,omitempty"`
	// WarmerSecret names the Secret whose keys username and password let registry_cache_warmer into the registry.
	WarmerSecret string `json:"warmerSecret,omitempty"`
}

// WebhookCertManager takes the certificate from cert-manager.
type WebhookCertManager struct {
	// IssuerRef names the issuer. Without it a self-signed one is rendered.
	IssuerRef *WebhookIssuerRef `json:"issuerRef,omitempty"`
}

// WebhookIssuerRef names an issuer of cert-manager.
type WebhookIssuerRef struct {
	// Name is the issuer's.
	Name string `json:"name"`
	// Kind is Issuer, the default, or ClusterIssuer.
	Kind string `json:"kind,omitempty"`
	// Group is that of an external issuer.
	Group string `json:"group,omitempty"`
}

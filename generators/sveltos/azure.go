package sveltos

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/pipeline/patch"
)

// The names and values that Azure's own webhook uses.
const (
	azureUseLabel    = "azure.workload.identity/use"
	azureTokenEnv    = "AZURE_FEDERATED_TOKEN_FILE"
	azureTokenName   = "azure-identity-token"
	azureTokenFolder = "/var/run/secrets/azure/tokens"
	azureAudience    = "api://AzureADTokenExchange"
)

// needsAzureToken reports whether the agent authenticates with Azure workload identity. In a managed cluster it uses its own ServiceAccount.
func (a *instance) needsAzureToken() bool { return a.cluster.provider == "azure" && !a.managed }

func hasAzureLabel(deployment *node.Node) bool {
	return node.Text(node.Get(deployment, podLabelsPath...), azureUseLabel) == "true"
}

func hasTokenFile(container *node.Node) bool {
	return slices.ContainsFunc(node.Items(node.Get(container, "env")), func(variable *node.Node) bool {
		return node.Text(variable, "name") == azureTokenEnv
	})
}

var (
	tokenEnv    = node.From(corev1.EnvVar{Name: azureTokenEnv, Value: azureTokenFolder + "/" + azureTokenName})
	tokenMount  = node.From(corev1.VolumeMount{Name: azureTokenName, MountPath: azureTokenFolder, ReadOnly: true})
	tokenVolume = node.From(corev1.Volume{Name: azureTokenName, VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
			ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
				Audience: azureAudience, ExpirationSeconds: new(int64(3600)), Path: azureTokenName,
			},
		}}},
	}})
)

// tokenSlots is the cache key of projectedToken's patch: the container's index, and which of the lists that it appends to exist.
type tokenSlots struct {
	container                     int
	hasEnv, hasMounts, hasVolumes bool
}

// projectedToken returns the patch that mounts a token, unless the user's patches already mount one. It is applied
// last and only appends, so no other patch can remove the token or have its list indices shifted.
func (a *instance) projectedToken(deployment *node.Node) []*namedPatch {
	index, container := a.findContainer(deployment)
	if container == nil || hasTokenFile(container) {
		return nil
	}
	slots := tokenSlots{
		container:  index,
		hasEnv:     node.IsList(node.Get(container, "env")),
		hasMounts:  node.IsList(node.Get(container, "volumeMounts")),
		hasVolumes: node.IsList(node.Get(node.Get(deployment, podPath...), "volumes")),
	}
	return a.tokenPatches.Get(slots, func() []*namedPatch {
		path := podPath.Child("containers", strconv.Itoa(index))
		return []*namedPatch{sharedPatch(a.settings.cause("azureIdentity"),
			appendTo(path.Child("env"), slots.hasEnv, tokenEnv),
			appendTo(path.Child("volumeMounts"), slots.hasMounts, tokenMount),
			appendTo(podPath.Child("volumes"), slots.hasVolumes, tokenVolume),
		)}
	})
}

func appendTo(list node.Path, exists bool, item *node.Node) patch.Operation {
	if exists {
		return add(item, list.Child("-"))
	}
	return add(node.List(item), list)
}

func azureWarnings(agents []*instance) finding.List {
	var tokenless groups[*component]
	for _, a := range agents {
		if a.lacksAzureToken {
			tokenless.add(a.component, a)
		}
	}
	var findings finding.List
	for c, group := range tokenless.all() {
		findings.Add(finding.New(sveltos.AzureIdentityMissing, group[0].cluster.identityField("provider"),
			"%s would get no Azure token, and crash, for %s: %s",
			c.name, finding.Plural(len(group), "cluster"), finding.Enumerate(clusterNames(group))))
	}
	return findings
}

package sveltos

import (
	"slices"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// The first and last release lines whose agents have the built-in templates.
const (
	OldestBuiltIn = "v1.12"
	NewestBuiltIn = "v1.14"
)

// builtInDigests holds the confirmed digests, by release and agent.
var builtInDigests = map[string]map[string]string{
	"v1.12.0": {
		AgentName:   "sha256:b18a2406827cf94d23720ffb1f445bfb2a9b2e0ac920759be49926f71d10c18d",
		DriftName:   "sha256:b86be2bb11c8e417c68446b79866d86955847910df284e626c454ce5a6e60022",
		ApplierName: "sha256:62900d55e4a3d818150e0bc46cd1657219ba0614960acecc0f3b805baba3c74d",
	},
	"v1.13.0": {DriftName: "sha256:51256ebd9562cb6899b56abea4afe7d84676b4c9a7381d15a67e294ea177e314"},
	"v1.14.0": {DriftName: "sha256:485cb5d78fc701347d06539302eda642694902acebab268cd528eaf59424c0d3"},
}

// IsBuiltIn reports whether the built-in templates are those of a release.
func IsBuiltIn(version string) bool {
	return IsAtLeast(version, OldestBuiltIn+".0-0") && !IsAfterLine(version, NewestBuiltIn)
}

// BuiltIn returns the built-in templates, with the digests that are confirmed for a release.
// For a release that is not IsBuiltIn, the templates are a guess. The caller must not change them.
func BuiltIn(version string) schemas.SveltosReleaseSpec {
	release := builtInTemplates()
	for agent, digest := range builtInDigests[version] {
		AgentIn(&release, agent).Digest = digest
	}
	return release
}

// ManagedLabels returns the labels that select an agent's pods in a managed cluster.
func ManagedLabels(agent string) map[string]string {
	if agent == ApplierName {
		return map[string]string{"app.kubernetes.io/name": agent}
	}
	return map[string]string{LabelControlPlane: agent}
}

// Account returns the name of an agent's ServiceAccount, which in a managed cluster names its Deployment too.
func Account(agent string) string {
	if agent == DriftName {
		return agent
	}
	return agent + "-manager"
}

var builtInTemplates = sync.OnceValue(func() (release schemas.SveltosReleaseSpec) {
	for _, agent := range []string{AgentName, DriftName} {
		AgentIn(&release, agent).Templates = []schemas.AgentTemplate{
			builtInTemplate(agent, schemas.PlacementManagement), builtInTemplate(agent, schemas.PlacementManaged),
		}
	}
	release.Applier.Templates = []schemas.AgentTemplate{builtInTemplate(ApplierName, schemas.PlacementManaged)}
	return release
})

func builtInTemplate(agent string, placement schemas.Placement) schemas.AgentTemplate {
	container, labels := builtInContainer(agent, placement), ManagedLabels(agent)
	n := object.TreeOf(&appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: Account(agent), Labels: labels},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)),
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: map[string]string{defaultContainerAnnotation: container.Name}},
				Spec: corev1.PodSpec{
					Containers:                    []corev1.Container{container},
					SecurityContext:               &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: defaultSeccomp},
					ServiceAccountName:            Account(agent),
					TerminationGracePeriodSeconds: new(int64(10)),
				},
			},
		},
	})
	if agent == ApplierName { // A JSON patch can tell an empty list from a missing one.
		n = node.With(n, node.List(), ContainerPath(n).Child("volumeMounts")...)
		n = node.With(n, node.List(), "spec", "template", "spec", "volumes")
	}
	return schemas.AgentTemplate{Placement: placement, Deployment: node.JSON(withoutDefaults(withoutIdentity(n, placement)))}
}

var defaultSeccomp = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}

func builtInContainer(agent string, placement schemas.Placement) corev1.Container {
	container := corev1.Container{
		Name:    "manager",
		Image:   Repository("", agent),
		Command: []string{"/manager"},
		Args:    builtInArguments(agent, placement),
		Env: []corev1.EnvVar{
			envFromLimit("TOTAL_MEMORY_LIMIT", "limits.memory"),
			envFromLimit("GOMAXPROCS", "limits.cpu"),
			{Name: "NAMESPACE", ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.namespace"}}},
		},
		Ports: []corev1.ContainerPort{
			{Name: "metrics", ContainerPort: 8443, Protocol: corev1.ProtocolTCP},
			{Name: "healthz", ContainerPort: 9440, Protocol: corev1.ProtocolTCP},
		},
		LivenessProbe:  probe("/healthz", 15, 20),
		ReadinessProbe: probe("/readyz", 5, 10),
		Resources:      corev1.ResourceRequirements{Limits: resources("500m", "512Mi"), Requests: resources("100m", "128Mi")},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
	switch {
	case agent == AgentName && placement == schemas.PlacementManagement:
		container.Env[0].Name = "GOMEMLIMIT"
	case agent == ApplierName:
		container.Name = "controller"
		container.Resources.Requests = resources("200m", "512Mi")
		container.SecurityContext.SeccompProfile = defaultSeccomp
	}
	return container
}

// builtInArguments keeps Sveltos' order, since patches address arguments by index.
func builtInArguments(agent string, placement schemas.Placement) []string {
	const diagnostics = "--diagnostics-address=:8443"
	if agent == ApplierName {
		return []string{diagnostics, NamespaceArg, NameArg, TypeArg, KubeconfigArg, "--v=5", VersionArg}
	}
	first, where := []string{diagnostics, "--v=0", NamespaceArg, NameArg, TypeArg}, "--current-cluster=management-cluster"
	if placement == schemas.PlacementManaged {
		where = "--current-cluster=managed-cluster"
	}
	if agent == DriftName {
		return slices.Concat(first, []string{where, "--run-mode=do-not-send-updates", VersionArg})
	}
	return slices.Concat(first, []string{VersionArg, where, "--run-mode=do-not-send-reports", "--discard-managed-fields=true", NATSArg + "false"})
}

func envFromLimit(name, limit string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{ResourceFieldRef: &corev1.ResourceFieldSelector{Resource: limit}}}
}

func probe(path string, delay, period int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{
			HTTPGet: &corev1.HTTPGetAction{Path: path, Port: intstr.FromString("healthz"), Scheme: corev1.URISchemeHTTP},
		},
		InitialDelaySeconds: delay,
		PeriodSeconds:       period,
		FailureThreshold:    3,
	}
}

func resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

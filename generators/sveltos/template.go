package sveltos

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// variant holds the parts of an agent's template that depend on the flags of Sveltos' controllers.
type variant struct {
	version, namespace, registry string
	nats, managed                bool
}

const diagnosticsArg = "--diagnostics-address=:8443"

// The template has these arguments without a value, which is filled in for each cluster.
const (
	namespaceArg  = "--cluster-namespace="
	nameArg       = "--cluster-name="
	typeArg       = "--cluster-type="
	kubeconfigArg = "--secret-with-kubeconfig="
)

func (v variant) versionArg() string { return "--version=" + v.version }
func (v variant) natsArg() string    { return "--enable-nats-watcher=" + strconv.FormatBool(v.nats) }

func (v variant) currentClusterArg() string {
	if v.managed {
		return "--current-cluster=managed-cluster"
	}
	return "--current-cluster=management-cluster"
}

var (
	podPath       = node.Path{"spec", "template", "spec"}
	podLabelsPath = node.Path{"spec", "template", "metadata", "labels"}
	containerPath = podPath.Child("containers", "0")
)

// template returns the Deployment without its per-cluster values, exactly as Sveltos passes it to the
// patches. Empty fields are kept, because a JSON patch can tell them from missing ones.
func (k *kind) template(v variant) *node.Node {
	n := object.TreeOf(k.deployment(v))
	if !v.managed {
		return node.With(n, node.Map(), "status")
	}
	n = node.Without(n, "spec", "strategy")
	n = node.Rewrite(n, func(ref *node.Node) *node.Node { return node.Without(ref, "divisor") },
		containerPath.Child("env", node.Each, "valueFrom", "resourceFieldRef")...)
	if k == applier {
		n = node.With(n, node.List(), containerPath.Child("volumeMounts")...)
		n = node.With(n, node.List(), podPath.Child("volumes")...)
	}
	return n
}

func (k *kind) deployment(v variant) *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta:   metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{Name: k.account, Namespace: v.namespace, Labels: k.managedLabels},
		Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(1)),
			Selector: &metav1.LabelSelector{MatchLabels: k.managedLabels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels:      k.managedLabels,
					Annotations: map[string]string{"kubectl.kubernetes.io/default-container": k.container},
				},
				Spec: corev1.PodSpec{
					Containers:                    []corev1.Container{k.mainContainer(v)},
					SecurityContext:               &corev1.PodSecurityContext{RunAsNonRoot: new(true), SeccompProfile: defaultSeccomp},
					ServiceAccountName:            k.account,
					TerminationGracePeriodSeconds: new(int64(10)),
				},
			},
		},
	}
}

var defaultSeccomp = &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault}

func (k *kind) mainContainer(v variant) corev1.Container {
	container := corev1.Container{
		Name:    k.container,
		Image:   k.image(v),
		Command: []string{"/manager"},
		Args:    k.args(v),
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
	case k == sveltosAgent && !v.managed:
		container.Env[0].Name = "GOMEMLIMIT"
	case k == applier:
		container.Resources.Requests = resources("200m", "512Mi")
		container.SecurityContext.SeccompProfile = defaultSeccomp
	}
	return container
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

package scope

import (
	"strconv"
	"strings"

	"precast.dev/precast/schemas"
)

// This file holds what the generator of a pod and the proxy that runs in it agree on.
//
// The proxy is a native sidecar. It has the pod's real ServiceAccount volume at
// ServiceAccountDir, and fills a shared volume at SharedDir before it is ready. The controller
// mounts that shared volume at ServiceAccountDir and the real one at ProjectedDir, so its
// in-cluster configuration trusts the proxy and still reads the token that the kubelet rotates.

// ContainerName is the sidecar's.
const ContainerName = "precast-proxy"

// Where the sidecar listens. Host and Port are the controller's HostEnv and PortEnv.
const (
	Host       = "127.0.0.1"
	Port       = 18443
	HealthPort = 18081
	ReadyPath  = "/readyz"

	HostEnv = "KUBERNETES_SERVICE_HOST"
	PortEnv = "KUBERNETES_SERVICE_PORT"
)

// Mount points.
const (
	// ServiceAccountDir is where in-cluster clients look: the real volume in the sidecar, the shared one in the controller.
	ServiceAccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	// PrivateDir is a memory emptyDir of the sidecar alone. It keeps the key over a restart.
	PrivateDir = "/var/run/precast/private"
	// SharedDir is where the sidecar has the shared memory emptyDir.
	SharedDir = "/var/run/precast/serviceaccount"
	// ProjectedDir is where the controller has the real volume.
	ProjectedDir = "/var/run/precast/projected"
)

// The files of a ServiceAccount volume.
const (
	CAFile        = "ca.crt"
	TokenFile     = "token"
	NamespaceFile = "namespace"
)

// Args returns the arguments of precast-shim.
func Args(namespaces []string, proxy schemas.ScopeProxy) []string {
	args := []string{
		"proxy",
		"--sidecar",
		"--listen=" + Host + ":" + strconv.Itoa(Port),
		"--health-listen=:" + strconv.Itoa(HealthPort),
		"--namespaces=" + strings.Join(namespaces, ","),
	}
	if proxy.Recheck != "" {
		args = append(args, "--recheck="+proxy.Recheck)
	}
	if proxy.OwnNamespaces {
		args = append(args, "--own-namespaces")
	}
	return args
}

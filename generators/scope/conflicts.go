package scope

import (
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
)

const automountField = "automountServiceAccountToken"

var proxyPorts = []string{strconv.Itoa(scope.Port), strconv.Itoa(scope.HealthPort)}

func (c controller) conflict(at node.Path, fix, format string, args ...any) {
	c.report(finding.New(scope.SidecarConflict, c.at(c.deployment, at...), format, args...).WithFix("%s", fix))
}

// checkPod reports everything in the pod template that conflicts with the sidecar.
func (c controller) checkPod() {
	pod := c.pod()
	c.checkLists(podPath, "initContainers", "containers", "volumes")
	if len(node.Items(node.Get(pod, "containers"))) == 0 {
		c.conflict(podPath.Child("containers"), "give precast the whole Deployment, not a patch of it", "the pod has no container")
	}
	if node.Equal(node.Get(pod, "hostNetwork"), node.Bool(true)) {
		c.conflict(podPath.Child("hostNetwork"), "remove hostNetwork", "the proxy would listen on the node's loopback address, which other pods share")
	}
	c.checkAutomount()
	for i, volume := range node.Items(node.Get(pod, "volumes")) {
		if name := node.Text(volume, "name"); slices.ContainsFunc(volumes, func(ours corev1.Volume) bool { return ours.Name == name }) {
			c.conflict(podPath.Child("volumes").Index(i), "rename the volume", "the proxy needs the volume name %s", name)
		}
	}
	for at, container := range kinds.Containers(c.deployment.ID, c.deployment.tree()) {
		c.checkNameAndPorts(at, container)
		if at[len(podPath)] == "containers" {
			c.checkRedirected(at, container)
		}
	}
}

// checkLists reports fields that must be lists, since an item is appended to them, and are not.
func (c controller) checkLists(parent node.Path, lists ...string) {
	for _, list := range lists {
		if n := node.Get(c.deployment.tree(), parent.Child(list)...); !node.IsNull(n) && !node.IsList(n) {
			c.report(finding.New(finding.InvalidField, c.at(c.deployment, parent.Child(list)...), "must be a list").WithFix("start each entry with a dash"))
		}
	}
}

func (c controller) checkAutomount() {
	const message, fix = "the pod gets no ServiceAccount token, and the proxy serves only a controller that uses one",
		"set " + automountField + ": true in the pod, and remove any token volume of your own"
	inPod, account := node.Get(c.pod(), automountField), c.byID[c.account()]
	switch {
	case node.Equal(inPod, node.Bool(false)):
		c.conflict(podPath.Child(automountField), fix, message)
	case node.IsNull(inPod) && account != nil && node.Equal(node.Get(account.tree(), automountField), node.Bool(false)):
		c.report(finding.New(scope.SidecarConflict, c.at(account, automountField), message).WithFix(fix))
	}
}

// checkNameAndPorts reports a container whose name or ports collide with the sidecar's.
func (c controller) checkNameAndPorts(at node.Path, container *node.Node) {
	if node.Text(container, "name") == scope.ContainerName {
		c.conflict(at.Child("name"), "rename or remove the container", "the proxy needs the container name %s", scope.ContainerName)
	}
	for i, port := range node.Items(node.Get(container, "ports")) {
		number, protocol := node.Text(port, "containerPort"), node.Text(port, "protocol")
		if slices.Contains(proxyPorts, number) && (protocol == "" || protocol == string(corev1.ProtocolTCP)) {
			c.conflict(at.Child("ports").Index(i), "move the container to another port", "the proxy listens on port %s", number)
		}
	}
}

// checkRedirected reports the variables and mounts that collide with those which point a container at the proxy.
func (c controller) checkRedirected(at node.Path, container *node.Node) {
	c.checkLists(at, "env", "volumeMounts")
	for i, variable := range node.Items(node.Get(container, "env")) {
		if name := node.Text(variable, "name"); name == scope.HostEnv || name == scope.PortEnv {
			c.conflict(at.Child("env").Index(i), "remove the variable", "%s is set, and must point at the proxy", name)
		}
	}
	for i, mount := range node.Items(node.Get(container, "volumeMounts")) {
		dir := path.Clean(node.Text(mount, "mountPath"))
		if strings.HasPrefix(dir, "/run/") {
			dir = "/var" + dir // In most images /var/run is a symlink to /run.
		}
		for _, ours := range controllerMounts {
			if strings.HasPrefix(dir+"/", ours.MountPath+"/") {
				c.conflict(at.Child("volumeMounts").Index(i), "remove the mount, or move it", "the proxy's files are mounted at %s", ours.MountPath)
			}
		}
	}
}

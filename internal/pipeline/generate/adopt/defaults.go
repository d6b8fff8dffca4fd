package adopt

import (
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/workload"
)

// RestartedAt is what kubectl rollout restart leaves on a pod template. An apply keeps it.
const RestartedAt = "kubectl.kubernetes.io/restartedAt"

// field is a key, and the key of the mapping or list that holds it.
type field struct{ parent, key string }

// serverDefaults are the values in a Deployment that mean the same as none.
var serverDefaults = func() map[field]string {
	const containers, probes = "containers initContainers", "livenessProbe readinessProbe startupProbe"
	defaults := map[field]string{}
	for parents, values := range map[string]string{
		"spec": "progressDeadlineSeconds=600 revisionHistoryLimit=10 minReadySeconds=0 paused=false dnsPolicy=ClusterFirst restartPolicy=Always " +
			"schedulerName=default-scheduler terminationGracePeriodSeconds=30 hostNetwork=false hostPID=false hostIPC=false",
		"strategy":            "type=RollingUpdate",
		"rollingUpdate":       "maxSurge=25% maxUnavailable=25%",
		containers:            "terminationMessagePath=/dev/termination-log terminationMessagePolicy=File",
		probes:                "initialDelaySeconds=0 timeoutSeconds=1 periodSeconds=10 successThreshold=1 failureThreshold=3",
		"httpGet":             "scheme=HTTP path=/",
		"ports":               "protocol=TCP",
		"env tolerations":     "value=",
		"fieldRef":            "apiVersion=v1",
		"resourceFieldRef":    "divisor=0",
		"volumeMounts":        "readOnly=false",
		"hostPath":            "type=",
		"serviceAccountToken": "expirationSeconds=3600",

		"secret configMap projected downwardAPI": "defaultMode=420",
	} {
		for parent := range strings.FieldsSeq(parents) {
			for entry := range strings.FieldsSeq(values) {
				key, value, _ := strings.Cut(entry, "=")
				defaults[field{parent, key}] = value
			}
		}
	}
	return defaults
}()

// withoutServerDefaults returns the value of the key parent without what the API server would fill in or drop.
func withoutServerDefaults(parent string, n *node.Node) *node.Node {
	if node.IsScalar(n) || n == nil {
		return n
	}
	var kept []*node.Node
	for _, item := range node.Items(n) {
		kept = append(kept, withoutServerDefaults(parent, item))
	}
	for key, value := range node.Fields(n) {
		if value = withoutServerDefaults(key, value); !isImplied(field{parent, key}, value, n) {
			kept = append(kept, node.String(key), value)
		}
	}
	return node.WithContent(n, kept)
}

func isImplied(f field, value, holder *node.Node) bool {
	switch {
	case node.IsNull(value):
		return true
	case !node.IsScalar(value):
		return len(value.Content) == 0 && f.parent != "volumes" // emptyDir: {} is a volume's kind.
	case f == field{"annotations", RestartedAt}, f == field{"spec", "serviceAccount"}:
		return true
	case f.key == "imagePullPolicy":
		return value.Value == defaultPullPolicy(node.Text(holder, "image"))
	}
	implied, hasDefault := serverDefaults[f]
	content, _ := node.Canonical(value)
	return hasDefault && content == implied
}

func defaultPullPolicy(image string) string {
	if _, version := workload.SplitImage(image); version == "" || version == "latest" {
		return "Always"
	}
	return "IfNotPresent"
}

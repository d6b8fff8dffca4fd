package apidefault

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/workload"
)

var (
	podSpecRules = []rule{
		at(".", `{"dnsPolicy":"ClusterFirst","restartPolicy":"Always","schedulerName":"default-scheduler","terminationGracePeriodSeconds":30,"securityContext":{}}`),
		at("volumes.*.secret volumes.*.configMap volumes.*.projected volumes.*.downwardAPI", `{"defaultMode":420}`),
		at("volumes.*.hostPath", `{"type":""}`),
		at("volumes.*.projected.sources.*.serviceAccountToken", `{"expirationSeconds":3600}`),
		at("volumes.*.downwardAPI.items.*.fieldRef volumes.*.projected.sources.*.downwardAPI.items.*.fieldRef", `{"apiVersion":"v1"}`),
	}
	containerRules = []rule{
		at(".", `{"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File","resources":{}}`),
		at("ports.*", `{"protocol":"TCP"}`),
		at("env.*.valueFrom.fieldRef", `{"apiVersion":"v1"}`),
		at("livenessProbe readinessProbe startupProbe", `{"timeoutSeconds":1,"periodSeconds":10,"successThreshold":1,"failureThreshold":3}`),
		at("livenessProbe.httpGet readinessProbe.httpGet startupProbe.httpGet lifecycle.*.httpGet", `{"scheme":"HTTP","path":"/"}`),
	}
)

func eachContainer(spec *node.Node, change func(*node.Node) *node.Node) *node.Node {
	return node.Rewrite(node.Rewrite(spec, change, "initContainers", node.Each), change, "containers", node.Each)
}

// podSpec has the defaults of a pod and of a template alike.
func podSpec(spec *node.Node) *node.Node {
	spec = orElse(spec, node.Get(spec, "serviceAccount"), "serviceAccountName")
	spec = orElse(spec, node.Get(spec, "serviceAccountName"), "serviceAccount")
	return eachContainer(fill(spec, podSpecRules), func(c *node.Node) *node.Node {
		pull := "IfNotPresent"
		named, _, hasDigest := strings.Cut(node.Text(c, "image"), "@")
		if _, tag := workload.SplitImage(named); tag == "latest" || tag == "" && !hasDigest {
			pull = "Always"
		}
		return orElse(fill(c, containerRules), node.String(pull), "imagePullPolicy")
	})
}

// pod has the defaults that a template does not get.
func pod(n *node.Node) *node.Node {
	return node.Rewrite(n, func(spec *node.Node) *node.Node {
		return eachContainer(spec, func(c *node.Node) *node.Node {
			for resource, limit := range node.Fields(node.Get(c, "resources", "limits")) {
				c = orElse(c, limit, "resources", "requests", resource)
			}
			if node.Text(spec, "hostNetwork") != "true" {
				return c
			}
			return node.Rewrite(c, func(port *node.Node) *node.Node { return orElse(port, node.Get(port, "containerPort"), "hostPort") }, "ports", node.Each)
		})
	}, "spec")
}

var admittedPodRules = []rule{
	at(".", `{"serviceAccountName":"default","serviceAccount":"default"}`).where("serviceAccountName", ""),
	at(".", `{"priority":0,"preemptionPolicy":"PreemptLowerPriority"}`).where("priorityClassName", ""),
}

const (
	tokenPath   = "/var/run/secrets/kubernetes.io/serviceaccount" //nolint:gosec // A folder's name.
	tokenMount  = `{"name":"kube-api-access-xxxxx","readOnly":true,"mountPath":"` + tokenPath + `"}`
	tokenVolume = `{"name":"kube-api-access-xxxxx","projected":{"defaultMode":420,"sources":[` +
		`{"serviceAccountToken":{"expirationSeconds":3607,"path":"token"}},` +
		`{"configMap":{"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}},` +
		`{"downwardAPI":{"items":[{"path":"namespace","fieldRef":{"apiVersion":"v1","fieldPath":"metadata.namespace"}}]}}]}}`
)

// NewPod adds to a pod what the API server's own admission plugins add before any webhook is called.
// accountMountsToken is false if the pod's ServiceAccount turns automountServiceAccountToken off.
func NewPod(n *node.Node, accountMountsToken bool) *node.Node {
	return node.Rewrite(n, func(spec *node.Node) *node.Node {
		spec = withTolerations(fill(spec, admittedPodRules))
		if own := node.Text(spec, "automountServiceAccountToken"); own == "true" || own == "" && accountMountsToken {
			return withToken(spec)
		}
		return spec
	}, "spec")
}

func withTolerations(spec *node.Node) *node.Node {
	for _, taint := range []string{"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"} {
		if !slices.ContainsFunc(node.Items(node.Get(spec, "tolerations")), func(t *node.Node) bool {
			return slices.Contains([]string{"", taint}, node.Text(t, "key")) && slices.Contains([]string{"", "NoExecute"}, node.Text(t, "effect"))
		}) {
			spec = appendJSON(spec, "tolerations", `{"key":"`+taint+`","operator":"Exists","effect":"NoExecute","tolerationSeconds":300}`)
		}
	}
	return spec
}

func withToken(spec *node.Node) *node.Node {
	mounted := eachContainer(spec, func(c *node.Node) *node.Node {
		if slices.ContainsFunc(node.Items(node.Get(c, "volumeMounts")), func(m *node.Node) bool { return node.Text(m, "mountPath") == tokenPath }) {
			return c
		}
		return appendJSON(c, "volumeMounts", tokenMount)
	})
	if mounted == spec {
		return spec
	}
	return appendJSON(mounted, "volumes", tokenVolume)
}

func appendJSON(n *node.Node, list, item string) *node.Node {
	return node.Append(n, []*node.Node{node.FromValidJSON([]byte(item))}, list)
}

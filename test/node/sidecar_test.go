//go:build node

package node

import (
	"encoding/json"
	"net"
	"net/http"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

const confinedController = `
apiVersion: precast.dev/v1alpha1
kind: ControllerScope
metadata: {name: controller, namespace: confined}
spec: {deployment: controller, namespaces: [team-a, team-b]}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: controller, namespace: confined}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: controller}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: controller}
subjects:
- {kind: ServiceAccount, name: controller, namespace: confined}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller, namespace: confined}
spec:
  selector: {matchLabels: {app: controller}}
  template:
    metadata: {labels: {app: controller}}
    spec:
      serviceAccountName: controller
      containers:
      - name: manager
        image: "` + standInImage + `"
        readinessProbe: {httpGet: {path: /readyz, port: 9440}, periodSeconds: 1, timeoutSeconds: 10}
`

func TestSidecarListsAcrossItsNamespacesAndNoOthers(t *testing.T) {
	t.Parallel()
	namespaces := []string{"confined", "team-a", "team-b", "team-c"}
	r := newRig(t, namespaces...)
	for _, namespace := range namespaces {
		r.kubectl("", "create", "configmap", "settings", "--namespace", namespace)
	}
	r.deploy(r.render(shimSettings + confinedController))

	// The stand-in repeats each request with its container's in-cluster configuration.
	api := "http://" + net.JoinHostPort(r.readyPod("confined", "app=controller").Status.PodIP, "9440") + "/api/v1"
	get := func(path string) (status int, list corev1.ConfigMapList) {
		response, err := (&http.Client{Timeout: patience, Transport: &http.Transport{}}).Get(api + path)
		r.check(err)
		defer response.Body.Close()
		if response.StatusCode == http.StatusOK {
			r.check(json.NewDecoder(response.Body).Decode(&list))
		}
		return response.StatusCode, list
	}

	status, list := get("/configmaps?fieldSelector=metadata.name%3Dsettings")
	r.Expect(status).To(Equal(http.StatusOK))
	r.Expect(list.Items).To(ConsistOf(HaveField("Namespace", "confined"), HaveField("Namespace", "team-a"), HaveField("Namespace", "team-b")))

	status, _ = get("/namespaces/team-c/configmaps")
	r.Expect(status).To(Equal(http.StatusForbidden))
}

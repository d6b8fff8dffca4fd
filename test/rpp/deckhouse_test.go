//go:build unix

package rpp_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	rppconfig "precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/rpptest"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/internal/testenv/ordered"
)

const deckhouse = `
{apiVersion: v1, kind: Namespace, metadata: {name: d8-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: deckhouse, namespace: d8-system, annotations: {core.deckhouse.io/version: v1.72.3}}
spec:
  selector: {matchLabels: {app: deckhouse}}
  template: {metadata: {labels: {app: deckhouse}}, spec: {containers: [{name: deckhouse, image: deckhouse}]}}
---
apiVersion: deckhouse.io/v1alpha1
kind: Module
metadata: {name: storage}
properties: {version: v1.4.0}
status: {conditions: [{type: EnabledByModuleManager, status: "False"}, {type: EnabledByModuleConfig, status: "True"}]}
---
apiVersion: deckhouse.io/v1alpha1
kind: Module
metadata: {name: console}
status: {conditions: [{type: EnabledByModuleManager, status: "False"}, {type: IsReady, status: "True"}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules: [{apiGroups: ["", apps, deckhouse.io], resources: [configmaps, deployments, deployments/cli-binary, modules], verbs: [get, list]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: reader}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects: [{kind: ServiceAccount, name: reader, namespace: d8-cloud-instance-manager}]
`

// heritagePolicy refuses what Deckhouse refuses its users.
const heritagePolicy = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: heritage}
spec:
  matchConstraints:
    objectSelector: {matchLabels: {heritage: deckhouse}}
    resourceRules: [{operations: ["*"], apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]}]
  validations: [{expression: "false", reason: Forbidden}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: heritage}
spec: {policyName: heritage, validationActions: [Deny]}
`

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	noError(t, wait.PollUntilContextTimeout(t.Context(), 20*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return holds(), nil }))
}

func testContracts(t *testing.T, s *site) {
	crd := testenv.CRD("deckhouse.io", "Module", "v1alpha1")
	crd.Spec.Scope, crd.Spec.Versions[0].Subresources = apiextensionsv1.ClusterScoped, nil
	manifest, err := json.Marshal(crd)
	noError(t, err)
	s.kubectl(t, string(manifest), "create")
	eventually(t, func() bool {
		_, groups, _ := s.api.ServerGroupsAndResources()
		listed, _ := json.Marshal(groups)
		return strings.Contains(string(listed), "deckhouse.io/v1alpha1")
	})
	reader := s.account(t, "reader")
	s.kubectl(t, deckhouse, "create")

	for release, requirements := range ordered.ByKey(map[string]string{
		"base v1.0.0": "",
		"kube v1.0.0": "kubernetes: {constraint: '>=1.20'}",
		"tool v1.0.0": "",
		"tool v1.1.0": "deckhouse: {constraint: ~1.72}, modules: {mandatory: [{name: storage, constraint: ^1.4}]}, plugins: {mandatory: [{name: base}]}",
		"tool v1.2.0": "modules: {mandatory: [{name: console}]}",
		"tool v1.3.0": "deckhouse: {constraint: '>=1.73'}",
	}) {
		name, tag, _ := strings.Cut(release, " ")
		s.master.Push("deckhouse-cli/plugins/"+name, tag, rpptest.Image{
			Contract: "requirements: {" + requirements + "}",
			Layer:    rpptest.Archive(t, rpptest.File{Name: "plugin", Content: "#!/bin/sh\necho " + tag + "\n"}),
		})
	}
	w := workstation{t: t, home: t.TempDir()}
	shim := func(wantCode int, config *rest.Config, line string) string {
		t.Helper()
		return w.run(wantCode, testenv.Binary(t, "precast-shim"), append([]string{"rpp", "plugins", "-k", testenv.Kubeconfig(t, config)}, strings.Fields(line)...)...)
	}
	shim(0, reader, "install tool --version v1.0.0")
	w.expect(shim(0, reader, "update tool"), "skipped v1.3.0: it needs Deckhouse >=1.73, not v1.72.3", "skipped v1.2.0: it needs module console",
		"base v1.0.0 is installed", "tool v1.1.0 replaces v1.0.0")
	w.expect(shim(0, reader, "install tool --force"), "tool v1.1.0 is installed again")

	distrustful := rest.CopyConfig(reader)
	distrustful.CAData = rpptest.NewCA(t).PEM
	w.expect(shim(1, distrustful, "versions tool --rpp-insecure-skip-tls-verify"), "certificate")
	w.expect(shim(1, distrustful, "update tool --rpp-insecure-skip-tls-verify --rpp-endpoint "+s.master.URL), "what the cluster has is unknown")
	w.expect(shim(0, distrustful, "update tool --insecure-skip-tls-verify --rpp-endpoint "+s.master.URL), "tool stays at v1.1.0")

	const d8Refuses = "d8 runs it only with D8_PLUGINS_SKIP_CLUSTER_CHECKS=1"
	if output := shim(0, reader, "install kube"); strings.Contains(output, d8Refuses) {
		t.Errorf("a user who can read both was warned:\n%s", output)
	}
	w.expect(shim(0, s.user, "install kube --force"), d8Refuses)
	w.expect(shim(0, s.user, "install tool --version v1.2.0"), "console was not checked: modules.deckhouse.io: not allowed (403)")
	w.expect(shim(0, s.user, "update tool"), ">=1.73 was not checked: Deployment d8-system/deckhouse: not allowed (403)")

	shim(0, s.user, "install tool --version v1.0.0")
	w.expect(shim(0, s.user, "update tool"), "skipped v1.3.0 down to v1.1.0: "+d8Refuses, "tool stays at v1.0.0")
	w.expect(shim(0, s.user, "install tool --version v1.1.0"), d8Refuses, "tool v1.1.0 replaces v1.0.0")
}

// testAdmission goes last: it leaves a ClusterRole that cannot be changed.
func testAdmission(t *testing.T, s *site) {
	wantRights := func(config *rest.Config) {
		t.Helper()
		ingresses := kubernetes.NewForConfigOrDie(config).NetworkingV1().Ingresses(rppconfig.Namespace)
		eventually(t, func() bool {
			_, err := ingresses.Get(t.Context(), rppconfig.ProxyName, metav1.GetOptions{})
			return apierrors.IsNotFound(err)
		})
		if _, err := ingresses.Get(t.Context(), "another", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("reading another Ingress: %v", err)
		}
		noError(t, pullLayer(t, connected(t, config, rpp.Options{})))
	}
	wantRights(s.user)

	heritage := map[string]string{"heritage": "deckhouse"}
	role, err := s.api.RbacV1().ClusterRoles().Get(t.Context(), rppconfig.RoleName, metav1.GetOptions{})
	noError(t, err)
	role.Labels, role.Rules = heritage, role.Rules[:1]
	_, err = s.api.RbacV1().ClusterRoles().Update(t.Context(), role, metav1.UpdateOptions{})
	noError(t, err)
	s.kubectl(t, heritagePolicy, "create")
	eventually(t, func() bool {
		labelled := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "labelled", Labels: heritage}}
		_, err := s.api.CoreV1().ConfigMaps(rppconfig.Namespace).Create(t.Context(), labelled, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsForbidden(err)
	})

	// Under other names, as the site has these objects already.
	s.kubectl(t, strings.ReplaceAll(render(t, "addresses: [192.0.2.1]", "user"), "\n  name: ", "\n  name: new-"), "create")
	s.kubectl(t, render(t, "moduleOwns: [ClusterRole, ConfigMap]", "stranger"), "apply")
	wantRights(s.stranger)
}

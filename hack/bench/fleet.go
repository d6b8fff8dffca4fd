//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"iter"
	"os"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
)

const settings = `apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata:
  name: bench
spec:
  sveltos:
    version: v1.12.0
    agent: {patchConfigMap: patches}
    driftDetection: {enabled: true, patchConfigMap: patches}
`

const patches = `apiVersion: v1
kind: ConfigMap
metadata:
  name: patches
  namespace: projectsveltos
data:
  identity: |
    target: {labelSelector: workload-identity-provider=azure}
    patch: |
      - {op: add, path: /spec/template/metadata/labels/azure.workload.identity~1use, value: "true"}
  registry: |
    kind: Deployment
    metadata: {name: any}
    spec: {template: {spec: {imagePullSecrets: [{name: registry}]}}}
`

// perCluster gives every cluster's agents a value of their own, so that no two clusters share an override.
const perCluster = `apiVersion: precast.dev/v1alpha1
kind: Patch
metadata:
  name: per-cluster
spec:
  patch: |
    - {op: add, path: /spec/template/metadata/labels/site, value: "site-{{ .Cluster.metadata.name }}"}
`

// specs are taken in turn. NAME stands for the cluster's.
var specs = []string{
	"  workloadIdentity:\n    provider: Azure\n    endpoint: https://NAME.example.org\n" +
		"    azure: {tenantID: 0d6f3b1e-7a42-4c59-b8e0-93c1f5a27d64, clientID: 5e92c7a0-18bd-4f36-a4c7-6b0e2d81f953}\n",
	"  workloadIdentity:\n    provider: AWS\n    endpoint: https://NAME.example.org\n    aws: {clusterName: NAME, region: us-east-2}\n",
	"  workloadIdentity:\n    provider: GCP\n    endpoint: https://NAME.example.org\n    gcp: {projectID: bench, clusterName: NAME, location: us-central1}\n",
	"  kubeconfigName: NAME-access\n",
}

type cluster struct {
	name, namespace string
	spec            int
}

func fleetOf(size int) iter.Seq[cluster] {
	return func(yield func(cluster) bool) {
		for i := range size {
			if !yield(cluster{name: fmt.Sprintf("workload-%06d", i), namespace: fmt.Sprintf("tenant-%02d", i%50), spec: i % len(specs)}) {
				return
			}
		}
	}
}

func (c cluster) manifest() string {
	return "apiVersion: lib.projectsveltos.io/v1beta1\nkind: SveltosCluster\nmetadata:\n  name: " + c.name +
		"\n  namespace: " + c.namespace + "\nspec:\n" + strings.ReplaceAll(specs[c.spec], "NAME", c.name)
}

// writeFile streams, since a child process starts with its parent's peak memory.
func writeFile(name, head string, clusters iter.Seq[cluster], entry func(cluster) string) error {
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	fmt.Fprint(w, head)
	for c := range clusters {
		fmt.Fprint(w, entry(c))
	}
	return errors.Join(w.Flush(), file.Close())
}

// writeFleet writes BASE.yaml for precast and BASE.values.yaml for the chart.
func writeFleet(base string, clusters iter.Seq[cluster]) error {
	return errors.Join(
		writeFile(base+".yaml", settings+"---\n"+patches, clusters, func(c cluster) string { return "---\n" + c.manifest() }),
		writeFile(base+".values.yaml", "clusters:\n", clusters, func(c cluster) string {
			return fmt.Sprintf("- {name: %s, namespace: %s, spec: s%d}\n", c.name, c.namespace, c.spec)
		}),
	)
}

// writePatchFleets writes the fleet in Overrides mode, and the Patch to render either mode with.
func writePatchFleets(in func(string) string, clusters iter.Seq[cluster]) error {
	return errors.Join(
		os.WriteFile(in("patch.yaml"), []byte(perCluster), 0o600),
		writeFile(in("overrides.yaml"), settings+"    mode: Overrides\n---\n"+patches, clusters, func(c cluster) string { return "---\n" + c.manifest() }),
	)
}

func writeResourceList(name string, clusters iter.Seq[cluster]) error {
	item := func(document string) string {
		return "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n"
	}
	head := "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\nitems:\n" + item(settings) + item(patches)
	return writeFile(name, head, clusters, func(c cluster) string { return item(c.manifest()) })
}

// writeChart turns precast's own agents into templates, so the chart cannot drift from them. Helm has no patches to apply.
func writeChart(in func(string) string) error {
	template := []byte(`{{ range .Values.clusters }}{{ $hash := printf "sveltos/%s/%s" .namespace .name | sha256sum | trunc 20 }}`)
	for c := range fleetOf(len(specs)) {
		if err := os.WriteFile(in("sample.yaml"), []byte(settings+"---\n"+patches+"---\n"+c.manifest()), 0o600); err != nil {
			return err
		}
		agents, err := documents(*precast, "render", "--generated-only", in("sample.yaml"))
		if err != nil {
			return err
		}
		hash := sveltos.Identity{Cluster: object.ID{Namespace: c.namespace, Name: c.name}}.Name()
		fields := strings.NewReplacer(c.name, "{{ .name }}", c.namespace, "{{ .namespace }}", hash, "-{{ $hash }}")
		template = fmt.Appendf(template, "{{ if eq .spec \"s%d\" }}\n---\n%s\n{{ end }}", c.spec, fields.Replace(strings.Join(agents, "\n---\n")))
	}
	return errors.Join(
		os.MkdirAll(in("chart/templates"), 0o700),
		os.WriteFile(in("chart/Chart.yaml"), []byte("apiVersion: v2\nname: agents\nversion: 1.0.0\n"), 0o600),
		os.WriteFile(in("chart/templates/agents.yaml"), append(template, "{{ end }}"...), 0o600),
	)
}

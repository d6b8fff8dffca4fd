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

// fleet is the inputs of one row. Its zero value, given a size, is the plain fleet.
type fleet struct {
	size int
	// settings are more lines below spec.sveltos, keys more global patches, and more is further documents.
	settings, keys, more string
	// hasOwn gives each cluster a patch ConfigMap, which is merged with the global one.
	hasOwn bool
}

const (
	inOverrides = "    mode: Overrides\n"
	mirrored    = "    registry: mirror.example.org\n"

	policy   = "apiVersion: precast.dev/v1alpha1\nkind: AdmissionPolicy\nmetadata: {name: bench}\nspec:\n  plugins:\n"
	builtins = policy + `  - {builtin: registry_cache, configuration: "replacements: [{find: '^docker[.]io/(.*)$', replace: 'mirror.example.org/$1'}]"}
  - {builtin: forbid_tag, configuration: "tagToForbid: ':latest$'"}
`
	celRule = policy + `  - {kinds: ^Deployment$, cel: {expression: "object.spec.template.spec.containers.all(c, has(c.resources))", message: set resources}}
`
)

// annotating returns a key of a patch ConfigMap: a strategic merge that sets a pod annotation.
func annotating(key, value, selector string) string {
	return fmt.Sprintf("  %s: |\n    target: {kind: Deployment, labelSelector: %q}\n    patch: |\n      kind: Deployment\n      metadata: {name: any}\n"+
		"      spec: {template: {metadata: {annotations: {example.org/%[1]s: %[3]s}}}}\n", key, selector, value)
}

func repeated(count int, line func(i int) string) string {
	var text strings.Builder
	for i := range count {
		text.WriteString(line(i))
	}
	return text.String()
}

func globalKeys(count int) string {
	return repeated(count, func(i int) string { return annotating(fmt.Sprint("key-", i), "set", "") })
}

// selectingKeys each pick one of 3,000 clusters.
func selectingKeys(count int) string {
	return repeated(count, func(i int) string {
		return annotating(fmt.Sprint("key-", i), "set", fmt.Sprintf("cluster-name=workload-%06d", i*3000/count))
	})
}

func (f fleet) write(name string) error {
	head := settings + f.settings
	if f.hasOwn {
		head += "    overridePolicy: Merge\n"
	}
	return writeFile(name, head+"---\n"+patches+f.keys+"---\n"+f.more, fleetOf(f.size), func(c cluster) string {
		if !f.hasOwn {
			return "---\n" + c.manifest()
		}
		annotation := fmt.Sprintf("metadata:\n  annotations: {%s: %s}\n", sveltos.AgentOverrideAnnotation, c.name)
		return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: %s}\ndata:\n%s---\n%s",
			c.name, c.namespace, annotating("site", c.name, ""), strings.Replace(c.manifest(), "metadata:\n", annotation, 1))
	})
}

func writeValues(name string, size int) error {
	return writeFile(name, "clusters:\n", fleetOf(size), func(c cluster) string {
		return fmt.Sprintf("- {name: %s, namespace: %s, spec: s%d}\n", c.name, c.namespace, c.spec)
	})
}

func confinedManagers(count int) string {
	return "{apiVersion: precast.dev/v1alpha1, kind: RenderConfig, metadata: {name: bench}, spec: {shim: {image: 'registry.example.org/shim:v1'}}}\n" +
		repeated(count, func(i int) string {
			return fmt.Sprintf("---\n{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {name: rollouts, namespace: team-%d}}\n"+
				"---\n{apiVersion: precast.dev/v1alpha1, kind: ControllerScope, metadata: {name: rollouts, namespace: team-%[1]d},"+
				" spec: {deployment: argo-rollouts, namespaces: [shop-%[1]d]}}\n", i)
		})
}

// largeMap has its keys in the order of a step, so that two sides differ in order and in every value.
func largeMap(keys, step int) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: large, namespace: bench}\ndata:\n" +
		repeated(keys, func(i int) string { return fmt.Sprintf("  key-%d: value-%d\n", i*step%keys, step) })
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

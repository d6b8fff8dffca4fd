//go:build node

package node

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

const unpatchedSettings = `
apiVersion: precast.dev/v1alpha1
kind: RenderConfig
metadata: {name: unpatched}
spec:
  sveltos: {version: v1.12.0, namespace: %s, agent: {image: "%s"}}
`

// startSveltos stands in for Sveltos until the test ends. Whenever a cluster names another override,
// it applies that cluster's agent with those patches, under a name that precast cannot derive.
func (f fleet) startSveltos() {
	f.t.Helper()
	agents := map[string]*appsv1.Deployment{}
	for _, cluster := range clustersByWave {
		agents[cluster] = f.unpatchedAgent(cluster)
	}
	deployed := map[string]string{}
	deployChanged := func(ctx context.Context) {
		for _, cluster := range clustersByWave {
			reference, err := f.readOverride(ctx, f.namespace, cluster)
			if err == nil && reference != deployed[cluster] {
				err = f.deployAgent(ctx, agents[cluster], reference)
			}
			if err != nil && ctx.Err() == nil {
				f.t.Errorf("Sveltos cannot deploy the agent of %s: %v", cluster, err)
			}
			deployed[cluster] = reference
		}
	}
	var running sync.WaitGroup
	running.Go(func() { wait.UntilWithContext(f.t.Context(), deployChanged, pollInterval) })
	f.t.Cleanup(running.Wait)
}

// unpatchedAgent is precast's own agent, which the fixtures hold equal to Sveltos', without precast's annotations.
func (f fleet) unpatchedAgent(cluster string) *appsv1.Deployment {
	f.t.Helper()
	inputs := fmt.Sprintf(unpatchedSettings, f.namespace, standInImage) + f.cluster(cluster)
	manifest := f.succeed(inputs, f.path("bin/precast"), "render", "--generated-only", "-")
	var named, agent appsv1.Deployment
	f.check(yaml.Unmarshal([]byte(manifest), &named))
	f.check(yaml.Unmarshal([]byte(strings.ReplaceAll(manifest, named.Name, "sveltos-agent-of-"+cluster)), &agent))
	agent.Annotations = nil
	return &agent
}

func (f fleet) deployAgent(ctx context.Context, agent *appsv1.Deployment, reference string) error {
	namespace, name, _ := strings.Cut(reference, "/")
	override, err := f.client.CoreV1().ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	body, err := kustomize(agent, override.Data)
	if err != nil {
		return err
	}
	_, err = f.client.AppsV1().Deployments(agent.Namespace).Patch(ctx, agent.Name, types.ApplyPatchType, body,
		metav1.PatchOptions{FieldManager: "application/apply-patch", Force: new(true)})
	return err
}

// kustomize applies the entries of a patch ConfigMap, each of which is an item of a kustomization's patches.
func kustomize(agent *appsv1.Deployment, patches map[string]string) ([]byte, error) {
	kustomization := []byte("resources: [agent.json]\npatches:\n")
	for _, key := range slices.Sorted(maps.Keys(patches)) {
		entry, err := yaml.YAMLToJSON([]byte(patches[key]))
		if err != nil {
			return nil, err
		}
		kustomization = fmt.Appendf(kustomization, "- %s\n", entry)
	}
	manifest, err := json.Marshal(agent)
	if err != nil {
		return nil, err
	}
	files := filesys.MakeFsInMemory()
	for name, content := range map[string][]byte{"/kustomization.yaml": kustomization, "/agent.json": manifest} {
		if err := files.WriteFile(name, content); err != nil {
			return nil, err
		}
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, "/")
	if err != nil {
		return nil, err
	}
	return built.AsYaml()
}

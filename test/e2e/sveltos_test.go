package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/testenv"
)

const sveltosManager = "application/apply-patch"

// fakeSveltos stands in for Sveltos as it deploys one centralized agent.
type fakeSveltos struct {
	body          *appsv1.Deployment
	globalPatches string // NAMESPACE/NAME of a ConfigMap, if there is one
}

// sveltosFor returns the stand-in for a cluster's sveltos-agent. Of the settings, Namespace and Version count.
// Its body is precast's, which the fixtures hold equal to upstream's, without all that precast adds.
func sveltosFor(s settings, cluster string) fakeSveltos {
	GinkgoHelper()
	objects := parse(settings{Namespace: s.Namespace, Version: s.Version}.renderGenerated(cluster))
	Expect(objects).To(HaveLen(1))
	body := convert[appsv1.Deployment](objects[0])

	body.Annotations = nil
	delete(body.Labels, "workload-identity-provider")
	for _, variable := range body.Spec.Template.Spec.Containers[0].Env {
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			from.FieldRef.APIVersion = ""
		}
	}
	return fakeSveltos{body: body}
}

func (s fakeSveltos) withGlobalPatches(configMap string) fakeSveltos {
	s.globalPatches = s.body.Namespace + "/" + configMap
	return s
}

// patched returns the stand-in once it has read the patches that a live cluster points to, or else the global ones. kustomize applies them.
func (s fakeSveltos) patched(cluster *unstructured.Unstructured) fakeSveltos {
	GinkgoHelper()
	reference := cmp.Or(cluster.GetAnnotations()[sveltos.AgentOverrideAnnotation], s.globalPatches)
	if reference == "" {
		return s
	}
	source := must(cache.ParseObjectName(reference))
	patches := must(typed.CoreV1().ConfigMaps(cmp.Or(source.Namespace, cluster.GetNamespace())).Get(ctx, source.Name, metav1.GetOptions{})).Data
	kustomization := []byte("resources: [agent.json]\npatches:\n")
	for _, entry := range patches { // In any order, as Sveltos has it.
		kustomization = fmt.Appendf(kustomization, "- %s\n", must(yaml.YAMLToJSON([]byte(entry))))
	}
	dir := filepath.Dir(tempFile("kustomization.yaml", string(kustomization)))
	Expect(os.WriteFile(filepath.Join(dir, "agent.json"), must(json.Marshal(s.body)), 0o600)).To(Succeed())
	built := start(testenv.Tool(GinkgoTB(), "kustomize"), "", "", []string{"build", dir}).wait().exits(0)
	return fakeSveltos{body: convert[appsv1.Deployment](parse(built.Stdout)[0])}
}

// agents lists by the four discovery labels.
func (s fakeSveltos) agents() []appsv1.Deployment {
	GinkgoHelper()
	discovery := labels.Set{}
	for _, key := range []string{"cluster-namespace", "cluster-name", "cluster-type", "feature"} {
		discovery[key] = s.body.Labels[key]
	}
	return must(typed.AppsV1().Deployments(s.body.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discovery.String()})).Items
}

// agent returns the only agent.
func (s fakeSveltos) agent() *appsv1.Deployment {
	GinkgoHelper()
	agents := s.agents()
	Expect(agents).To(HaveLen(1))
	return &agents[0]
}

// deploy reuses the name of the only agent, or else picks one at random, and applies with force.
func (s fakeSveltos) deploy() *appsv1.Deployment {
	GinkgoHelper()
	agents := s.agents()
	Expect(len(agents)).To(BeNumerically("<=", 1), "Sveltos fails when it finds more than one agent")
	if len(agents) == 1 {
		return s.deployAs(agents[0].Name)
	}
	return s.deployAs(s.randomName())
}

func (s fakeSveltos) randomName() string {
	return fmt.Sprint(s.body.Labels["feature"], "-", uniqueSuffix(20))
}

// deployAs is the second half of deploy, as when the list is already out of date.
func (s fakeSveltos) deployAs(name string) *appsv1.Deployment {
	GinkgoHelper()
	body := strings.ReplaceAll(string(must(json.Marshal(s.body))), s.body.Name, name)
	return must(typed.AppsV1().Deployments(s.body.Namespace).Patch(ctx, name, types.ApplyPatchType, []byte(body),
		metav1.PatchOptions{FieldManager: sveltosManager, Force: new(true)}))
}

// versionOf returns an agent's --version.
func versionOf(d *appsv1.Deployment) string {
	args := d.Spec.Template.Spec.Containers[0].Args
	i := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--version=") })
	return strings.TrimPrefix(args[i], "--version=")
}

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
)

// sealedFleet renders the set "fleet", whose clusters share a namespace with Sveltos.
type sealedFleet struct{ settings }

func newSealedFleet() sealedFleet {
	GinkgoHelper()
	return sealedFleet{settings{Namespace: newNamespace(), Set: "fleet"}}
}

// of returns the stream for the first clusters, and any further inputs.
func (f sealedFleet) of(clusters int, more ...string) string {
	GinkgoHelper()
	return f.render(append(sveltosClusters(f.Namespace, clusters), more...)...)
}

// ofRevision is `of` with a pod label, so that another revision restarts every agent.
func (f sealedFleet) ofRevision(revision string, clusters int, more ...string) string {
	GinkgoHelper()
	f.PatchConfigMap = "patches"
	patch := fmt.Sprintf(`[{"op": "add", "path": "/spec/template/metadata/labels/revision", "value": %q}]`, revision)
	return f.of(clusters, append(more, patchConfigMap(f.Namespace, f.PatchConfigMap, patch))...)
}

// retire deletes the live clusters after the first few, since agents are kept while their cluster exists.
func (f sealedFleet) retire(after int) {
	GinkgoHelper()
	clusters := untyped.Resource(sveltosClusterResource).Namespace(f.Namespace)
	for _, cluster := range must(clusters.List(ctx, metav1.ListOptions{})).Items {
		var number int
		if must(fmt.Sscanf(cluster.GetName(), "c%d", &number)); number >= after {
			Expect(clusters.Delete(ctx, cluster.GetName(), metav1.DeleteOptions{})).To(Succeed())
		}
	}
}

func (f sealedFleet) record() (*corev1.ConfigMap, error) {
	return typed.CoreV1().ConfigMaps(f.Namespace).Get(ctx, f.Set, metav1.GetOptions{})
}

// podTemplates changes when a Deployment is recreated or restarted.
func (f sealedFleet) podTemplates() map[types.UID]corev1.PodTemplateSpec {
	templates := map[types.UID]corev1.PodTemplateSpec{}
	for _, d := range deployments(f.Namespace) {
		templates[d.UID] = d.Spec.Template
	}
	return templates
}

// generatedIn returns a stream's generated objects, without its seal.
func generatedIn(stream string) []*unstructured.Unstructured {
	return slices.DeleteFunc(parse(stream), func(o *unstructured.Unstructured) bool {
		return o.GetAnnotations()["precast.dev/source"] == "" || o.GetLabels()["precast.dev/seal"] != ""
	})
}

// survivorsOf returns KIND/NAMESPACE/NAME of those generated objects of the streams that are live.
func survivorsOf(streams ...string) []string {
	GinkgoHelper()
	return identities(slices.DeleteFunc(generatedIn(documents(streams...)), func(o *unstructured.Unstructured) bool {
		return !exists(clientFor(o).Get(ctx, o.GetName(), metav1.GetOptions{}))
	}))
}

func identities(objects []*unstructured.Unstructured) []string {
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = o.GetKind() + "/" + o.GetNamespace() + "/" + o.GetName()
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// expectExactly checks that all of a stream's generated objects are live, and no others of the earlier streams.
func expectExactly(stream string, earlier ...string) {
	GinkgoHelper()
	Expect(survivorsOf(append(earlier, stream)...)).To(Equal(identities(generatedIn(stream))))
}

// editLive merges a JSON patch into the stream's only generated object of a kind.
func editLive(stream, kind, patch string) {
	GinkgoHelper()
	found := slices.DeleteFunc(generatedIn(stream), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
	Expect(found).To(HaveLen(1))
	must(clientFor(found[0]).Patch(ctx, found[0].GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{FieldManager: "kubectl-edit"}))
}

// refusedUnwritten runs the shim, and expects it to fail before any write.
func refusedUnwritten(stream string, args ...string) outcome {
	GinkgoHelper()
	proxy := intercept(nil)
	out := proxy.shim(stream, args...).exits(1)
	Expect(proxy.writes()).To(BeEmpty(), out.String())
	return out
}

// streamOf is the reverse of parse.
func streamOf(objects []*unstructured.Unstructured) string {
	texts := make([]string, len(objects))
	for i, o := range objects {
		texts[i] = string(must(json.Marshal(o)))
	}
	return documents(texts...)
}

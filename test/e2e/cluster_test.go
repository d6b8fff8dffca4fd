package e2e

import (
	"errors"
	"fmt"
	"io"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"

	"precast.dev/precast/schemas"
)

var (
	sveltosClusterResource = schema.GroupVersionResource{Group: schemas.SveltosGroup, Version: "v1beta1", Resource: "sveltosclusters"}
	capiClusterResource    = schema.GroupVersionResource{Group: schemas.ClusterAPIGroup, Version: "v1beta2", Resource: "clusters"}
	rolloutManagerResource = schema.GroupVersionResource{Group: schemas.RolloutsGroup, Version: "v1alpha1", Resource: "rolloutmanagers"}
)

// newNamespace creates a namespace. No controller would empty it, so when the spec ends
// this removes what later specs could find by listing all namespaces.
func newNamespace() string {
	GinkgoHelper()
	name := unusedNamespace()
	must(typed.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{}))
	return name
}

// unusedNamespace is newNamespace for a namespace that does not exist yet.
func unusedNamespace() string {
	name := "ns-" + uniqueSuffix(8)
	DeferCleanup(func() {
		deployments := appsv1.SchemeGroupVersion.WithResource("deployments")
		for _, resource := range []schema.GroupVersionResource{deployments, sveltosClusterResource, capiClusterResource, rolloutManagerResource} {
			removeAll(untyped.Resource(resource).Namespace(name))
		}
	})
	return name
}

func removeAll(objects dynamic.ResourceInterface) {
	GinkgoHelper()
	Expect(objects.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).To(Succeed())
	for _, held := range must(objects.List(ctx, metav1.ListOptions{})).Items {
		must(objects.Patch(ctx, held.GetName(), types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{}))
	}
}

// cleanUpRollouts removes, when the spec ends, the objects of Argo Rollouts that have no namespace.
func cleanUpRollouts() {
	DeferCleanup(func() {
		gone := Or(Succeed(), MatchError(apierrors.IsNotFound, "IsNotFound"))
		Expect(typed.RbacV1().ClusterRoleBindings().Delete(ctx, "argo-rollouts", metav1.DeleteOptions{})).To(gone)
		for _, suffix := range []string{"", "-aggregate-to-admin", "-aggregate-to-edit", "-aggregate-to-view"} {
			Expect(typed.RbacV1().ClusterRoles().Delete(ctx, "argo-rollouts"+suffix, metav1.DeleteOptions{})).To(gone)
		}
	})
}

// parse reads a stream of YAML documents.
func parse(stream string) []*unstructured.Unstructured {
	GinkgoHelper()
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(stream)); ; {
		o := new(unstructured.Unstructured)
		err := decoder.Decode(o)
		if errors.Is(err, io.EOF) {
			return objects
		}
		Expect(err).NotTo(HaveOccurred())
		if o.Object != nil {
			objects = append(objects, o)
		}
	}
}

func convert[T any](o *unstructured.Unstructured) *T {
	GinkgoHelper()
	converted := new(T)
	return must(converted, runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, converted))
}

// clientFor returns the client for an object's kind and namespace.
func clientFor(o *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	return untyped.Resource(resource).Namespace(o.GetNamespace())
}

// applyAs force-applies YAML documents as another tool would.
func applyAs(manager string, texts ...string) {
	GinkgoHelper()
	for _, o := range parse(documents(texts...)) {
		must(clientFor(o).Apply(ctx, o.GetName(), o, metav1.ApplyOptions{FieldManager: manager, Force: true}))
	}
}

func deleteAll(texts ...string) {
	GinkgoHelper()
	for _, o := range parse(documents(texts...)) {
		Expect(clientFor(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{})).To(Succeed())
	}
}

// exists reports whether a get found its object, as in exists(client.Get(...)).
func exists[T any](_ T, err error) bool {
	GinkgoHelper()
	Expect(err).To(Or(Succeed(), MatchError(apierrors.IsNotFound, "IsNotFound")))
	return err == nil
}

func deployments(namespace string) []appsv1.Deployment {
	GinkgoHelper()
	return must(typed.AppsV1().Deployments(namespace).List(ctx, metav1.ListOptions{})).Items
}

func deployment(namespace, name string) *appsv1.Deployment {
	GinkgoHelper()
	return must(typed.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{}))
}

// markAllReady does for a namespace what the Deployment controller and the kubelet would.
func markAllReady(namespace string) {
	GinkgoHelper()
	for _, d := range deployments(namespace) {
		markReady(&d)
	}
}

// markReady reports this generation of a Deployment as rolled out.
func markReady(d *appsv1.Deployment) {
	GinkgoHelper()
	if d.Status.ObservedGeneration == d.Generation && d.Status.ReadyReplicas == *d.Spec.Replicas {
		return
	}
	status := fmt.Appendf(nil, `{"status": {"observedGeneration": %d,
		"replicas": %[2]d, "updatedReplicas": %[2]d, "readyReplicas": %[2]d, "availableReplicas": %[2]d,
		"conditions": [{"type": "Available", "status": "True"}, {"type": "Progressing", "status": "True", "reason": "NewReplicaSetAvailable"}]}}`,
		d.Generation, *d.Spec.Replicas)
	exists(typed.AppsV1().Deployments(d.Namespace).Patch(ctx, d.Name, types.MergePatchType, status,
		metav1.PatchOptions{FieldManager: "kube-controller-manager"}, "status"))
}

// managers returns the field managers of an object, status aside.
func managers(o metav1.Object) []string {
	var names []string
	for _, entry := range o.GetManagedFields() {
		if entry.Subresource == "" {
			names = append(names, entry.Manager)
		}
	}
	return names
}

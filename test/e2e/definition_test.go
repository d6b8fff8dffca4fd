package e2e

import (
	"log/slog"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/controller"
)

// limitNotes generates a ConfigMap for each LimitRange, from its annotation and the Secret of the same name.
var limitNotes = generate.Definition{
	Name:  "notes",
	Kinds: []generate.Kind{generate.UpstreamKind[corev1.LimitRange]("", "v1")},
	Reads: func(in *generate.Inputs) generate.Readers {
		readers := generate.Readers{}
		for _, o := range in.OfKind("", "LimitRange") {
			readers[object.ID{Kind: "Secret", Namespace: o.Namespace, Name: o.Name}] = []object.ID{o.ID}
		}
		return readers
	},
	Generate: func(in *generate.Inputs) (out generate.Output) {
		for _, o := range in.OfKind("", "LimitRange") {
			data := map[string]string{"team": o.Annotation("team")}
			for _, secret := range in.OfKind("", "Secret") {
				data["type"] = node.Text(secret.Node, "type")
			}
			out.Objects = append(out.Objects, generate.New(o, &corev1.ConfigMap{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name}, Data: data,
			}))
		}
		return out
	},
}

var _ = Describe("run with a generator that it has no policy for", func() {
	It("reads its kind and what that refers to, and prunes its objects", func() {
		builtIn := registry.Definitions
		registry.Definitions = append([]generate.Definition{limitNotes}, builtIn...)
		DeferCleanup(func() { registry.Definitions = builtIn })
		ns := newNamespace()
		reconcile := func() {
			GinkgoHelper()
			outcome := must(controller.Once(ctx, admin, controller.Options{
				Namespace: ns, Resync: time.Minute, Log: slog.New(slog.DiscardHandler), Apply: apply.Options{Prune: true, MaxPrune: new(1), Timeout: patience},
			}))
			Expect(outcome.Findings).To(BeEmpty())
		}
		limits := "{apiVersion: v1, kind: LimitRange, metadata: {name: web, namespace: " + ns +
			", annotations: {team: red}}, spec: {limits: []}}"
		applyAs("other", limits, "{apiVersion: v1, kind: Secret, metadata: {name: web, namespace: "+ns+"}, type: example.com/note}")

		reconcile()
		Expect(must(typed.CoreV1().ConfigMaps(ns).Get(ctx, "web", metav1.GetOptions{})).Data).To(Equal(map[string]string{"team": "red", "type": "example.com/note"}))

		deleteAll(limits)
		reconcile()
		Expect(configMapNames(ns)).NotTo(ContainElement("web"))
	})
})

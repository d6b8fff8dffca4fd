package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/testenv"
)

const (
	rolloutsName       = "argo-rollouts"
	notificationSecret = "argo-rollouts-notification-secret"

	// The operator's install has a field that the rendered one changes, and one that it drops.
	operatorsSpec = `{version: v1.8.0, env: [{name: OLD, value: "1"}]}`
)

var (
	managerOwner = metav1.OwnerReference{APIVersion: "argoproj.io/v1alpha1", Kind: "RolloutManager", Name: "rollouts", UID: "1", Controller: new(true)}
	otherOwner   = metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Tenant", Name: "shop", UID: "2"}
)

// operatorInstalls creates an install as the operator does: by plain writes as "manager", with owner references.
func operatorInstalls(namespace, spec string, edits ...func(*unstructured.Unstructured)) string {
	GinkgoHelper()
	stream := settings{Namespace: namespace, ServiceMonitor: true}.render(rolloutManager(namespace, spec))
	for _, o := range parse(stream) {
		o.SetAnnotations(nil)
		switch o.GetKind() {
		case "ClusterRole", "ClusterRoleBinding":
		case "ConfigMap":
			Expect(unstructured.SetNestedField(o.Object, "[]", "data", "stepPlugins")).To(Succeed())
		case "Secret":
			o.Object["stringData"] = map[string]any{"slack-token": "token"}
			fallthrough
		default:
			o.SetOwnerReferences([]metav1.OwnerReference{managerOwner, otherOwner})
		}
		for _, edit := range edits {
			edit(o)
		}
		must(clientFor(o).Create(ctx, o, metav1.CreateOptions{FieldManager: "manager"}))
	}
	return stream
}

// liveObjects returns the live object for each of a stream's, the seal aside.
func liveObjects(stream string) []*unstructured.Unstructured {
	GinkgoHelper()
	var live []*unstructured.Unstructured
	for _, o := range parse(stream) {
		if o.GetLabels()["precast.dev/seal"] == "" {
			live = append(live, must(clientFor(o).Get(ctx, o.GetName(), metav1.GetOptions{})))
		}
	}
	return live
}

// bodies returns what a handover must not change: each object's UID, and all outside its metadata.
func bodies(stream string) []map[string]any {
	GinkgoHelper()
	var all []map[string]any
	for _, o := range liveObjects(stream) {
		o.Object["metadata"] = o.GetUID()
		all = append(all, o.Object)
	}
	return all
}

func kubectlApplies(stream string, flags ...string) outcome {
	GinkgoHelper()
	return start(testenv.Tool(GinkgoTB(), "kubectl"), adminKubeconfig, stream, append([]string{"apply", "-f", "-"}, flags...)).wait()
}

var _ = Describe("adopt", Label("handover"), func() {
	var namespace, installed, stream string
	var config settings

	controller := func() corev1.Container { return deployment(namespace, rolloutsName).Spec.Template.Spec.Containers[0] }
	expectUsersData := func() {
		GinkgoHelper()
		secret := must(typed.CoreV1().Secrets(namespace).Get(ctx, notificationSecret, metav1.GetOptions{}))
		Expect(secret.Data).To(HaveKeyWithValue("slack-token", []byte("token")))
		Expect(secret.OwnerReferences).To(ConsistOf(otherOwner))
		Expect(must(typed.CoreV1().ConfigMaps(namespace).Get(ctx, "argo-rollouts-config", metav1.GetOptions{})).Data).To(HaveKey("stepPlugins"))
	}
	expectAdopted := func() {
		GinkgoHelper()
		for _, o := range liveObjects(stream) {
			Expect(managers(o)).NotTo(ContainElement("manager"), o.GetKind())
			Expect(o.GetOwnerReferences()).NotTo(ContainElement(managerOwner), o.GetKind())
		}
		expectUsersData()
	}

	BeforeEach(func() {
		namespace = newNamespace()
		cleanUpRollouts()
		config = settings{Namespace: namespace, ServiceMonitor: true}
		stream = config.render(rolloutManager(namespace, "{}"))
	})

	Context("with the operator's install", func() {
		BeforeEach(func() { installed = operatorInstalls(namespace, operatorsSpec) })

		It("changes only metadata, once, and lets the next apply change and drop fields", func() {
			before, proxy := bodies(stream), intercept(nil)
			planned := proxy.shim(stream, "adopt", "--dry-run", "--output=json").exits(0).report()
			Expect(planned.DryRun).To(BeTrue())
			Expect(proxy.writes()).To(BeEmpty())

			done := shim(stream, "adopt", "--output=json").exits(0).report()
			Expect(done.Results).To(Equal(planned.Results))
			Expect(done.Summary).To(Equal(map[string]int{"adopted": len(before)}))
			Expect(done.of("Deployment", rolloutsName).Message).To(HaveSuffix(`drops .spec.template.spec.containers[name="argo-rollouts"].env`))
			Expect(done.of("Secret", notificationSecret).Message).To(BeEmpty())
			Expect(bodies(stream)).To(Equal(before))
			expectAdopted()

			Expect(proxy.shim(stream, "adopt", "--output=json").exits(0).report().Summary).To(Equal(map[string]int{"unchanged": len(before)}))
			Expect(proxy.writes()).To(BeEmpty())

			applied(stream)
			Expect(controller().Image).To(HaveSuffix(":v1.9.1"))
			Expect(controller().Env).To(BeEmpty())
			expectAdopted()
			Expect(shim(stream, "adopt", "--to=kubectl", "--output=json").exits(0).report().Summary).NotTo(HaveKey("adopted"), "precast has applied since")
		})

		It("restarts nothing when the same install is applied", func() {
			before := bodies(installed)
			shim(installed, "adopt", "--to=precast").exits(0)
			applied(installed)
			Expect(bodies(installed)).To(Equal(before))
			expectAdopted()
		})

		It("drops the operator's leftovers although an apply came first", func() {
			applied(stream, "--force-conflicts")
			Expect(controller().Env).To(HaveLen(1))
			shim(stream, "adopt").exits(0)
			applied(stream)
			Expect(controller().Env).To(BeEmpty())
			expectAdopted()
		})

		It("leaves another tool no conflict, now or at an upgrade, and can still name it later", func() {
			shim(stream, "adopt").exits(0)
			kubectlApplies(stream, "--server-side").exits(0)
			upgraded := config.render(rolloutManager(namespace, "{version: v1.9.2, ha: {enabled: true}}"))
			kubectlApplies(upgraded, "--server-side").exits(0)
			Expect(controller().Image).To(HaveSuffix(":v1.9.2"))
			Expect(controller().Env).To(HaveLen(1))

			shim(upgraded, "adopt", "--to=kubectl").exits(0)
			kubectlApplies(upgraded, "--server-side").exits(0)
			Expect(controller().Env).To(BeEmpty())
			Expect(managers(deployment(namespace, rolloutsName))).To(ConsistOf("kubectl"))
			expectAdopted()
		})

		It("gives all fields to a named manager", func() {
			kubectlApplies(stream, "--server-side", "--dry-run=server").exits(1).says(`conflict with "manager"`)
			shim(stream, "adopt", "--to=argocd-controller").exits(0)
			applyAs("argocd-controller", stream)
			Expect(controller().Env).To(BeEmpty())
			Expect(managers(deployment(namespace, rolloutsName))).To(ConsistOf("argocd-controller"))
			expectAdopted()
		})

		It("gives precast all fields if it cannot learn which are unwanted", func() {
			proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if r.Method == http.MethodPost {
					w.WriteHeader(http.StatusForbidden)
					return
				}
				server.ServeHTTP(w, r)
			})
			proxy.shim(stream, "adopt").exits(0).says("adopt again with --to")
			kubectlApplies(stream, "--server-side", "--dry-run=server").exits(1).says(`conflict with "precast"`)
			applied(stream)
			Expect(controller().Env).To(BeEmpty())
			expectAdopted()
		})

		It("suits client-side apply", func() {
			shim(stream, "adopt").exits(0)
			kubectlApplies(stream).exits(0)
			Expect(controller().Image).To(HaveSuffix(":v1.9.1"))
			expectAdopted()
		})

		It("suits kpt", func() {
			kpt := func(args ...string) outcome {
				return start(testenv.Tool(GinkgoTB(), "kpt"), adminKubeconfig, "", args).wait()
			}
			dir := filepath.Dir(tempFile("install.yaml", stream))
			kpt("pkg", "init", dir).exits(0)
			kpt("live", "init", dir, "--namespace", namespace).exits(0)
			shim(stream, "adopt", "--to=kubectl").exits(0)
			// No pod ever starts, so kpt applies everything and then gives up waiting.
			kpt("live", "apply", dir, "--server-side", "--inventory-policy=adopt", "--reconcile-timeout=1s").says("0 skipped, 0 failed")
			Expect(controller()).To(And(HaveField("Image", HaveSuffix(":v1.9.1")), HaveField("Env", BeEmpty())))
			expectAdopted()
		})

		It("saves a Secret that the stream lacks from deletion with its manager", func() {
			without := config.render(rolloutManager(namespace, "{skipNotificationSecretDeployment: true}"))
			done := shim(without, "adopt", "--output=json").exits(0).report()
			Expect(done.of("Secret", notificationSecret).Message).To(ContainSubstring("not in the input"))
			expectUsersData()
		})

		It("keeps what someone writes between its read and its write", func() {
			late := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Tenant", Name: "late", UID: "3"}
			var once sync.Once
			proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if isWrite(r) && strings.Contains(r.URL.Path, "/deployments/") {
					once.Do(func() {
						defer GinkgoRecover()
						d := deployment(namespace, rolloutsName)
						d.OwnerReferences = append(d.OwnerReferences, late)
						must(typed.AppsV1().Deployments(namespace).Update(ctx, d, metav1.UpdateOptions{FieldManager: "someone"}))
					})
				}
				server.ServeHTTP(w, r)
			})
			proxy.shim(stream, "adopt").exits(0)
			Expect(deployment(namespace, rolloutsName).OwnerReferences).To(ConsistOf(otherOwner, late))
			Expect(managers(deployment(namespace, rolloutsName))).To(ConsistOf("someone", "precast"))
		})

		It("finishes after a kill", func() {
			var writes atomic.Int32
			proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if isWrite(r) && writes.Add(1) > 3 {
					<-r.Context().Done()
					return
				}
				server.ServeHTTP(w, r)
			})
			run := startShim(proxy.Kubeconfig, stream, "adopt")
			Eventually(writes.Load).Should(BeNumerically(">", 3))
			<-run.Kill().Exited
			Expect(shim(stream, "adopt", "--output=json").exits(0).report().Summary).To(HaveKey("adopted"))
			expectAdopted()
		})

		It("takes a lost reply for the success that it was", func() {
			var seen sync.Map
			proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if !isWrite(r) {
					server.ServeHTTP(w, r)
				} else if _, again := seen.LoadOrStore(r.URL.Path, true); again {
					server.ServeHTTP(w, r)
				} else {
					server.ServeHTTP(httptest.NewRecorder(), r)
					w.WriteHeader(http.StatusBadGateway)
				}
			})
			Expect(proxy.shim(stream, "adopt", "--output=json").exits(0).report().Results).To(HaveEach(HaveField("Action", "adopted")))
			expectAdopted()
		})

		It("refuses while the operator's Deployment has replicas", func() {
			operator := `{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator, namespace: %s}, spec: {replicas: %d,
				selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
				spec: {containers: [{name: manager, image: "quay.io/argoprojlabs/argo-rollouts-manager:v0.0.9"}]}}}}`
			operator = strings.Join(strings.Fields(operator), " ")
			applyAs("helm", fmt.Sprintf(operator, namespace, 1))
			proxy := intercept(nil)
			proxy.shim(stream, "adopt").exits(1).says("kubectl scale deployment -n " + namespace + " operator --replicas=0")
			proxy.shim(stream, "adopt", "--dry-run").exits(0).says("operator still runs")
			Expect(proxy.writes()).To(BeEmpty())

			applyAs("helm", fmt.Sprintf(operator, namespace, 0))
			Expect(shim(stream, "adopt", "--output=json").exits(0).report().Warnings).To(BeEmpty())
		})

		It("refuses while the operator's lease is fresh, unless told to go on", func() {
			leases := typed.CoordinationV1().Leases(namespace)
			lease := must(leases.Create(ctx, &coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{Name: "rolloutsmanager.argoproj.io"},
				Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("pod"), LeaseDurationSeconds: new(int32(600)), RenewTime: new(metav1.NowMicro())},
			}, metav1.CreateOptions{}))
			DeferCleanup(func() error { return leases.Delete(ctx, lease.Name, metav1.DeleteOptions{}) })
			shim(stream, "adopt").exits(1).says(`"pod" holds Lease`, "--ignore-operator")
			shim(stream, "adopt", "--ignore-operator").exits(0).says("operator still runs")

			lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(-time.Hour)))
			must(leases.Update(ctx, lease, metav1.UpdateOptions{}))
			shim(stream, "adopt").exits(0)
		})
	})

	It("gives the pin that a wider selector needs", func() {
		spec := "{namespaceScoped: true, additionalMetadata: {labels: {team: shop}}}"
		operatorInstalls(namespace, spec, selectsTeam)
		warnings := shim(config.render(rolloutManager(namespace, spec)), "adopt", "--output=json").exits(0).report().Warnings
		Expect(warnings).To(ConsistOf(ContainSubstring("Adoption")))

		pin := warnings[0][strings.Index(warnings[0], "{") : strings.LastIndex(warnings[0], "}")+1]
		adoption := "{apiVersion: precast.dev/v1alpha1, kind: Adoption, metadata: {name: live}, spec: {rollouts: [" + pin + "]}}"
		pinned := config.render(rolloutManager(namespace, spec), adoption)
		before := bodies(pinned)
		applied(pinned)
		Expect(bodies(pinned)).To(Equal(before))
	})

	It("refuses a cluster without the install", func() {
		shim(stream, "adopt").exits(1).says("no object of this install")
	})

	It("leaves alone what another controller named manager wrote", func() {
		operatorInstalls(namespace, "{}")
		cluster := parse(azureCluster(namespace, "prod"))[0]
		created := must(clientFor(cluster).Create(ctx, cluster, metav1.CreateOptions{FieldManager: "manager"}))
		shim(config.render(rolloutManager(namespace, "{}"), azureCluster(namespace, "prod")), "adopt").exits(0)
		Expect(clientFor(cluster).Get(ctx, "prod", metav1.GetOptions{})).To(Equal(created))
	})
})

var _ = Describe("detach", Label("handover"), func() {
	var namespace string
	var config settings

	hasRecord := func() bool {
		return exists(typed.CoreV1().ConfigMaps(namespace).Get(ctx, "fleet", metav1.GetOptions{}))
	}
	expectDetached := func(o metav1.Object) {
		GinkgoHelper()
		Expect(managers(o)).NotTo(ContainElement("precast"), o.GetName())
		keys := slices.AppendSeq(slices.Collect(maps.Keys(o.GetLabels())), maps.Keys(o.GetAnnotations()))
		Expect(keys).NotTo(ContainElement(Or(HavePrefix("precast.dev/"), HavePrefix("applyset."))), o.GetName())
	}

	BeforeEach(func() {
		namespace = newNamespace()
		cleanUpRollouts()
		config = settings{Namespace: namespace, Set: "fleet", AzureIdentity: "WebhookLabel"}
	})

	It("hands a set to kubectl, once, and changes only metadata", func() {
		plugins := `plugins: {metric: [{name: a/b, location: "https://example.com/b"}]}`
		stream := config.render(rolloutManager(namespace, `{env: [{name: OLD, value: "1"}], `+plugins+`}`), azureCluster(namespace, "prod"))
		applied(stream)
		before, proxy := bodies(stream), intercept(nil)
		planned := proxy.shim(stream, "detach", "--dry-run", "--output=json").exits(0).report()
		Expect(proxy.writes()).To(BeEmpty())

		done := shim(stream, "detach", "--output=json").exits(0).report()
		Expect(done.Summary).To(Equal(map[string]int{"detached": len(before), "deleted": 1}))
		Expect(planned.Results).To(Equal(done.Results))
		Expect(bodies(stream)).To(Equal(before))
		Expect(deployment(namespace, rolloutsName).Spec.Template.Annotations).To(HaveKey("precast.dev/config-hash"))
		for _, o := range liveObjects(stream) {
			expectDetached(o)
		}
		Expect(hasRecord()).To(BeFalse())

		proxy.shim(stream, "detach").exits(0)
		Expect(proxy.writes()).To(BeEmpty())

		kubectlApplies(settings{Namespace: namespace}.render(rolloutManager(namespace, "{version: v1.9.2}")), "--server-side").exits(0)
		Expect(deployment(namespace, rolloutsName).Spec.Template.Spec.Containers[0]).To(And(HaveField("Image", HaveSuffix(":v1.9.2")), HaveField("Env", BeEmpty())))
	})

	It("keeps the record for the other members, and a prune spares what left", func() {
		install, cluster := rolloutManager(namespace, "{}"), azureCluster(namespace, "prod")
		applied(config.render(install, cluster))
		leaving := config.render(install)
		before := bodies(leaving)
		shim(leaving, "detach", "--to=argocd-controller").exits(0).says("still has")
		Expect(hasRecord()).To(BeTrue())

		Expect(applied(config.render(cluster), "--prune").Summary).NotTo(HaveKey("pruned"))
		Expect(bodies(leaving)).To(Equal(before))
		Expect(managers(deployment(namespace, rolloutsName))).To(ConsistOf("argocd-controller"))
	})

	It("leaves the members of another set", func() {
		install := rolloutManager(namespace, "{}")
		applied(config.render(install))
		other := config
		other.Set = "other"
		proxy := intercept(nil)
		proxy.shim(other.render(install), "detach").exits(0).says(namespace + "/fleet")
		Expect(proxy.writes()).To(BeEmpty())
	})

	DescribeTable("keeps the additions to an agent, and nothing in Sveltos' way", func(sveltosIsFirst bool) {
		cluster := azureCluster(namespace, "prod")
		stream, upstream := config.render(cluster), sveltosFor(config, cluster)
		if sveltosIsFirst {
			upstream.deploy()
		}
		applied(stream)
		before := upstream.deploy()

		shim(stream, "detach").exits(0)
		expectDetached(upstream.agent())
		after := upstream.deploy()
		Expect(after.UID).To(Equal(before.UID))
		Expect(after.Spec).To(Equal(before.Spec))
		Expect(after.Labels).To(HaveKeyWithValue("workload-identity-provider", "azure"))
		Expect(after.Spec.Template.Labels).To(HaveKey("azure.workload.identity/use"))

		upstream.body.Spec.Template.Spec.Containers[0].Env = nil
		Expect(upstream.deploy().Spec.Template.Spec.Containers[0].Env).To(BeEmpty(), "a field that Sveltos drops must go")
	},
		Entry("that Sveltos created", true),
		Entry("that precast created", false),
	)
})

// selectsTeam widens the selector, as the operator does for the additional label team: shop.
func selectsTeam(o *unstructured.Unstructured) {
	if o.GetKind() == "Deployment" {
		Expect(unstructured.SetNestedField(o.Object, "shop", "spec", "selector", "matchLabels", "team")).To(Succeed())
	}
}

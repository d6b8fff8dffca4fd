package e2e

import (
	"net/http"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func haveAzureAdditions() OmegaMatcher {
	return And(
		HaveField("Labels", HaveKeyWithValue("workload-identity-provider", "azure")),
		HaveField("Spec.Template.Labels", HaveKeyWithValue("azure.workload.identity/use", "true")),
	)
}

// fieldsHeldBy returns a manager's entry in managedFields, as JSON.
func fieldsHeldBy(manager string, o metav1.Object) string {
	for _, entry := range o.GetManagedFields() {
		if entry.Manager == manager {
			return entry.FieldsV1.String()
		}
	}
	return ""
}

// beforeFirstAgentWrite runs something between the shim's list and its first write to a Deployment.
func beforeFirstAgentWrite(interfere func()) *interceptor {
	var once sync.Once
	return intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if isWrite(r) && strings.Contains(r.URL.Path, "/deployments") {
			once.Do(interfere)
		}
		server.ServeHTTP(w, r)
	})
}

var _ = Describe("beside Sveltos, apply", func() {
	var (
		ns, cluster, stream string
		s                   settings
		upstream            fakeSveltos
	)
	BeforeEach(func() {
		ns = newNamespace()
		s = settings{Namespace: ns, Set: "fleet", AzureIdentity: "WebhookLabel"}
		cluster = azureCluster(ns, "prod")
		stream, upstream = s.render(cluster), sveltosFor(s, cluster)
	})
	upgraded := func() settings {
		next := s
		next.Version = "v1.14.0"
		return next
	}

	Context("coming first", func() {
		var created *appsv1.Deployment
		BeforeEach(func() {
			applied(stream)
			created = upstream.agent()
		})

		It("makes an agent that Sveltos adopts with no restart", func() {
			adopted := upstream.deploy()
			Expect(adopted).To(And(HaveField("UID", created.UID), HaveField("Generation", created.Generation), haveAzureAdditions()))
		})

		It("then lets go of all that Sveltos holds, with no restart", func() {
			upstream.deploy()

			Expect(applied(stream).ofKind("Deployment")).NotTo(ContainElement(HaveField("Action", "restarted")))

			live := upstream.agent()
			Expect(live).To(And(HaveField("Spec", created.Spec), haveAzureAdditions()))
			Expect(fieldsHeldBy("precast", live)).NotTo(Or(ContainSubstring("f:containers"), ContainSubstring("f:replicas"), ContainSubstring("f:cluster-name")))
			expectSettled(stream)
			upstream.deploy()
			expectSettled(stream)
		})

		It("does not block an upgrade that drops a field", func() {
			upstream.deploy()
			applied(stream)

			next := sveltosFor(upgraded(), cluster)
			probe := next.body.Spec.Template.Spec.Containers[0].LivenessProbe
			probe.HTTPGet, probe.GRPC = nil, &corev1.GRPCAction{Port: 9440}

			Expect(next.deploy()).To(And(HaveField("UID", created.UID), haveAzureAdditions()))
		})

		It("upgrades an agent that Sveltos has not touched", func() {
			r := applied(upgraded().render(cluster))
			Expect(r.of("Deployment", created.Name).Action).To(Equal("restarted"))
			Expect(versionOf(upstream.agent())).To(Equal("v1.14.0"))
		})

		It("restores its additions when Sveltos has made the agent anew", func() {
			Expect(typed.AppsV1().Deployments(ns).Delete(ctx, created.Name, metav1.DeleteOptions{})).To(Succeed())
			remade := upstream.deploy()

			applied(stream, "--prune")

			Expect(upstream.agent()).To(And(HaveField("UID", remade.UID), haveAzureAdditions()))
		})
	})

	Context("coming second", func() {
		var theirs *appsv1.Deployment
		BeforeEach(func() { theirs = upstream.deploy() })

		It("takes the agent over under its own name", func() {
			r := applied(stream, "--prune")

			Expect(r.of("Deployment", theirs.Name).Action).To(Equal("restarted"))
			live := upstream.agent()
			Expect(live).To(And(HaveField("UID", theirs.UID), HaveField("Spec.Selector", theirs.Spec.Selector), haveAzureAdditions()))
			Expect(upstream.deploy()).To(And(HaveField("Generation", live.Generation), haveAzureAdditions()))
			expectSettled(stream, "--prune")
		})

		It("adds the provider label with no restart", func() {
			s.AzureIdentity = ""
			Expect(applied(s.render(cluster)).of("Deployment", theirs.Name).Action).To(Equal("updated"))
			Expect(upstream.agent()).To(And(HaveField("Spec", theirs.Spec), HaveField("Labels", HaveKey("workload-identity-provider"))))
		})

		It("adds variables, volumes and mounts, and withdraws them again", func() {
			s.AzureIdentity = "ProjectedToken"
			projected := s.render(cluster)
			applied(projected)
			pod := upstream.deploy().Spec.Template.Spec
			Expect(pod.Volumes).To(HaveLen(1))
			Expect(pod.Containers[0]).To(And(HaveField("VolumeMounts", HaveLen(1)), HaveField("Env", ContainElement(HaveField("Name", HavePrefix("AZURE_"))))))
			expectSettled(projected)

			s.AzureIdentity = ""
			applied(s.render(cluster))
			Expect(upstream.agent().Spec).To(Equal(theirs.Spec))
		})

		It("finds it for status, diff and --wait too", func() {
			shim(stream, "diff").exits(1).says(theirs.Name)
			applied(stream)
			markAllReady(ns)
			shim(stream, "diff").exits(0)
			shim(stream, "status").exits(0)
			applied(stream, "--wait")
		})

		It("leaves an agent of another version alone, until Sveltos is upgraded", func() {
			next := upgraded().render(cluster)

			r := shim(next, "apply", "--output=json").exits(1).report()

			Expect(r.of("Deployment", theirs.Name)).To(And(HaveField("Action", "conflict"),
				HaveField("Message", And(ContainSubstring("v1.12.0"), ContainSubstring("v1.14.0")))))
			Expect(upstream.agent().ResourceVersion).To(Equal(theirs.ResourceVersion))

			sveltosFor(upgraded(), cluster).deploy()
			applied(next)
			Expect(upstream.agent()).To(haveAzureAdditions())
		})

		It("notices that Sveltos was upgraded after the last run", func() {
			applied(stream)
			sveltosFor(upgraded(), cluster).deploy()
			expectRefusal(stream).says("v1.14.0")
		})

		It("takes a release tag and Sveltos' digest for the same image", func() {
			next := sveltosFor(upgraded(), cluster)
			image := &next.body.Spec.Template.Spec.Containers[0].Image
			Expect(*image).To(HaveSuffix(":v1.14.0"))
			*image = strings.TrimSuffix(*image, ":v1.14.0") + "@sha256:" + strings.Repeat("a", 64)
			next.deploy()

			applied(upgraded().render(cluster))

			Expect(upstream.agent().Spec.Template.Spec.Containers[0].Image).To(Equal(*image))
		})

		Context("with a patch that Sveltos does not have", func() {
			BeforeEach(func() {
				s.PatchConfigMap = "patches"
				stream = s.render(cluster, patchConfigMap(ns, "patches", `[{"op": "replace", "path": "/spec/replicas", "value": 2}]`))
			})

			It("reports the conflict at every run, and still applies the additions", func() {
				for range 2 {
					r := shim(stream, "apply", "--output=json").exits(1).report()
					Expect(r.of("Deployment", theirs.Name).Conflicts).To(ConsistOf(conflict{sveltosManager, ".spec.replicas"}))
				}
				Expect(upstream.agent()).To(And(HaveField("Spec.Replicas", HaveValue(BeEquivalentTo(1))), haveAzureAdditions()))
			})

			It("forces that field alone, and reports it again once Sveltos has reset it", func() {
				applied(stream, "--force-conflicts")
				Expect(*upstream.agent().Spec.Replicas).To(BeEquivalentTo(2))
				Expect(fieldsHeldBy("precast", upstream.agent())).NotTo(ContainSubstring("f:containers"))

				upstream.deploy()
				shim(stream, "apply").exits(1).says(".spec.replicas")
			})
		})

		It("touches neither of two agents", func() {
			twin := upstream.deployAs(upstream.randomName())

			shim(stream, "apply", "--prune").exits(1).says(theirs.Name, twin.Name)

			Expect(upstream.agents()).To(ConsistOf(HaveField("ResourceVersion", theirs.ResourceVersion), HaveField("ResourceVersion", twin.ResourceVersion)))
		})

		It("does not bring back an agent that Sveltos deletes during the run", func() {
			applyAs("kubectl", cluster)
			beforeFirstAgentWrite(func() {
				Expect(typed.AppsV1().Deployments(ns).Delete(ctx, theirs.Name, metav1.DeleteOptions{})).To(Succeed())
			}).shim(stream, "apply", "--force-conflicts")

			Expect(upstream.agents()).NotTo(ContainElement(HaveField("Name", theirs.Name)))
		})
	})

	It("tells agents apart by all four labels", func() {
		other := newNamespace()
		neighbours := []string{capiCluster(ns, "prod"), sveltosCluster(other, "prod"), sveltosCluster(ns, "staging")}
		for _, neighbour := range neighbours {
			sveltosFor(s, neighbour).deploy()
		}
		s.Drift = true

		r := applied(s.render(cluster))

		Expect(r.ofKind("Deployment")).To(ConsistOf(HaveField("Action", "created"), HaveField("Action", "created")))
		Expect(deployments(ns)).To(HaveLen(len(neighbours) + 2))
	})

	It("withdraws its own agent when Sveltos creates one at the same moment", func() {
		name := upstream.randomName()

		beforeFirstAgentWrite(func() { upstream.deployAs(name) }).shim(stream, "apply").exits(0)

		Expect(upstream.agent()).To(And(HaveField("Name", name), haveAzureAdditions()))
		expectSettled(stream)
	})

	It("withdraws its own agent at the next run when Sveltos' came later still", func() {
		applied(stream)
		theirs := upstream.deployAs(upstream.randomName())

		applied(stream)

		Expect(upstream.agent()).To(And(HaveField("UID", theirs.UID), haveAzureAdditions()))
	})

	It("withdraws it even when Sveltos' is of another version", func() {
		applied(stream)
		theirs := sveltosFor(upgraded(), cluster).deployAs(upstream.randomName())

		shim(stream, "diff").exits(1).says("has a duplicate")
		shim(stream, "apply").exits(1).says("v1.14.0")

		Expect(upstream.agent().ResourceVersion).To(Equal(theirs.ResourceVersion))
	})

	It("lets go at once when Sveltos adopts the agent during the run", func() {
		s.AzureIdentity = ""
		applied(s.render(cluster))

		beforeFirstAgentWrite(func() { upstream.deploy() }).shim(stream, "apply").exits(0)

		Expect(upstream.agent()).To(haveAzureAdditions())
		Expect(fieldsHeldBy("precast", upstream.agent())).NotTo(ContainSubstring("f:containers"))
	})

	It("creates no agent for a cluster that is neither live nor in the stream", func() {
		generated := s.renderGenerated(cluster)
		Expect(applied(generated).ofKind("Deployment")).To(ConsistOf(And(HaveField("Action", "skipped"), HaveField("Message", ContainSubstring("prod")))))
		Expect(deployments(ns)).To(BeEmpty())

		applyAs("kubectl", cluster)
		applied(generated)
		Expect(upstream.agent()).To(haveAzureAdditions())
	})

	It("creates no agent for a cluster that the server rejected", func() {
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if isWrite(r) && strings.Contains(r.URL.Path, "/sveltosclusters") {
				http.Error(w, "denied by policy", http.StatusBadRequest)
				return
			}
			server.ServeHTTP(w, r)
		})
		proxy.shim(stream, "apply").exits(1)
		Expect(deployments(ns)).To(BeEmpty())
	})

	DescribeTable("creates no agent for a terminating cluster", func(inStream bool) {
		applyAs("kubectl", cluster)
		clusters := untyped.Resource(sveltosClusterResource).Namespace(ns)
		must(clusters.Patch(ctx, "prod", types.MergePatchType, []byte(`{"metadata": {"finalizers": ["example.com/hold"]}}`), metav1.PatchOptions{}))
		Expect(clusters.Delete(ctx, "prod", metav1.DeleteOptions{})).To(Succeed())
		if !inStream {
			stream = s.renderGenerated(cluster)
		}

		Expect(applied(stream).ofKind("Deployment")).To(ConsistOf(HaveField("Action", "skipped")))
		Expect(deployments(ns)).To(BeEmpty())
	},
		Entry("that is in the stream", true),
		Entry("that is only live", false),
	)

	It("does not write over a Deployment that has the agent's name but another cluster's labels", func() {
		other := sveltosFor(s, sveltosCluster(ns, "staging"))
		theirs := other.deployAs(upstream.body.Name)

		shim(stream, "apply", "--force-conflicts").exits(1)

		Expect(other.agent().ResourceVersion).To(Equal(theirs.ResourceVersion))
	})
})

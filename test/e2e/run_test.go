package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

// soon is shorter than the resync, so that only a watch can have done it.
func soon(actual any) AsyncAssertion {
	return Eventually(actual).WithTimeout(30 * time.Second)
}

// nextPort is below the ports that the kernel hands out: any connection could take one of those before the shim listens on it.
var nextPort = 21000

func freeAddress() string {
	GinkgoHelper()
	var listener net.Listener
	Eventually(func() (err error) {
		nextPort++
		listener, err = net.Listen("tcp", fmt.Sprint("127.0.0.1:", nextPort))
		return err
	}).Should(Succeed())
	Expect(listener.Close()).To(Succeed())
	return listener.Addr().String()
}

// page fetches HOST:PORT/PATH.
func page(url string) func() (string, error) {
	return func() (string, error) {
		response, err := http.Get("http://" + url)
		if err != nil {
			return "", err
		}
		defer func() { _ = response.Body.Close() }()
		return string(must(io.ReadAll(response.Body))), nil
	}
}

// reconcileCount is how many reconciles the shim with this metrics address has finished.
func reconcileCount(metrics string) (count int) {
	for _, match := range regexp.MustCompile(`(?m)^precast_reconciles_total.* (\d+)$`).FindAllStringSubmatch(must(page(metrics+"/metrics")()), -1) {
		count += must(strconv.Atoi(match[1]))
	}
	return count
}

var _ = Describe("run", func() {
	var (
		ns      string
		config  settings
		proxy   *interceptor
		running process
		// metrics is the running shim's address for them, and followed is the path of its -f or --config.
		metrics, followed string
	)
	BeforeEach(func() {
		ns = newNamespace()
		config, proxy = settings{Namespace: ns}, intercept(nil)
		cleanUpRollouts()
	})

	run := func(args ...string) {
		metrics = freeAddress()
		running = startShim(proxy.Kubeconfig, "", append([]string{"run", "--namespace", ns, "--metrics-bind-address", metrics}, args...)...)
	}
	watch := func(args ...string) string {
		followed = tempFile("config.yaml", config.String())
		run(append(args, "--config", followed)...)
		return followed
	}
	logged := func() string { return string(running.Err.Contents()) }
	// reconcileAgain touches the followed file, and waits for one more reconcile to end.
	reconcileAgain := func() {
		GinkgoHelper()
		before := reconcileCount(metrics)
		Expect(os.Chtimes(followed, time.Time{}, must(os.Stat(followed)).ModTime().Add(time.Second))).To(Succeed())
		soon(func() int { return reconcileCount(metrics) }).Should(BeNumerically(">", before))
	}
	// writesStop waits for a whole reconcile that writes nothing. Of two that end, the second began after the writes were counted.
	writesStop := func() {
		GinkgoHelper()
		soon(func() []string {
			before := len(proxy.writes())
			reconcileAgain()
			reconcileAgain()
			return proxy.writes()[before:]
		}).Should(BeEmpty())
	}
	agentOf := func(cluster string) func() *appsv1.Deployment {
		return func() *appsv1.Deployment {
			for _, d := range deployments(ns) {
				if d.Labels[sveltos.LabelClusterName] == cluster {
					return &d
				}
			}
			return nil
		}
	}
	labelled := func(key, value string) OmegaMatcher {
		return And(Not(BeNil()), HaveField("ObjectMeta.Labels", HaveKeyWithValue(key, value)))
	}
	teamPatch := func(name, team string) string {
		return patchConfigMap(ns, name, `[{"op": "add", "path": "/metadata/labels/team", "value": "`+team+`"}]`)
	}
	write := func(path, content string) { Expect(os.WriteFile(path, []byte(content), 0o600)).To(Succeed()) }

	Context("with -f", func() {
		It("follows a ConfigMap volume, and keeps the last good stream", func() {
			config.Set = "fleet"
			volume := GinkgoT().TempDir()
			publish := func(version, stream string) {
				Expect(os.Mkdir(filepath.Join(volume, version), 0o700)).To(Succeed())
				write(filepath.Join(volume, version, "out.yaml"), stream)
				Expect(os.Symlink(version, filepath.Join(volume, "..next"))).To(Succeed())
				Expect(os.Rename(filepath.Join(volume, "..next"), filepath.Join(volume, "..data"))).To(Succeed())
			}
			first := config.render(sveltosCluster(ns, "a"), rolloutManager(ns, "{namespaceScoped: true}"))
			publish("..1", first)
			Expect(os.Symlink("..data/out.yaml", filepath.Join(volume, "out.yaml"))).To(Succeed())
			run("-f", volume, "--prune", "--max-prune=20")
			soon(logged).Should(ContainSubstring("in step"))

			for i, bad := range []string{"", "kind: [", first[:strings.LastIndex(first, "\n---\n")]} {
				publish(fmt.Sprint("..bad", i), bad)
				soon(func() int { return strings.Count(logged(), "keeping the last good content") }).Should(Equal(i + 1))
			}
			Expect(typed.AppsV1().Deployments(ns).Delete(ctx, "argo-rollouts", metav1.DeleteOptions{})).To(Succeed())
			soon(func() any { return deployments(ns) }).Should(HaveLen(2))

			publish("..2", config.render(sveltosCluster(ns, "a"), sveltosCluster(ns, "b")))
			soon(agentOf("b")).ShouldNot(BeNil())
			soon(func() any { return deployments(ns) }).ShouldNot(ContainElement(HaveField("Name", "argo-rollouts")))
		})

		It("takes a field back from another manager with --force-conflicts", func() {
			config.Set = "fleet"
			followed = tempFile("out.yaml", config.render(sveltosCluster(ns, "a"), rolloutManager(ns, "{namespaceScoped: true}")))
			run("-f", followed, "--prune", "--force-conflicts")
			soon(logged).Should(ContainSubstring("in step"))
			must(typed.AppsV1().Deployments(ns).Patch(ctx, "argo-rollouts", types.MergePatchType, []byte(`{"spec": {"replicas": 0}}`), metav1.PatchOptions{}))
			soon(func() int32 { return *deployment(ns, "argo-rollouts").Spec.Replicas }).Should(BeEquivalentTo(1))
			writesStop()
			Expect(logged()).NotTo(Or(ContainSubstring("level=ERROR"), ContainSubstring("pruned")))
		})

		It("does not start on a bad file", func() {
			shim("", "run", "-f", tempFile("out.yaml", "")).exits(1)
			shim("", "run", "--config", tempFile("config.yaml", settings{Namespace: ns, Mode: "Both"}.String())).exits(1).says("spec.sveltos.mode")
		})
	})

	It("gives a recreated agent its fields back, and then stops writing", func() {
		cluster := azureCluster(ns, "a")
		applyAs("test", cluster)
		upstream := sveltosFor(config, cluster)
		watch()
		soon(agentOf("a")).ShouldNot(BeNil())

		// Sveltos' new agent is there before the old one goes, so the shim cannot be first.
		old := upstream.agent().Name
		fresh := upstream.deployAs(upstream.randomName()).Name
		exists(0, typed.AppsV1().Deployments(ns).Delete(ctx, old, metav1.DeleteOptions{}))
		soon(upstream.agents).Should(ConsistOf(And(HaveField("Name", fresh), labelled(sveltos.LabelProvider, "azure"))))

		writesStop()
		before := proxy.writes()
		upstream.deploy()
		writesStop()
		Expect(proxy.writes()).To(Equal(before))
	})

	It("yields to Sveltos even with --force-conflicts, and says so once", func() {
		config.PatchConfigMap = "global"
		cluster := sveltosCluster(ns, "a")
		applyAs("test", cluster, patchConfigMap(ns, "global", `[{"op": "replace", "path": "/spec/replicas", "value": 3}]`))
		upstream := sveltosFor(config, cluster)
		watch("--force-conflicts")
		soon(agentOf("a")).ShouldNot(BeNil())

		generation := upstream.deploy().Generation
		soon(logged).Should(ContainSubstring(sveltosManager))
		writesStop()
		Expect(upstream.deploy().Spec.Replicas).To(HaveValue(BeEquivalentTo(1)))
		Expect(upstream.agent().Generation).To(Equal(generation))
		Expect(strings.Count(logged(), "msg=failed")).To(Equal(1))
	})

	It("holds back only what an error touches, and strips nothing", func() {
		config.PatchConfigMap = "global"
		applyAs("test", teamPatch("global", "all"), teamPatch("own", "one"),
			sveltosCluster(ns, "plain"), withOverride(sveltosCluster(ns, "special"), "own"), withOverride(sveltosCluster(ns, "lost"), "missing"),
			strings.Replace(sveltosCluster(ns, "leaving"), "metadata: {", "metadata: {finalizers: [example.com/hold], ", 1))
		Expect(untyped.Resource(sveltosClusterResource).Namespace(ns).Delete(ctx, "leaving", metav1.DeleteOptions{})).To(Succeed())
		watch()
		soon(agentOf("plain")).Should(labelled("team", "all"))
		soon(agentOf("special")).Should(labelled("team", "one"))

		applyAs("test", patchConfigMap(ns, "global", `[{"op": "test", "path": "/spec/replicas", "value": 7}]`))
		soon(logged).Should(ContainSubstring("PatchFailed"))
		applyAs("test", teamPatch("own", "two"))
		soon(agentOf("special")).Should(labelled("team", "two"))
		Expect(agentOf("plain")()).To(labelled("team", "all"))
		Expect(deployments(ns)).To(HaveLen(2))

		applyAs("test", teamPatch("missing", "found"))
		soon(agentOf("lost")).Should(labelled("team", "found"))
		Expect(strings.Count(logged(), "PatchConfigMapNotFound")).To(Equal(1))
		Expect(strings.Count(logged(), "PatchFailed")).To(Equal(1))
	})

	It("writes no override that would drop global patches which no setting names", func() {
		config.Mode = "Overrides"
		applyAs("test", azureCluster(ns, "a"), teamPatch("sveltos-agent-config", "blue"))
		path := watch()
		soon(logged).Should(And(ContainSubstring("GlobalPatchesDropped"), MatchRegexp("level=WARN.*PatchConfigMapUnused")))
		Expect(proxy.writes()).NotTo(ContainElement(Or(ContainSubstring("sveltosclusters"), ContainSubstring("precast-override"))))

		config.PatchConfigMap = "sveltos-agent-config"
		write(path, config.String())
		soon(func() any { return must(typed.CoreV1().ConfigMaps(ns).List(ctx, metav1.ListOptions{})).Items }).Should(ContainElement(And(
			HaveField("Name", HavePrefix("precast-override-")), HaveField("Data", ContainElement(ContainSubstring("blue"))))))
	})

	It("takes over what apply has applied as another set", func() {
		cluster := azureCluster(ns, "a")
		applied(settings{Namespace: ns, Set: "fleet"}.render(cluster))
		watch()
		soon(logged).Should(ContainSubstring("--take-over"))
		running.Terminate()
		running.wait()
		before := agentOf("a")()
		watch("--take-over")
		soon(logged).Should(ContainSubstring("in step"))
		Expect(agentOf("a")()).To(And(sameAs(*before), HaveField("Annotations", HaveKeyWithValue("precast.dev/set", ns+"/precast-shim"))))
	})

	It("annotates live clusters after their overrides exist, and undoes that on a new config", func() {
		config.Mode = "Overrides"
		applyAs("test", teamPatch("own", "one"), withOverride(azureCluster(ns, "a"), "own"), sveltosCluster(ns, "plain"))
		annotations := func() map[string]string {
			return must(untyped.Resource(sveltosClusterResource).Namespace(ns).Get(ctx, "a", metav1.GetOptions{})).GetAnnotations()
		}
		path := watch()
		soon(annotations).Should(And(HaveKeyWithValue(sveltos.AgentOverrideAnnotation, HavePrefix(ns+"/precast-override-")), HaveKey("precast.dev/original")))
		writesStop()
		var order []string
		Expect(proxy.writes()).To(ContainElement(MatchRegexp("precast-override-|sveltosclusters"), &order))
		Expect(order).To(HaveExactElements(ContainSubstring("precast-override-"), MatchRegexp("^PATCH .*/sveltosclusters/a$")))
		Expect(deployments(ns)).To(BeEmpty())

		write(path, "")
		soon(logged).Should(ContainSubstring("keeping the last good content"))
		write(path, settings{Namespace: ns}.String())
		soon(annotations).Should(Equal(map[string]string{sveltos.AgentOverrideAnnotation: "own"}))
		soon(func() any {
			return must(typed.CoreV1().ConfigMaps(ns).List(ctx, metav1.ListOptions{})).Items
		}).ShouldNot(ContainElement(HaveField("Name", HavePrefix("precast-override-"))))
	})

	It("follows a folder, and does not take it for a bare config while files are missing", func() {
		config.Mode, config.PatchConfigMap = "Overrides", "global"
		applyAs("test", sveltosCluster(ns, "a"))
		dir := writeFolder(map[string]string{"precast": config.String(), "patch": localConfig(teamPatch("global", "red"))})
		run("--config", dir)
		soon(func() string { return overrideText(ns, "a") }).Should(ContainSubstring("red"))
		write(filepath.Join(dir, "patch.yaml"), localConfig(teamPatch("global", "blue")))
		soon(func() string { return overrideText(ns, "a") }).Should(ContainSubstring("blue"))
		Expect(os.Remove(filepath.Join(dir, "patch.yaml"))).To(Succeed())
		soon(logged).Should(ContainSubstring("only the RenderConfig is left"))
	})

	Context("for RolloutManagers", func() {
		status := func(namespace string) func() string {
			return func() string {
				o := must(untyped.Resource(rolloutManagerResource).Namespace(namespace).Get(ctx, "rollouts", metav1.GetOptions{})).Object
				conditions, _, _ := unstructured.NestedSlice(o, "status", "conditions")
				if len(conditions) != 1 {
					return ""
				}
				condition, phases := conditions[0].(map[string]any), o["status"].(map[string]any)
				return fmt.Sprintf("%v=%v %v %v %v", condition["type"], condition["status"], condition["reason"], phases["phase"], phases["rolloutController"])
			}
		}
		remove := func(namespace string) {
			Expect(untyped.Resource(rolloutManagerResource).Namespace(namespace).Delete(ctx, "rollouts", metav1.DeleteOptions{})).To(Succeed())
		}

		It("reports a conflict until it ends, and prunes only for a deleted manager", func() {
			other := newNamespace()
			applyAs("test", rolloutManager(ns, "{}"))
			watch()
			soon(status(ns)).Should(Equal("Reconciled=True Success Pending Pending"))
			markAllReady(ns)
			soon(status(ns)).Should(Equal("Reconciled=True Success Available Available"))
			uid := deployment(ns, "argo-rollouts").UID

			for _, c := range []struct{ spec, reason string }{{"{}", "MultipleClusterScopedRolloutManager"}, {"{namespaceScoped: true}", "InvalidRolloutManagerScope"}} {
				applyAs("test", rolloutManager(other, c.spec))
				soon(status(ns)).Should(Equal("Reconciled=False " + c.reason + " Failure Failure"))
				soon(status(other)).Should(Equal("Reconciled=False " + c.reason + " Failure Failure"))
			}
			Expect(deployments(other)).To(BeEmpty())
			remove(other)
			soon(status(ns)).Should(Equal("Reconciled=True Success Available Available"))
			Expect(deployment(ns, "argo-rollouts").UID).To(Equal(uid))
			writesStop()

			remove(ns)
			soon(func() any { return deployments(ns) }).Should(BeEmpty())
		})

		It("keeps the operator's wider selector, as import pins it", func() {
			spec := "{namespaceScoped: true, additionalMetadata: {labels: {team: shop}}}"
			operatorInstalls(ns, spec, selectsTeam)
			applyAs("test", rolloutManager(ns, spec))
			imported := precast(liveFleet{ns}.export("deployments,configmaps,rolloutmanagers"), "import", "-").exits(0).Stdout
			shim(precast(documents(imported, rolloutManager(ns, spec)), "render", "-").exits(0).Stdout, "adopt").exits(0)
			before := deployment(ns, "argo-rollouts")

			run("--config", tempFile("precast.yaml", imported))
			soon(status(ns)).Should(HavePrefix("Reconciled=True"))
			Expect(deployment(ns, "argo-rollouts")).To(And(HaveField("UID", before.UID), HaveField("Spec.Selector", Equal(before.Spec.Selector))))
		})

		It("leaves an invalid manager's install running, and goes on with the others", func() {
			other := newNamespace()
			applyAs("test", rolloutManager(ns, "{namespaceScoped: true, ha: {enabled: true}}"))
			run()
			soon(status(ns)).Should(HavePrefix("Reconciled=True"))
			applyAs("test", rolloutManager(ns, "{namespaceScoped: true, extraCommandArgs: [--namespaced]}"), rolloutManager(other, "{namespaceScoped: true}"))
			soon(status(ns)).Should(Equal("Reconciled=False ErrorOccurred Pending Pending"))
			soon(status(other)).Should(Equal("Reconciled=True Success Pending Pending"))
			Expect(deployment(ns, "argo-rollouts").Spec.Replicas).To(HaveValue(BeEquivalentTo(2)))
		})
	})

	It("picks up a kind whose CRD comes later, in the version that is served", func() {
		crds := apiextensions.NewForConfigOrDie(admin).ApiextensionsV1().CustomResourceDefinitions()
		serve := func(versions ...string) {
			crd := testenv.CRD(schemas.ClusterAPIGroup, schemas.KindCluster, "v1beta2", "v1beta1")
			crd.ResourceVersion = must(crds.Get(ctx, crd.Name, metav1.GetOptions{})).ResourceVersion
			for i := range crd.Spec.Versions {
				crd.Spec.Versions[i].Served = strings.Contains(fmt.Sprint(versions), crd.Spec.Versions[i].Name)
			}
			must(crds.Update(ctx, crd, metav1.UpdateOptions{}))
		}
		isServed := func() bool { return exists(untyped.Resource(capiClusterResource).List(ctx, metav1.ListOptions{})) }
		applyAs("test", capiCluster(ns, "late"), sveltosCluster(ns, "early"))
		DeferCleanup(func() {
			serve("v1beta2", "v1beta1")
			Eventually(isServed).Should(BeTrue())
		})
		serve()
		Eventually(isServed).Should(BeFalse())

		watch()
		soon(agentOf("early")).ShouldNot(BeNil())
		soon(logged).Should(ContainSubstring("skipped until its CRD is installed"))
		serve("v1beta1")
		soon(agentOf("late")).ShouldNot(BeNil())
	})

	It("serves probes and metrics, and hands over its lease", func() {
		applyAs("test", sveltosCluster(ns, "a"))
		watch("--leader-elect")
		leader := running
		soon(page(metrics + "/metrics")).Should(And(
			ContainSubstring(`precast_objects{action="unchanged"} 1`), MatchRegexp(`precast_last_success_timestamp_seconds 1`)))

		probes := freeAddress()
		watch("--leader-elect", "--health-probe-bind-address", probes)
		soon(page(probes + "/healthz")).Should(Equal("ok"))
		soon(page(probes + "/readyz")).Should(Equal("ok"))
		soon(logged).Should(MatchRegexp("(?i)attempting to acquire leader lease"))
		applyAs("test", sveltosCluster(ns, "second"))
		soon(agentOf("second")).ShouldNot(BeNil())
		Expect(reconcileCount(metrics)).To(BeZero(), "the replica without the lease has reconciled")

		leader.Terminate()
		leader.wait().exits(0)
		applyAs("test", sveltosCluster(ns, "b"))
		soon(agentOf("b")).ShouldNot(BeNil())
	})
})

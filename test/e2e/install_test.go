package e2e

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/testenv"
	"precast.dev/precast/schemas"
)

const (
	shimNamespace    = "precast-system"
	sveltosNamespace = "projectsveltos"
)

// shimInstall is examples/shim in the cluster, until the spec ends.
type shimInstall struct {
	objects []*unstructured.Unstructured
	// account is a connection with a token of its ServiceAccount.
	account *rest.Config
	ledger  ledger
}

// installShim applies the example with only one of its optional roles, or for "" as it is, after edits to its files.
func installShim(rbacFile string, edits ...string) *shimInstall {
	GinkgoHelper()
	dir := GinkgoT().TempDir()
	Expect(os.CopyFS(dir, os.DirFS(filepath.Join(testenv.Root(GinkgoTB()), "examples", "shim")))).To(Succeed())
	edit := func(name string, change func(string) string) {
		path := filepath.Join(dir, name)
		Expect(os.WriteFile(path, []byte(change(string(must(os.ReadFile(path))))), 0o600)).To(Succeed())
	}
	for _, name := range []string{"precast.yaml", "rbac-rollouts.yaml"} {
		edit(name, strings.NewReplacer(edits...).Replace)
	}
	if rbacFile != "" {
		edit("kustomization.yaml", func(text string) string {
			return regexp.MustCompile(`(- rbac-.*\n)+`).ReplaceAllString(text, "- "+rbacFile+"\n")
		})
	}

	return installFrom(dir)
}

// installFrom applies a kustomization of the shim.
func installFrom(dir string) *shimInstall {
	GinkgoHelper()
	applyAs("test", "apiVersion: v1\nkind: Namespace\nmetadata: {name: "+sveltosNamespace+"}")
	kubectl := testenv.Tool(GinkgoTB(), "kubectl")
	start(kubectl, adminKubeconfig, "", []string{"apply", "--server-side", "-k", dir}).wait().exits(0)
	i := &shimInstall{objects: parse(start(kubectl, "", "", []string{"kustomize", dir}).wait().exits(0).Stdout)}
	DeferCleanup(i.remove)

	i.account = rest.AnonymousClientConfig(admin)
	i.account.BearerToken = must(typed.CoreV1().ServiceAccounts(shimNamespace).
		CreateToken(ctx, i.pod().ServiceAccountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})).Status.Token
	i.account.Wrap(i.ledger.wrap)
	return i
}

func (i *shimInstall) remove() {
	for _, o := range i.objects {
		if o.GetKind() != "Namespace" { // No controller would finish that.
			Expect(clientFor(o).Delete(ctx, o.GetName(), metav1.DeleteOptions{})).To(Succeed())
		}
	}
	Expect(typed.CoordinationV1().Leases(shimNamespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{})).To(Succeed())
	for _, name := range []string{shimNamespace, sveltosNamespace} {
		removeAll(untyped.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(name))
		removeAll(untyped.Resource(appsv1.SchemeGroupVersion.WithResource("deployments")).Namespace(name))
	}
}

func (i *shimInstall) pod() corev1.PodSpec {
	return deployment(shimNamespace, "precast-shim").Spec.Template.Spec
}

// run does what the kubelet would, but serves no port.
func (i *shimInstall) run() process {
	GinkgoHelper()
	pod := i.pod()
	volume := filepath.Dir(tempFile("precast.yaml", i.config()))
	line := strings.ReplaceAll(strings.Join(pod.Containers[0].Args, "\n"), pod.Containers[0].VolumeMounts[0].MountPath, volume)
	args := strings.Split(regexp.MustCompile(`=:\d+`).ReplaceAllString(line, "=0"), "\n")

	return i.start(args...)
}

func (i *shimInstall) config() string {
	return must(typed.CoreV1().ConfigMaps(shimNamespace).Get(ctx, i.pod().Volumes[0].ConfigMap.Name, metav1.GetOptions{})).Data["precast.yaml"]
}

func (i *shimInstall) start(args ...string) process {
	asAccount := passToServer(i.account)
	proxy := intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { asAccount.ServeHTTP(w, r) })
	return startShim(proxy.Kubeconfig, "", append(args, "--namespace", shimNamespace)...)
}

// failAWave uses the rights that only a rollout needs: it waits in vain for a cluster's agent, and then prunes what the cluster had.
func (i *shimInstall) failAWave(ns string) {
	GinkgoHelper()
	serveResourceSummaries()
	objects := parse(i.config())
	config := kube.Body(objects[0].Object)
	config.Set([]any{"ring=first"}, "spec", "sveltos", "waves")
	config.Set("ProjectedToken", "spec", "sveltos", "azureIdentity")
	config.Set(true, "spec", "sveltos", "driftDetection", "enabled")
	var texts []string
	for _, o := range objects {
		texts = append(texts, string(must(yaml.Marshal(o.Object))))
	}
	args := []string{"run", "--once", "--timeout=1s", "--config", tempFile("precast.yaml", documents(texts...))}

	cluster := azureCluster(ns, "gated")
	applyAs("test", cluster)
	markReady(sveltosFor(settings{Namespace: cmp.Or(config.Text("spec", "sveltos", "namespace"), sveltosNamespace)}, cluster).deploy())
	failed := i.start(args...).wait().exits(1).says("did not become ready")
	deleteAll(cluster)
	Expect(failed.String() + i.start(args...).wait().exits(0).String()).NotTo(Or(ContainSubstring("forbidden"), ContainSubstring("right to")))
}

func serveResourceSummaries() {
	GinkgoHelper()
	crd := testenv.CRD(schemas.SveltosGroup, "ResourceSummary", "v1beta1")
	crd.Name, crd.Spec.Names.Plural = "resourcesummaries."+schemas.SveltosGroup, "resourcesummaries"
	serveCRD(crd)
}

// serveCRD installs a CRD until the spec ends, unless it is there.
func serveCRD(crd *apiextensionsv1.CustomResourceDefinition) {
	GinkgoHelper()
	crds := apiextensions.NewForConfigOrDie(admin).ApiextensionsV1().CustomResourceDefinitions()
	isInstalled := func() bool { return exists(crds.Get(ctx, crd.Name, metav1.GetOptions{})) }
	if isInstalled() {
		return
	}
	must(crds.Create(ctx, crd, metav1.CreateOptions{}))
	Eventually(func() []apiextensionsv1.CustomResourceDefinitionCondition {
		return must(crds.Get(ctx, crd.Name, metav1.GetOptions{})).Status.Conditions
	}).Should(ContainElement(And(HaveField("Type", apiextensionsv1.Established), HaveField("Status", apiextensionsv1.ConditionTrue))))
	DeferCleanup(func() {
		Expect(crds.Delete(ctx, crd.Name, metav1.DeleteOptions{})).To(Succeed())
		Eventually(isInstalled).Should(BeFalse())
	})
}

var _ = Describe("examples/shim", func() {
	var ns string
	BeforeEach(func() {
		ns = newNamespace()
		cleanUpRollouts()
	})
	// prove tells a story to the running install, which must not fail for want of a right, and must use every right that it has.
	prove := func(install *shimInstall, story func()) {
		GinkgoHelper()
		running := install.run()
		logged := func() string { return string(running.Err.Contents()) }
		soon(logged).Should(ContainSubstring("in step"))
		story()
		unused := func() []right { return install.ledger.unused(rightsIn(install.objects)) }
		forRollouts := Or(HaveField("Resource", BeElementOf("pods", "resourcesummaries")), And(HaveField("Resource", "deployments"), HaveField("Verb", "get")))
		soon(unused).Should(Not(ContainElement(Not(forRollouts))))
		running.Terminate()
		running.wait().exits(0)
		Expect(logged()).NotTo(Or(ContainSubstring("forbidden"), ContainSubstring("may not"), ContainSubstring("msg=failed")))
		if len(unused()) > 0 {
			install.failAWave(ns)
		}
		Expect(unused()).To(BeEmpty())
	}

	It("has a pod that the restricted Pod Security level admits", func() {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "shim"}, Spec: installShim("rbac-overrides.yaml").pod()}
		create := func() error {
			_, err := typed.CoreV1().Pods(shimNamespace).Create(ctx, pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return err
		}
		Expect(create()).To(Succeed())
		pod.Spec.SecurityContext = nil
		Expect(create()).To(MatchError(ContainSubstring("violates PodSecurity")))
	})

	It("has just the rights for Overrides mode", func() {
		overrides := func() []corev1.ConfigMap {
			return must(typed.CoreV1().ConfigMaps(sveltosNamespace).List(ctx, metav1.ListOptions{})).Items
		}
		patch := func(name string) string {
			return `[{"op": "add", "path": "/metadata/labels/` + name + `", "value": "set"}]`
		}
		install := installShim("rbac-overrides.yaml", "azureIdentity:", "overridePolicy: Merge\n    agent: {patchConfigMap: global}\n    azureIdentity:")
		applyAs("test", patchConfigMap(sveltosNamespace, "global", patch("global")), patchConfigMap(ns, "own", patch("own")))
		prove(install, func() {
			// Sveltos would let the cluster's own patch replace the global one, so this cluster needs an override too.
			capi := withOverride(capiCluster(ns, "b"), "own")
			applyAs("test", azureCluster(ns, "a"), capi)
			for _, o := range parse(documents(azureCluster(ns, "a"), capi)) {
				soon(func() map[string]string {
					return must(clientFor(o).Get(ctx, o.GetName(), metav1.GetOptions{})).GetAnnotations()
				}).Should(HaveKeyWithValue(sveltos.AgentOverrideAnnotation, HavePrefix(sveltosNamespace+"/precast-override-")))
			}
			Expect(overrides()).To(HaveLen(3))
			deleteAll(azureCluster(ns, "a"), capi)
			soon(overrides).Should(ConsistOf(HaveField("Name", "global")))
		})
	})

	It("has just the rights for Deployments mode", func() {
		agents := func() []appsv1.Deployment { return deployments(sveltosNamespace) }
		prove(installShim("rbac-deployments.yaml", "mode: Overrides", "mode: Deployments"), func() {
			existing := sveltosFor(settings{Namespace: sveltosNamespace}, azureCluster(ns, "a")).deploy()
			applyAs("test", azureCluster(ns, "a"), capiCluster(ns, "b"))
			soon(agents).Should(ConsistOf(
				And(HaveField("UID", existing.UID), HaveField("Labels", HaveKeyWithValue(sveltos.LabelProvider, "azure"))),
				HaveField("Labels", HaveKeyWithValue(sveltos.LabelClusterName, "b"))))
			deleteAll(azureCluster(ns, "a"), capiCluster(ns, "b"))
			soon(agents).Should(BeEmpty())
		})
	})

	It("has just the rights for RolloutManagers", func() {
		prove(installShim("rbac-rollouts.yaml", "Namespaces: [argo-rollouts]", "Namespaces: ["+ns+"]\n    serviceMonitor: true"), func() {
			applyAs("test", rolloutManager(ns, clusterScope))
			secretsReach(ns).Should(ConsistOf(wholeCluster, ns))
			applyAs("test", rolloutManager(ns, namespaceScope))
			secretsReach(ns).Should(ConsistOf(ns))
			deleteAll(rolloutManager(ns, namespaceScope))
			secretsReach(ns).Should(BeEmpty())
		})
	})

	It("confines a manager once it has the names that the manual lists", func() {
		standInForKubelet(ns)
		tenant := newNamespace()
		running := installShim("",
			"clusterScopedNamespaces: [argo-rollouts]", "clusterScopedNamespaces: ["+ns+"]\n  shim: {image: precast-shim:v1}",
			"[argo-rollouts] # and a confined manager's", "[argo-rollouts, argo-rollouts-"+ns+", 'precast:"+ns+":argo-rollouts'] #",
		).run()
		applyAs("test", rolloutManager(ns, clusterScope))
		secretsReach(ns, tenant).Should(ContainElement(wholeCluster))
		applyAs("test", annotatedManager(ns, ns+","+tenant))
		secretsReach(ns, tenant).Should(ConsistOf(ns, tenant))
		deleteAll(annotatedManager(ns, ns))
		secretsReach(ns, tenant).Should(BeEmpty())
		Expect(string(running.Err.Contents())).NotTo(ContainSubstring("level=ERROR"))
	})

	Context("as precast init shim fits it to a folder", func() {
		initShim := func(files map[string]string) *shimInstall {
			GinkgoHelper()
			dir := writeFolder(files)
			before := precast("", "render", dir).exits(0).Stdout
			precast("", "init", "shim", dir).exits(0)
			Expect(precast("", "render", dir).exits(0).Stdout).To(Equal(before))
			return installFrom(filepath.Join(dir, ".precast", "shim"))
		}

		It("has just the rights for external clusters, and leaves those in Git alone", func() {
			config := settings{Namespace: ns, Set: "fleet", Mode: "Overrides", PatchConfigMap: "global"}
			install := initShim(map[string]string{
				"precast":  config.String() + "  shim: {image: example.com/shim:v7}\n",
				"patch":    localConfig(patchConfigMap(ns, "global", `[{"op": "add", "path": "/metadata/labels/team", "value": "blue"}]`)),
				"clusters": documents(sveltosCluster(ns, "in-git"), external(sveltosCluster(ns, "a"))),
			})
			Expect(install.pod().Containers[0].Image).To(Equal("example.com/shim:v7"))
			applyAs("test", sveltosCluster(ns, "in-git"))
			prove(install, func() {
				applyAs("test", sveltosCluster(ns, "a"), capiCluster(ns, "b"))
				soon(func() string { return overrideText(ns, "a") }).Should(ContainSubstring("blue"))
				soon(func() any {
					return must(untyped.Resource(capiClusterResource).Namespace(ns).Get(ctx, "b", metav1.GetOptions{})).GetAnnotations()
				}).Should(HaveKey(sveltos.AgentOverrideAnnotation))
				Expect(clusterAnnotations(ns, "in-git")).To(BeEmpty())
				deleteAll(sveltosCluster(ns, "a"), capiCluster(ns, "b"))
				soon(func() any { return configMapNames(ns) }).Should(ConsistOf("fleet-live"))
			})
		})

		It("has just the rights for agents and managers", func() {
			home := newNamespace()
			prove(initShim(map[string]string{"precast": settings{Namespace: home}.String() + "  set: {name: fleet, namespace: " + ns + "}\n"}), func() {
				sveltosFor(settings{Namespace: home}, azureCluster(ns, "a")).deploy()
				applyAs("test", azureCluster(ns, "a"), capiCluster(ns, "b"), rolloutManager(ns, clusterScope))
				soon(func() any { return deployments(home) }).Should(HaveLen(2))
				secretsReach(ns).Should(ConsistOf(wholeCluster, ns))
				applyAs("test", rolloutManager(ns, namespaceScope))
				secretsReach(ns).Should(ConsistOf(ns))
				deleteAll(sveltosCluster(ns, "a"), rolloutManager(ns, namespaceScope))
				secretsReach(ns).Should(BeEmpty())
			})
		})
	})

	It("can write no other role, and bind no other", func() {
		client := dynamic.NewForConfigOrDie(installShim("rbac-rollouts.yaml").account)
		try := func(resource, text string) error {
			o := parse("apiVersion: rbac.authorization.k8s.io/v1\n" + text)[0]
			_, err := client.Resource(o.GroupVersionKind().GroupVersion().WithResource(resource)).
				Apply(ctx, o.GetName(), o, metav1.ApplyOptions{FieldManager: "test", DryRun: []string{metav1.DryRunAll}})
			return err
		}
		role := func(name string) string { return "kind: ClusterRole\nmetadata: {name: " + name + "}" }
		forbidden := MatchError(apierrors.IsForbidden, "IsForbidden")
		soon(func() error { return try("clusterroles", role("argo-rollouts")) }).Should(Succeed())
		Expect(try("clusterroles", role("other"))).To(forbidden)
		Expect(try("clusterrolebindings", `kind: ClusterRoleBinding
metadata: {name: argo-rollouts}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}`)).To(forbidden)
	})
})

package e2e

import (
	"fmt"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func controllerScope(namespace string, namespaces ...string) string {
	return fmt.Sprintf(`apiVersion: precast.dev/v1alpha1
kind: ControllerScope
metadata: {name: rollouts, namespace: %s}
spec: {deployment: argo-rollouts, namespaces: [%s]}
`, namespace, strings.Join(namespaces, ", "))
}

func annotatedManager(namespace, namespaces string) string {
	return strings.Replace(rolloutManager(namespace, clusterScope), "annotations: {", fmt.Sprintf("annotations: {precast.dev/namespaces: %q, ", namespaces), 1)
}

const wholeCluster = ""

// secretsReach polls for those of the namespaces in which the server lets an install read Secrets.
func secretsReach(install string, namespaces ...string) AsyncAssertion {
	return Eventually(func() []string {
		var reached []string
		for _, namespace := range append([]string{wholeCluster, install}, namespaces...) {
			review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + install + ":argo-rollouts",
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets", Namespace: namespace},
			}}
			if must(typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})).Status.Allowed {
				reached = append(reached, namespace)
			}
		}
		return reached
	}).WithTimeout(30 * time.Second)
}

var _ = Describe("for a confined controller,", func() {
	var ns, cart, search string
	BeforeEach(func() {
		ns, cart, search = newNamespace(), newNamespace(), newNamespace()
		cleanUpRollouts()
	})
	confined := func(set, namespace string, namespaces ...string) string {
		GinkgoHelper()
		return settings{Namespace: namespace, Set: set}.render(rolloutManager(namespace, clusterScope), controllerScope(namespace, namespaces...))
	}
	plain := func(set, namespace, spec string) string {
		GinkgoHelper()
		return settings{Namespace: namespace, Set: set}.render(rolloutManager(namespace, spec))
	}

	It("apply admits neighbours, and refuses an overlap or a mix", func() {
		applied(confined("", ns, cart))
		applied(confined("", newNamespace(), search))
		applied(plain("", newNamespace(), namespaceScope))

		expectRefusal(confined("", newNamespace(), cart)).says("OverlappingRolloutManagers", ns, cart)
		expectRefusal(plain("", cart, namespaceScope)).says("OverlappingRolloutManagers", ns)
		expectRefusal(plain("", newNamespace(), clusterScope)).says("InvalidRolloutManagerScope", "confined", ns)
		secretsReach(ns, cart, search).Should(ConsistOf(ns, cart))
	})

	It("apply reads the annotation of a live manager", func() {
		applyAs("kubectl", annotatedManager(search, cart))
		expectRefusal(confined("", ns, cart)).says("OverlappingRolloutManagers", search)
		applied(confined("", ns, ns))
	})

	DescribeTable("apply takes the rights of the old scope away without --prune", func(set string) {
		standInForKubelet(ns)
		applied(plain(set, ns, clusterScope))
		secretsReach(ns).Should(ContainElement(wholeCluster))

		stream := confined(set, ns, cart, search)
		Expect(applied(stream).Warnings).NotTo(ContainElement(ContainSubstring("still grants")))
		Expect(rolloutsRBAC(ns)).To(BeEmpty())
		secretsReach(ns, cart, search).Should(ConsistOf(ns, cart, search))
		expectSettled(stream)

		applied(confined(set, ns, cart))
		secretsReach(ns, cart, search).Should(ConsistOf(ns, cart))

		applied(plain(set, ns, clusterScope))
		expectScope(ns, clusterScope)
		Expect(must(typed.RbacV1().Roles(cart).List(ctx, metav1.ListOptions{})).Items).To(BeEmpty())
		Expect(exists(typed.RbacV1().ClusterRoleBindings().Get(ctx, "argo-rollouts-"+ns, metav1.GetOptions{}))).To(BeFalse())

		applied(stream)
		applied(plain(set, ns, namespaceScope))
		secretsReach(ns, cart, search).Should(ConsistOf(ns))
	},
		Entry("in a set", "rollouts"),
		Entry("without a set", ""),
	)

	It("apply, diff and status report a binding that still grants cluster-wide rights", func() {
		serveRolloutsCRDs()
		stream := confined("rollouts", ns, cart)
		applied(stream)
		markAllReady(ns)
		shim(stream, "status").exits(0)
		name := "leftover-" + ns
		applyAs("helm", fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %s}
roleRef: {kind: ClusterRole, name: cluster-admin}
subjects: [{kind: ServiceAccount, name: argo-rollouts, namespace: %s}]
`, name, ns))

		Expect(applied(stream).Warnings).To(ContainElement(ContainSubstring(name + " still grants the ClusterRole cluster-admin")))
		shim(stream, "diff").says(name + " still grants")
		status := shim(stream, "status", "--output=json").exits(1).says(name + " still grants").report()
		Expect(status.of("Deployment", "argo-rollouts").Action).To(Equal("not-ready"))

		Expect(typed.RbacV1().ClusterRoleBindings().Delete(ctx, name, metav1.DeleteOptions{})).To(Succeed())
		shim(stream, "status").exits(0)
	})

	It("run follows a manager's annotation, and holds back only a faulty one", func() {
		other := newNamespace()
		standInForKubelet(ns, other)
		applyAs("test", annotatedManager(ns, cart), annotatedManager(other, "Not a namespace"))
		startShim(adminKubeconfig, "", "run", "--namespace", ns)
		conditions := func(namespace string) AsyncAssertion {
			return Eventually(func() string {
				return fmt.Sprint(must(untyped.Resource(rolloutManagerResource).Namespace(namespace).Get(ctx, "rollouts", metav1.GetOptions{})).Object["status"])
			}).WithTimeout(30 * time.Second)
		}
		conditions(other).Should(ContainSubstring("cannot be read"))
		conditions(ns).Should(ContainSubstring("Success"))
		secretsReach(ns, cart, search).Should(ConsistOf(ns, cart))
		Expect(deployments(other)).To(BeEmpty())

		applyAs("test", annotatedManager(other, cart))
		conditions(ns).Should(ContainSubstring("OverlappingRolloutManagers"))
		secretsReach(ns, cart, search).Should(ConsistOf(ns, cart))

		applyAs("test", annotatedManager(ns, search))
		secretsReach(ns, cart, search).Should(ConsistOf(ns, search))
		secretsReach(other, cart, search).Should(ConsistOf(other, cart))
	})
})

package e2e

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// userWithRules returns a user who has these rights in the whole cluster, once the server honours them.
func userWithRules(rules ...rbacv1.PolicyRule) string {
	GinkgoHelper()
	rbac := typed.RbacV1()
	role := must(rbac.ClusterRoles().Create(ctx,
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "user-" + uniqueSuffix(8)}, Rules: rules}, metav1.CreateOptions{}))
	must(rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: role.Name}},
	}, metav1.CreateOptions{}))
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               role.Name,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: rules[0].Verbs[0], Group: rules[0].APIGroups[0], Resource: rules[0].Resources[0]},
	}}
	Eventually(func() bool {
		return must(typed.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})).Status.Allowed
	}).Should(BeTrue())
	return role.Name
}

func ruleForAllGroups(verbs []string, resources ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: verbs, APIGroups: []string{"*"}, Resources: resources}
}

// expectRefusal expects apply to exit 1 before its first write.
func expectRefusal(stream string, flags ...string) outcome {
	GinkgoHelper()
	proxy := intercept(nil)
	out := proxy.shim(stream, append([]string{"apply"}, flags...)...).exits(1)
	Expect(proxy.writes()).To(BeEmpty(), out.String())
	return out
}

var _ = Describe("before its first write, apply", func() {
	var (
		ns      string
		s       settings
		reading = ruleForAllGroups([]string{"get", "list"}, "*")
		writing = []string{"create", "patch", "update", "delete"}
	)
	BeforeEach(func() {
		ns = newNamespace()
		s = settings{Namespace: ns, Set: "fleet"}
	})

	It("names a missing namespace and a missing CRD in one run", func() {
		absent := unusedNamespace()
		_, widget := widgetInputs(ns)
		expectRefusal(s.render(sveltosCluster(absent, "prod"), widget)).says(absent, "Widget", "CRD")
	})

	It("names the missing namespace of the set's record", func() {
		s.Namespace = unusedNamespace()
		expectRefusal(s.render(coreInput("ConfigMap", ns, "notes", ""))).says(s.Namespace)
	})

	It("names a namespace that is being deleted", func() {
		leaving := newNamespace()
		Expect(typed.CoreV1().Namespaces().Delete(ctx, leaving, metav1.DeleteOptions{})).To(Succeed())
		expectRefusal(s.render(sveltosCluster(leaving, "prod"))).says(leaving)
	})

	It("gives the refusal as JSON too", func() {
		absent := unusedNamespace()
		r := expectRefusal(s.render(sveltosCluster(absent, "prod")), "--output=json").report()
		Expect(r.Error).To(ContainSubstring("nothing was written"))
		Expect(r.of("SveltosCluster", "prod").Message).To(ContainSubstring(absent))
	})

	It("names a missing right", func() {
		user := userWithRules(reading, ruleForAllGroups(writing, "configmaps", "sveltosclusters"))
		expectRefusal(s.render(sveltosCluster(ns, "prod")), "--as", user).says("deployments", "patch")
	})

	It("names a missing right to change a live workload", func() {
		applied(s.render(azureCluster(ns, "prod")))
		user := userWithRules(reading, ruleForAllGroups(writing, "configmaps"))
		s.AzureIdentity = "WebhookLabel"
		expectRefusal(s.render(azureCluster(ns, "prod"), coreInput("ConfigMap", ns, "notes", "")), "--as", user).says("deployments", "patch")
	})

	It("explains a binding to a role that grants more than the user holds", func() {
		user := userWithRules(reading, ruleForAllGroups(writing, "configmaps", "rolebindings"))
		binding := "apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: web, namespace: " + ns +
			"}\nroleRef: {kind: ClusterRole, name: cluster-admin}"
		expectRefusal(s.render(binding), "--as", user).says("RoleBinding", "bind")
	})

	It("asks for no right to write what is unchanged", func() {
		stream := s.render(sveltosCluster(ns, "prod"))
		applied(stream)
		expectSettled(stream, "--as", userWithRules(reading))
	})

	It("needs no rights beyond the kinds in the stream", func() {
		user := userWithRules(ruleForAllGroups(append([]string{"get", "list"}, writing...), "configmaps", "sveltosclusters", "deployments"))
		applied(s.render(sveltosCluster(ns, "prod")), "--as", user)
		Expect(deployments(ns)).To(HaveLen(1))
	})

	It("stops if it cannot list the agents, since it might create a second", func() {
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method == http.MethodGet && r.URL.Path == "/apis/apps/v1/namespaces/"+ns+"/deployments" {
				http.Error(w, "no listing", http.StatusForbidden)
				return
			}
			server.ServeHTTP(w, r)
		})
		proxy.shim(s.render(sveltosCluster(ns, "prod")), "apply").exits(1)
		Expect(proxy.writes()).To(BeEmpty())
	})

	Context("with roles that grant more than the user holds", func() {
		var stream string
		BeforeEach(func() {
			cleanUpRollouts()
			stream = s.render(rolloutManager(ns, "{}"))
		})
		install := ruleForAllGroups(writing, "configmaps", "secrets", "services", "serviceaccounts", "deployments", "networkpolicies",
			"clusterroles", "clusterrolebindings")

		It("explains the escalation", func() {
			expectRefusal(stream, "--as", userWithRules(reading, install)).says("argo-rollouts", "escalate")
		})

		It("accepts escalate and bind instead", func() {
			applied(stream, "--as", userWithRules(reading, install, ruleForAllGroups([]string{"escalate", "bind"}, "clusterroles")))
			Expect(deployments(ns)).To(HaveLen(1))
		})

		It("accepts a user who holds every right in them", func() {
			applied(stream, "--as", userWithRules(reading, ruleForAllGroups(append([]string{"watch", "deletecollection"}, writing...), "*")))
			Expect(deployments(ns)).To(HaveLen(1))
		})
	})
})

package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var _ = Describe("An object's identity", func() {
	const implicit = "{apiVersion: v1, kind: ConfigMap, metadata: {name: notes}, data: {k: wanted}}"

	It("includes the default namespace, so that a stream cannot hold it twice", func() {
		ns := newNamespace()
		shim(documents(implicit, coreInput("ConfigMap", ns, "notes", "data: {k: other}")), "apply", "-n", ns).exits(1).says(ns + "/notes twice")
		Expect(exists(typed.CoreV1().ConfigMaps(ns).Get(ctx, "notes", metav1.GetOptions{}))).To(BeFalse())
	})

	It("is what run watches", func() {
		ns := newNamespace()
		isThere := func() bool { return exists(typed.CoreV1().ConfigMaps(ns).Get(ctx, "notes", metav1.GetOptions{})) }
		startShim(adminKubeconfig, "", "run", "-n", ns, "-f", tempFile("stream.yaml", implicit))
		for range 3 { // The watch's own start may cause one more pass.
			Eventually(isThere).Should(BeTrue())
			Expect(typed.CoreV1().ConfigMaps(ns).Delete(ctx, "notes", metav1.DeleteOptions{})).To(Succeed())
		}
		Eventually(isThere).Should(BeTrue())
	})
})

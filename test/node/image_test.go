//go:build node

package node

import (
	"testing"

	. "github.com/onsi/gomega"
)

// The other tests run the shim's image.
func TestPrecastImageStarts(t *testing.T) {
	t.Parallel()
	const namespace = "image"
	r := newRig(t, namespace)
	r.Eventually(func() result { return r.run("", "kubectl", "get", "serviceaccount/default", "-n", namespace) }).Should(HaveField("ExitCode", 0))
	r.kubectl("", "run", "help", "-n", namespace, "--image", precastImage, "--restart", "Never", "--", "--help")
	r.kubectl("", "wait", "pod/help", "-n", namespace, "--for", "jsonpath={.status.phase}=Succeeded", "--timeout", patience.String())
	r.Expect(r.kubectl("", "logs", "help", "-n", namespace)).To(ContainSubstring("precast [command]"))
}

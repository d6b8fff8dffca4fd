package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"precast.dev/precast/internal/model/object"
)

func precast(stdin string, args ...string) outcome {
	GinkgoHelper()
	return start(precastBinary, "", stdin, args).wait()
}

// shim runs precast-shim as the administrator. A stream that is not empty is passed as `-f -`.
func shim(stream string, args ...string) outcome {
	GinkgoHelper()
	return startShim(adminKubeconfig, stream, args...).wait()
}

// applied applies a stream, expects success and returns the report.
func applied(stream string, flags ...string) report {
	GinkgoHelper()
	return shim(stream, append([]string{"apply", "--output=json"}, flags...)...).exits(0).report()
}

// startShim is shim in the background, with any connection.
func startShim(kubeconfig, stream string, args ...string) process {
	GinkgoHelper()
	if stream != "" {
		args = append(args[:len(args):len(args)], "-f", "-")
	}
	return start(shimBinary, kubeconfig, stream, args)
}

// process is a running command. It is killed when the spec ends.
type process struct{ *gexec.Session }

func start(binary, kubeconfig, stdin string, args []string) process {
	GinkgoHelper()
	cmd := exec.Command(binary, args...)
	cmd.Stdin = strings.NewReader(stdin)
	// Nothing else is inherited, so that no spec can reach the developer's own cluster.
	cmd.Env = []string{"KUBECONFIG=" + kubeconfig, "HOME=" + GinkgoT().TempDir(), "PATH=" + os.Getenv("PATH")}
	session := must(gexec.Start(cmd, nil, GinkgoWriter))
	DeferCleanup(func() { <-session.Kill().Exited })
	return process{session}
}

func (p process) wait() outcome {
	GinkgoHelper()
	Eventually(p.Exited).WithPolling(5*time.Millisecond).Should(BeClosed(), "%s did not end", p.Command)
	return outcome{Code: p.ExitCode(), Stdout: string(p.Out.Contents()), Stderr: string(p.Err.Contents())}
}

// outcome is what a command left behind.
type outcome struct {
	Code           int
	Stdout, Stderr string
}

// String returns all that the command printed.
func (o outcome) String() string { return o.Stdout + o.Stderr }

func (o outcome) exits(code int) outcome {
	GinkgoHelper()
	if o.Code != code {
		Fail(fmt.Sprintf("exit code %d, want %d:\n%s", o.Code, code, o))
	}
	return o
}

// says expects each text on stdout or stderr.
func (o outcome) says(texts ...string) outcome {
	GinkgoHelper()
	for _, text := range texts {
		Expect(o.String()).To(ContainSubstring(text))
	}
	return o
}

// report reads the output of --output=json.
func (o outcome) report() report {
	GinkgoHelper()
	var r report
	Expect(json.Unmarshal([]byte(o.Stdout), &r)).To(Succeed(), o.String())
	return r
}

// report is declared apart from the shim's own type, so that a renamed field fails here as it would for users.
type report struct {
	DryRun   bool           `json:"dryRun"`
	Results  []result       `json:"results"`
	Warnings []string       `json:"warnings"`
	Summary  map[string]int `json:"summary"`
	Error    string         `json:"error"`
}

type result struct {
	Object    object.ID  `json:"object"`
	Source    string     `json:"source"`
	Action    string     `json:"action"`
	Message   string     `json:"message"`
	Conflicts []conflict `json:"conflicts"`
}

type conflict struct {
	Manager string `json:"manager"`
	Field   string `json:"field"`
}

// ofKind returns the results for one kind.
func (r report) ofKind(kind string) []result {
	var results []result
	for _, one := range r.Results {
		if one.Object.Kind == kind {
			results = append(results, one)
		}
	}
	return results
}

// of returns the only result for an object.
func (r report) of(kind, name string) result {
	GinkgoHelper()
	var found []result
	Expect(r.ofKind(kind)).To(ContainElement(HaveField("Object.Name", name), &found))
	Expect(found).To(HaveLen(1))
	return found[0]
}

// Package e2e tests precast-shim as users run it: the real commands against a real API server.
// The specs share one server and run one after another, each in namespaces of its own.
package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"flag"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/testenv"
)

// patience bounds every wait, and allows for a small machine that is also compiling.
const patience = 2 * time.Minute

var (
	ctx = context.Background()

	precastBinary, shimBinary string

	// admin is the administrator's connection, and adminKubeconfig the same as a file.
	admin           *rest.Config
	adminKubeconfig string
	typed           kubernetes.Interface
	untyped         dynamic.Interface
)

func TestShim(t *testing.T) {
	precastBinary, shimBinary = testenv.Binary(t, "precast"), testenv.Binary(t, "precast-shim")
	admin = testenv.APIServer(t)
	admin.QPS, admin.WarningHandler = -1, rest.NoWarnings{}
	adminKubeconfig = testenv.Kubeconfig(t, admin)
	typed, untyped = kubernetes.NewForConfigOrDie(admin), dynamic.NewForConfigOrDie(admin)

	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(25 * time.Millisecond)
	RunSpecs(t, "precast-shim", inFixedOrder())
}

// inFixedOrder replaces Ginkgo's default seed, the time, by which it shuffles the specs. Pass -ginkgo.seed to try another order.
func inFixedOrder() types.SuiteConfig {
	config, _ := GinkgoConfiguration()
	isGiven := false
	flag.Visit(func(f *flag.Flag) { isGiven = isGiven || f.Name == "ginkgo.seed" })
	if !isGiven {
		config.RandomSeed = 1
	}
	return config
}

// suffixCount is how many suffixes the current spec has drawn.
var suffixCount atomic.Int64

var _ = BeforeEach(func() { suffixCount.Store(0) })

// uniqueSuffix returns text for a name that no other spec uses. Names decide shards and hashes,
// so it depends only on the spec's description: a spec gets the same names in every run, alone or among others.
func uniqueSuffix(length int) string {
	digest := sha256.Sum256(fmt.Append(nil, CurrentSpecReport().FullText(), "/", suffixCount.Add(1)))
	return hex.EncodeToString(digest[:])[:length]
}

// must fails the spec on an error.
func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

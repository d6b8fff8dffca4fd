package testenv

import (
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// patience allows for a small machine that is also compiling.
const patience = 3 * time.Minute

// Without a logger, controller-runtime prints a stack trace after 30 seconds.
var silenceLogs = sync.OnceFunc(func() { log.SetLogger(logr.Discard()) })

// APIServer runs etcd and kube-apiserver on loopback until the test ends, and returns an
// administrator's connection. RBAC is on and no controller runs. SveltosCluster, the CAPI Cluster,
// RolloutManager and ServiceMonitor are served, with any fields and a status subresource.
func APIServer(tb testing.TB) *rest.Config {
	tb.Helper()
	silenceLogs()
	env := &envtest.Environment{
		ControlPlane: envtest.ControlPlane{
			Etcd:      &envtest.Etcd{Path: Tool(tb, "etcd")},
			APIServer: &envtest.APIServer{Path: Tool(tb, "kube-apiserver")},
		},
		CRDInstallOptions:        envtest.CRDInstallOptions{CRDs: upstreamCRDs(), MaxTime: patience},
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
		// Left unset, USE_EXISTING_CLUSTER could point the tests at a real cluster.
		UseExistingCluster: new(false),
	}
	env.ControlPlane.APIServer.Configure().
		Set("authorization-mode", "RBAC").
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none")

	tb.Cleanup(func() {
		if err := env.Stop(); err != nil {
			tb.Errorf("stopping the API server: %v", err)
		}
	})
	config, err := env.Start()
	if err != nil {
		tb.Fatalf("starting the API server: %v", err)
	}
	return config
}

// Kubeconfig writes a connection to a file, for commands such as kubectl, and returns its path.
func Kubeconfig(tb testing.TB, config *rest.Config) string {
	tb.Helper()
	const name = "test"
	content, err := clientcmd.Write(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{name: {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {
			ClientCertificateData: config.CertData,
			ClientKeyData:         config.KeyData,
			Token:                 config.BearerToken,
			Impersonate:           config.Impersonate.UserName,
			ImpersonateGroups:     config.Impersonate.Groups,
		}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		tb.Fatal(err)
	}
	path := filepath.Join(tb.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		tb.Fatal(err)
	}
	return path
}

package main

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/domain/scope"
	"precast.dev/precast/internal/shim/proxy"
	"precast.dev/precast/internal/shim/serve"
	"precast.dev/precast/internal/shim/sidecar"
)

type proxyFlags struct {
	proxy.Options
	endpoints serve.Endpoints
	sidecar   bool
	dirs      sidecar.Dirs
}

func newProxy() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "proxy --listen ADDR (--namespaces A,B | --namespace-selector S)",
		Short: "Answer cluster-wide lists and watches from the namespaces that the caller may read",
		Long: `proxy passes every request to the API server with the caller's own token. When the server
forbids a cluster-wide list or watch of a namespaced kind, proxy answers it from those of
the given namespaces that the caller may read.

The connection flags name the API server; in a pod none is needed. Their credential
serves only to watch Namespaces for --namespace-selector.`,
		Example: `  precast-shim proxy --listen :8443 --namespace-selector team=shop --tls-cert-file tls.crt --tls-key-file tls.key
  precast-shim proxy --sidecar --listen 127.0.0.1:18443 --health-listen :18081 --namespaces team-a,team-b`,
		Args: cobra.NoArgs,
	}
	var f proxyFlags
	f.addTo(cmd)
	conn := addConnection(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.complete(cmd); err != nil {
			return err
		}
		config, err := conn.config()
		if err != nil {
			return err
		}
		f.Log = serverLog(cmd)
		return f.run(cmd.Context(), config)
	}
	return cmd
}

func (f *proxyFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.endpoints.AddFlags(flags)
	flags.StringSliceVar(&f.Namespaces, "namespaces", nil, "namespaces to answer from, separated by commas")
	flags.StringVar(&f.NamespaceSelector, "namespace-selector", "", "label selector of the namespaces to answer from")
	flags.BoolVar(&f.OwnNamespaces, "own-namespaces", false, "list the Namespaces that the caller may get, and make can-i agree with what is served")
	flags.DurationVar(&f.Recheck, "recheck", 10*time.Second, "how often an open watch checks for granted and revoked namespaces")

	flags.BoolVar(&f.sidecar, "sidecar", false, "make a certificate, and a ServiceAccount folder that trusts it, for the pod's other containers")
	flags.StringVar(&f.dirs.Private, "sidecar-private-dir", scope.PrivateDir, "folder that keeps the private key across container restarts")
	flags.StringVar(&f.dirs.Shared, "sidecar-shared-dir", scope.SharedDir, "folder to fill with ca.crt, token and namespace")
	flags.StringVar(&f.dirs.Projected, "sidecar-projected-dir", scope.ProjectedDir, "where the other containers mount the real ServiceAccount volume")
}

// complete validates the flags and, with --sidecar, points the TLS flags at the key pair that will be generated.
func (f *proxyFlags) complete(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case given("namespace"):
		return cli.Usagef("--namespace has no effect here: pass --namespaces")
	case !f.sidecar && (given("sidecar-private-dir") || given("sidecar-shared-dir") || given("sidecar-projected-dir")):
		return cli.Usagef("the --sidecar-*-dir flags have no effect without --sidecar")
	case f.sidecar && (f.endpoints.CertFile != "" || f.endpoints.KeyFile != ""):
		return cli.Usagef("--sidecar makes its own certificate: drop --tls-cert-file and --tls-key-file")
	case f.sidecar && !f.endpoints.OnLoopback():
		return cli.Usagef("--sidecar serves only its own pod: pass --listen %s:%d", scope.Host, scope.Port)
	case f.sidecar:
		f.endpoints.CertFile, f.endpoints.KeyFile = f.dirs.KeyPairFile(), f.dirs.KeyPairFile()
	}
	if err := cmp.Or(f.endpoints.Validate(), f.Validate()); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

func (f *proxyFlags) run(ctx context.Context, config *rest.Config) error {
	if f.sidecar {
		if err := f.dirs.Prepare(f.endpoints.Host(), config); err != nil {
			return err
		}
	}
	// The handler's context is not cancelled by the signal, so that it can end its watches cleanly during shutdown.
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	metrics := serve.NewRegistry()
	f.Upstream, f.Registerer = config, metrics
	handler, err := proxy.New(lifetime, f.Options)
	if err != nil {
		return err
	}
	server, err := serve.Listen(f.endpoints)
	if err != nil {
		return err
	}
	return server.Serve(ctx, serve.Service{Handler: handler, Ready: handler.Ready, Drain: handler.Drain, Metrics: metrics, Log: f.Log})
}

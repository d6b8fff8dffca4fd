package main

import (
	"context"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/serve"
	"precast.dev/precast/internal/shim/webhook"
)

// podShutdownDelay is how long a terminating pod keeps serving, until it is removed from its Service's endpoints.
const podShutdownDelay = 5 * time.Second

type webhookFlags struct {
	webhook.Options
	endpoints     serve.Endpoints
	secret        string
	selfSigned    webhook.SelfSigned
	shutdownDelay time.Duration
}

func newWebhook() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "webhook --policy FILE --listen ADDR",
		Short: "Enforce an AdmissionPolicy as an admission webhook",
		Long: `webhook answers AdmissionReviews on /validate and /mutate, and on veradco's routes below them.
It reloads the policy and the certificate when they change, and keeps the old policy if the new one is bad.

It connects to a cluster only for rollouts_scope, scaled objects, namespaceObject, discovered plugins,
a module's ConfigMap that is not in the policy file, and --self-signed-secret. In a pod no connection flag is needed.`,
		Example: `  precast-shim webhook --policy policy.yaml --listen 127.0.0.1:8443
  precast-shim webhook --policy policy.yaml --listen :8443 --tls-cert-file tls.crt --tls-key-file tls.key
  precast-shim webhook --policy policy.yaml --listen :8443 --health-listen :8080 \
    --self-signed-secret precast/webhook --service webhook --webhook-configuration webhook`,
		Args: cobra.NoArgs,
	}
	f := new(webhookFlags)
	f.addTo(cmd)
	f.Connect = sync.OnceValues(addConnection(cmd).client)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := f.complete(cmd); err != nil {
			return err
		}
		f.Log = serverLog(cmd)
		return f.run(cmd.Context())
	}
	return cmd
}

func (f *webhookFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.endpoints.AddFlags(flags)
	flags.StringVar(&f.Policy, "policy", "", "file of an AdmissionPolicy, or a veradco configuration or ConfigMap; reloaded on change")
	flags.StringVar(&f.BuiltPlugins, "built-plugins", "", "folder that plugin build --for-webhook wrote, for the entries with code")
	flags.StringVar(&f.CacheDir, "cache-dir", "", "folder for compiled Go plugins (default: in the user's cache folder)")
	flags.Int64Var(&f.MaxBodyBytes, "max-body-bytes", webhook.DefaultMaxBodyBytes, "the largest review to read")
	flags.Int64Var(&f.MaxInflightBytes, "max-inflight-bytes", webhook.DefaultMaxInflightBytes, "the total size of the reviews to work on at once; others wait")
	flags.BoolVar(&f.VeradcoMetrics, "veradco-metrics", false, "also serve veradco's two metrics")
	flags.DurationVar(&f.shutdownDelay, "shutdown-delay", 0, "how long to go on serving after a signal (default 5s in a pod)")
	flags.StringVar(&f.secret, "self-signed-secret", "", "NAMESPACE/NAME of an existing Secret in which to make and rotate a certificate")
	flags.StringVar(&f.selfSigned.Service, "service", "", "the Service that the certificate is for, in the Secret's namespace")
	flags.StringVar(&f.selfSigned.Configuration, "webhook-configuration", "", "name of the webhook configurations whose caBundle to keep up to date")
}

// complete checks the flags, and fills the defaults that depend on the machine.
func (f *webhookFlags) complete(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case f.Policy == "":
		return cli.Usagef("--policy is required")
	case f.MaxBodyBytes <= 0:
		return cli.Usagef("--max-body-bytes must be above 0")
	case f.MaxInflightBytes <= 0:
		return cli.Usagef("--max-inflight-bytes must be above 0")
	case given("namespace"):
		return cli.Usagef("--namespace has no effect here: drop it")
	}
	if !given("cache-dir") {
		f.CacheDir = wasm.DefaultCacheDir()
	}
	if !given("shutdown-delay") && os.Getenv("KUBERNETES_SERVICE_HOST") != "" {
		f.shutdownDelay = podShutdownDelay
	}
	if err := f.completeSelfSigned(); err != nil {
		return err
	}
	if err := f.endpoints.Validate(); err != nil {
		return cli.Usagef("%w", err)
	}
	return nil
}

func (f *webhookFlags) completeSelfSigned() error {
	s := &f.selfSigned
	namespace, name, _ := strings.Cut(f.secret, "/")
	switch {
	case f.secret == "" && s.Service == "" && s.Configuration == "":
		return nil
	case f.secret == "" || s.Service == "" || s.Configuration == "":
		return cli.Usagef("--self-signed-secret, --service and --webhook-configuration go together: pass all three")
	case f.endpoints.CertFile != "" || f.endpoints.KeyFile != "":
		return cli.Usagef("--self-signed-secret makes its own certificate: drop --tls-cert-file and --tls-key-file")
	case len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0:
		return cli.Usagef("--self-signed-secret %q is not NAMESPACE/NAME", f.secret)
	case len(validation.IsDNS1123Label(s.Service)) > 0:
		return cli.Usagef("--service %q is not a Service's name: leave out the namespace, which is the Secret's", s.Service)
	}
	s.Secret, f.endpoints.Certificate = types.NamespacedName{Namespace: namespace, Name: name}, s.Certificate
	return nil
}

func (f *webhookFlags) run(ctx context.Context) (err error) {
	metrics := serve.NewRegistry()
	f.Registerer = metrics
	service := serve.Service{Log: f.Log, Metrics: metrics, HealthOnMain: true, HTTP1Only: true, ShutdownDelay: f.shutdownDelay}
	if f.secret != "" {
		if f.selfSigned.Client, err = f.Connect(); err != nil {
			return err
		}
		f.selfSigned.Log, service.Ready = f.Log, f.selfSigned.Ready
	}
	// The plugins' context is not cancelled by the signal, so that in-flight reviews finish during shutdown.
	lifetime := context.WithoutCancel(ctx)
	handler, err := webhook.New(lifetime, f.Options)
	if err != nil {
		return err
	}
	defer handler.Close(lifetime)
	service.Handler = handler
	server, err := serve.Listen(f.endpoints)
	if err != nil {
		return err
	}

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { handler.Follow(ctx) })
	if f.secret != "" {
		background.Go(func() { f.selfSigned.Run(ctx) })
	}
	return server.Serve(ctx, service)
}

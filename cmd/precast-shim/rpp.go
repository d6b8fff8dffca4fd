package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/shim/rpp"
)

// rppFlags uses the same flag names as d8, so that scripts written for d8 keep working.
type rppFlags struct {
	cluster connection
	options rpp.Options
}

func newRPP() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rpp",
		Short: "Find Deckhouse's registry-packages-proxy, and install d8 and its plugins from it",
		Long: `Find Deckhouse's registry-packages-proxy, and install d8 and its plugins from it.

The proxy is found through the ConfigMap that precast renders, and verified with the CA published there.
It needs no public domain. Requests carry the kubeconfig's credential.`,
		Example: `  precast-shim rpp discover
  precast-shim rpp plugins install stronghold -k ~/.kube/production`,
	}
	flags := addRPPFlags(cmd)
	cmd.AddCommand(newRPPDiscover(flags), newRPPPlugins(flags), newRPPCLI(flags))
	return cmd
}

func addRPPFlags(cmd *cobra.Command) *rppFlags {
	f := &rppFlags{cluster: connection{genericclioptions.NewConfigFlags(true)}}
	flags := cmd.PersistentFlags()
	flags.StringVarP(f.cluster.KubeConfig, "kubeconfig", "k", "", "the kubeconfig `FILE` (default $KUBECONFIG, or ~/.kube/config)")
	flags.StringVar(f.cluster.Context, "context", "", "the `NAME` of the kubeconfig's context")
	flags.StringVar(&f.options.Endpoint, "rpp-endpoint", "", "use the proxy at this https `URL`, without discovery (default $D8_RPP_ENDPOINT)")
	flags.StringVar(&f.options.CAFile, "rpp-ca-file", "", "trust the PEM certificates in `FILE`, and not the published CA (default $D8_RPP_CA_FILE)")
	flags.BoolVar(&f.options.Insecure, "rpp-insecure-skip-tls-verify", false, "do not verify the proxy: whoever answers gets your credential")
	flags.BoolVar(f.cluster.Insecure, "insecure-skip-tls-verify", false, "verify neither the proxy nor the API server: whoever answers gets your credential")
	// Set after the flags, so that --help does not print the environment.
	f.options.Endpoint, f.options.CAFile = os.Getenv("D8_RPP_ENDPOINT"), os.Getenv("D8_RPP_CA_FILE")
	return f
}

// config reports flags that contradict each other before it reads the kubeconfig.
func (f *rppFlags) config() (*rest.Config, error) {
	f.options.Insecure = f.options.Insecure || *f.cluster.Insecure
	if err := f.options.Validate(); err != nil {
		return nil, asUsage(err)
	}
	return f.cluster.config()
}

func (f *rppFlags) connect(cmd *cobra.Command) (*rpp.Client, error) {
	config, err := f.config()
	if err != nil {
		return nil, err
	}
	client, err := rpp.Connect(cmd.Context(), config, f.options)
	return client, asUsage(err)
}

func asUsage(err error) error {
	if errors.Is(err, rpp.ErrUnsupportedConfiguration) {
		return cli.Usagef("%w", err)
	}
	return err
}

func newRPPDiscover(flags *rppFlags) *cobra.Command {
	var output string
	cmd := &cobra.Command{
		Use:   "discover",
		Short: "Probe each possible address of the proxy, and show how it is verified and whether it answers",
		Long: `Probe each possible address of the proxy, and show how it is verified and whether it answers.

The published masters come first, then the public endpoint, then ready pods. All are probed at once, without a
credential, and the first in that order to answer is chosen. The exit code is 1 if none does.`,
		Example: `  precast-shim rpp discover
  precast-shim rpp discover --context staging --output json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := flags.config()
			if err != nil {
				return err
			}
			report, err := rpp.Discover(cmd.Context(), config, flags.options)
			if report == nil {
				return asUsage(err)
			}
			if output == "json" {
				return cmp.Or(finding.WriteJSON(cmd.OutOrStdout(), report), err)
			}
			if err != nil { // The table already shows why each candidate failed.
				err = fmt.Errorf("%w.\n%s", rpp.ErrDiscovery, report.Advice())
			}
			return cmp.Or(report.WriteText(cmd.OutOrStdout(), cli.PaletteFor(cmd.OutOrStdout())), err)
		},
	}
	cli.ChoiceVar(cmd, &output, "output", "o", "the format of the report", "text", "json")
	return cmd
}

// Command precast-shim does what needs a live cluster.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/base/version"
)

func main() {
	klog.SetLogger(logr.Discard()) // client-go logs the errors that it also returns. Servers set a logger of their own.
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Execute(ctx, newRoot()))
}

// stopSignals include a closed terminal, so that locks are released, unless nohup says to go on.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "precast-shim",
		Short: "Put what precast renders in place, and do what else needs a live cluster",
		Long: `precast-shim puts what precast renders in place, and does what else needs a live cluster.

Exit codes: 0 done or no difference; 1 refused, failed or different; 2 wrong usage, or a comparison that could not run.`,
		Example: `  precast render fleet/ | precast-shim diff -f -
  precast render fleet/ | precast-shim apply -f - --prune --wait`,
		Version: version.String(),
	}
	root.AddCommand(
		newApply(), newDiff(), newStatus(), newDelete(), newAdopt(), newDetach(),
		newRun(), newRPP(), newProxy(), newWebhook(), newPlugin(),
	)
	return root
}

package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"precast.dev/precast/internal/shim/kube"
)

// connection is kubectl's connection flags.
type connection struct {
	*genericclioptions.ConfigFlags
}

func addConnection(cmd *cobra.Command) connection {
	flags := genericclioptions.NewConfigFlags(true)
	flags.CacheDir = nil // The shim keeps no discovery cache.
	flags.AddFlags(cmd.Flags())
	return connection{flags}
}

// config refuses to guess: without a kubeconfig, kubectl's loader would try a server on localhost.
func (c connection) config() (*rest.Config, error) {
	config, err := c.ToRESTConfig()
	if clientcmd.IsEmptyConfig(err) || err == nil && *c.APIServer == "" && config.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no cluster is configured: set KUBECONFIG, or pass --kubeconfig")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	config.WarningHandler = rest.NewWarningWriter(os.Stderr, rest.WarningWriterOptions{Deduplicate: true})
	return config, nil
}

func (c connection) client() (*kube.Client, error) {
	config, err := c.config()
	if err != nil {
		return nil, err
	}
	return kube.New(config)
}

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/shim/pluginbuild"
	"precast.dev/precast/schemas"
)

func newPlugin() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "plugin",
		Short:   "Work with admission plugins written in Go",
		Example: `  precast-shim plugin build limits.go -o limits.wasm`,
	}
	cmd.AddCommand(newPluginBuild())
	return cmd
}

type pluginBuildFlags struct {
	output, configMap, policy string
	forWebhook                bool
	builder                   pluginbuild.Builder
}

func newPluginBuild() *cobra.Command {
	var flags pluginBuildFlags
	cmd := &cobra.Command{
		Use:   "build (FILE.go | --policy FILE) -o OUT",
		Short: "Compile a Go admission plugin to WebAssembly",
		Long: `Compile a one-file Go plugin to WebAssembly, and print the policy entry that pins its digest.

The plugin is written for precast.dev/precast/fn/plugin, or for veradco. The build needs Go 1.24
or later, and a network only for other imports. Kubernetes' and YAML's packages are pinned, and
--go-mod pins the rest. The same source, Go and precast-shim then give the same digest.`,
		Example: `  precast-shim plugin build limits.go -o limits.wasm
  precast-shim plugin build limits.go --configmap precast-system/limits -o fleet/limits.yaml
  precast-shim plugin build --policy policy.yaml -o /plugins > built-policy.yaml`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags.builder.Unpinned = func(module string) {
				cmd.PrintErrf("Warning: an import is not pinned, so the digest can change: give --go-mod a file with the line: require %s\n", module)
			}
			switch {
			case flags.forWebhook && flags.policy == "":
				return cli.Usagef("--for-webhook goes with --policy")
			case flags.output == "":
				return cli.Usagef("say where to write with -o")
			case flags.policy == "" && len(args) == 1:
				return flags.buildFile(cmd, args[0])
			case flags.policy == "" || len(args) > 0:
				return cli.Usagef("give either one Go file or --policy")
			case flags.configMap != "":
				return cli.Usagef("--configmap takes one Go file, not --policy")
			}
			return flags.buildPolicy(cmd)
		},
	}
	cmd.Flags().StringVarP(&flags.output, "output", "o", "", "write the module or the ConfigMap to this `PATH`; with --policy, a folder")
	cmd.Flags().StringVar(&flags.configMap, "configmap", "", "write a ConfigMap called `NAMESPACE/NAME` that holds the compressed module, or several")
	cmd.Flags().StringVar(&flags.policy, "policy", "", "build the base64 code of the entries in this `FILE`, and print it with the modules in their place")
	cmd.Flags().StringVar(&flags.builder.GoMod, "go-mod", "", "take the imports' versions from this go.mod `FILE`, and the go.sum beside it")
	cmd.Flags().BoolVar(&flags.forWebhook, "for-webhook", false, "with --policy, print nothing, and name the modules as webhook --built-plugins expects")
	return cmd
}

// moduleRef returns the policy entry's reference to the module, a file or a ConfigMap, without its digest.
func (f pluginBuildFlags) moduleRef() (schemas.WASMModule, error) {
	if strings.HasSuffix(f.output, ".go") {
		return schemas.WASMModule{}, cli.Usagef("-o %s names Go source: name the file to write", f.output)
	}
	if f.configMap == "" {
		return schemas.WASMModule{File: f.output}, nil
	}
	namespace, name, _ := strings.Cut(f.configMap, "/")
	if len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return schemas.WASMModule{}, cli.Usagef("--configmap %q is not NAMESPACE/NAME, as in precast-system/limits", f.configMap)
	}
	return schemas.WASMModule{ConfigMap: &schemas.WASMConfigMap{Namespace: namespace, Name: name, Key: pluginbuild.ConfigMapKey}}, nil
}

func (f pluginBuildFlags) buildFile(cmd *cobra.Command, file string) error {
	ref, err := f.moduleRef()
	if err != nil {
		return err
	}
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	module, err := f.builder.Build(cmd.Context(), file, source)
	if err != nil {
		return err
	}
	ref.Digest = wasm.Digest(module)
	content := module
	if ref.ConfigMap != nil {
		if content, err = pluginbuild.ConfigMaps(module, &ref); err != nil {
			return err
		}
	}
	if err := writePlugin(cmd, f.output, content, module); err != nil {
		return err
	}
	entry := schemas.AdmissionPlugin{Name: strings.TrimSuffix(filepath.Base(file), ".go"), WASM: &ref}
	_, err = cmd.OutOrStdout().Write(emit.Item(nil, node.From(entry)))
	return err
}

func (f pluginBuildFlags) buildPolicy(cmd *cobra.Command) error {
	text, err := os.ReadFile(f.policy)
	if err != nil {
		return err
	}
	rewritten, files, err := f.builder.Policy(cmd.Context(), f.policy, text, f.output)
	if err != nil {
		return err
	}
	for _, file := range files {
		if f.forWebhook {
			file.Path, rewritten = filepath.Join(f.output, wasm.BuiltName(file.Source)), nil
		}
		if err := writePlugin(cmd, file.Path, file.Module, file.Module); err != nil {
			return err
		}
	}
	_, err = cmd.OutOrStdout().Write(rewritten)
	return err
}

func writePlugin(cmd *cobra.Command, path string, content, module []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(path, content, 0o644); err != nil {
		return err
	}
	_, err := fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s: a module of %d bytes, %s\n", path, len(module), wasm.Digest(module))
	return err
}

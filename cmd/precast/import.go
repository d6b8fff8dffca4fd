package main

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"precast.dev/precast/internal/base/cli"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/host/scaffold"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/importer"
)

// exportLimit is above a render's, since an export holds every Deployment and ConfigMap of a cluster.
const exportLimit = 2 << 30

const importHelp = `Write the settings, pins and SveltosRelease under which precast renders what already runs.

Each FILE, or stdin for -, is the output of kubectl get -A -o yaml --show-managed-fields, or of
helm template or helm get manifest for Sveltos' chart. What would still change goes to stderr.

With -o it writes a whole folder in Overrides mode, with the clusters and patches as external. No file is replaced.
Without, it writes to stdout what Deployments mode needs before its first apply: a second agent for one cluster breaks Sveltos.

With --template the files are Sveltos' own agent manifests, and the output is their SveltosRelease.

With --check nothing goes to stdout. The exit code is 0 if the pins in PATH are current,
1 if they are stale, and 2 if they could not be compared.`

type importOptions struct {
	checked, dir string
	only         []string
	template     bool
	limit        inputLimit
}

func newImport() *cobra.Command {
	o := importOptions{limit: inputLimit{bytes: exportLimit}}
	cmd := &cobra.Command{
		Use:   "import FILE|-...",
		Short: "Write the inputs that match a running fleet",
		Long:  importHelp,
		Example: `  kubectl get deployments,configmaps,sveltosclusters,clusterprofiles,profiles -A -o yaml --show-managed-fields > live.yaml
  precast import live.yaml -o fleet/
  precast import live.yaml > imported.yaml
  precast import live.yaml --check fleet/
  precast import --template classifier/pkg/agent/*.yaml addon-controller/pkg/drift-detection/*.yaml`,
		Args: o.validate,
		RunE: o.run,
	}
	cmd.Flags().StringVarP(&o.dir, "output", "o", "", "write a folder that renders as it stands into `DIR`")
	cmd.Flags().BoolVar(&o.template, "template", false, "write the SveltosRelease of Sveltos' own agent manifests")
	cmd.Flags().StringVar(&o.checked, "check", "", "write nothing, and fail if the pins in `PATH` are stale")
	cmd.Flags().StringSliceVar(&o.only, "only", nil, "read only the part of the export that is this `GENERATOR`'s: "+strings.Join(importer.Names(), " or "))
	cmd.Flags().Var(&o.limit, "max-input", "refuse an export that is larger than this")
	addFindingsFormat(cmd)
	return cmd
}

func (o *importOptions) validate(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return cli.Usagef("name a file, or - for stdin")
	case cmd.Flags().Changed("check") && o.checked == "":
		return cli.Usagef("--check needs the file or folder that holds the pins")
	case cmd.Flags().Changed("output") && (o.dir == "" || o.dir == "-"):
		return cli.Usagef("-o needs a folder")
	case o.checked != "" && (o.template || o.dir != ""), o.template && o.dir != "":
		return cli.Usagef("use only one of -o, --template and --check")
	case slices.ContainsFunc(o.only, func(name string) bool { return !slices.Contains(importer.Names(), name) }):
		return cli.Usagef("--only takes %s", strings.Join(importer.Names(), " or "))
	case len(o.only) > 0 && o.template:
		return cli.Usagef("--only is for an export, and --template reads none")
	case o.checked == "-" && slices.Contains(args, "-"):
		return cli.Usagef("the export and --check cannot both be stdin")
	}
	return nil
}

func (o *importOptions) run(cmd *cobra.Command, args []string) error {
	options := input.Options{MaxBytes: o.limit.bytes}
	if !o.template {
		options.Keep = importer.NewFilter(o.only...)
	}
	objects, findings := input.Paths(args, cmd.InOrStdin(), options)
	switch {
	case o.checked != "":
		pinned, problems := input.Paths([]string{o.checked}, cmd.InOrStdin(), input.Options{MaxBytes: o.limit.bytes, Keep: importer.KeepPins})
		return checkPins(cmd, objects, pinned, append(findings, problems...))
	case findings.Failed():
		return report(cmd, findings)
	case o.template:
		inputs, problems := importer.FromManifests(objects)
		return printImport(cmd, importer.Stream(inputs), append(findings, problems...))
	case o.dir != "":
		result := importer.Start(objects)
		return writeFolder(cmd, filepath.Clean(o.dir), result.Files(), append(findings, result.Findings...))
	}
	result := importer.Import(objects)
	return printImport(cmd, result.YAML(), append(findings, result.Findings...))
}

func printImport(cmd *cobra.Command, yaml []byte, findings finding.List) error {
	if err := report(cmd, findings); err != nil {
		return err
	}
	_, err := cmd.OutOrStdout().Write(yaml)
	return writeFailure(err)
}

func writeFolder(cmd *cobra.Command, dir string, files []importer.File, findings finding.List) error {
	if err := report(cmd, findings); err != nil {
		return err
	}
	planned := make([]scaffold.File, len(files))
	for i, file := range files {
		planned[i] = scaffold.File{Path: file.Name, Content: file.Content}
	}
	plan, err := scaffold.Imported(dir, planned)
	if err != nil {
		return err
	}
	if err := plan.Write(); err != nil {
		return err
	}
	return writeFailure(plan.Describe(cmd.OutOrStdout()))
}

func checkPins(cmd *cobra.Command, exported, pinned []*object.Object, findings finding.List) error {
	compared := false
	if !findings.Failed() {
		var stale finding.List
		stale, compared = importer.Check(exported, pinned)
		findings.Add(stale...)
	}
	switch err := report(cmd, findings); {
	case !compared:
		return cli.CouldNotCompare(errors.New("the pins could not be compared"))
	case err != nil:
		return fmt.Errorf("%s; the pins do not match what runs", finding.Plural(findings.Count(finding.Error), "error"))
	}
	return nil
}

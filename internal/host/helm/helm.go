// Package helm holds what precast needs to run as a post-renderer of Helm 4.
package helm

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/render"
)

// templateAnnotation names the template that an object came from. Helm removes it again.
const templateAnnotation = "postrenderer.helm.sh/postrender-filename"

// AtTemplates points findings at the chart's templates, since the user never sees the stream that Helm made of them.
func AtTemplates(findings finding.List, inputs []*object.Object) finding.List {
	templates := make(map[object.ID]string, len(inputs))
	for _, o := range inputs {
		templates[o.ID] = o.Annotation(templateAnnotation)
	}
	findings = slices.Clone(findings)
	for i, f := range findings {
		if template := templates[f.Object]; template != "" && f.File == input.StdinName {
			findings[i].File, findings[i].Line = template, 0
		}
	}
	return findings
}

// Manifests returns a render's output, in which the overrides are kept too. Helm has one mark
// for an upgrade and an uninstall, and after an uninstall the clusters that stay still name their overrides.
func Manifests(result *render.Result) []object.Manifest {
	kept := map[object.ID]bool{}
	for _, o := range result.Generated {
		if o.Marks == keep.WithoutApplication {
			kept[o.ID] = true
		}
	}
	manifests := result.Manifests()
	for i, m := range manifests {
		if kept[m.ID] {
			manifests[i] = m.Edited(func(n *node.Node) *node.Node { return object.WithAnnotation(n, keep.HelmResourcePolicy, "keep") })
		}
	}
	return manifests
}

// IsCaller reports whether Helm started this process as a plugin.
func IsCaller() bool { return os.Getenv("HELM_PLUGIN_DIR") != "" }

// Show writes text where Helm's user sees it, since Helm discards a post-renderer's stderr:
// to Helm's own stderr where the system gives access to that, or else to the terminal.
func Show(text string) error {
	out, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/2", os.Getppid()), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		terminal := "/dev/tty"
		if runtime.GOOS == "windows" {
			terminal = "CONOUT$"
		}
		if out, err = os.OpenFile(terminal, os.O_WRONLY, 0); err != nil {
			return err
		}
	}
	defer out.Close()
	if info, err := out.Stat(); err == nil && info.Mode().IsRegular() {
		// Helm has its own position in the file, so its closing message overwrites whatever comes first here.
		text = strings.Repeat(" ", roomForHelm) + "\n" + text
	}
	_, err = io.WriteString(out, text)
	return err
}

// roomForHelm is more than the bytes that Helm prints after a post-renderer has run, unless it prints manifests or notes.
const roomForHelm = 512

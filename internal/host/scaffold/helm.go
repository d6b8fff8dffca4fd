package scaffold

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"

	"precast.dev/precast/schemas"
)

// Helm plans the post-renderer plugin. A folder that is no chart yet becomes one, whose manifests are the folder's inputs.
func Helm(dir string) (*Plan, error) {
	p := &Plan{Dir: dir, Warning: expand("warning", values{})}
	if exists(p.path("Chart.yaml")) {
		p.addChartConfig()
	} else {
		f, err := openFleet(dir)
		if err != nil {
			return nil, err
		}
		if f.kustomized {
			return nil, fmt.Errorf("nothing was written: %s is a kustomization, which Helm cannot build; name a chart, or a folder of plain inputs", dir)
		}
		p = f.Plan
		f.addInputs(values{})
		p.add("Chart.yaml", "helm-chart", values{})
		p.add("templates/inputs.yaml", "helm-inputs", values{})
		p.step("List in %s any YAML or JSON file that is not an input.", p.path(".helmignore"))
	}
	const plugin = asideFolder + "/helm"
	p.add(plugin+"/plugin.yaml", "helm-plugin", values{})
	p.step("With precast on PATH, install the plugin in Helm 4: helm plugin install %s", argument(p.path(plugin)))
	p.step("See what Helm will get: helm template %s --post-renderer precast", argument(dir))
	p.step("Pass --post-renderer precast to every helm install and helm upgrade.")
	return p, nil
}

// addChartConfig adds a RenderConfig to a chart that has none. Templates are not YAML, so it looks for the word.
func (p *Plan) addChartConfig() {
	chart, found := os.DirFS(p.Dir), false
	_ = fs.WalkDir(chart, ".", func(name string, entry fs.DirEntry, err error) error { // Helm will report what cannot be read.
		if err != nil || entry.IsDir() && name != "." && entry.Name()[0] == '.' {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() {
			text, _ := fs.ReadFile(chart, name)
			found = found || bytes.Contains(text, []byte(schemas.KindRenderConfig)) && bytes.Contains(text, []byte(schemas.APIVersion))
		}
		return nil
	})
	if !found {
		p.addConfig("templates/"+configFile, values{})
	}
}

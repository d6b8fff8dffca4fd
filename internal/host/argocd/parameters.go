// Package argocd reads and announces the parameters of precast's Argo CD config management plugin.
package argocd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/pipeline/render"
)

// Announcement describes a parameter to Argo CD's user interface.
type Announcement struct {
	Name     string `json:"name"`
	Title    string `json:"title"`
	Tooltip  string `json:"tooltip"`
	ItemType string `json:"itemType,omitempty"`
}

// Announcements lists the parameters that an Application may set.
func Announcements() (all []Announcement) {
	for _, p := range registry.Parameters() {
		all = append(all, Announcement{Name: p.Name, Title: p.Title, Tooltip: p.Help + " Overrides spec." + p.Setting + "."})
	}
	return append(all,
		Announcement{Name: "target", Title: "Target", Tooltip: "The managed cluster to render for, as KIND/NAMESPACE/NAME. Empty is the management cluster."},
		Announcement{Name: "shard", Title: "Shard", Tooltip: "Render only share I/N of the clusters, counted from 0."},
		Announcement{Name: "strict", Title: "Strict", Tooltip: "Fail on warnings, which Argo CD does not show. Overrides spec.strict.", ItemType: "boolean"},
		Announcement{Name: "generated-only", Title: "Generated only", Tooltip: "Leave the inputs out of the output.", ItemType: "boolean"})
}

// mostObjects is what one Application can hold. Its status lists every object, in about 450 bytes each,
// and once that exceeds etcd's 1.5 MiB the controller can no longer record that a sync has ended.
const mostObjects = 3000

// ReadOptions reads the parameters from the environment that Argo CD gives a plugin.
func ReadOptions(getenv func(string) string) (render.Options, error) {
	values, err := readValues(getenv)
	if err != nil {
		return render.Options{}, err
	}
	opts := render.Options{
		Target: values["target"], Shard: values["shard"], Settings: map[string]string{},
		DestinationNamespace: getenv("ARGOCD_APP_NAMESPACE"), Hosted: true, HostPrunes: true, WarningsHidden: true, MostObjects: mostObjects,
	}
	for _, p := range registry.Parameters() {
		if values[p.Name] != "" {
			opts.Settings[p.Setting] = values[p.Name]
		}
	}
	if opts.Strict, err = boolean(values, "strict"); err != nil {
		return render.Options{}, err
	}
	if values["strict"] != "" && !opts.Strict {
		opts.Settings["strict"] = "false"
	}
	opts.GeneratedOnly, err = boolean(values, "generated-only")
	return opts, err
}

// readValues refuses a parameter that it does not know: a misspelt target would render for the wrong cluster.
func readValues(getenv func(string) string) (map[string]string, error) {
	var names []string
	values := map[string]string{}
	for _, known := range Announcements() {
		names = append(names, known.Name)
		values[known.Name] = getenv("PARAM_" + strings.ToUpper(strings.ReplaceAll(known.Name, "-", "_")))
	}
	var given []struct {
		Name   string            `json:"name"`
		String string            `json:"string"`
		Array  []string          `json:"array"`
		Map    map[string]string `json:"map"`
	}
	if text := getenv("ARGOCD_APP_PARAMETERS"); text != "" {
		if err := json.Unmarshal([]byte(text), &given); err != nil {
			return nil, fmt.Errorf("reading ARGOCD_APP_PARAMETERS: %w", err)
		}
	}
	for _, parameter := range given {
		if !slices.Contains(names, parameter.Name) {
			return nil, fmt.Errorf("the Application has the unknown parameter %q: %s", parameter.Name, text.OneOf(parameter.Name, names))
		}
		if len(parameter.Array)+len(parameter.Map) > 0 {
			return nil, fmt.Errorf("the Application's parameter %s is an array or a map: give it as string", parameter.Name)
		}
		values[parameter.Name] = strings.TrimSpace(parameter.String)
	}
	return values, nil
}

func boolean(values map[string]string, name string) (bool, error) {
	value, err := strconv.ParseBool(cmp.Or(values[name], "false"))
	if err != nil {
		return false, fmt.Errorf(`the Application's parameter %s is %q: write "true" or "false"`, name, values[name])
	}
	return value, nil
}

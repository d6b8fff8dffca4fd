package adopt

import (
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/delta"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// effect completes "2 agents ...".
type effect string

const (
	restarts effect = "would restart"
	// mayRestart is for fields that precast merely omits: a server-side apply leaves them to their owner.
	mayRestart effect = "would restart if the apply removes what precast omits"
	inPlace    effect = "would change without a restart"
	leftOut    effect = "would not be rendered"
)

// Outcome is what the first apply does to an object. The zero value is no change.
type Outcome struct {
	effect  effect
	changes string
}

// Created is the outcome of an object that is rendered and does not run yet.
var Created = Outcome{effect: "would be created"}

// Outcomes holds the names of the objects that share each outcome.
type Outcomes map[Outcome][]string

// Add records the outcome of one object.
func (all Outcomes) Add(o Outcome, name string) {
	if o.effect != "" {
		all[o] = append(all[o], name)
	}
}

// Findings returns a finding for each outcome.
func (all Outcomes) Findings(noun string) (findings finding.List) {
	for o, names := range all {
		code := finding.AdoptionChanges
		if o.effect == restarts || o.effect == mayRestart {
			code = finding.AdoptionRestarts
		}
		slices.Sort(names)
		f := finding.New(code, finding.Place{}, "%s %s (%s)", finding.Plural(len(names), noun), o.effect, finding.Enumerate(names))
		if o.changes != "" {
			f.Message += ": " + o.changes
		}
		if strings.Contains(o.changes, "precast.dev/config-hash") {
			f.Fix = "plan for one restart: precast adds config-hash so that a new plugin list reaches the controller"
		}
		findings.Add(f)
	}
	return findings
}

// Compare returns what applying the rendered object does to the live one. ownTexts are pairs of
// a text that is unique to this object and its placeholder, so that equal changes are reported once.
func Compare(live *object.Object, rendered *generate.Object, ownTexts ...string) Outcome {
	if rendered == nil {
		return Outcome{effect: leftOut}
	}
	desired := rendered.Build()
	changes := delta.Between(applied(live.Node, desired), applied(desired, desired))
	if len(changes) == 0 {
		return Outcome{}
	}
	return Outcome{effect: effectOf(changes), changes: describe(changes, strings.NewReplacer(ownTexts...))}
}

// applied returns the part of an object that applying the desired one decides. Other labels,
// annotations and data keys, precast's marks among them, stay whatever is applied.
func applied(n, desired *node.Node) *node.Node {
	part := node.Map()
	if spec := node.Get(n, "spec"); spec != nil {
		part = node.With(part, withoutServerDefaults("spec", spec), "spec")
	}
	for _, path := range []node.Path{{"metadata", "labels"}, {"metadata", "annotations"}, {"data"}} {
		var shared []*node.Node
		for key := range node.Fields(node.Get(desired, path...)) {
			if value := node.Get(node.Get(n, path...), key); value != nil {
				shared = append(shared, node.String(key), value)
			}
		}
		part = node.With(part, node.Map(shared...), path...)
	}
	return part
}

func effectOf(changes []delta.Change) effect {
	result := inPlace
	for _, c := range changes {
		if !strings.HasPrefix(c.Path, "spec.template") {
			continue
		}
		if c.New != nil || strings.HasSuffix(c.Path, "[]") { // A list without names is replaced whole.
			return restarts
		}
		result = mayRestart
	}
	return result
}

// credentials are the user and password of a URL, as proxies and plugin locations may have.
var credentials = regexp.MustCompile(`://[^/"\s]*@`)

func describe(changes []delta.Change, placeholders *strings.Replacer) string {
	lines := make([]string, len(changes))
	for i, c := range changes {
		c.Path = strings.TrimPrefix(c.Path, "spec.template.spec.")
		lines[i] = c.String()
	}
	return credentials.ReplaceAllString(placeholders.Replace(strings.Join(lines, "; ")), "://***@")
}

package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/domain/sveltos"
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
	created    effect = "would be created"
	leftOut    effect = "would not be rendered"
)

// outcome is what the first apply does to an object. The zero outcome is nothing.
type outcome struct {
	effect  effect
	changes string
}

// outcomes holds the names of the objects that share each outcome.
type outcomes map[outcome][]string

func (all outcomes) add(o outcome, name string) {
	if o.effect != "" {
		all[o] = append(all[o], name)
	}
}

func (all outcomes) findings(noun string) finding.List {
	var findings finding.List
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

func (s *liveSveltos) changes(rendered rendering) finding.List {
	results := parallel.Map(s.agents, func(a liveAgent) outcome {
		return compare(a.Object, rendered.objects[a.ID], a.Name, "<name>",
			`"--cluster-name=`+a.identity.Cluster.Name+`"`, `"--cluster-name=<cluster>"`,
			`"--cluster-namespace=`+a.identity.Cluster.Namespace+`"`, `"--cluster-namespace=<namespace>"`)
	})
	all, unmatched := outcomes{}, maps.Clone(rendered.objects)
	for i, a := range s.agents {
		all.add(results[i], a.identity.Feature+" of "+a.cluster())
		delete(unmatched, a.ID)
	}
	for _, o := range unmatched {
		all.add(outcome{effect: created}, node.Text(o.Build(), "metadata", "labels", sveltos.LabelFeature)+" of "+o.Source.String())
	}
	return all.findings("agent")
}

func (r *liveRollouts) changes(rendered rendering) finding.List {
	deployments, configMaps, running := outcomes{}, outcomes{}, map[string]bool{}
	for _, i := range r.installs {
		running[i.Namespace] = true
		deployments.add(compare(i.Object, rendered.objects[i.ID]), i.Namespace)
		if i.config != nil {
			configMaps.add(compare(i.config, rendered.objects[i.config.ID]), i.Namespace)
		}
	}
	for _, m := range r.managers {
		if !running[m.Namespace] {
			deployments.add(outcome{effect: created}, m.Namespace)
		}
	}
	return append(deployments.findings("Rollouts controller"), configMaps.findings("Rollouts ConfigMap")...)
}

// compare takes pairs of a text that is the object's own and its placeholder, so that like changes fold.
func compare(live *object.Object, rendered *generate.Object, ownTexts ...string) outcome {
	if rendered == nil {
		return outcome{effect: leftOut}
	}
	ours := rendered.Build()
	changes := delta.Between(applied(live.Node, ours), applied(ours, ours))
	if len(changes) == 0 {
		return outcome{}
	}
	return outcome{effect: effectOf(changes), changes: describe(changes, strings.NewReplacer(ownTexts...))}
}

// applied returns the part of an object that applying ours decides. Other labels,
// annotations and data keys, precast's marks among them, stay whatever is applied.
func applied(n, ours *node.Node) *node.Node {
	part := node.Map()
	if spec := node.Get(n, "spec"); spec != nil {
		part = node.With(part, withoutServerDefaults("spec", spec), "spec")
	}
	for _, path := range []node.Path{{"metadata", "labels"}, {"metadata", "annotations"}, {"data"}} {
		var shared []*node.Node
		for key := range node.Fields(node.Get(ours, path...)) {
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

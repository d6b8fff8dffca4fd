//go:build unix

package install

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/testenv/ordered"
)

func TestRequirements(t *testing.T) {
	kubernetes := func(constraint string) string { return "kubernetes: {constraint: '" + constraint + "'}" }
	plugin := func(kind, name, constraint string) string {
		return fmt.Sprintf("plugins: {%s: [{name: %s, constraint: '%s'}]}", kind, name, constraint)
	}
	modules := func(list, members string) string {
		if strings.HasSuffix(list, "Of") {
			members = "{name: group, modules: [" + members + "]}"
		}
		return "modules: {" + list + ": [" + members + "]}"
	}
	for name, c := range map[string]struct {
		requirements, cluster string
		skip                  bool
		log, fail             string
	}{
		"EKS":                     {requirements: kubernetes(">= 1.30.2"), cluster: "v1.30.2-eks-1"},
		"GKE":                     {requirements: kubernetes("~1.30"), cluster: "v1.30.0-gke.0100"},
		"k3s":                     {requirements: kubernetes("1.30.2"), cluster: "v1.30.2+k3s1"},
		"cluster too old":         {requirements: kubernetes(">= 1.31"), cluster: "v1.30.2-eks-1", fail: "Kubernetes >= 1.31, not v1.30.2-eks-1"},
		"cluster too new":         {requirements: kubernetes("< 1.30.2"), cluster: "v1.30.2-eks-1", fail: "Kubernetes < 1.30.2"},
		"mismatch only warns":     {requirements: kubernetes(">= 1.31"), cluster: "v1.30.2", skip: true, log: "warning: tool v1.0.0: it needs Kubernetes"},
		"cluster unreachable":     {requirements: kubernetes(">= 1.20"), fail: "what the cluster has is unknown: refused"},
		"unreachable only warns":  {requirements: kubernetes(">= 1.20"), skip: true, log: "was not checked: refused"},
		"an unquoted number":      {requirements: "kubernetes: {constraint: 1.30}", cluster: "v1.30.2"},
		"a pre-release's bound":   {requirements: plugin("mandatory", "base", "<1.5.0"), fail: "base <1.5.0, not v1.5.0-rc.1"},
		"a pre-release by name":   {requirements: plugin("mandatory", "base", "<=1.5.0-rc.2")},
		"bad constraint":          {requirements: kubernetes("newish"), cluster: "v1.30.2", fail: "not a version constraint"},
		"mandatory present":       {requirements: plugin("mandatory", "base", "^1.2.0-0")},
		"mandatory absent":        {requirements: plugin("mandatory", "gone", ""), skip: true, fail: "needs plugin gone, which is not published"},
		"mandatory too old":       {requirements: plugin("mandatory", "base", ">=2"), fail: "base >=2, not v1.5.0-rc.1"},
		"conditional absent":      {requirements: plugin("conditional", "gone", ">=2")},
		"conditional too old":     {requirements: plugin("conditional", "base", ">=2"), fail: "base >=2, not v1.5.0-rc.1"},
		"a pre-release unasked":   {requirements: plugin("mandatory", "base", "^1.2"), fail: "base ^1.2, not v1.5.0-rc.1"},
		"built in":                {requirements: "plugins: {mandatory: [{name: delivery-kit, constraint: '>=9'}, {name: package}]}"},
		"a path for a name":       {requirements: plugin("mandatory", "../x", ""), fail: "is not a plugin name"},
		"a cluster's pre-release": {requirements: kubernetes(">= 1.30"), cluster: "v1.30.0-rc.1", fail: "not v1.30.0-rc.1"},
		"Deckhouse fits":          {requirements: "deckhouse: {constraint: '>=1.72'}"},
		"Deckhouse too old":       {requirements: "deckhouse: {constraint: '>=1.73'}", fail: "Deckhouse >=1.73, not v1.72.0-main+abc"},
		"Deckhouse only warns":    {requirements: "deckhouse: {constraint: '>=1.73'}", skip: true, log: "it needs Deckhouse >=1.73"},
		"module fits":             {requirements: modules("mandatory", "{name: 'on', constraint: ^1.2}, {name: bare}")},
		"module off":              {requirements: modules("mandatory", "{name: gone}"), fail: "module gone, which is not enabled"},
		"module too old":          {requirements: modules("mandatory", "{name: early, constraint: '>=2'}"), fail: "early >=2, not v2.0.0-rc.1"},
		"module without version":  {requirements: modules("mandatory", "{name: bare, constraint: '>=2'}"), log: "module bare >=2 was not checked"},
		"conditional module off":  {requirements: modules("conditional", "{name: gone, constraint: '>=2'}")},
		"conditional module old":  {requirements: modules("conditional", "{name: 'on', constraint: '>=2'}"), fail: "on >=2, not v1.4.0"},
		"one of a group":          {requirements: modules("anyOf", "{name: gone}, {name: 'on', constraint: ^1}")},
		"none of a group":         {requirements: modules("anyOf", "{name: gone}, {name: bare, constraint: ^1}"), fail: "one of the modules gone, bare ^1"},
		"banned module":           {requirements: modules("noneOf", "{name: bare}"), fail: "rules out module bare"},
		"banned version":          {requirements: modules("noneOf", "{name: 'on', constraint: <2}"), fail: "rules out module on <2"},
		"other version banned":    {requirements: modules("noneOf", "{name: gone}, {name: 'on', constraint: <1}")},
		"ban without version":     {requirements: modules("noneOf", "{name: bare, constraint: <1}"), log: "ban on module bare <1 was not checked"},
		"group without name":      {requirements: "modules: {anyOf: [{modules: [{name: bare}]}]}", skip: true, fail: "anyOf[0] has no name"},
		"empty group":             {requirements: modules("noneOf", ""), fail: "has no module"},
		"module twice in a group": {requirements: modules("anyOf", "{name: bare}, {name: bare}"), fail: "module 1 of group"},
		"bad ban":                 {requirements: modules("noneOf", "{name: gone, constraint: newish}"), fail: "not a version constraint"},
		"module in two lists":     {requirements: "modules: {mandatory: [{name: bare}], conditional: [{name: bare}]}", fail: "in both mandatory and conditional"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.SkipClusterChecks = c.skip
			w.Cluster.Kubernetes = func() (string, error) {
				if c.cluster == "" {
					return "", errors.New("refused")
				}
				return c.cluster, nil
			}
			w.have("base", "v1.5.0-rc.1", "")
			w.publish("tool", "v1.0.0", "requirements: {"+c.requirements+"}")
			before := w.disk()
			err := w.install("tool", Choice{})
			if c.fail != "" {
				w.wantError(err, c.fail)
				w.wantDisk(before)
				return
			}
			w.must(err)
			w.wantLog(c.log)
		})
	}
}

func TestVersionsThatDoNotFitArePassedOver(t *testing.T) {
	w := newWorld(t)
	w.have("tool", "v1.0.0", "")
	w.have("user", "v1.0.0", "requirements: {plugins: {mandatory: [{name: tool, constraint: <1.3}]}}")
	w.publish("tool", "v1.1.0", "")
	w.publish("tool", "v1.2.0", "requirements: {kubernetes: {constraint: '>=1.99'}}")
	w.publish("tool", "v1.3.0", "")
	for _, want := range []string{"tool v1.1.0 replaces v1.0.0", "tool stays at v1.1.0"} {
		if change, err := w.Update(t.Context(), "tool", Choice{}); err != nil || !strings.HasPrefix(change.String(), want) {
			t.Fatalf("got %v, %v; want %s", change, err, want)
		}
	}
	w.wantLog("skipped v1.3.0: the installed plugin user needs tool <1.3")
	w.wantLog("skipped v1.2.0: it needs Kubernetes")
	w.wantError(w.install("tool", exact("v1.3.0")), "requirements are not met")
}

func TestAdviceMovesPluginsInLockstep(t *testing.T) {
	w := newWorld(t)
	needs := func(constraint string) string {
		return "requirements: {plugins: {mandatory: [{name: tool, constraint: " + constraint + "}]}}"
	}
	w.have("tool", "v1.0.0", "")
	w.have("user", "v1.0.0", needs("~1.0"))
	w.publish("tool", "v1.1.0", "")
	w.publish("user", "v1.1.0", needs("~1.1"))
	w.must(w.install("tool", Choice{}))
	w.wantLog("to move both, remove user and install it again afterwards")
	w.must(errors.Join(w.Remove("user"), w.install("tool", Choice{}), w.install("user", Choice{})))
	w.wantRuns(w.Root.current("user"), "v1.1.0")
}

func TestVersionsWithOneReasonShareALine(t *testing.T) {
	w := newWorld(t)
	for tag, needed := range ordered.ByKey(map[string]string{"v1.0.0": "old", "v1.1.0": "new", "v1.2.0": "new", "v1.3.0": "new"}) {
		w.publish("tool", tag, "requirements: {plugins: {mandatory: [{name: "+needed+"}]}}")
	}
	w.wantError(w.install("tool", Choice{}), `requirements are not met:
  v1.3.0 down to v1.1.0: it needs plugin new, which is not published
  v1.0.0: it needs plugin old, which is not published`)
}

func TestPluginsComeAfterThoseTheyNeed(t *testing.T) {
	w := newWorld(t)
	w.have("c", "v1.0.0", "requirements: {plugins: {conditional: [{name: a}, {name: absent}]}}")
	w.have("b", "v1.0.0", "")
	w.have("a", "v1.0.0", "requirements: {plugins: {mandatory: [{name: c}]}}")
	if names, err := w.Root.Names(); err != nil || !slices.Equal(names, []string{"c", "a", "b"}) {
		t.Errorf("got %q, %v", names, err)
	}
}

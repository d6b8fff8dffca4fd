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
	for name, c := range map[string]struct {
		requirements, cluster string
		skip                  bool
		log, fail             string
	}{
		"EKS":                    {requirements: kubernetes(">= 1.30.2"), cluster: "v1.30.2-eks-1"},
		"GKE":                    {requirements: kubernetes("~1.30"), cluster: "v1.30.0-gke.0100"},
		"k3s":                    {requirements: kubernetes("1.30.2"), cluster: "v1.30.2+k3s1"},
		"cluster too old":        {requirements: kubernetes(">= 1.31"), cluster: "v1.30.2-eks-1", fail: "Kubernetes >= 1.31, not v1.30.2-eks-1"},
		"cluster too new":        {requirements: kubernetes("< 1.30.2"), cluster: "v1.30.2-eks-1", fail: "Kubernetes < 1.30.2"},
		"mismatch only warns":    {requirements: kubernetes(">= 1.31"), cluster: "v1.30.2", skip: true, log: "warning: tool v1.0.0: it needs Kubernetes"},
		"cluster unreachable":    {requirements: kubernetes(">= 1.20"), fail: "version is unknown: refused"},
		"unreachable only warns": {requirements: kubernetes(">= 1.20"), skip: true, log: "was not checked: refused"},
		"an unquoted number":     {requirements: "kubernetes: {constraint: 1.30}", cluster: "v1.30.2"},
		"a pre-release's bound":  {requirements: plugin("mandatory", "base", "<1.5.0"), fail: "base <1.5.0, not v1.5.0-rc.1"},
		"a pre-release by name":  {requirements: plugin("mandatory", "base", "<=1.5.0-rc.2")},
		"bad constraint":         {requirements: kubernetes("newish"), cluster: "v1.30.2", fail: "not a version constraint"},
		"mandatory present":      {requirements: plugin("mandatory", "base", "^1.2")},
		"mandatory absent":       {requirements: plugin("mandatory", "gone", ""), skip: true, fail: "needs plugin gone: install that first"},
		"mandatory too old":      {requirements: plugin("mandatory", "base", ">=2"), fail: "base >=2, not v1.5.0-rc.1"},
		"conditional absent":     {requirements: plugin("conditional", "gone", ">=2")},
		"conditional too old":    {requirements: plugin("conditional", "base", ">=2"), fail: "base >=2, not v1.5.0-rc.1"},
		"unchecked ones are named": {
			requirements: "deckhouse: {constraint: '>=1.70'}, modules: {mandatory: [{name: a, constraint: '>=1'}], conditional: [{name: b}]," +
				" anyOf: [{modules: [{name: c}, {name: d}]}], noneOf: [{modules: [{name: e}]}]}",
			log: "not checked: Deckhouse >=1.70; module a >=1; module b, if enabled; one of the modules c, d; none of the modules e",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.SkipClusterChecks = c.skip
			w.Kubernetes = func() (string, error) {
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
  v1.3.0 down to v1.1.0: it needs plugin new: install that first
  v1.0.0: it needs plugin old: install that first`)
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

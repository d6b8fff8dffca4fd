//go:build unix

package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/rpptest"
)

func needing(plugins string) string { return "requirements: {plugins: {mandatory: [" + plugins + "]}}" }

func (w *world) wantInstalled(want string) {
	w.Helper()
	installed, err := w.Root.List()
	w.must(err)
	var got []string
	for _, plugin := range installed {
		w.wantRuns(w.Root.current(plugin.Name), plugin.Version.Tag)
		got = append(got, plugin.Name+" "+plugin.Version.Tag)
	}
	if strings.Join(got, ", ") != want {
		w.Errorf("installed: %q, want %s\n%s", got, want, &w.log)
	}
}

func TestNeededPlugins(t *testing.T) {
	for name, c := range map[string]struct {
		base, contract string // The installed version of base, and the contract of tool v1.1.0.
		choice         Choice
		want, log      string
	}{
		"missing":                 {contract: needing("{name: base}"), want: "base v2.0.0, tool v1.1.0"},
		"needed in turn":          {contract: needing("{name: middle}"), want: "base v1.1.0, middle v1.0.0, tool v1.1.0"},
		"installed and fitting":   {base: "v1.0.0", contract: needing("{name: base, constraint: ^1}"), want: "base v1.0.0, tool v1.1.0"},
		"installed and too old":   {base: "v1.0.0", contract: needing("{name: base, constraint: '>=1.1'}"), want: "base v1.1.0, tool v1.1.0"},
		"no downgrade":            {base: "v1.1.0", contract: needing("{name: base, constraint: <1.1}"), want: "base v1.1.0, tool v1.0.0"},
		"no new major":            {base: "v1.0.0", contract: needing("{name: base, constraint: ^2}"), want: "base v1.0.0, tool v1.0.0"},
		"a major on request":      {base: "v1.0.0", contract: needing("{name: base, constraint: ^2}"), choice: major(1), want: "base v2.0.0, tool v1.1.0"},
		"too new for the cluster": {contract: needing("{name: base, constraint: ~1.2}"), want: "tool v1.0.0", log: "whose v1.2.0 does not fit: it needs Deckhouse"},
		"one of two is missing":   {contract: needing("{name: base}, {name: gone}"), want: "tool v1.0.0"},
		"two that disagree":       {contract: needing("{name: base, constraint: ^2}, {name: middle}"), want: "tool v1.0.0"},
		"moved by a later one":    {base: "v1.0.0", contract: needing("{name: base, constraint: ~1.0}, {name: middle}"), want: "base v1.0.0, tool v1.0.0"},
		"cycle":                   {contract: needing("{name: loop}"), want: "tool v1.0.0", log: "cycle: tool -> loop -> tool"},
		"flags that d8 refuses":   {contract: "flags: [--all]", want: "tool v1.0.0", log: "flags is not a list"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, tag := range []string{"v1.0.0", "v1.1.0", "v2.0.0", "v3.0.0-rc.1"} {
				w.publish("base", tag, "")
			}
			w.publish("base", "v1.2.0", "requirements: {deckhouse: {constraint: '>=9'}}")
			w.publish("middle", "v1.0.0", needing("{name: base, constraint: ^1.1}"))
			w.publish("loop", "v1.0.0", needing("{name: tool}"))
			w.publish("tool", "v1.0.0", "")
			w.publish("tool", "v1.1.0", c.contract)
			if c.base != "" {
				w.must(w.install("base", exact(c.base)))
			}
			w.must(w.install("tool", c.choice))
			w.wantInstalled(c.want)
			w.wantLog(c.log)
		})
	}
}

func TestFailureInstallsNoNeededPlugin(t *testing.T) {
	w := newWorld(t)
	w.have("tool", "v1.0.0", "")
	w.publish("base", "v1.0.0", "")
	w.proxy.Push(toolImage, "v1.1.0", rpptest.Image{Contract: needing("{name: base}"), Layer: w.layer("plugin", "exit 1")})
	before := w.disk()
	w.wantError(w.install("tool", Choice{}), "does not run")
	w.wantDisk(before)
}

func TestNoStrayFileLiesAmongTheContractsDuringADownload(t *testing.T) {
	w := newWorld(t)
	w.have("other", "v1.0.0", "")
	w.publish("base", "v1.0.0", "")
	seen := filepath.Join(t.TempDir(), "seen")
	list := fmt.Sprintf("ls -A %q >%q", filepath.Dir(w.Root.contract("tool")), seen)
	w.proxy.Push(toolImage, "v1.0.0", rpptest.Image{Contract: needing("{name: base}"), Layer: w.layer("plugin", list)})
	w.must(w.install("tool", Choice{}))
	if got, err := os.ReadFile(seen); string(got) != "other.json\n" {
		t.Errorf("while tool was tried, the folder held %q, %v", got, err)
	}
}

func TestNeededPluginWhoseVersionD8CannotRead(t *testing.T) {
	for _, c := range []struct {
		script, need string
		warns        bool
	}{
		{"echo base version v1.0.0", "{name: base, constraint: ^1}", true},
		{"echo base version v1.0.0", "{name: base}", false},
		{"echo v1.0.0; echo deprecated >&2", "{name: base, constraint: ^1}", false},
	} {
		w := newWorld(t)
		w.proxy.Push("deckhouse-cli/plugins/base", "v1.0.0", rpptest.Image{Layer: w.layer("plugin", c.script)})
		w.have("tool", "v1.0.0", needing(c.need))
		if strings.Contains(w.log.String(), "d8 will not run tool v1.0.0: plugin base prints") != c.warns {
			t.Errorf("%+v:\n%s", c, &w.log)
		}
	}
}

func TestUnreadableVersionBreaksNoPluginThatRuns(t *testing.T) {
	publishWordyBase := func(w *world, tag string) {
		w.proxy.Push("deckhouse-cli/plugins/base", tag, rpptest.Image{Layer: w.layer("plugin", "echo base version "+tag)})
	}
	t.Run("a new constraint", func(t *testing.T) {
		w := newWorld(t)
		publishWordyBase(w, "v1.0.0")
		w.must(w.install("base", Choice{}))
		w.have("tool", "v1.0.0", "")
		w.publish("tool", "v1.1.0", needing("{name: base, constraint: ^1}"))
		before := w.disk()
		w.wantError(w.install("tool", Choice{}), "d8 would no longer run tool: plugin base prints")
		w.wantDisk(before)
		w.must(w.install("tool", exact("v1.1.0")))
		w.wantLog("d8 will not run tool v1.1.0")
	})
	t.Run("a new build of the needed plugin", func(t *testing.T) {
		w := newWorld(t)
		w.have("base", "v1.0.0", "")
		w.have("tool", "v1.0.0", needing("{name: base, constraint: ^1}"))
		publishWordyBase(w, "v1.1.0")
		w.wantError(w.install("base", Choice{}), "d8 would no longer run tool")
		w.wantInstalled("base v1.0.0, tool v1.0.0")
	})
}

func TestNeededPluginsContractHoldsForThePluginThatNeedsIt(t *testing.T) {
	w := newWorld(t)
	w.have("base", "v1.0.0", "")
	w.have("tool", "v1.0.0", "")
	w.publish("base", "v1.1.0", "requirements: {plugins: {conditional: [{name: tool, constraint: '<1.1'}]}}")
	w.publish("tool", "v1.1.0", needing("{name: base, constraint: '>=1.1'}"))
	w.must(w.install("tool", Choice{}))
	w.wantInstalled("base v1.0.0, tool v1.0.0")
}

func TestExactVersionExcusesNoNeededPlugin(t *testing.T) {
	w := newWorld(t)
	w.have("base", "v1.0.0", "")
	w.Cluster.Deckhouse = func() (string, error) { return "", rpp.GapError{Object: "Deployment", Reason: "not allowed (403)"} }
	w.publish("base", "v1.1.0", "")
	w.publish("base", "v1.2.0", "requirements: {deckhouse: {constraint: '>=9'}}")
	w.publish("tool", "v1.0.0", needing("{name: base, constraint: '>=1.1'}"))
	w.must(w.install("tool", exact("v1.0.0")))
	w.wantInstalled("base v1.1.0, tool v1.0.0")
}

func TestVersionThatStaysIsHeldToItsContract(t *testing.T) {
	w := newWorld(t)
	w.publish("base", "v1.0.0", "")
	w.have("tool", "v1.0.0", "requirements: {deckhouse: {constraint: <2}, plugins: {mandatory: [{name: base}]}}")
	w.must(w.Remove("base"))
	change, err := w.Update(t.Context(), "tool", Choice{})
	if want := "base v1.0.0 is installed at " + w.Root.current("base") + "\ntool stays at v1.0.0"; err != nil || change.String() != want {
		t.Errorf("got %q, %v", change, err)
	}
	w.Cluster.Deckhouse = func() (string, error) { return "v2.0.0", nil }
	w.must(w.install("tool", Choice{}))
	w.wantLog("d8 will not run tool v1.0.0: it needs Deckhouse <2, not v2.0.0")
}

func TestForce(t *testing.T) {
	w := newWorld(t)
	w.have("tool", "v1.0.0", "")
	w.must(os.WriteFile(w.Root.current("tool"), []byte("#!/bin/sh\necho edited\n"), 0o600))
	w.must(w.install("tool", Choice{}))
	w.wantRuns(w.Root.current("tool"), "edited")
	w.Force = true
	w.must(w.install("tool", Choice{}))
	w.wantInstalled("tool v1.0.0")
	w.publish("tool", "v1.0.0", "requirements: {deckhouse: {constraint: '>=9'}}")
	w.wantError(w.install("tool", Choice{}), "it needs Deckhouse >=9")
}

func TestTagsAreThoseOfD8(t *testing.T) {
	for _, c := range []struct{ tags, want string }{
		{"v1.1.0 v1.2 latest", "v1.2"},
		{"v1.76.0 v1.77.0-main v1.78.0-RC1 v1.78.0-preview v1.78.0-snapshot.2", "v1.77.0-main"},
		{"v1.77.0-main v1.77.0", "v1.77.0"},
		{"1.9.0 v2", "v2"},
	} {
		w := newWorld(t)
		for tag := range strings.FieldsSeq(c.tags) {
			w.publish("tool", tag, "")
		}
		w.must(w.install("tool", Choice{}))
		w.wantInstalled("tool " + c.want)
	}
}

func TestVersionWithoutABuildIsPassedOver(t *testing.T) {
	w := newWorld(t)
	elsewhere := rpptest.Index{Platforms: map[string]rpptest.Image{"aix-ppc64": {}}}
	w.publish("tool", "v1.0.0", "")
	w.proxy.PushIndex(toolImage, "v1.1.0", elsewhere)
	for _, tag := range []string{"v1.0.0", "v1.0.1-main"} {
		w.proxy.Push("deckhouse-cli", tag, rpptest.Image{Layer: w.layer("d8", "echo "+tag)})
	}
	w.proxy.PushIndex("deckhouse-cli", "v1.1.0", elsewhere)
	cli, err := OpenCLI(w.Source, "")
	w.must(err)
	for range 2 { // The second time, v1.0.0 stays.
		w.must(w.install("tool", Choice{}))
		w.wantInstalled("tool v1.0.0")
		_, err = cli.Switch(t.Context(), Choice{})
		w.must(err)
		w.wantRuns(cli.current(), "v1.0.0")
	}
	w.wantLog("tool: skipped v1.1.0: there is no build for " + platform)
	w.wantLog("d8: skipped v1.1.0: there is no build for " + platform)
}

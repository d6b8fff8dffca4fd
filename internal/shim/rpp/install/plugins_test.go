//go:build unix

package install

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"precast.dev/precast/internal/shim/rpp/rpptest"
)

func TestLayoutIsD8s(t *testing.T) {
	w := newWorld(t)
	w.have("tool", "v1.2.0", "version: dev\nflags: [{name: --all}]\nrequirements: {kubernetes: {constraint: '>=1.30'}}")
	w.wantDisk(map[string]string{
		"": "", "/root": "", "/root/cache": "", "/root/cache/contracts": "",
		"/root/plugins": "", "/root/plugins/tool": "", "/root/plugins/tool/v1": "",
		"/root/plugins/tool/v1/tool": "#!/bin/sh\necho v1.2.0\n",
		"/root/plugins/tool/current": "-> " + w.home + "/root/plugins/tool/v1/tool",
		"/root/cache/contracts/tool.json": `{"flags":[{"name":"--all"}],"name":"tool",` +
			`"requirements":{"kubernetes":{"constraint":"\u003e=1.30"}},"version":"v1.2.0"}` + "\n",
	})
	w.wantLog("downloading tool v1.2.0 (")
}

func TestVersionChoice(t *testing.T) {
	for name, c := range map[string]struct {
		installed       string
		choice          Choice
		want, log, fail string
	}{
		"newest stable":               {want: "v2.0.0"},
		"update stays in its major":   {installed: "v1.2.0", want: "v1.10.0", log: "--use-major 2"},
		"another major":               {installed: "v1.2.0", choice: major(2), want: "v2.0.0"},
		"an older major on request":   {installed: "v2.0.0", choice: major(1), want: "v1.10.0"},
		"no implicit downgrade":       {installed: "v2.1.0-rc.1", want: "v2.1.0-rc.1"},
		"none by naming the major":    {installed: "v2.1.0-rc.1", choice: major(2), want: "v2.1.0-rc.1"},
		"explicit downgrade, no v":    {installed: "v1.10.0", choice: exact("1.2.0"), want: "v1.2.0"},
		"major with only pre-release": {choice: major(3), fail: "major 3 has no stable version"},
		"unpublished":                 {choice: exact("v1.3.0"), fail: "not published; the newest are v3.0.0-rc.1, v2.1.0-rc.1"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			for _, tag := range []string{"latest", "20260101", "v1.10.0", "v2.0.0", "v1.2.0", "v2.1.0-rc.1", "v3.0.0-rc.1"} {
				w.publish("tool", tag, "")
			}
			if c.installed != "" {
				w.must(w.install("tool", exact(c.installed)))
			}
			err := w.install("tool", c.choice)
			if c.fail != "" {
				w.wantError(err, c.fail)
				return
			}
			w.must(err)
			w.wantRuns(w.Root.current("tool"), c.want)
			w.wantLog(c.log)
		})
	}
}

func TestLostContractCausesNoDowngrade(t *testing.T) {
	w := newWorld(t)
	w.publish("tool", "v1.0.0", "")
	w.have("tool", "v1.1.0-rc.1", "")
	w.must(os.Remove(w.Root.contract("tool")))
	w.must(w.install("tool", Choice{}))
	w.wantRuns(w.Root.current("tool"), "v1.1.0-rc.1")
}

func TestFailureLeavesTheOldVersion(t *testing.T) {
	fault := func(faults rpptest.Faults) func(*world, string) {
		return func(w *world, _ string) { w.proxy.SetFaults(faults) }
	}
	image := func(build func(*world) rpptest.Image) func(*world, string) {
		return func(w *world, tag string) { w.proxy.Push(toolImage, tag, build(w)) }
	}
	script := func(program, text string) func(*world, string) {
		return image(func(w *world) rpptest.Image { return rpptest.Image{Layer: w.layer(program, text)} })
	}
	for name, c := range map[string]struct {
		spoil func(w *world, tag string)
		want  string
	}{
		"cut download":   {fault(rpptest.Faults{CutDownload: true}), "stopped after"},
		"wrong digest":   {fault(rpptest.Faults{WrongDigest: true}), "but the manifest says"},
		"wrong manifest": {fault(rpptest.Faults{WrongManifest: true}), "digest"},
		"another release's manifest": {func(w *world, _ string) {
			w.proxy.SetFaults(rpptest.Faults{ContentDigest: w.proxy.Push(toolImage, "other", rpptest.Image{})})
		}, "which is not the " + platform + " build"},
		"no build for this platform": {func(w *world, tag string) {
			w.proxy.PushIndex(toolImage, tag, rpptest.Index{Platforms: map[string]rpptest.Image{"aix-ppc64": {}}})
		}, "not found"},
		"program fails": {script("plugin", "echo broken; exit 3"), "exit status 3: broken"},
		"program hangs": {func(w *world, tag string) {
			usual := runTimeout
			runTimeout = 50 * time.Millisecond
			w.Cleanup(func() { runTimeout = usual })
			script("plugin", "exec sleep 30")(w, tag)
		}, "no answer to --version"},
		"no program":     {script("other", ""), "no regular file named plugin"},
		"not an archive": {image(func(*world) rpptest.Image { return rpptest.Image{Layer: []byte("only some text")} }), "gzip"},
		"contract is not base64": {image(func(*world) rpptest.Image {
			return rpptest.Image{Annotations: map[string]string{"contract": "!"}}
		}), "not base64"},
		"contract is malformed": {image(func(*world) rpptest.Image { return rpptest.Image{Contract: "requirements: 1"} }), "malformed"},
		"the last swap fails": {func(w *world, _ string) {
			w.must(os.MkdirAll(filepath.Join(w.Root.current("tool")+".old", "in-the-way"), 0o755))
		}, "current.old"},
		"d8 holds the lock": {func(w *world, _ string) {
			w.must(os.WriteFile(filepath.Join(w.Root.folder("tool"), "install.lock"), nil, 0o644))
		}, "another install holds"},
	} {
		for _, tag := range []string{"v1.1.0", "v2.0.0"} {
			t.Run(name+"/"+tag, func(t *testing.T) {
				w := newWorld(t)
				w.have("tool", "v1.0.0", "description: old")
				// The disk would show it if this were run.
				trace := w.layer("plugin", fmt.Sprintf("touch %q", filepath.Join(w.home, "ran")))
				if name == "the last swap fails" {
					trace = w.layer("plugin", "")
				}
				w.proxy.PushIndex(toolImage, tag, rpptest.Index{Contract: "description: new", Platforms: map[string]rpptest.Image{platform: {Layer: trace}}})
				c.spoil(w, tag)
				before := w.disk()
				w.wantError(w.install("tool", exact(tag)), c.want)
				w.wantDisk(before)
				w.wantRuns(w.Root.current("tool"), "v1.0.0")
			})
		}
	}
}

func TestArchivePathsAndLinksAreNotUsed(t *testing.T) {
	w := newWorld(t)
	w.proxy.Push(toolImage, "v1.0.0", rpptest.Image{Layer: rpptest.Archive(t,
		rpptest.File{Name: "plugin", Link: "elsewhere"},
		rpptest.File{Name: "../../stray", Content: "stray"},
		rpptest.File{Name: "../../plugin", Content: "#!/bin/sh\n[ \"$1\" != --version ] && echo first\n"},
		rpptest.File{Name: "bin/plugin", Content: "#!/bin/sh\necho second\n"},
	)})
	w.must(w.install("tool", Choice{}))
	w.wantRuns(w.Root.current("tool"), "first")
	for path := range w.disk() {
		if base := filepath.Base(path); base == "stray" || base == "plugin" {
			t.Errorf("%s was written", path)
		}
	}
}

func TestContractOfAnIndexFallsBackToItsFirstChild(t *testing.T) {
	w := newWorld(t)
	w.proxy.PushIndex(toolImage, "v1.0.0", rpptest.Index{Platforms: map[string]rpptest.Image{
		"aix-ppc64": {Contract: `{"description": "first"}`}, platform: {Contract: `{"description": "second"}`},
	}})
	contract, err := w.Source.Contract(t.Context(), "tool", Choice{})
	if err != nil || contract.Description != "first" || contract.Name != "tool" || contract.Version != "v1.0.0" {
		t.Errorf("got %+v, %v", contract, err)
	}
}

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
	w.wantLog("passed over v1.3.0: the installed plugin user needs tool <1.3")
	w.wantLog("passed over v1.2.0: it needs Kubernetes")
	w.wantError(w.install("tool", exact("v1.3.0")), "requirements are not met")
}

func TestProgressIsRedrawnOnlyOnATerminal(t *testing.T) {
	for _, terminal := range []bool{false, true} {
		w := newWorld(t)
		w.Source.Terminal = terminal
		w.have("tool", "v1.0.0", "")
		if log := w.log.String(); strings.Contains(log, "\r") != terminal || strings.HasSuffix(log, " 100%\n") != terminal {
			t.Errorf("terminal %t: %q", terminal, log)
		}
	}
}

//go:build unix

package install

import (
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
		"update stays in its major":   {installed: "v1.2.0", want: "v1.10.0", log: "tool v2.0.0 is a new major version: --use-major 2"},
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
			for _, tag := range []string{"latest", "v1.10.0", "v2.0.0", "v1.2.0", "v2.1.0-rc.1", "v3.0.0-rc.1"} {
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

func TestInstallRepairsTheVersionThatStays(t *testing.T) {
	w := newWorld(t)
	w.have("tool", "v1.0.0", "description: whole")
	whole := w.disk()
	w.must(os.WriteFile(w.Root.current("tool"), []byte("junk"), 0o600))
	w.proxy.SetFaults(rpptest.Faults{CutDownload: true})
	w.wantError(w.install("tool", Choice{}), "v1.0.0 does not run")
	w.proxy.SetFaults(rpptest.Faults{})
	w.must(w.install("tool", Choice{}))
	w.wantDisk(whole)
	w.must(os.Remove(w.Root.contract("tool")))
	w.must(w.install("tool", Choice{}))
	w.wantDisk(whole)
}

func TestInstallKilledBeforeItsLinkIsFinishedByTheNext(t *testing.T) {
	w := newWorld(t)
	w.have("tool", "v1.0.0", "")
	w.have("tool", "v2.0.0", "")
	w.must(writeLink(w.Root.current("tool"), w.Root.binary("tool", exact("v1.0.0").Version)))
	w.must(w.install("tool", major(2)))
	w.wantRuns(w.Root.current("tool"), "v2.0.0")
}

func TestUnknownPlugin(t *testing.T) {
	w := newWorld(t)
	w.wantError(w.install("tool", Choice{}), "the proxy has no tool: check the name")
}

func TestDownloadNeedsNoDigestHeader(t *testing.T) {
	w := newWorld(t)
	w.proxy.SetFaults(rpptest.Faults{NoContentDigest: true})
	w.have("tool", "v1.0.0", "")
	w.wantRuns(w.Root.current("tool"), "v1.0.0")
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
		}, "no build for " + platform + ", only for aix-ppc64"},
		"wrong digest, and no header": {fault(rpptest.Faults{WrongDigest: true, NoContentDigest: true}), "but the manifest says"},
		"program fails":               {script("plugin", "echo broken; exit 3"), "exit status 3: broken"},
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

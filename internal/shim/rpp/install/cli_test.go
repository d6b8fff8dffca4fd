//go:build unix

package install

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"precast.dev/precast/internal/shim/rpp/rpptest"
	"precast.dev/precast/internal/testenv/ordered"
)

// d8 publishes some versions, and returns the manager of an entry that does not exist yet.
func (w *world) d8() *CLI {
	for _, tag := range []string{"v0.1.0", "v0.2.0", "v0.3.0-rc.1", "v1.0.0"} {
		w.proxy.Push("deckhouse-cli", tag, rpptest.Image{Layer: w.layer("d8", "echo "+tag)})
	}
	c, err := OpenCLI(w.Source, filepath.Join(w.home, "bin", "d8"))
	w.must(err)
	return c
}

func (w *world) switchTo(c *CLI, choice Choice) error {
	_, err := c.Switch(w.Context(), choice)
	return err
}

func TestCLIUpdateKeepsTheFirstBinaryAndItsMajor(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(writeFile(c.entry, strings.NewReader("#!/bin/sh\necho v0.1.0\n"), 0o755))
	w.must(w.switchTo(c, Choice{}))
	w.wantRuns(c.entry, "v0.2.0")
	w.must(w.switchTo(c, major(1)))
	w.wantRuns(c.entry, "v1.0.0")
	w.wantRuns(c.entry+".old", "v0.1.0")
	w.wantRuns(filepath.Join(w.home, ".deckhouse-cli/cli/current"), "v1.0.0")
	w.wantRuns(filepath.Join(w.home, ".deckhouse-cli/cli/versions/v0.2.0/d8"), "v0.2.0")

	w.proxy.Close()
	w.must(w.switchTo(c, exact("v0.2.0")))
	w.wantRuns(c.entry, "v0.2.0")
}

func TestCLIIsNotDowngraded(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(writeFile(c.entry, strings.NewReader("#!/bin/sh\necho v0.9.0\n"), 0o755))
	w.must(w.switchTo(c, Choice{}))
	w.wantRuns(c.entry, "v0.9.0")
	w.must(writeFile(c.entry, strings.NewReader("#!/bin/sh\necho dev\n"), 0o755))
	w.wantError(w.switchTo(c, Choice{}), "is unknown")
}

func TestCLIFailureLeavesTheOldVersion(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(w.switchTo(c, exact("v0.1.0")))
	before := w.disk()
	for want, faults := range ordered.ByKey(map[string]rpptest.Faults{"stopped after": {CutDownload: true}, "the manifest says": {WrongDigest: true}}) {
		w.proxy.SetFaults(faults)
		w.wantError(w.switchTo(c, Choice{}), want)
		w.wantDisk(before)
	}
	w.wantRuns(c.entry, "v0.1.0")
}

func TestCLIWithoutAnEntryOnlyFillsTheStore(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	c.entry = ""
	w.must(w.switchTo(c, Choice{}))
	w.wantRuns(c.current(), "v1.0.0")
	w.wantLog("--d8-path")

	c.entry = filepath.Join(w.home, "bin", "d8")
	change, err := c.Switch(w.Context(), Choice{})
	if err != nil || change.String() != "d8 v1.0.0 is installed at "+c.entry {
		t.Fatalf("following that advice: %v, %v", change, err)
	}
	w.wantRuns(c.entry, "v1.0.0")
}

func TestCLIOverwritesNoEarlierBackup(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(writeFile(c.entry+".old", strings.NewReader("#!/bin/sh\necho earlier\n"), 0o755))
	w.must(writeFile(c.entry, strings.NewReader("#!/bin/sh\necho v0.1.0\n"), 0o755))
	w.must(w.switchTo(c, Choice{}))
	w.wantRuns(c.entry+".old", "earlier")
	w.wantRuns(c.entry+".old.2", "v0.1.0")
	w.wantLog("kept as " + c.entry + ".old.2")
}

func TestCLIWarnsOfASharedEntryInAPrivateHome(t *testing.T) {
	for _, c := range []struct {
		mode          os.FileMode
		shared, warns bool
	}{{0o700, true, true}, {0o755, true, false}, {0o700, false, false}} {
		w := newWorld(t)
		d8 := w.d8()
		w.must(os.Chmod(w.home, c.mode))
		if c.shared {
			d8.entry = filepath.Join(t.TempDir(), "d8")
		}
		w.must(w.switchTo(d8, Choice{}))
		if strings.Contains(w.log.String(), "other users cannot") != c.warns {
			t.Errorf("%+v: %s", c, &w.log)
		}
	}
}

func TestCLIRefusesWhatIsNotAnEntry(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(w.switchTo(c, Choice{}))
	self, err := os.Executable()
	w.must(err)
	w.must(writeLink(c.entry, self))
	folder := filepath.Dir(c.entry)
	w.must(writeLink(folder+"-link", folder))
	before := w.disk()
	for entry, want := range ordered.ByKey(map[string]string{
		c.entry: "precast-shim itself", c.binary("v1.0.0"): "a stored version", folder: "is not a file", folder + "-link": "is not a file",
	}) {
		c.entry = entry
		w.wantError(w.switchTo(c, exact("v1.0.0")), want)
		w.wantDisk(before)
	}
}

func TestCLIRepairsItsBinaryWithinItsMajor(t *testing.T) {
	for name, damage := range map[string]func(path string) error{
		"broken":  func(path string) error { return os.WriteFile(path, []byte("junk"), 0o600) },
		"deleted": os.Remove,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			c := w.d8()
			w.must(w.switchTo(c, exact("v0.2.0")))
			for _, choice := range []Choice{{}, exact("v0.2.0")} {
				w.must(damage(c.binary("v0.2.0")))
				w.must(w.switchTo(c, choice))
				w.wantRuns(c.entry, "v0.2.0")
			}
		})
	}
}

func TestCLIDoesNotDowngradeAnotherLink(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(w.switchTo(c, major(1)))
	first := c.entry
	c.entry = filepath.Join(w.home, "other")
	w.must(writeFile(c.entry, strings.NewReader("#!/bin/sh\necho v0.1.0\n"), 0o755))
	w.wantError(w.switchTo(c, Choice{}), "which is at v1.0.0")
	w.wantRuns(first, "v1.0.0")
	w.must(w.switchTo(c, major(0)))
	w.wantLog("has also switched from v1.0.0 to v0.2.0")
}

func TestCLILeavesTheUsersOtherFiles(t *testing.T) {
	w := newWorld(t)
	c := w.d8()
	w.must(writeFile(c.entry+".new", strings.NewReader("#!/bin/sh\necho mine\n"), 0o755))
	w.must(w.switchTo(c, Choice{}))
	w.wantRuns(c.entry+".new", "mine")
}

func TestPrintedVersion(t *testing.T) {
	for script, want := range map[string]string{
		"echo d8 version v0.13.1":                 "v0.13.1",
		"echo 'Version:\"1.2.3-rc.1+abc\"'":       "1.2.3-rc.1",
		"echo this is 1.2.3.":                     "1.2.3",
		"echo v1.2.3 >&2":                         "v1.2.3",
		"echo 9.9.9 is out >&2; echo v1.2.3":      "v1.2.3",
		"echo 'local-dev (go1.24.3) at 10.0.0.1'": "unknown",
	} {
		w := newWorld(t)
		program := filepath.Join(w.home, "d8")
		w.must(writeFile(program, strings.NewReader("#!/bin/sh\n"+script+"\n"), 0o755))
		if got, err := askVersion(t.Context(), program); err != nil || got.String() != want {
			t.Errorf("%s: got %s, %v; want %s", script, got, err, want)
		}
	}
}

//go:build unix

package install

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/rpptest"
)

const toolImage = "deckhouse-cli/plugins/tool"

// world is a proxy, a home and a plugin root of one test's own.
type world struct {
	*testing.T
	*Plugins
	proxy *rpptest.Server
	home  string
	log   strings.Builder
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, proxy: rpptest.Start(t, rpptest.Options{}), home: t.TempDir()}
	t.Setenv("HOME", w.home)
	ca := filepath.Join(t.TempDir(), "ca.crt")
	w.must(os.WriteFile(ca, w.proxy.CA(), 0o600))
	w.Plugins = &Plugins{
		Root: Root(filepath.Join(w.home, "root")),
		Cluster: Cluster{
			Kubernetes: func() (string, error) { return "v1.30.2-eks-1", nil },
			Deckhouse:  func() (string, error) { return "v1.72.0-main+abc", nil },
			Modules: func() (map[string]string, error) {
				return map[string]string{"on": "v1.4.0", "bare": "", "early": "v2.0.0-rc.1"}, nil
			},
		},
		Source: &Source{Log: &w.log, Connect: func() (*rpp.Client, error) {
			return rpp.Connect(t.Context(), &rest.Config{Host: w.proxy.URL}, rpp.Options{Endpoint: w.proxy.URL, CAFile: ca})
		}},
	}
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) wantError(err error, text string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		w.Fatalf("got error %v, want one with %q", err, text)
	}
}

func (w *world) wantLog(text string) {
	w.Helper()
	if !strings.Contains(w.log.String(), text) {
		w.Errorf("the log lacks %q:\n%s", text, &w.log)
	}
}

func (w *world) wantRuns(program, version string) {
	w.Helper()
	if output, err := exec.Command(program).Output(); err != nil || strings.TrimSpace(string(output)) != version {
		w.Fatalf("%s prints %q, %v; want %s", program, output, err, version)
	}
}

func (w *world) layer(program, script string) []byte {
	return rpptest.Archive(w, rpptest.File{Name: "usr/bin/" + program, Content: "#!/bin/sh\n" + script + "\n"})
}

func (w *world) publish(name, tag, contract string) {
	w.proxy.PushIndex("deckhouse-cli/plugins/"+name, tag, rpptest.Index{Contract: contract, Platforms: map[string]rpptest.Image{
		"aix-ppc64": {Layer: w.layer("plugin", "exit 1")},
		platform:    {Layer: w.layer("plugin", "echo "+tag)},
	}})
}

func (w *world) install(name string, choice Choice) error {
	_, err := w.Install(w.Context(), name, choice)
	return err
}

func (w *world) have(name, tag, contract string) {
	w.Helper()
	w.publish(name, tag, contract)
	w.must(w.install(name, exact(tag)))
}

func exact(tag string) Choice {
	version, _ := ParseVersion(tag)
	return Choice{Version: version}
}

func major(n uint64) Choice { return Choice{Major: &n} }

// disk returns every path in the home, with its content or its link's destination.
func (w *world) disk() map[string]string {
	found := map[string]string{}
	w.must(filepath.WalkDir(w.home, func(path string, _ fs.DirEntry, err error) error {
		content, _ := os.ReadFile(path)
		if destination, err := os.Readlink(path); err == nil {
			content = []byte("-> " + destination)
		}
		found[strings.TrimPrefix(path, w.home)] = string(content)
		return err
	}))
	return found
}

func (w *world) wantDisk(want map[string]string) {
	w.Helper()
	if got := w.disk(); !maps.Equal(got, want) {
		w.Errorf("on disk:\n%q\nwant:\n%q", got, want)
	}
}

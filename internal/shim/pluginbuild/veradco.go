package pluginbuild

import "path"

const (
	veradcoModule = "github.com/smart-duck/veradco"
	// veradcoSymbol is the variable that a plugin for veradco exports.
	veradcoSymbol = "VeradcoPlugin"
	// veradcoEntry joins the user's file, so its import has a name that theirs will not use.
	veradcoEntry = `package main

import precastAdapter "` + veradcoModule + `/adapter"

func init() { precastAdapter.Serve(&VeradcoPlugin, (&VeradcoPlugin).Init) }
`
)

// adapterImports are what the adapter needs, whether or not the plugin does.
var adapterImports = []string{"k8s.io/api/admission/v1", "k8s.io/apimachinery/pkg/runtime"}

// standIns gives the folders of veradco's module that each file serves: its packages have moved twice, and plugins import any of the places.
var standIns = map[string][]string{
	"adapter.go":             {"adapter"},
	"admissioncontroller.go": {".", "admissioncontroller", "veradco", "veradco/admissioncontroller"},
	"kres.go":                {"kres", "veradco/kres"},
	"plugin.go":              {"plugin", "veradco/plugin"},
}

// addVeradco adds what turns a plugin for veradco into a module: the stand-ins, the call of the adapter and, as a .so needs none, main.
func (w workspace) addVeradco(hasMain bool) {
	for file, folders := range standIns {
		for _, folder := range folders {
			w[path.Join("veradco", folder, file)] = embedded("veradco/" + file)
		}
	}
	w["veradco_adapter.go"] = []byte(veradcoEntry)
	if !hasMain {
		w["veradco_adapter.go"] = []byte(veradcoEntry + "\nfunc main() {}\n")
	}
}

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/testenv/badge"
	"precast.dev/precast/internal/testenv/scripttest"
)

var update = scripttest.Update

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"precast": main, "precast-with-badge": func() {
		registry.Definitions = append(registry.Definitions, badge.Definition)
		main()
	}})
}

func TestScripts(t *testing.T) {
	scripttest.Run(t, scripttest.Commands{"resave": resave, "buildplugin": buildPlugin})
}

package main

import (
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"precast.dev/precast/internal/testenv/scripttest"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"precast-shim": main}) }

func TestScripts(t *testing.T) { scripttest.Run(t, nil) }

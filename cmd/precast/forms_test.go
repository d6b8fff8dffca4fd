package main

import (
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"
)

// resave copies a file into a form that a script cannot hold: resave FORM FROM TO
func resave(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) != 3 {
		ts.Fatalf("usage: resave FORM FROM TO")
	}
	text := ts.ReadFile(args[1])
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	switch args[0] {
	case "bom":
		text = "\uFEFF" + text
	case "crlf":
		text = crlf
	case "powershell":
		var err error
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
		ts.Check(err)
	case "no-final-newline":
		text = strings.TrimSuffix(text, "\n")
	default:
		ts.Fatalf("unknown form %q", args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[2]), []byte(text), 0o600))
}

package pluginbuild

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"
	"strconv"
	"strings"
)

// outline is what a build needs to know of a plugin's source.
type outline struct {
	forVeradco, hasMain bool
	// imports leaves out the standard library, and the packages that the build supplies.
	imports []string
}

// readOutline rejects source that is not a plugin, before the build would download its imports.
func readOutline(name string, source []byte) (outline, error) {
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		return outline{}, err
	}
	if file.Name.Name != "main" {
		return outline{}, fmt.Errorf("%s is package %s: a plugin is package main", name, file.Name.Name)
	}
	declared := topLevelNames(file)
	o := outline{forVeradco: true, hasMain: slices.Contains(declared, "main")}
	for _, spec := range file.Imports {
		path, _ := strconv.Unquote(spec.Path.Value)
		if host, _, _ := strings.Cut(path, "/"); path == sdkImport {
			o.forVeradco = false
		} else if strings.Contains(host, ".") && !isSupplied(path) {
			o.imports = append(o.imports, path)
		}
	}
	if o.forVeradco {
		if !slices.Contains(declared, veradcoSymbol) {
			return outline{}, fmt.Errorf("%s does not import %s, and has no variable %s: see docs/plugins.md", name, sdkImport, veradcoSymbol)
		}
		o.imports = append(o.imports, adapterImports...)
	}
	return o, nil
}

func topLevelNames(file *ast.File) (names []string) {
	ast.Inspect(file, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if n.Recv == nil {
				names = append(names, n.Name.Name)
			}
		case *ast.ValueSpec:
			for _, name := range n.Names {
				names = append(names, name.Name)
			}
		}
		return false
	})
	return names
}

// isSupplied reports whether the build brings its own copy of a package or module.
func isSupplied(path string) bool { return within(path, veradcoModule) || within(path, precastModule) }

func within(path, module string) bool { return strings.HasPrefix(path+"/", module+"/") }

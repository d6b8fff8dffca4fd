package internal_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "precast.dev/precast/"

// layers lists the folders from the top down. A package may import its own folder and those of later rows.
var layers = [][]string{
	{"cmd", "fn", "hack"},
	{"internal/shim"},
	{"internal/host", "internal/review"},
	{"internal/pipeline", "generators"},
	{"internal/files"},
	{"internal/domain"},
	{"internal/model"},
	{"internal/base", "schemas", "fn/plugin", "examples"},
}

func isBelow(file, folder string) bool { return file == folder || strings.HasPrefix(file, folder+"/") }

// layerOf returns the row and the folder of a package. The longest folder wins.
func layerOf(pkg string) (row int, folder string) {
	for i, folders := range layers {
		for _, f := range folders {
			if isBelow(pkg, f) && len(f) > len(folder) {
				row, folder = i, f
			}
		}
	}
	return row, folder
}

// productFiles returns the text of each Go file that is neither a test nor a helper of tests.
func productFiles(t *testing.T) map[string]string {
	t.Helper()
	root, files := os.DirFS(".."), map[string]string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch base := path.Base(name); {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (base[0] == '.' || base == "testdata" || base == "testenv" || strings.HasSuffix(base, "test")):
			return fs.SkipDir
		case strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go"):
			text, err := fs.ReadFile(root, name)
			files[name] = string(text)
			return err
		}
		return nil
	})
	if err != nil || len(files) == 0 {
		t.Fatalf("found %d files: %v", len(files), err)
	}
	return files
}

func forbidden(from, to string) string {
	fromRow, fromFolder := layerOf(from)
	toRow, toFolder := layerOf(to)
	switch {
	case fromFolder == "" || toFolder == "":
		return "one of them is in no layer"
	case toRow < fromRow && fromFolder != "examples":
		return "imports point down the layers"
	case toFolder == "generators" && from != "internal/pipeline/registry" && !isBelow(from, to) && !isBelow(to, from):
		return "only the registry imports a generator"
	case isBelow(to, "internal/shim/policy") && (isBelow(from, "internal/shim/apply") || isBelow(from, "internal/shim/controller")):
		return "the applier and the controller are given their policies"
	}
	return ""
}

func TestImportsPointDown(t *testing.T) {
	for name, text := range productFiles(t) {
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if to, isOurs := strings.CutPrefix(imported, module); isOurs {
				if why := forbidden(path.Dir(name), to); why != "" {
					t.Errorf("%s imports %s: %s", name, to, why)
				}
			}
		}
	}
}

// core is what must work for any generator.
var core = []string{
	"internal/base", "internal/model", "internal/files", "internal/pipeline", "internal/review", "internal/host",
	"internal/shim/apply", "internal/shim/controller", "internal/shim/kube",
}

const mostFilesNamingAGenerator = 10

func TestCoreKnowsNoGenerator(t *testing.T) {
	namesOne := regexp.MustCompile(`(?i)sveltos|rollouts|rolloutmanager|controllerscope|admissionpolicy|registrypackagesproxy|internal/domain/`)
	var naming []string
	for name, text := range productFiles(t) {
		if slices.ContainsFunc(core, func(folder string) bool { return isBelow(name, folder) }) && namesOne.MatchString(text) {
			naming = append(naming, name)
		}
	}
	if slices.Sort(naming); len(naming) > mostFilesNamingAGenerator {
		t.Errorf("%d files of the core name a generator, and %d may:\n%s", len(naming), mostFilesNamingAGenerator, strings.Join(naming, "\n"))
	}
}

package test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/testenv"
)

// A fix reaches its finding or error through many helpers, so every sentence in the product's code is held to what exists.
func TestFixesNameOnlyWhatExists(t *testing.T) {
	sentences, words := readStrings(t, "cmd", "fn", "generators", "internal")
	known := newVocabulary(t, words)
	for _, rule := range registry.Catalogue() {
		sentences[rule.Fix] = "the fix of " + string(rule.Code)
		if rule.Severity != finding.Warning && (strings.Contains(rule.Fix, "ignore this code") || strings.Contains(rule.Fix, "spec.ignore")) {
			t.Errorf("the fix of %s offers spec.ignore, which takes only warnings", rule.Code)
		}
	}
	for sentence, place := range sentences {
		for _, name := range known.unknownIn(sentence) {
			t.Errorf("%s: %q names %s, which does not exist; if it is another tool's, list it in vocabulary_test.go", place, sentence, name)
		}
	}

	// The check sees the code's texts, offline and in the shim, and not just the catalogue's.
	for _, sentence := range []string{"render without --generated-only", "pass either --namespaces or --namespace-selector"} {
		if sentences[sentence] == "" {
			t.Errorf("%q was not found in the code", sentence)
		}
	}
	for sentence, want := range map[string]string{
		"set spec.rollouts.skipConfigMap in the RenderConfig":  "spec.rollouts.skipConfigMap",
		"set spec.sveltos.aggregateRoles: false":               "spec.sveltos.aggregateRoles",
		"set spec.sveltos.mode: Override":                      "spec.sveltos.mode: Override",
		"remove it, and set ha.replicas":                       "ha.replicas",
		"set namespacedScope: true":                            "namespacedScope",
		"pass --allow-nothing":                                 "--allow-nothing",
		"run `precast render --prune`":                         "precast render --prune",
		"run precast adopt again":                              "precast adopt",
		"compile it with precast-shim plugin compile, and run": "precast-shim plugin compile",
		`annotate it precast.dev/foreign: "true"`:              "precast.dev/foreign",
	} {
		if got := known.unknownIn(sentence); !slices.Equal(got, []string{want}) {
			t.Errorf("in %q the check finds %q, want %s", sentence, got, want)
		}
	}
}

var (
	mention = regexp.MustCompile(`(?:^|[\s(` + "`" + `])(--[a-z][a-z0-9-]*[a-z0-9]\b[-*%]*|precast\.dev/[a-z][a-z0-9-]*|` +
		`[a-z][a-zA-Z0-9]*(?:(?:\[[^\]]*\])?\.[a-z][a-zA-Z0-9]*)*\b/?)(?:: ([A-Z]\w*))?`)
	index = regexp.MustCompile(`\[[^\]]*\]`)
	// invocation tells a command from a sentence about the program, such as "precast cannot know".
	invocation  = regexp.MustCompile(`(` + "`" + `|\b(?:run|rerun|use|it with|into) |\| |^ +)?\b(precast(?:-shim)?)((?: [^\s,;:|` + "`" + `]+)+)`)
	commandWord = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	// pluginPaths are within the configuration of a built-in plugin.
	pluginPaths = []string{"container.name", "container.image", "replacements.find", "replacements.replace"}
)

// unknownIn returns the flags, annotations, fields, values and commands that a sentence names in vain.
func (v vocabulary) unknownIn(sentence string) (unknown []string) {
	for _, match := range mention.FindAllStringSubmatch(sentence, -1) {
		name, value := index.ReplaceAllString(match[1], ""), match[2]
		exists := true
		switch {
		case slices.Contains(foreignNames, name) || strings.ContainsAny(name[len(name)-1:], "/-*%"):
		case strings.HasPrefix(name, "--"):
			exists = v.flags[name]
		case strings.HasPrefix(name, "precast.dev/"):
			exists = v.words[name] || v.words["%s"+strings.TrimPrefix(name, "precast.dev/")]
		case fileOrHost.MatchString(name) || celVariable.MatchString(name):
		case v.words["."+name] || slices.Contains(pluginPaths, name):
		case strings.Contains(name, ".") || name != strings.ToLower(name):
			var values []string
			if values, exists = v.fields[name]; value != "" && len(values) > 0 && !slices.Contains(values, value) {
				name, exists = name+": "+value, false
			}
		}
		if !exists {
			unknown = append(unknown, name)
		}
	}
	for line := range strings.Lines(sentence) {
		for _, match := range invocation.FindAllStringSubmatch(line, -1) {
			if name := v.unknownUse(match[2], strings.Fields(match[3]), match[1] != ""); name != "" {
				unknown = append(unknown, name)
			}
		}
	}
	return unknown
}

// unknownUse follows the words after a program's name down its commands, and then checks that command's own flags.
func (v vocabulary) unknownUse(program string, words []string, isQuoted bool) string {
	command := program
	for ; len(words) > 0 && commandWord.MatchString(words[0]) && v.commands[command].isGroup; words = words[1:] {
		next := command + " " + words[0]
		if _, exists := v.commands[next]; exists {
			command = next
		} else if isQuoted && !slices.Contains([]string{"as", "in", "on", "with"}, words[0]) {
			return next
		} else {
			return ""
		}
	}
	for i, word := range words {
		flag, _, _ := strings.Cut(strings.TrimRight(word, ".)"), "=")
		switch {
		case slices.Contains(foreignNames, flag):
			return "" // The program is an argument of another.
		case strings.HasPrefix(flag, "--") && len(flag) > 2 && !slices.Contains(v.commands[command].flags, flag):
			return command + " " + flag
		case commandWord.MatchString(word) && (i == 0 || !strings.HasPrefix(words[i-1], "-")):
			return "" // The sentence goes on.
		}
	}
	return ""
}

// readStrings returns the strings of the product's code: those of several words with their places, and the others.
// What is computed within a concatenation reads as %s.
func readStrings(t *testing.T, folders ...string) (sentences map[string]string, words map[string]bool) {
	t.Helper()
	sentences, words = map[string]string{}, map[string]bool{}
	root, files := testenv.Root(t), token.NewFileSet()
	for _, folder := range folders {
		check(t, filepath.WalkDir(filepath.Join(root, folder), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && strings.Contains(entry.Name(), "test"):
				return fs.SkipDir
			case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
				return nil
			}
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				return err
			}
			var inside ast.Node // the concatenation that was read last
			ast.Inspect(file, func(n ast.Node) bool {
				text, isText := textOf(n)
				field, isField := n.(*ast.Field)
				if isField && field.Tag != nil {
					name, _, _ := strings.Cut(reflect.StructTag(mustText(field.Tag)).Get("json"), ",")
					words["."+name] = true
				}
				if !isText {
					return !isField // A struct's tags are no sentences.
				}
				switch {
				case !strings.Contains(text, " "):
					words[text] = true
				case inside == nil || n.Pos() >= inside.End() || !strings.Contains(mustText(inside), text):
					inside = n
					sentences[text] = fmt.Sprintf("%s:%d", strings.TrimPrefix(path, root+"/"), files.Position(n.Pos()).Line)
				}
				return true
			})
			return nil
		}))
	}
	return sentences, words
}

func mustText(n ast.Node) string {
	text, _ := textOf(n)
	return text
}

func textOf(n ast.Node) (text string, isText bool) {
	switch n := n.(type) {
	case *ast.BasicLit:
		if text, err := strconv.Unquote(n.Value); err == nil && n.Kind == token.STRING {
			return text, true
		}
	case *ast.BinaryExpr:
		left, leftIsText := textOf(n.X)
		right, rightIsText := textOf(n.Y)
		if n.Op == token.ADD && (leftIsText || rightIsText) {
			return left + right, true
		}
	}
	return "%s", false
}

package input

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const listHead = "apiVersion: v1\nkind: List\nitems:\n"

// manifest returns an object of four lines.
func manifest(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func jsonManifest(name string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "` + name + `"}}`
}

func item(text string) string {
	return "- " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

func encoded(e encoding.Encoding, text string) string {
	wide, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return wide
}

// readIn reads text in batches of that size, so that small inputs can take the paths of large ones.
func readIn(batchBytes int, text string, isFunctionInput bool) result {
	r := newRun(Options{})
	r.batchBytes = batchBytes
	return (&source{run: r, name: "f.yaml", named: true, isFunctionInput: isFunctionInput}).read([]byte(text))
}

func asJSON(objects []*object.Object) string {
	var lines []string
	for _, o := range objects {
		lines = append(lines, string(node.JSON(o.Node)))
	}
	return strings.Join(lines, "\n")
}

func places(findings finding.List) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, fmt.Sprintf("%s %s %s; %s", f.Position(), f.Code, f.Message, f.Fix))
	}
	return strings.Join(lines, "\n")
}

func mustRead(t *testing.T, text string) []*object.Object {
	t.Helper()
	objects, findings := Stream("f.yaml", strings.NewReader(text), Options{})
	if len(findings) > 0 {
		t.Fatal(places(findings))
	}
	return objects
}

func TestFormsOfTheSameObjects(t *testing.T) {
	a, b := manifest("a"), manifest("b")
	clean := a + "---\n" + b
	want := strings.ReplaceAll(jsonManifest("a")+"\n"+jsonManifest("b"), " ", "")
	for name, c := range map[string]struct {
		text string
		line int // Of the second name.
	}{
		"clean":               {clean, 9},
		"BOM":                 {byteOrderMark + clean, 9},
		"BOMs joined by cat":  {byteOrderMark + a + byteOrderMark + "---\n" + b, 9},
		"UTF-16LE and CRLF":   {encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.ReplaceAll(clean, "\n", "\r\n")), 9},
		"UTF-16BE":            {encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), clean), 9},
		"CR":                  {strings.ReplaceAll(clean, "\n", "\r"), 9},
		"comment on marker":   {"--- # one\n" + a + "--- # two\n" + b, 10},
		"empty documents":     {"---\n---\n# only\n---\n" + a + "---\nnull\n---\n{}\n---\n" + b + "---", 17},
		"end markers":         {a + "...\n" + b + "... # end\n", 9},
		"directives":          {"%YAML 1.2\n---\n" + a + "...\n%YAML 1.1\n---\n" + b, 13},
		"no final newline":    {strings.TrimSpace(clean), 9},
		"JSON stream":         {jsonManifest("a") + "\n\n" + jsonManifest("b"), 3},
		"JSON without a gap":  {jsonManifest("a") + jsonManifest("b"), 1},
		"JSON documents":      {jsonManifest("a") + " # one\n---\n" + jsonManifest("b"), 3},
		"JSON list":           {"{\n\t\"items\": [\n" + jsonManifest("a") + ",\n" + jsonManifest("b") + `], "kind": "List", "apiVersion": "v1"}`, 4},
		"JSON escapes":        {jsonManifest(`\u0061`) + jsonManifest("b"), 1},
		"flow style":          {a + "--- {apiVersion: v1, kind: ConfigMap, metadata: {name: b},}\n", 5},
		"kubectl's list":      {"apiVersion: v1\nitems:\n" + item(a) + item(b) + "kind: List\nmetadata:\n  resourceVersion: \"\"\n", 10},
		"list in a stream":    {a + "---\n" + listHead + item(b) + "---\n" + listHead, 12},
		"list in a list":      {listHead + item(a) + item(listHead+item(b)), 14},
		"typed list":          {"apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}\n", 5},
		"ResourceList":        {resourceListHead + item(a) + "- resources: [x]\nfunctionConfig: " + jsonManifest("b") + "\nresults: [{severity: info}]\n", 9},
		"anchor across items": {listHead + "- &a " + jsonManifest("a") + "\n- <<: *a\n  metadata: {name: b}\n", 6},
		"tool files":          {clean + "---\nkind: Kustomization\n---\napiVersion: kpt.dev/v1\nkind: Kptfile\nmetadata: {name: x}\n", 9},
	} {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{1, 1 << 20} {
				read := readIn(size, c.text, false)
				if got := asJSON(read.objects); got != want || len(read.findings) > 0 {
					t.Fatalf("batches of %d gave\n%s\n%s", size, got, places(read.findings))
				}
				if got := finding.At(read.objects[1], "metadata", "name").Line; got != c.line {
					t.Errorf("batches of %d gave line %d, want %d", size, got, c.line)
				}
			}
		})
	}
}

func TestObjectsThatPassThrough(t *testing.T) {
	for name, text := range map[string]string{
		"custom kind ending in List": "apiVersion: x.io/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [one]\n",
		"Flux Kustomization":         "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: a}\n",
		"hook":                       "apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: a-}\n",
		"words that stay text":       manifest("no") + "  labels: {on: off, day: 2024-01-01, n: '0123'}\n",
		"empty fields":               manifest("a") + "  namespace:\n  labels:\n",
		"markers in a scalar":        manifest("a") + "data:\n  x: |\n    ---\n    <<<<<<< HEAD\n",
	} {
		t.Run(name, func(t *testing.T) {
			var want node.Node
			if err := yaml.Unmarshal([]byte(text), &want); err != nil {
				t.Fatal(err)
			}
			if objects := mustRead(t, text); len(objects) != 1 || !node.Equal(objects[0].Node, want.Content[0]) {
				t.Errorf("got %s", asJSON(objects))
			}
		})
	}
}

// Each is read as a file found in a folder, where a mistake could most easily pass for other YAML.
func TestBrokenManifests(t *testing.T) {
	a := manifest("a")
	for name, c := range map[string]struct{ text, place, says string }{
		"tab":                  {a + "\tnamespace: x\n", "5 InvalidSyntax", "indent with spaces"},
		"no-break space":       {a + noBreakSpace + noBreakSpace + "namespace: x\n", "5 InvalidSyntax", "no-break space"},
		"no-break separator":   {strings.Replace(a, " ", noBreakSpace, 1), "1 InvalidSyntax", "no-break space"},
		"code fence":           {"```yaml\n" + a + "```\n", "1 InvalidSyntax", "code fence"},
		"JSON in a code fence": {"```json\n" + jsonManifest("a") + "\n```\n", "1 InvalidSyntax", "code fence"},
		"JSON below a comment": {"// prod\n" + jsonManifest("a"), "1 InvalidSyntax", "start a comment with #"},
		"JSON below a warning": {"Warning: deprecated\n" + jsonManifest("a") + "\n", "2 InvalidSyntax", "invalid YAML"},
		"Cyrillic in the kind": {strings.Replace(a, "Map", "M\u0430p", 1), "2 InvalidManifest", `ConfigM\u0430p`},
		"dense document":       {a + "x: [" + strings.Repeat("a,", MaxDocumentSeparators) + "]", "1 InputLimitExceeded", "too many values"},
		"dense block":          {a + "x:\n" + strings.Repeat("-\n", MaxDocumentSeparators), "1 InputLimitExceeded", "too many values"},
		"dense JSON": {
			`{"apiVersion": "v1", "items": [1], "x": [` + strings.Repeat("1,", MaxDocumentSeparators) + "1]}", "1 InputLimitExceeded", "too many values",
		},
		"bad indent":           {a + "---\n" + a + "  labels:\n    a: b\n   c: d\n  x: y\n", "12 InvalidSyntax", "expected key"},
		"colon in a value":     {a + "x: a: b\ny: c\n", "5 InvalidSyntax", "quote a value"},
		"open quote":           {a + "x: \"a\ny: c\n", "5 InvalidSyntax", "closing quote"},
		"open bracket":         {a + "x: [a\ny: c\n", "5 InvalidSyntax", "']'"},
		"UTF-16 without BOM":   {encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), a), "1 UnreadableInput", "byte order mark"},
		"UTF-32":               {encoded(utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), a), "1 UnreadableInput", "UTF-32"},
		"Latin-1":              {a + "x: caf\xe9\ny: c\n", "5 InvalidSyntax", "UTF-8"},
		"template":             {manifest("{{ .Name }}"), "4 InvalidSyntax", "template"},
		"duplicate key":        {a + "  name: b\n", "5 DuplicateKey", "line 4"},
		"missing separator":    {"apiVersion: v1\n" + a, "2 DuplicateKey", "---"},
		"duplicate JSON key":   {"{\"kind\": \"A\",\n" + jsonManifest("a")[1:], "2 DuplicateKey", "line 1"},
		"cut JSON":             {jsonManifest("a") + "\n" + jsonManifest("b")[:40], "2 InvalidSyntax", "invalid JSON"},
		"JSON array":           {"[" + jsonManifest("a") + "]", "1 InvalidManifest", "v1 List"},
		"label true":           {a + "  labels:\n    x: true\n", "6 UnquotedValue", `"true"`},
		"label 1e3":            {a + "  labels: {x: 1e3}\n", "5 UnquotedValue", `"1e3"`},
		"annotation null":      {a + "  annotations: {x: null}\n", "5 UnquotedValue", `"null"`},
		"name 0123":            {manifest("0123"), "4 UnquotedValue", `"0123"`},
		"namespace null":       {a + "  namespace: null\n", "5 UnquotedValue", `"null"`},
		"labels as a list":     {a + "  labels: [x]\n", "5 InvalidField", "mapping"},
		"no name":              {manifest(""), "4 InvalidManifest", "no name"},
		"misspelt apiVersion":  {strings.Replace(a, "apiVersion", "apiversion", 1), "1 InvalidManifest", "did you mean apiVersion?"},
		"misspelt kind":        {strings.Replace(a, "kind", "knid", 1), "2 InvalidManifest", "did you mean kind?"},
		"no kind":              {"apiVersion: v1\nmetadata: {name: a}\n", "1 InvalidManifest", "no kind"},
		"neither":              {"metadata: {name: a}\nspec: {}\n", "1 InvalidManifest", "apiVersion and kind"},
		"other YAML in stream": {a + "---\nreplicas: 1\n", "6 InvalidManifest", "not a Kubernetes object"},
		"item without kind":    {listHead + "- metadata: {name: a}\n", "4 InvalidManifest", "not a Kubernetes object"},
		"list without items":   {"apiVersion: v1\nkind: List\nitmes: []\n", "1 InvalidManifest", "no items"},
		"one page of a list":   {listHead + "metadata: {continue: abc}\n", "4 InvalidManifest", "one page"},
		"error result":         {resourceListHead + "results:\n- {severity: error, message: boom}\n", "5 UpstreamFunctionFailed", "boom"},
		"conflict":             {"a: 1\n<<<<<<< HEAD\n", "2 InvalidSyntax", "conflict"},
		"LFS pointer":          {"version https://git-lfs.github.com/spec/v1\nsize 1\n", "1 UnreadableInput", "git lfs pull"},
		"zeroed":               {"\x00\x00\x00\x00", "1 UnreadableInput", "zero byte"},
		"alias across docs":    {manifest("&n a") + "---\n" + manifest("*n"), "9 InvalidSyntax", "same document"},
		"alias in its anchor":  {a + "x: &x [*x]\n", "5 InvalidSyntax", "contains itself"},
		"merge of text":        {a + "<<: text\n", "5 InvalidSyntax", "only mappings"},
		"alias bomb":           {a + aliasBomb(9), "11 InputLimitExceeded", "aliases expand"},
		"deep":                 {a + "x: " + nested(MaxDepth+1, ""), "5 InputLimitExceeded", "nested"},
		"deep by alias":        {a + "x: &x " + nested(MaxDepth-9, "") + "\ny: " + nested(20, "*x"), "6 InputLimitExceeded", "nested"},
		"deeper than parsers":  {`{"apiVersion": "v1", "x": ` + nested(20_000, "") + "}", "1 InputLimitExceeded", "nested"},
		"large document":       {a + "x: " + strings.Repeat("x", MaxDocumentBytes), "1 InputLimitExceeded", "8 MiB"},
		"large item":           {listHead + item(a) + item(a+"x: "+strings.Repeat("x", MaxDocumentBytes)), "8 InputLimitExceeded", "8 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, findings := FS(fstest.MapFS{"f.yaml": {Data: []byte(c.text)}}, ".", Options{})
			if got := places(findings); len(findings) != 1 || !strings.HasPrefix(got, "f.yaml:"+c.place) || !strings.Contains(got, c.says) {
				t.Errorf("got %s\nwant one finding at f.yaml:%s that says %s", got, c.place, c.says)
			}
		})
	}
}

func nested(depth int, core string) string {
	return strings.Repeat("[", depth) + core + strings.Repeat("]", depth)
}

// aliasBomb expands to about 10 to the power of levels values.
func aliasBomb(levels int) string {
	var text strings.Builder
	text.WriteString("a0: &a0 x\n")
	for i := range levels {
		fmt.Fprintf(&text, "a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text.String()
}

func TestEveryBrokenDocumentIsReported(t *testing.T) {
	read := readIn(1<<20, strings.Join([]string{manifest("["), manifest("a"), manifest("1"), manifest("b: c")}, "---\n"), false)
	var lines []int
	for _, f := range read.findings {
		lines = append(lines, f.Line)
	}
	if want := []int{4, 14, 19}; !slices.Equal(lines, want) || len(read.objects) != 2 {
		t.Errorf("got %d objects and\n%s\nwant the two that parse, and findings on lines %v", len(read.objects), places(read.findings), want)
	}
}

func TestAnchors(t *testing.T) {
	text := manifest("a") + "x: &x {a: 1, b: 1}\ny: &y {b: 2, c: 2}\nz:\n  a: 3 # mine\n  <<: [*x, *y]\n"
	o := mustRead(t, text)[0]
	if got, want := string(node.JSON(node.Get(o.Node, "z"))), `{"a":3,"b":1,"c":2}`; got != want {
		t.Errorf("merged to %s, want %s", got, want)
	}
	if got := encode(t, o.Node); strings.ContainsAny(got, "&*<") || !strings.Contains(got, "# mine") {
		t.Errorf("expanded to\n%s", got)
	}
	if got := encode(t, o.Written); got != text {
		t.Errorf("written back as\n%s", got)
	}
	items := mustRead(t, listHead+item(manifest("&n a"))+item(manifest("*n")+"x: &x y\n")+item(manifest("c")))
	if items[0].Written == nil || items[1].Written != nil || items[2].Written != nil {
		t.Error("only the first item has anchors that are all its own")
	}
}

func TestAliasesOfARunAreLimited(t *testing.T) {
	_, findings := Stream("f.yaml", strings.NewReader(strings.Repeat(manifest("a")+aliasBomb(5)+"---\n", 100)), Options{})
	if got := places(findings); len(findings) != 1 || !strings.Contains(got, "all inputs together expand") {
		t.Errorf("got %s", got)
	}
}

type endless struct{ read int }

func (e *endless) Read(p []byte) (int, error) {
	e.read += len(p)
	return len(p), nil
}

func TestAnEndlessPipeIsReadOnlyToTheLimit(t *testing.T) {
	var pipe endless
	_, findings := Paths([]string{"-"}, &pipe, Options{MaxBytes: 3 << 20})
	if got := places(findings); !strings.HasPrefix(got, "<stdin> InputLimitExceeded") || pipe.read != 3<<20+1 {
		t.Errorf("read %d bytes and got %s", pipe.read, got)
	}
}

func TestKeep(t *testing.T) {
	objects, _ := Stream("f.yaml", strings.NewReader(manifest("a")+"---\n"+manifest("b")), Options{Keep: func(o *object.Object) *object.Object {
		if o.Name == "a" {
			return nil
		}
		return o.WithNode(node.Get(o.Node, "metadata"))
	}})
	if got := asJSON(objects); got != `{"name":"b"}` {
		t.Errorf("got %s", got)
	}
}

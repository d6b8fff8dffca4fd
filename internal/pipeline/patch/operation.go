package patch

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/node"
)

// Operation is one operation of a JSON 6902 patch. Value is nil where there is none.
type Operation struct {
	Op, Path, From string
	Value          *node.Node
}

const (
	opAdd     = "add"
	opRemove  = "remove"
	opReplace = "replace"
	opMove    = "move"
	opCopy    = "copy"
	opTest    = "test"
)

var (
	operationNames  = []string{opAdd, opRemove, opReplace, opMove, opCopy, opTest}
	operationFields = []string{"op", "path", "from", "value"}
	annotationsPath = []string{"metadata", "annotations"}
)

func (o Operation) readsFrom() bool  { return o.Op == opMove || o.Op == opCopy }
func (o Operation) takesValue() bool { return o.Op == opAdd || o.Op == opReplace || o.Op == opTest }

// step is a compiled operation.
type step struct {
	Operation
	path, from []string
	// existencePath is path without empty keys. A remove is skipped if the unpatched object has nothing there.
	existencePath []string
	number, line  int
}

func (s *step) fail(problem, fix string) error {
	title := strings.TrimSpace(s.Op + " " + s.Path)
	if title != "" {
		title = " (" + title + ")"
	}
	return &Error{fmt.Sprintf("operation %d%s: %s", s.number, title, problem), fix, s.line}
}

func readSteps(source *yaml.Node, at origin) ([]step, error) {
	d, err := newDocument(source, yaml11, at)
	if err != nil {
		return nil, err
	}
	if len(d.root.Content) == 0 {
		return nil, emptyPatch(at.firstLine)
	}
	steps := make([]step, len(d.root.Content))
	for i, item := range d.root.Content {
		if steps[i], err = readStep(d, item, i+1); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func readStep(d *document, item *node.Node, number int) (step, error) {
	op := Operation{node.Text(item, "op"), node.Text(item, "path"), node.Text(item, "from"), node.Get(item, "value")}
	s := step{Operation: op, number: number, line: d.line(item)}
	if !node.IsMap(item) {
		return s, s.fail("it is not a mapping", `write "- op:" with path on the next line`)
	}
	// Unlike the fields around the patch, kustomize reads these in lower case only.
	for i := 0; i < len(item.Content); i += 2 {
		if key := item.Content[i]; !slices.Contains(operationFields, key.Value) {
			s.line = d.line(key)
			return s, s.fail(fmt.Sprintf("unknown field %q", key.Value), text.OneOf(key.Value, operationFields))
		}
	}
	for _, field := range []string{"op", "path", "from"} {
		if !node.IsString(node.Get(item, field)) && (field != "from" || op.readsFrom()) {
			return s, s.fail(field+" is missing or is not text", "add "+field+" to the operation")
		}
	}
	return compileStep(op, number, s.line)
}

func compileStep(op Operation, number, line int) (s step, err error) {
	s = step{Operation: op, number: number, line: line}
	if !slices.Contains(operationNames, op.Op) {
		return s, s.fail(fmt.Sprintf("unknown op %q", op.Op), text.OneOf(op.Op, operationNames))
	}
	if op.takesValue() && op.Value == nil {
		return s, s.fail("value is missing", "add value to the operation")
	}
	if op.Op == opReplace && op.Path == "" && node.IsMap(op.Value) {
		return s, nil
	}
	if s.path, err = s.split("path", op.Path); err != nil {
		return s, err
	}
	if op.readsFrom() {
		if s.from, err = s.split("from", op.From); err != nil {
			return s, err
		}
	}
	if op.Op == opTest && containsAllAnnotations(s.path) || op.readsFrom() && containsAllAnnotations(s.from) {
		return s, s.fail("during a patch, the annotations also hold kustomize's internal ones", "name one label or annotation at a time")
	}
	s.existencePath = slices.DeleteFunc(slices.Clone(s.path), func(key string) bool { return key == "" })
	return s, nil
}

func containsAllAnnotations(path []string) bool {
	return len(path) <= len(annotationsPath) && slices.Equal(path, annotationsPath[:len(path)])
}

func (s *step) split(field, pointer string) ([]string, error) {
	if !strings.HasPrefix(pointer, "/") {
		return nil, s.fail(field+" does not start with /", "write a JSON pointer, such as /spec/replicas")
	}
	if strings.Count(pointer, "~") != strings.Count(pointer, "~0")+strings.Count(pointer, "~1") {
		return nil, s.fail(field+" has a ~ that escapes nothing", "within a key, write ~1 for / and ~0 for ~")
	}
	path := strings.Split(pointer[1:], "/")
	if len(path) > maxDepth {
		return nil, s.fail(fmt.Sprintf("%s is over %d levels deep", field, maxDepth), "shorten it")
	}
	for i, key := range path {
		path[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
	}
	return path, nil
}

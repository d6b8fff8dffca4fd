package input

import (
	"slices"
	"strconv"
	"unicode/utf8"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

func (s *source) addDocuments(out *result, roots ...*node.Node) {
	for _, root := range roots {
		switch {
		case node.IsNull(root) || s.limitReached():
		case isList(root):
			s.addWholeList(out, root)
		case s.isFunctionInput:
			s.report(out, notResourceList(root))
		default:
			if o := s.expand(out, root); o != nil {
				s.addObject(out, o)
			}
		}
	}
}

// addObject validates and keeps an expanded document or item.
func (s *source) addObject(out *result, o *object.Object) {
	switch {
	case s.unchecked:
		s.keep(out, o)
	case isToolConfig(o.Node) || node.IsMap(o.Node) && len(o.Node.Content) == 0:
	case s.named && o.Kind == "" && AsPolicy(o) != nil:
		s.keep(out, AsPolicy(o))
	case isVeradcoConfig(o.Node): // In a folder it is skipped, since kustomize and kpt could not pass it on.
		out.hasManifests = true
		s.report(out, veradcoSkipped(o.Node))
	case o.APIVersion == "" || o.Kind == "":
		out.hasManifests = out.hasManifests || s.resemblesManifest(o.Node)
		s.report(out, s.missingType(o.Node))
	case isList(o.Node):
		s.addWholeList(out, o.Node)
	default:
		out.hasManifests = out.hasManifests || !isOtherToolsFile(o, s.Kinds)
		typeProblems := checkType(o)
		if problems := slices.Concat(typeProblems, checkMetadata(o)); len(problems) > 0 {
			s.report(out, problems...)
		}
		// Bad metadata fails a render only if the object is needed or written, which the pipeline decides.
		if len(typeProblems) == 0 {
			s.keep(out, o)
		}
	}
}

func (s *source) missingType(n *node.Node) finding.Finding {
	switch {
	case !s.resemblesManifest(n):
		return *problemAt(finding.InvalidManifest, n.Line, "", "the document is not a Kubernetes object")
	case node.IsList(n):
		return *problemAt(finding.InvalidManifest, n.Line, "separate the objects with ---, or make them the items of a v1 List",
			"the document is a bare list of objects")
	case !node.IsMap(n):
		return *problemAt(finding.InvalidManifest, n.Line, "put a colon and a space after each key", "the document is text, not a mapping")
	}
	missing := slices.DeleteFunc([]string{"apiVersion", "kind"}, func(key string) bool { return node.Text(n, key) != "" })
	for _, key := range missing {
		if written := keyLike(n, key); written != "" && written != key {
			return *problemAt(finding.InvalidManifest, node.Line(n, written), "did you mean "+key+"?", "the object has %q but no %s", written, key)
		}
	}
	return *problemAt(finding.InvalidManifest, node.Line(n, missing[0]),
		"add "+finding.Enumerate(missing)+", or remove a stray --- above", "the object has no %s", missing[0])
}

// checkType finds non-ASCII lookalike letters in apiVersion and kind, with which an input would go unrecognised.
func checkType(o *object.Object) finding.List {
	var problems finding.List
	for _, field := range []string{"apiVersion", "kind"} {
		if text := node.Text(o.Node, field); utf8.RuneCountInString(text) != len(text) {
			problems.Add(finding.New(finding.InvalidManifest, finding.At(o, field), "%+q has characters that are not ASCII", text).
				WithFix("type it again in plain letters"))
		}
	}
	return problems
}

func checkMetadata(o *object.Object) finding.List {
	var problems finding.List
	metadata := node.Get(o.Node, "metadata")
	for _, field := range []string{"name", "namespace"} {
		if value := node.Get(metadata, field); value != nil && !node.IsString(value) && !isOmitted(value) {
			problems.Add(notText(o, value, "metadata", field))
		}
	}
	if len(problems) == 0 && o.Name == "" && node.Text(metadata, "generateName") == "" {
		problems.Add(finding.New(finding.InvalidManifest, finding.At(o, "metadata", "name"), "the %s has no name", o.Kind).
			WithFix("set metadata.name, or move the file out of the inputs if it is no manifest"))
	}
	for _, field := range []string{"labels", "annotations"} {
		values := node.Get(metadata, field)
		if !node.IsNull(values) && !node.IsMap(values) {
			problems.Add(finding.New(finding.InvalidField, finding.At(o, "metadata", field), "%s must be a mapping", field).
				WithFix("write each as KEY: VALUE on a line of its own"))
		}
		for key, value := range node.Fields(values) {
			if !node.IsString(value) && len(problems) < maxObjectProblems {
				problems.Add(notText(o, value, "metadata", field, key))
			}
		}
	}
	return problems
}

// maxObjectProblems bounds the work on one object, as finding a key's line takes a search.
const maxObjectProblems = 1000

// isOmitted reports whether a key has nothing after its colon.
func isOmitted(n *node.Node) bool { return node.IsNull(n) && n.Value == "" }

func notText(o *object.Object, value *node.Node, path ...string) finding.Finding {
	place := finding.At(o, path...)
	switch {
	case !node.IsScalar(value):
		return finding.New(finding.UnquotedValue, place, "the value is a mapping or a list, but must be text").WithFix("quote it")
	case isOmitted(value):
		return finding.New(finding.UnquotedValue, place, "the value is missing").WithFix(`quote it if it is meant to be empty: ""`)
	}
	meaning := "a number"
	switch value.Tag {
	case node.TagBool:
		meaning = "a boolean"
	case node.TagNull:
		meaning = "no value"
	}
	return finding.New(finding.UnquotedValue, place, "unquoted %s is read as %s, but must be text", value.Value, meaning).
		WithFix("quote it: %s", strconv.Quote(value.Value))
}

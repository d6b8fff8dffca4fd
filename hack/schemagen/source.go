package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"github.com/invopop/jsonschema"
)

const (
	module     = "precast.dev/precast"
	typesScope = module + "/" + sourceDir + "."
)

// source is what the Go files say and reflection cannot see. Keys start with a type's import path.
type source struct {
	comments map[string]string
	enums    map[string][]any
	// kinds names the structs that embed TypeMeta.
	kinds []string
}

func readSource() (*source, error) {
	var reader jsonschema.Reflector
	if err := reader.AddGoComments(module, sourceDir, jsonschema.WithFullComment()); err != nil {
		return nil, err
	}
	s := &source{comments: reader.CommentMap, enums: map[string][]any{
		"k8s.io/api/core/v1.PullPolicy": {"Always", "IfNotPresent", "Never", ""},
	}}
	paths, _ := filepath.Glob(sourceDir + "/*.go") // Only a bad pattern is an error.
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for n := range ast.Preorder(file) {
			switch spec := n.(type) {
			case *ast.ValueSpec:
				s.noteConstants(spec)
			case *ast.TypeSpec:
				s.noteKind(spec)
			}
		}
	}
	return s, nil
}

func (s *source) noteConstants(spec *ast.ValueSpec) {
	named, isTyped := spec.Type.(*ast.Ident)
	for _, value := range spec.Values {
		if literal, ok := value.(*ast.BasicLit); ok && isTyped && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // The parser has accepted it.
			s.enums[typesScope+named.Name] = append(s.enums[typesScope+named.Name], text)
		}
	}
}

func (s *source) noteKind(spec *ast.TypeSpec) {
	for n := range ast.Preorder(spec) {
		if selector, ok := n.(*ast.SelectorExpr); ok && selector.Sel.Name == "TypeMeta" {
			s.kinds = append(s.kinds, spec.Name.Name)
		}
	}
}

func fullName(t reflect.Type) string { return t.PkgPath() + "." + t.Name() }

// comment returns a type's or a field's comment on one line. A field goes by the name that users write.
func (s *source) comment(t reflect.Type, fieldName string) string {
	text := strings.Join(strings.Fields(s.comments[strings.TrimSuffix(fullName(t)+"."+fieldName, ".")]), " ")
	if rest, startsWithName := strings.CutPrefix(text, fieldName+" "); startsWithName {
		field, _ := t.FieldByName(fieldName)
		written, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return written + " " + rest
	}
	return text
}

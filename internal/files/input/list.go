package input

import (
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Unwrap returns the objects in a List, a typed list or a ResourceList, and in lists
// within it. It reports false for any other object.
func Unwrap(o *object.Object) ([]*object.Object, bool) {
	if !strings.HasSuffix(o.Kind, "List") || !isList(o.Node) {
		return nil, false
	}
	var objects []*object.Object
	for _, n := range node.Items(node.Get(o.Node, "items")) {
		if !node.IsMap(n) {
			continue
		}
		item := object.New(withListType(n, o.Node))
		item.File, item.Lines = o.File, o.Lines
		if inner, ok := Unwrap(item); ok {
			objects = append(objects, inner...)
		} else {
			objects = append(objects, item)
		}
	}
	return objects, true
}

// isList tells a list from a custom kind that merely ends in List: only an object has a name.
func isList(n *node.Node) bool {
	kind, apiVersion := node.Text(n, "kind"), node.Text(n, "apiVersion")
	if !strings.HasSuffix(kind, "List") || apiVersion == "" {
		return false
	}
	return kind == "List" && apiVersion == "v1" || isResourceList(n) ||
		node.Get(n, "items") != nil && node.Get(n, "metadata", "name") == nil && node.Get(n, "metadata", "generateName") == nil
}

func isResourceList(n *node.Node) bool {
	return node.Text(n, "kind") == "ResourceList" && object.Group(node.Text(n, "apiVersion")) == "config.kubernetes.io"
}

// withListType gives an item of a typed list the apiVersion and kind that the API server leaves out.
func withListType(item, list *node.Node) *node.Node {
	kind := strings.TrimSuffix(node.Text(list, "kind"), "List")
	if kind == "" || isResourceList(list) || !node.IsMap(item) {
		return item
	}
	for _, field := range [][2]string{{"kind", kind}, {"apiVersion", node.Text(list, "apiVersion")}} {
		if node.Text(item, field[0]) == "" {
			rest := node.Without(item, field[0]).Content
			item = node.WithContent(item, slices.Concat([]*node.Node{node.String(field[0]), node.String(field[1])}, rest))
		}
	}
	return item
}

// addWholeList reads a list that is parsed already. Its items are expanded one by one, like those of a split list.
func (s *source) addWholeList(out *result, list *node.Node) {
	items := node.Items(node.Get(list, "items"))
	if items != nil {
		list = node.With(list, node.Null(), "items")
	}
	s.addList(out, list, func(envelope *node.Node) { s.addItems(out, envelope, items) })
}

// addList checks the fields of a list other than items, and calls addItems with those fields expanded.
func (s *source) addList(out *result, written *node.Node, addItems func(envelope *node.Node)) {
	out.hasManifests = true
	if s.isFunctionInput && !isResourceList(written) {
		s.report(out, notResourceList(written))
		return
	}
	list := s.expand(out, written)
	if list == nil {
		return
	}
	s.report(out, s.checkList(list.Node)...)
	addItems(list.Node)
	s.addItems(out, list.Node, node.Items(node.Get(list.Node, "items"))) // Items that are only there once an alias is expanded.
	if isResourceList(list.Node) {
		s.addFunctionFields(out, list.Node, node.Get(written, "functionConfig"))
	}
}

func (s *source) checkList(list *node.Node) finding.List {
	var problems finding.List
	switch items := node.Get(list, "items"); {
	case items == nil && !isResourceList(list):
		problems.Add(*problemAt(finding.InvalidManifest, list.Line, "put the objects under items, or write items: []", "the list has no items field"))
	case !node.IsNull(items) && !node.IsList(items):
		problems.Add(*problemAt(finding.InvalidManifest, node.Line(list, "items"), `start each item with "- "`, "items is not a list"))
	}
	if node.Text(list, "metadata", "continue") != "" {
		problems.Add(*problemAt(finding.InvalidManifest, node.Line(list, "metadata", "continue"),
			"export the whole list, as `kubectl get -o yaml` does", "the list is one page of a longer one"))
	}
	return problems
}

func (s *source) addItems(out *result, list *node.Node, items []*node.Node) {
	for _, written := range items {
		if s.limitReached() {
			return
		}
		if !s.isFunctionInput && isList(written) && withinDepth(written, MaxDepth) {
			s.addWholeList(out, written)
			continue
		}
		o := s.expand(out, written)
		switch {
		case o == nil || node.IsNull(o.Node):
		case s.isFunctionInput && node.IsMap(o.Node):
			s.keep(out, o)
		case s.isFunctionInput:
			s.report(out, *problemAt(finding.InvalidResourceList, written.Line, "make each item an object", "an item of the ResourceList is not a mapping"))
		case isResourceList(list) && !s.resemblesManifest(o.Node):
			// kpt passes on a kustomization.yaml, kind or no kind.
		default:
			if typed := withListType(o.Node, list); typed != o.Node {
				o = s.newObject(typed)
			}
			s.addObject(out, o)
		}
	}
}

// withinDepth keeps lists in lists to the limit, since each of their items is measured alone.
func withinDepth(n *node.Node, depth int) bool {
	return depth >= 0 && !slices.ContainsFunc(n.Content, func(child *node.Node) bool { return !withinDepth(child, depth-1) })
}

func (s *source) addFunctionFields(out *result, list, writtenConfig *node.Node) {
	config, results := node.Get(list, "functionConfig"), node.Get(list, "results")
	if node.IsMap(results) {
		results = node.Get(results, "items") // The form of v1alpha1.
	}
	if !node.IsNull(config) && !node.IsMap(config) {
		s.report(out, *problemAt(finding.InvalidResourceList, node.Line(list, "functionConfig"), "make it an object, or leave it out",
			"functionConfig is not a mapping"))
	}
	var configs []*node.Node
	if node.IsMap(config) && writtenConfig != nil {
		configs = append(configs, writtenConfig)
	} else if node.IsMap(config) {
		configs = append(configs, config)
	}
	if s.isFunctionInput {
		fields := ResourceList{Results: node.Items(results)}
		for _, written := range configs {
			fields.FunctionConfig = s.expand(out, written)
		}
		out.resourceLists = append(out.resourceLists, fields)
		return
	}
	s.addItems(out, list, configs)
	for _, entry := range node.Items(results) {
		// The specification makes error the default severity.
		if severity := node.Text(entry, "severity"); severity == string(finding.Error) || severity == "" {
			s.report(out, *problemAt(finding.UpstreamFunctionFailed, entry.Line, "", "the ResourceList carries an error: %s", node.Text(entry, "message")))
		}
	}
}

func notResourceList(n *node.Node) finding.Finding {
	if node.Text(n, "kind") == "ResourceList" {
		return *problemAt(finding.InvalidResourceList, 0, "set apiVersion to config.kubernetes.io/v1, or use `precast render -` for plain manifests",
			"the ResourceList has the apiVersion %q", node.Text(n, "apiVersion"))
	}
	return *problemAt(finding.InvalidResourceList, 0, "", "the input is not a ResourceList")
}

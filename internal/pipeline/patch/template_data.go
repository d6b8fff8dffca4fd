package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/model/node"
)

// dataMap and dataList print as notText, so that a template which prints one is refused instead of writing Go's syntax.
type (
	dataMap  map[string]any
	dataList []any
)

const notText = "\x00collection\x00"

func (dataMap) String() string  { return notText }
func (dataList) String() string { return notText }

// templateData leaves out null fields, which then count as missing.
func templateData(n *node.Node) any {
	switch {
	case node.IsMap(n):
		fields := make(dataMap, len(n.Content)/2)
		for key, value := range node.Fields(n) {
			if !node.IsNull(value) {
				fields[key] = templateData(value)
			}
		}
		return fields
	case node.IsList(n):
		items := make(dataList, len(n.Content))
		for i, item := range n.Content {
			items[i] = templateData(item)
		}
		return items
	}
	text, isText := node.Canonical(n)
	if isText {
		return text
	} else if number, err := strconv.Atoi(text); err == nil {
		return number
	} else if n.Tag == node.TagBool {
		return text == "true"
	}
	return text
}

// strictFunctions replace two built-in ones: index gives "<no value>" for a missing key, and printf can print a mapping's address.
var strictFunctions = template.FuncMap{"index": strictIndex, "printf": strictPrintf}

func strictIndex(value any, keys ...any) (any, error) {
	for _, key := range keys {
		name, isName := key.(string)
		position, isPosition := key.(int)
		fields, isMap := value.(dataMap)
		items, _ := value.(dataList)
		switch {
		case isMap && isName && fields[name] == nil:
			return nil, fmt.Errorf("map has no entry for key %q", name)
		case isMap && isName:
			value = fields[name]
		case isPosition && position >= 0 && position < len(items):
			value = items[position]
		default:
			return nil, fmt.Errorf("there is no item %#v", key)
		}
	}
	return value, nil
}

func strictPrintf(format string, args ...any) (string, error) {
	if slices.ContainsFunc(args, func(arg any) bool { _, isCollection := arg.(fmt.Stringer); return isCollection }) {
		return "", errNotText
	}
	return fmt.Sprintf(format, args...), nil
}

// maxPlainLength keeps plain values far from every limit on an object's size.
const maxPlainLength = 1024

func isShortLine(text string) bool {
	return text != "" && len(text) <= maxPlainLength && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' })
}

// ruleAt returns the whole rule for the text at a path, for the fields that commonly differ in every cluster.
// It lets the final check look at one object in place of thousands. Any other field returns nil, and each of its values is checked there.
func ruleAt(path node.Path) func(string) bool {
	if len(path) < 3 {
		return nil
	}
	grandparent, parent, key := path[len(path)-3], path[len(path)-2], path[len(path)-1]
	switch {
	case grandparent == "metadata" && parent == "labels", grandparent == "spec" && parent == "nodeSelector" && !isKubernetesKey(key):
		return func(text string) bool { return len(validation.IsValidLabelValue(text)) == 0 }
	case grandparent == "metadata" && parent == "annotations" && !isKubernetesKey(key),
		grandparent == "env" && key == "value", parent == "args" || parent == "command":
		return func(string) bool { return true }
	case parent == "spec" && (key == "serviceAccountName" || key == "priorityClassName"), parent == "secret" && key == "secretName":
		return func(text string) bool { return len(validation.IsDNS1123Subdomain(text)) == 0 }
	case key == "image" && (grandparent == "containers" || grandparent == "initContainers"):
		return func(text string) bool { _, err := reference.Parse(text); return err == nil }
	}
	return nil
}

// isKubernetesKey reports whether the API server may have rules of its own for the key's value.
func isKubernetesKey(key string) bool { return strings.Contains(key, "kubernetes.io/") }

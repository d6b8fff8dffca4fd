package patch

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/distribution/reference"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
)

// dataMap and dataList print as notText, so that a template which prints one is refused instead of writing Go's syntax.
type (
	dataMap  map[string]any
	dataList []any
)

// notText has only characters that html, js and urlquery leave alone.
const notText = "precast_mapping_or_list"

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

// namesItem reports whether a path may end in the key by which a list is merged, or in an item of a merged list of scalars.
func namesItem(path node.Path) bool {
	return matchesPointer(itemKeys, node.Pointer(path...))
}

// pointerPatterns are compiled on first use, since most runs need none.
var pointerPatterns parallel.Cache[string, *regexp.Regexp]

func matchesPointer(pattern, pointer string) bool {
	return pointerPatterns.Get(pattern, func() *regexp.Regexp { return regexp.MustCompile(pattern) }).MatchString(pointer)
}

const itemKeys = `/(-|\d+)/(name|mountPath|devicePath|protocol|ip|topologyKey|whenUnsatisfiable|uid|type)$|/finalizers/`

// valueRules are the whole rules for the text in the fields that commonly differ in every cluster, by the end of their JSON pointer.
// They let the final check look at one object in place of thousands. In any other field, each value is checked there.
var valueRules = []struct {
	pointer string
	accepts func(string) bool
}{
	{`kubernetes\.io~1`, nil}, // The API server has rules of its own for some of these keys.
	{`/(metadata/labels|spec/nodeSelector)/[^/]+$`, passes(validation.IsValidLabelValue)},
	{`/(metadata/annotations/[^/]+|env/[^/]+/value|(args|command)/[^/]+)$`, func(string) bool { return true }},
	{`/spec/(hostname|subdomain)$`, passes(validation.IsDNS1123Label)},
	{`/spec/(serviceAccountName|priorityClassName|runtimeClassName|nodeName)$`, passes(validation.IsDNS1123Subdomain)},
	{
		`/(secret/secretName|(imagePullSecrets/[^/]+|configMap|(secret|configMap)(Key)?Ref)/name)$`,
		passes(validation.IsDNS1123Subdomain),
	},
	{`/(tolerations/[^/]+/value|matchExpressions/[^/]+/values/[^/]+)$`, func(text string) bool {
		_, err := strconv.Atoi(text) // The operators Gt and Lt take only numbers.
		return errors.Is(err, strconv.ErrSyntax) && len(validation.IsValidLabelValue(text)) == 0
	}},
	{`/(containers|initContainers)/[^/]+/image$`, func(text string) bool { _, err := reference.Parse(text); return err == nil }},
}

func passes(check func(string) []string) func(string) bool {
	return func(text string) bool { return len(check(text)) == 0 }
}

// ruleAt returns nil for a field that valueRules lacks.
func ruleAt(path node.Path) func(string) bool {
	pointer := node.Pointer(path...)
	for _, rule := range valueRules {
		if matchesPointer(rule.pointer, pointer) {
			return rule.accepts
		}
	}
	return nil
}

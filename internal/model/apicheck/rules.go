package apicheck

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
)

// syntax is one of the API server's rules for text, with plainer words than its regular expressions.
type syntax struct {
	validate  func(string) []string
	noun, fix string
}

var (
	dnsLabel = syntax{
		content.IsDNS1123Label, "name",
		"use at most 63 lower-case letters, digits and dashes, with a letter or digit at each end",
	}
	subdomain = syntax{
		content.IsDNS1123Subdomain, "name",
		"use at most 253 lower-case letters, digits, dashes and dots, with a letter or digit at each end",
	}
	pathSegment = syntax{content.IsPathSegmentName, "name", "use a name without / and %, other than . and .."}
	labelKey    = syntax{
		content.IsLabelKey, "key",
		"write [DOMAIN/]NAME, where NAME is at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end",
	}
	labelValue = syntax{
		content.IsLabelValue, "label value",
		"use at most 63 letters, digits, dashes, underscores and dots, with a letter or digit at each end",
	}
	portName = syntax{
		validation.IsValidPortName, "port name",
		"use at most 15 lower-case letters, digits and dashes, with a letter among them; write a port number without quotes",
	}
	envName = syntax{validation.IsRelaxedEnvVarName, "variable name", "use printable ASCII characters other than ="}
	dataKey = syntax{validation.IsConfigMapKey, "key", "use at most 253 letters, digits, dashes, underscores and dots"}
)

// text checks a value that may be empty.
func (c *checker) text(path node.Path, value string, rule syntax) {
	if value != "" && len(rule.validate(value)) > 0 {
		c.refuse(path, fmt.Sprintf("%.100q is not a valid %s", value, rule.noun), rule.fix)
	}
}

func (c *checker) requiredText(path node.Path, value string, rule syntax) {
	c.require(path, value != "")
	c.text(path, value, rule)
}

func (c *checker) require(path node.Path, present bool) {
	if !present {
		c.refuse(path, "is required", "give it a value")
	}
}

func (c *checker) forbid(path node.Path, present bool, when string) {
	if present {
		c.refuse(path, "may not be set "+when, "remove it")
	}
}

// enum checks a value that may be empty.
func enum[T ~string](c *checker, path node.Path, value T, allowed ...string) {
	if value != "" && !slices.Contains(allowed, string(value)) {
		c.refuse(path, fmt.Sprintf("%.100q is not supported", value), text.OneOf(string(value), allowed))
	}
}

func requiredEnum[T ~string](c *checker, path node.Path, value T, allowed ...string) {
	if value == "" {
		c.refuse(path, "is required", "use one of "+strings.Join(allowed, ", "))
	}
	enum(c, path, value, allowed...)
}

func within[T int32 | int64](c *checker, path node.Path, value *T, least, most T) {
	if value != nil && (*value < least || *value > most) {
		c.refuse(path, fmt.Sprintf("%d is out of range", *value), fmt.Sprintf("write a number from %d to %d", least, most))
	}
}

func notNegative[T int32 | int64](c *checker, path node.Path, value *T) {
	if value != nil && *value < 0 {
		c.refuse(path, fmt.Sprintf("%d is negative", *value), "write 0 or more")
	}
}

func (c *checker) port(path node.Path, number int32) { within(c, path, &number, 1, 65535) }

func (c *checker) portOrName(path node.Path, port intstr.IntOrString) {
	if port.Type == intstr.String {
		c.requiredText(path, port.StrVal, portName)
	} else {
		c.port(path, port.IntVal)
	}
}

// names holds the values so far of a field that must differ between the items of a list.
type names map[string]bool

func (c *checker) unique(path node.Path, value string, seen names) {
	if value != "" && seen[value] {
		c.refuse(path, fmt.Sprintf("%.100q is a duplicate", value), "change the existing item instead of adding another, or make the two differ")
	}
	seen[value] = true
}

const keepOne = "keep one; a strategic merge patch removes a field by setting it to null"

// exactlyOne checks a struct whose pointer fields are alternatives.
func (c *checker) exactlyOne(path node.Path, union any) {
	if all, set := alternatives(union); len(set) == 0 {
		c.refuse(path, "needs one of "+strings.Join(all, ", "), "add one")
	}
	c.atMostOne(path, union)
}

func (c *checker) atMostOne(path node.Path, union any) {
	if _, set := alternatives(union); len(set) > 1 {
		c.refuse(path, "has "+finding.Enumerate(set)+", but may have only one", keepOne)
	}
}

func alternatives(union any) (all, set []string) {
	for member, value := range reflect.ValueOf(union).Fields() {
		if value.Kind() != reflect.Pointer {
			continue
		}
		name := jsonName(member)
		all = append(all, name)
		if !value.IsNil() {
			set = append(set, name)
		}
	}
	return all, set
}

func jsonName(member reflect.StructField) string {
	name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
	return name
}

// emptyPath is the root to give to apimachinery's validators, for addFieldErrors.
var emptyPath = field.NewPath("")

// addFieldErrors reports the errors of one of apimachinery's validators about the field at path.
func (c *checker) addFieldErrors(path node.Path, errs field.ErrorList) {
	for _, err := range errs {
		steps := strings.FieldsFunc(err.Field, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
		c.refuse(path.Child(steps...), err.ErrorBody(), "correct the value")
	}
}

package apicheck

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
)

// The rules that the tables are written in. Unless it says otherwise, a rule passes a field that is not set.

// serverRelease is the release of Kubernetes whose verdicts the tables give, with its default feature gates.
const serverRelease = "Kubernetes 1.34"

// isSet is true for any pointer but nil, even one to an empty value.
func isSet(field reflect.Value) bool {
	if field.Kind() == reflect.Slice || field.Kind() == reflect.Map {
		return field.Len() > 0
	}
	return !field.IsZero()
}

func ifSet(check rule) rule {
	return func(c *checker, path node.Path, field reflect.Value) {
		if isSet(field) {
			check(c, path, reflect.Indirect(field))
		}
	}
}

// valued makes a rule of a check for the field's Go type.
func valued[T any](check func(*checker, node.Path, T)) rule {
	return ifSet(func(c *checker, path node.Path, field reflect.Value) {
		value, ok := reflect.TypeAssert[T](field)
		if !ok {
			panic(fmt.Sprintf("%s is a %s, not a %T", path, field.Type(), value))
		}
		check(c, path, value)
	})
}

func all(rules ...rule) rule {
	return func(c *checker, path node.Path, field reflect.Value) {
		for _, check := range rules {
			check(c, path, field)
		}
	}
}

func each(check rule) rule {
	return func(c *checker, path node.Path, list reflect.Value) {
		for i := range list.Len() {
			check(c, path.Index(i), list.Index(i).Addr()) // As a pointer, an empty item counts as set.
		}
	}
}

func required(c *checker, path node.Path, field reflect.Value) { c.require(path, isSet(field)) }

func is(form syntax) rule {
	return ifSet(func(c *checker, path node.Path, field reflect.Value) { c.requiredText(path, field.String(), form) })
}

// isOrEmpty is for a pointer that may point to empty text.
func isOrEmpty(form syntax) rule {
	return ifSet(func(c *checker, path node.Path, field reflect.Value) { c.text(path, field.String(), form) })
}

func mustBe(form syntax) rule { return all(required, is(form)) }

func oneOf(allowed ...string) rule {
	return ifSet(mustBeOneOf(allowed...))
}

func mustBeOneOf(allowed ...string) rule {
	return func(c *checker, path node.Path, field reflect.Value) {
		requiredEnum(c, path, field.String(), allowed...)
	}
}

func between(least, most int64) rule { return ifSet(mustBeBetween(least, most)) }

func mustBeBetween(least, most int64) rule {
	return func(c *checker, path node.Path, field reflect.Value) { within(c, path, new(field.Int()), least, most) }
}

func atMost(items int) rule {
	return func(c *checker, path node.Path, list reflect.Value) {
		if list.Len() > items {
			c.refuse(path, fmt.Sprintf("has more than %d items", items), fmt.Sprintf("remove %d", list.Len()-items))
		}
	}
}

// uniqueBy requires the items of a list to differ in a field, whose Go name is its JSON name with a capital.
func uniqueBy(name string) rule {
	goName := strings.ToUpper(name[:1]) + name[1:]
	return ifSet(func(c *checker, path node.Path, list reflect.Value) {
		seen := names{}
		for i := range list.Len() {
			c.unique(path.Index(i).Child(name), list.Index(i).FieldByName(goName).String(), seen)
		}
	})
}

func forbidden(when string) rule {
	return func(c *checker, path node.Path, field reflect.Value) { c.forbid(path, isSet(field), when) }
}

var (
	nonNegative   = ifSet(func(c *checker, path node.Path, field reflect.Value) { notNegative(c, path, new(field.Int())) })
	validLabels   = valued((*checker).labels)
	validSelector = valued(func(c *checker, path node.Path, selector metav1.LabelSelector) { c.selector(path, &selector) })
	// namedReference is for a LocalObjectReference, whose name many of its users leave unchecked.
	namedReference = valued(func(c *checker, path node.Path, ref corev1.LocalObjectReference) {
		c.require(path.Child("name"), ref.Name != "")
	})
)

// tooNew is for a field of our Go types that the server does not have. Its mere presence is refused.
func tooNew(c *checker, path node.Path, field reflect.Value) {
	if !field.IsZero() {
		c.refuse(path, "is not a field in "+serverRelease, "remove it")
	}
}

// gatedAlternative is for a member of a union that is behind a feature gate. The server drops it, and refuses the union as empty.
func gatedAlternative(gate string) rule {
	return ifSet(func(c *checker, path node.Path, _ reflect.Value) {
		c.refuse(path, fmt.Sprintf("needs the feature gate %s, which is off in %s", gate, serverRelease), "use another source")
	})
}

// gated is for a field that the server discards without a word, unless a feature gate is on.
func gated(gate string) rule {
	return ifSet(func(c *checker, path node.Path, field reflect.Value) {
		if !field.IsZero() {
			c.dropped(path, gate)
		}
	})
}

func (c *checker) dropped(path node.Path, gate string) {
	c.add(path, fmt.Sprintf("is dropped by %s unless the feature gate %s is on", serverRelease, gate), "remove it, unless your cluster has the gate on")
	c.problems[len(c.problems)-1].Dropped = true
}

// satisfying makes a syntax of a predicate.
func satisfying(valid func(string) bool, noun, fix string) syntax {
	return syntax{func(value string) []string {
		if valid(value) {
			return nil
		}
		return []string{noun}
	}, noun, fix}
}

func matching(pattern, noun, fix string) syntax {
	compile := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
	return satisfying(func(value string) bool { return compile().MatchString(value) }, noun, fix)
}

func noLongerThan(length int) syntax {
	return satisfying(func(value string) bool { return len(value) <= length }, "value", fmt.Sprintf("use at most %d characters", length))
}

func (s syntax) allows(value string) bool { return len(s.validate(value)) == 0 }

// either checks two fields of which exactly one must be set.
func (c *checker) either(path node.Path, first string, hasFirst bool, second string, hasSecond bool) {
	switch {
	case hasFirst && hasSecond:
		c.refuse(path, "has "+first+" and "+second+", but may have only one", keepOne)
	case !hasFirst && !hasSecond:
		c.refuse(path, "needs one of "+first+", "+second, "add one")
	}
}

// oneAlternative is the relation of a struct whose pointer fields are alternatives.
func oneAlternative[T any](c *checker, path node.Path, union *T) { c.exactlyOne(path, *union) }

func isTrue(flag *bool) bool { return flag != nil && *flag }

func isFalse(flag *bool) bool { return flag != nil && !*flag }

// orZero reads a pointer that may be nil.
func orZero[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}

package apicheck

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"precast.dev/precast/internal/model/node"
)

// fields maps the JSON names of a struct's fields to their rules. One key may list several names.
type fields map[string]rule

// rule checks one field, given as it is in its struct.
type rule func(c *checker, path node.Path, field reflect.Value)

// typeRules holds for a struct type wherever it occurs.
type typeRules struct {
	of     reflect.Type
	fields fields
	// relations check the fields against each other, after each has been checked alone.
	relations []rule
}

func rulesFor[T any](table fields, relations ...func(*checker, node.Path, *T)) typeRules {
	rules := typeRules{of: reflect.TypeFor[T](), fields: table}
	for _, relation := range relations {
		rules.relations = append(rules.relations, func(c *checker, path node.Path, value reflect.Value) {
			if typed, ok := reflect.TypeAssert[*T](value.Addr()); ok {
				relation(c, path, typed)
			}
		})
	}
	return rules
}

// plan is the rules of a type, resolved against its fields so that a walk looks nothing up.
type plan struct {
	fields    []plannedField
	relations []rule
}

type plannedField struct {
	name  string
	index []int
	rule  rule
	// inner is nil if there are no rules for anything in the field.
	inner *plan
}

var plans = sync.OnceValue(func() map[reflect.Type]*plan {
	p := planner{rules: map[reflect.Type]typeRules{}, plans: map[reflect.Type]*plan{}}
	for _, rules := range slices.Concat(
		podRules, containerRules, envRules, resourceRules, volumeRules, storageRules, securityRules, schedulingRules, networkRules,
	) {
		p.rules[rules.of] = rules
	}
	for of := range p.rules {
		p.plan(of)
	}
	return p.plans
})

type planner struct {
	rules map[reflect.Type]typeRules
	plans map[reflect.Type]*plan
}

func (p planner) plan(of reflect.Type) *plan {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice {
		of = of.Elem()
	}
	if known, found := p.plans[of]; found || of.Kind() != reflect.Struct {
		return known
	}
	p.plans[of] = nil
	if made := (&plan{p.fields(of), p.rules[of].relations}); len(made.fields)+len(made.relations) > 0 {
		p.plans[of] = made
	}
	return p.plans[of]
}

func (p planner) fields(of reflect.Type) (planned []plannedField) {
	unused := fields{}
	for keys, check := range p.rules[of].fields {
		for name := range strings.FieldsSeq(keys) {
			unused[name] = check
		}
	}
	for _, field := range reflect.VisibleFields(of) {
		name := jsonName(field)
		if name == "" {
			continue
		}
		if inner := p.plan(field.Type); inner != nil || unused[name] != nil {
			planned = append(planned, plannedField{name, field.Index, unused[name], inner})
		}
		delete(unused, name)
	}
	if len(unused) > 0 {
		panic(fmt.Sprintf("%s has no fields %v", of, slices.Sorted(maps.Keys(unused))))
	}
	return planned
}

// walk applies the tables to the struct that value points to, and to all within it. It rounds the quantities in it.
func (c *checker) walk(path node.Path, value any) {
	const usualDepth = 16
	pointer := reflect.ValueOf(value)
	c.follow(append(make(node.Path, 0, usualDepth), path...), pointer, plans()[pointer.Type().Elem()])
}

// follow reuses the array behind path, so rules must copy a path that they keep.
func (c *checker) follow(path node.Path, value reflect.Value, p *plan) {
	switch value = reflect.Indirect(value); {
	case p == nil || !value.IsValid():
	case value.Kind() == reflect.Slice:
		for i := range value.Len() {
			c.follow(append(path, strconv.Itoa(i)), value.Index(i), p)
		}
	default:
		for _, planned := range p.fields {
			field := value.FieldByIndex(planned.index)
			if planned.rule != nil {
				planned.rule(c, append(path, planned.name), field)
			}
			c.follow(append(path, planned.name), field, planned.inner)
		}
		for _, relation := range p.relations {
			relation(c, path, value)
		}
	}
}

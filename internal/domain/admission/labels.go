package admission

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/node"
)

// requirement is a label or an annotation that every object must have.
type requirement struct {
	field, key string
	value      *regexp.Regexp
}

func newEnforceLabels(configuration string, _ Environment) (runner, error) {
	required, err := readRequirements(configuration)
	if err != nil {
		return nil, err
	}
	return func(_ context.Context, c *call) (outcome, error) {
		tree, err := c.current.tree()
		// A subresource cannot set labels.
		if err != nil || c.SubResource != "" {
			return allow(), err
		}
		var faults []string
		var violations []Violation
		for _, r := range required {
			if fault := r.fault(tree); fault != "" {
				faults = append(faults, fault)
				violations = append(violations, Violation{node.Path{"metadata", r.field, r.key}, fault})
			}
		}
		if len(faults) > 0 {
			return deny("%s", strings.Join(faults, "; ")).at(violations), nil
		}
		return allow(), nil
	}, nil
}

func readRequirements(configuration string) ([]requirement, error) {
	var config struct {
		Labels      map[string]string `json:"labels"`
		Annotations map[string]string `json:"annotations"`
	}
	if err := configure(configuration, &config); err != nil {
		return nil, err
	}
	var required []requirement
	for _, part := range []struct {
		field    string
		patterns map[string]string
	}{{"annotations", config.Annotations}, {"labels", config.Labels}} {
		for _, key := range slices.Sorted(maps.Keys(part.patterns)) {
			value, err := regexp.Compile(part.patterns[key])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", node.Path{part.field, key}, err)
			}
			required = append(required, requirement{part.field, key, value})
		}
	}
	if len(required) == 0 {
		return nil, errors.New("map at least one key to a pattern under labels or annotations")
	}
	return required, nil
}

func (r requirement) fault(tree *node.Node) string {
	noun := strings.TrimSuffix(r.field, "s")
	switch value := node.Get(tree, "metadata", r.field, r.key); {
	case value == nil:
		return fmt.Sprintf("the %s %s is missing", noun, r.key)
	case !r.value.MatchString(node.Text(value)):
		return fmt.Sprintf("the %s %s is %q, which does not match %s", noun, r.key, node.Text(value), r.value)
	}
	return ""
}

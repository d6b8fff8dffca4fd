package apply

import (
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// violatesSchema reports whether the server refused an object for what its schema says. For an unknown field it gives no reason but the text.
func violatesSchema(refusal error) bool {
	return refusal != nil && (apierrors.IsInvalid(refusal) || strings.Contains(refusal.Error(), "failed to create typed patch object"))
}

// changedCRD returns the step that changes the definition of an object's kind in this run, or nil.
func (c *ChangeSet) changedCRD(s *Step) *Step {
	crd := c.Step(object.ID{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: s.Resource.GroupResource().String()})
	if crd == nil || crd.Action != Updated {
		return nil
	}
	return crd
}

// rejectDryRun records the refusal of a dry run, unless the server judged the object by a CRD that this run changes first.
func (c *ChangeSet) rejectDryRun(s *Step, refusal error) {
	crd := c.changedCRD(s)
	if crd == nil || !violatesSchema(refusal) {
		s.reject(refusal)
		return
	}
	b := s.Body()
	maps.DeleteFunc(b, func(key string, _ any) bool { return isIdentifying(key) })
	for _, version := range crd.Body().Items("spec", "versions") {
		if schema, _ := version.Get("schema", "openAPIV3Schema").(map[string]any); version.Text("name") == s.Resource.Version {
			if field := undeclaredField(schema, map[string]any(b)); field != "" {
				s.Fail("%s is not declared in the stream's %s", field, crd.ID)
				return
			}
		}
	}
	if s.Action == "" {
		s.Action = Updated
	}
	s.Message = "only the names of its fields were checked, since its CRD changes first; the live CRD would refuse it"
}

func isIdentifying(key string) bool { return key == "apiVersion" || key == "kind" || key == "metadata" }

// undeclaredField returns the first field of a value that a structural schema does not allow, or "".
func undeclaredField(schema kube.Body, value any) string {
	items, _ := value.([]any)
	for _, item := range items {
		if itemSchema, isDeclared := schema["items"].(map[string]any); isDeclared {
			if field := undeclaredField(itemSchema, item); field != "" {
				return "[]" + field
			}
		}
	}
	fields, _ := value.(map[string]any)
	isOpen := schema["x-kubernetes-preserve-unknown-fields"] == true || schema["additionalProperties"] == true
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		child, isDeclared := schema.Get("properties", key).(map[string]any)
		if !isDeclared {
			child, isDeclared = schema["additionalProperties"].(map[string]any)
		}
		switch {
		case schema["x-kubernetes-embedded-resource"] == true && isIdentifying(key):
		case isDeclared:
			if field := undeclaredField(child, fields[key]); field != "" {
				return "." + key + field
			}
		case !isOpen:
			return "." + key
		}
	}
	return ""
}

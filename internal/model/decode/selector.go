package decode

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"precast.dev/precast/internal/model/node"
)

// Selector reads a label selector as kubectl takes it, a mapping of labels, or a LabelSelector.
// It returns either a selector or problems, whose fixes show the example.
func Selector(written *node.Node, example string) (labels.Selector, []Problem) {
	invalid := func(reason string) Problem {
		return Problem{Message: "is not a label selector: " + reason, Fix: "write a label selector, such as " + example}
	}
	parsed := func(selector labels.Selector, err error) (labels.Selector, []Problem) {
		if err != nil {
			return nil, []Problem{invalid(err.Error())}
		}
		return selector, nil
	}
	if node.IsString(written) {
		return parsed(labels.Parse(written.Value))
	}
	var structured metav1.LabelSelector
	var target any = &structured.MatchLabels
	for key, value := range node.Fields(written) {
		if !node.IsScalar(value) || key == "matchLabels" || key == "matchExpressions" {
			target = &structured
		}
	}
	problems := Into(written, target)
	if len(problems) > 0 {
		return nil, problems
	}
	// Validate first: LabelSelectorAsSelector reports only one invalid label, chosen by map order.
	for _, err := range metav1validation.ValidateLabelSelector(&structured, metav1validation.LabelSelectorValidationOptions{}, field.NewPath("selector")) {
		problems = append(problems, invalid(err.ErrorBody()))
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return parsed(metav1.LabelSelectorAsSelector(&structured))
}

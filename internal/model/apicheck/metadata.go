package apicheck

import (
	"fmt"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"precast.dev/precast/internal/model/node"
)

// metadata allows any object to have no namespace, since the tool that applies it may supply one.
func (c *checker) metadata(meta metav1.Object, name syntax) {
	path := node.Path{"metadata"}
	c.requiredText(path.Child("name"), meta.GetName(), name)
	c.text(path.Child("namespace"), meta.GetNamespace(), dnsLabel)
	c.labels(path.Child("labels"), meta.GetLabels())
	c.annotations(path.Child("annotations"), meta.GetAnnotations())
	c.addFieldErrors(path.Child("ownerReferences"), apivalidation.ValidateOwnerReferences(meta.GetOwnerReferences(), emptyPath))
	c.addFieldErrors(path.Child("finalizers"), apivalidation.ValidateFinalizers(meta.GetFinalizers(), emptyPath))
}

func (c *checker) labels(path node.Path, labels map[string]string) {
	for key, value := range labels {
		c.key(path, key, labelKey)
		c.text(path.Child(key), value, labelValue)
	}
}

// annotationKey differs from labelKey in that its domain may have capitals.
var annotationKey = syntax{func(key string) []string { return labelKey.validate(strings.ToLower(key)) }, labelKey.noun, labelKey.fix}

func (c *checker) annotations(path node.Path, annotations map[string]string) {
	size := 0
	for key, value := range annotations {
		c.key(path, key, annotationKey)
		size += len(key) + len(value)
	}
	c.size(path, size, apivalidation.TotalAnnotationSizeLimitB, "256 KiB")
}

func (c *checker) key(mapping node.Path, key string, rule syntax) {
	if key == "" {
		c.refuse(mapping.Child(key), "the key is empty", rule.fix)
	}
	c.text(mapping.Child(key), key, rule)
}

// size keeps the figure out of the message, so that the problem keeps its Key and is attributed to the step that first passed the limit.
func (c *checker) size(path node.Path, size, limit int, limitText string) {
	if size > limit {
		c.refuse(path, "is larger than "+limitText, fmt.Sprintf("bring its %d bytes down to %d", size, limit))
	}
}

func (c *checker) selector(path node.Path, selector *metav1.LabelSelector) {
	if selector == nil {
		return
	}
	c.labels(path.Child("matchLabels"), selector.MatchLabels)
	for i, requirement := range selector.MatchExpressions {
		c.addFieldErrors(path.Child("matchExpressions").Index(i),
			metav1validation.ValidateLabelSelectorRequirement(requirement, metav1validation.LabelSelectorValidationOptions{}, emptyPath))
	}
}

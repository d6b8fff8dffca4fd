package apicheck

import (
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/model/node"
)

const defaultProgressDeadlineSeconds = 600

func (c *checker) deployment(d *appsv1.Deployment) {
	spec := node.Path{"spec"}
	notNegative(c, spec.Child("replicas"), d.Spec.Replicas)
	notNegative(c, spec.Child("revisionHistoryLimit"), d.Spec.RevisionHistoryLimit)
	c.deadline(spec, &d.Spec)
	c.strategy(spec.Child("strategy"), d.Spec.Strategy)
	c.podSelector(spec, d.Spec.Selector, d.Spec.Template.Labels)
	c.labels(spec.Child("template", "metadata", "labels"), d.Spec.Template.Labels)
	c.annotations(spec.Child("template", "metadata", "annotations"), d.Spec.Template.Annotations)
	c.walk(spec.Child("template"), &d.Spec.Template)
}

func (c *checker) deadline(path node.Path, spec *appsv1.DeploymentSpec) {
	notNegative(c, path.Child("minReadySeconds"), &spec.MinReadySeconds)
	deadline := int32(defaultProgressDeadlineSeconds)
	if spec.ProgressDeadlineSeconds != nil {
		deadline = *spec.ProgressDeadlineSeconds
	}
	if deadline <= spec.MinReadySeconds {
		c.refuse(path.Child("progressDeadlineSeconds"), fmt.Sprintf("%d is not greater than minReadySeconds", deadline),
			fmt.Sprintf("write more than %d", spec.MinReadySeconds))
	}
}

func (c *checker) podSelector(spec node.Path, selector *metav1.LabelSelector, podLabels map[string]string) {
	if selector == nil || len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		c.require(spec.Child("selector"), false)
		return
	}
	c.selector(spec.Child("selector"), selector)
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return // Reported just above.
	}
	requirements, _ := compiled.Requirements()
	for _, requirement := range requirements {
		if !requirement.Matches(labels.Set(podLabels)) {
			c.refuse(spec.Child("template", "metadata", "labels", requirement.Key()), "does not match spec.selector",
				"keep the pod's labels so that "+requirement.String()+" holds")
		}
	}
}

func (c *checker) strategy(path node.Path, strategy appsv1.DeploymentStrategy) {
	enum(c, path.Child("type"), strategy.Type, "Recreate", "RollingUpdate")
	update, path := strategy.RollingUpdate, path.Child("rollingUpdate")
	if update == nil {
		return
	}
	c.forbid(path, strategy.Type == appsv1.RecreateDeploymentStrategyType, "when the type is Recreate")
	surge, surgeSet := c.amount(path.Child("maxSurge"), update.MaxSurge)
	unavailable, unavailableSet := c.amount(path.Child("maxUnavailable"), update.MaxUnavailable)
	switch {
	case surgeSet && unavailableSet && surge == 0 && unavailable == 0:
		c.refuse(path.Child("maxUnavailable"), "may not be 0 when maxSurge is 0", "raise one of the two")
	case unavailable > 100 && update.MaxUnavailable.Type == intstr.String:
		c.refuse(path.Child("maxUnavailable"), "is more than 100%", "write at most 100%")
	}
}

// amount checks a count or a percentage, and returns its number if it has one.
func (c *checker) amount(path node.Path, value *intstr.IntOrString) (int, bool) {
	switch {
	case value == nil:
		return 0, false
	case value.Type == intstr.Int:
		notNegative(c, path, &value.IntVal)
		return int(value.IntVal), true
	case len(validation.IsValidPercent(value.StrVal)) > 0:
		c.refuse(path, fmt.Sprintf("%.100q is not a percentage", value.StrVal), "write a percentage such as 25%, or a number without quotes")
		return 0, false
	}
	percent, err := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	return percent, err == nil
}

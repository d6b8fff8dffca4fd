package apicheck

import (
	"fmt"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/node"
)

var (
	weight          = mustBeBetween(1, 100)
	inclusionPolicy = oneOf("Honor", "Ignore")
)

var schedulingRules = []typeRules{
	rulesFor(nil, (*checker).toleration),
	rulesFor(fields{
		"maxSkew":                             mustBeBetween(1, math.MaxInt32),
		"minDomains":                          between(1, math.MaxInt32),
		"topologyKey":                         required,
		"whenUnsatisfiable":                   mustBeOneOf("DoNotSchedule", "ScheduleAnyway"),
		"nodeAffinityPolicy nodeTaintsPolicy": inclusionPolicy,
		"labelSelector":                       validSelector,
	}, (*checker).spread),
	rulesFor(fields{"nodeSelectorTerms": required}, (*checker).requiredNodeValues),
	rulesFor(nil, (*checker).nodeTerm),
	rulesFor[corev1.PreferredSchedulingTerm](fields{"weight": weight}),
	rulesFor[corev1.WeightedPodAffinityTerm](fields{"weight": weight}),
	rulesFor(fields{"topologyKey": mustBe(labelKey), "labelSelector namespaceSelector": validSelector, "namespaces": each(is(dnsLabel))}, (*checker).podTerm),
}

func (c *checker) toleration(path node.Path, toleration *corev1.Toleration) {
	c.text(path.Child("key"), toleration.Key, labelKey)
	enum(c, path.Child("operator"), toleration.Operator, "Equal", "Exists")
	enum(c, path.Child("effect"), toleration.Effect, "NoExecute", "NoSchedule", "PreferNoSchedule")
	c.forbid(path.Child("tolerationSeconds"), toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute,
		"unless the effect is NoExecute")
	switch {
	case toleration.Operator == corev1.TolerationOpExists:
		c.forbid(path.Child("value"), toleration.Value != "", "when the operator is Exists")
	case toleration.Key == "":
		c.refuse(path.Child("key"), "is required unless the operator is Exists", "name the taint, or write operator: Exists to tolerate all")
	case toleration.Operator == "" || toleration.Operator == corev1.TolerationOpEqual:
		c.text(path.Child("value"), toleration.Value, labelValue)
	}
}

func (c *checker) spread(path node.Path, constraint *corev1.TopologySpreadConstraint) {
	c.forbid(path.Child("minDomains"), constraint.MinDomains != nil && constraint.WhenUnsatisfiable != corev1.DoNotSchedule,
		"unless whenUnsatisfiable is DoNotSchedule")
	c.labelKeys(path.Child("matchLabelKeys"), constraint.MatchLabelKeys, constraint.LabelSelector)
	c.selectedOnce(path.Child("matchLabelKeys"), constraint.MatchLabelKeys, constraint.LabelSelector)
}

func (c *checker) distinctSpreads(path node.Path, constraints []corev1.TopologySpreadConstraint) {
	seen := names{}
	for i := range constraints {
		c.unique(path.Index(i).Child("topologyKey"), constraints[i].TopologyKey+" with "+string(constraints[i].WhenUnsatisfiable), seen)
	}
}

// labelKeys checks keys whose values the server takes from the pod and adds to a selector.
func (c *checker) labelKeys(path node.Path, keys []string, selector *metav1.LabelSelector) {
	if len(keys) > 0 && selector == nil {
		c.refuse(path, "may not be set without a labelSelector", "add a labelSelector, or remove it")
	}
	for i, key := range keys {
		c.requiredText(path.Index(i), key, labelKey)
	}
}

// selectedOnce refuses a key of matchLabelKeys that the selector has twice. Once is allowed, since the server adds it there itself.
func (c *checker) selectedOnce(path node.Path, keys []string, selector *metav1.LabelSelector) {
	uses := map[string]int{}
	for key := range orZero(selector).MatchLabels {
		uses[key]++
	}
	for _, expression := range orZero(selector).MatchExpressions {
		uses[expression.Key]++
	}
	for i, key := range keys {
		c.forbid(path.Index(i), uses[key] > 1, "to a key that labelSelector has")
	}
}

func (c *checker) podTerm(path node.Path, term *corev1.PodAffinityTerm) {
	c.labelKeys(path.Child("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector)
	c.labelKeys(path.Child("mismatchLabelKeys"), term.MismatchLabelKeys, term.LabelSelector)
	c.selectedOnce(path.Child("matchLabelKeys"), term.MatchLabelKeys, term.LabelSelector)
	for i, key := range term.MatchLabelKeys {
		c.forbid(path.Child("matchLabelKeys").Index(i), slices.Contains(term.MismatchLabelKeys, key), "to a key that mismatchLabelKeys has")
	}
}

// requiredNodeValues is apart from nodeTerm because the server takes any value in a term that is only preferred.
func (c *checker) requiredNodeValues(path node.Path, selector *corev1.NodeSelector) {
	for i, term := range selector.NodeSelectorTerms {
		for j, expression := range term.MatchExpressions {
			for k, value := range expression.Values {
				c.text(path.Child("nodeSelectorTerms").Index(i).Child("matchExpressions").Index(j).Child("values").Index(k), value, labelValue)
			}
		}
	}
}

func (c *checker) nodeTerm(path node.Path, term *corev1.NodeSelectorTerm) {
	for i, expression := range term.MatchExpressions {
		c.nodeExpression(path.Child("matchExpressions").Index(i), expression)
	}
	for i, field := range term.MatchFields {
		at := path.Child("matchFields").Index(i)
		if field.Key != metav1.ObjectNameField {
			c.refuse(at.Child("key"), fmt.Sprintf("%.100q is not supported", field.Key), "write metadata.name, or select by a label in matchExpressions")
		}
		requiredEnum(c, at.Child("operator"), field.Operator, "In", "NotIn")
		if len(field.Values) == 1 {
			c.requiredText(at.Child("values").Index(0), field.Values[0], subdomain)
		} else {
			c.refuse(at.Child("values"), "must have one item", "name one node, and add a term for each other")
		}
	}
}

func (c *checker) nodeExpression(path node.Path, expression corev1.NodeSelectorRequirement) {
	c.requiredText(path.Child("key"), expression.Key, labelKey)
	requiredEnum(c, path.Child("operator"), expression.Operator, "DoesNotExist", "Exists", "Gt", "In", "Lt", "NotIn")
	switch expression.Operator {
	case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
		c.require(path.Child("values"), len(expression.Values) > 0)
	case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
		c.forbid(path.Child("values"), len(expression.Values) > 0, "when the operator is "+string(expression.Operator))
	case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
		if len(expression.Values) != 1 {
			c.refuse(path.Child("values"), "must have one item when the operator is "+string(expression.Operator), "list one number, in quotes")
		}
	}
}

package apicheck

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (c *checker) scheduling(path node.Path, pod *corev1.PodSpec) {
	c.labels(path.Child("nodeSelector"), pod.NodeSelector)
	c.text(path.Child("nodeName"), pod.NodeName, subdomain)
	for i, toleration := range pod.Tolerations {
		c.toleration(path.Child("tolerations").Index(i), toleration)
	}
	for i := range pod.TopologySpreadConstraints {
		c.spread(path.Child("topologySpreadConstraints").Index(i), &pod.TopologySpreadConstraints[i])
	}
	if pod.Affinity != nil {
		c.affinity(path.Child("affinity"), pod.Affinity)
	}
}

func (c *checker) toleration(path node.Path, toleration corev1.Toleration) {
	c.text(path.Child("key"), toleration.Key, labelKey)
	enum(c, path.Child("operator"), toleration.Operator, "Equal", "Exists", "Gt", "Lt")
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
	within(c, path.Child("maxSkew"), &constraint.MaxSkew, 1, math.MaxInt32)
	c.require(path.Child("topologyKey"), constraint.TopologyKey != "")
	requiredEnum(c, path.Child("whenUnsatisfiable"), constraint.WhenUnsatisfiable, "DoNotSchedule", "ScheduleAnyway")
	c.selector(path.Child("labelSelector"), constraint.LabelSelector)
}

func (c *checker) affinity(path node.Path, affinity *corev1.Affinity) {
	if affinity.NodeAffinity != nil {
		c.nodeAffinity(path.Child("nodeAffinity"), affinity.NodeAffinity)
	}
	if affinity.PodAffinity != nil {
		c.podAffinity(path.Child("podAffinity"), affinity.PodAffinity)
	}
	if affinity.PodAntiAffinity != nil {
		c.podAffinity(path.Child("podAntiAffinity"), (*corev1.PodAffinity)(affinity.PodAntiAffinity))
	}
}

func (c *checker) nodeAffinity(path node.Path, affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		list := path.Child(requiredTerms, "nodeSelectorTerms")
		c.require(list, len(required.NodeSelectorTerms) > 0)
		for i, term := range required.NodeSelectorTerms {
			c.nodeTerm(list.Index(i), term)
		}
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := path.Child(preferredTerms).Index(i)
		within(c, at.Child("weight"), &term.Weight, 1, 100)
		c.nodeTerm(at.Child("preference"), term.Preference)
	}
}

func (c *checker) nodeTerm(path node.Path, term corev1.NodeSelectorTerm) {
	for i, expression := range term.MatchExpressions {
		at := path.Child("matchExpressions").Index(i)
		c.requiredText(at.Child("key"), expression.Key, labelKey)
		requiredEnum(c, at.Child("operator"), expression.Operator, "DoesNotExist", "Exists", "Gt", "In", "Lt", "NotIn")
		switch expression.Operator {
		case corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn:
			c.require(at.Child("values"), len(expression.Values) > 0)
		case corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist:
			c.forbid(at.Child("values"), len(expression.Values) > 0, "when the operator is "+string(expression.Operator))
		case corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt:
			if len(expression.Values) != 1 {
				c.refuse(at.Child("values"), "must have one item when the operator is "+string(expression.Operator), "list one number, in quotes")
			}
		}
	}
}

func (c *checker) podAffinity(path node.Path, affinity *corev1.PodAffinity) {
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		c.podTerm(path.Child(requiredTerms).Index(i), term)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		at := path.Child(preferredTerms).Index(i)
		within(c, at.Child("weight"), &term.Weight, 1, 100)
		c.podTerm(at.Child("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func (c *checker) podTerm(path node.Path, term corev1.PodAffinityTerm) {
	c.requiredText(path.Child("topologyKey"), term.TopologyKey, labelKey)
	c.selector(path.Child("labelSelector"), term.LabelSelector)
	c.selector(path.Child("namespaceSelector"), term.NamespaceSelector)
	for i, namespace := range term.Namespaces {
		c.requiredText(path.Child("namespaces").Index(i), namespace, dnsLabel)
	}
}

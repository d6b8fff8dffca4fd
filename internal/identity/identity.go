// Package identity holds what no patch or plugin may change: the fields by which an object is found.
package identity

import (
	"fmt"
	"slices"

	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/node"
	"precast.dev/precast/internal/object"
)

// The fields that an edit must leave as it found them, present or absent.
var (
	objectFields = []node.Path{
		{"apiVersion"},
		{"kind"},
		{"metadata", "name"},
		{"metadata", "namespace"},
		{"metadata", "annotations", object.LocalConfigAnnotation},
		{"spec", "selector"},
	}
	agentFields = slices.Concat(objectFields, []node.Path{
		{"metadata", "labels", agent.LabelClusterName},
		{"metadata", "labels", agent.LabelClusterNamespace},
		{"metadata", "labels", agent.LabelClusterType},
		{"metadata", "labels", agent.LabelFeature},
		{"metadata", "labels", agent.LabelProvider},
	})
	podLabelsPath = node.Path{"spec", "template", "metadata", "labels"}
)

// CheckObject returns an error if an edit made another object of it, or cut it off from its pods.
func CheckObject(before, after *node.Node) error { return check(objectFields, before, after) }

// CheckAgent also guards the labels by which Sveltos and precast find an agent.
func CheckAgent(before, after *node.Node) error { return check(agentFields, before, after) }

func check(fixed []node.Path, before, after *node.Node) error {
	for _, path := range fixed {
		if !node.Equal(node.Get(before, path...), node.Get(after, path...)) {
			return fmt.Errorf("it changes %s", path)
		}
	}
	podLabels := node.Get(after, podLabelsPath...)
	if podLabels == nil && node.Get(before, podLabelsPath...) == nil {
		return nil // It selects the pods of another object.
	}
	for key, selected := range node.Fields(node.Get(before, "spec", "selector", "matchLabels")) {
		if !node.Equal(selected, node.Get(podLabels, key)) {
			return fmt.Errorf("it changes %s, which the selector needs", podLabelsPath.Child(key))
		}
	}
	return nil
}

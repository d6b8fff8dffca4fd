// Package identity holds what no patch or plugin may change: the fields by which an object is found.
package identity

import (
	"fmt"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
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
	podLabelsPath = node.Path{"spec", "template", "metadata", "labels"}
)

// Check returns an error if an edit made another object of it, cut it off from its pods,
// or changed one of the labels by which an operator finds it.
func Check(before, after *node.Node, labels []string) error {
	for _, path := range objectFields {
		if !node.Equal(node.Get(before, path...), node.Get(after, path...)) {
			return fmt.Errorf("it changes %s", path)
		}
	}
	for _, key := range labels {
		if !node.Equal(node.Get(before, "metadata", "labels", key), node.Get(after, "metadata", "labels", key)) {
			return fmt.Errorf("it changes %s", node.Path{"metadata", "labels", key})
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

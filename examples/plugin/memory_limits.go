// This admission plugin gives each container that has no memory limit one: its
// memory request, or else the configured default. With no default, a container
// that has neither is denied.
//
//	precast-shim plugin build memory_limits.go -o memory-limits.wasm
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"precast.dev/precast/fn/plugin"
)

func init() { plugin.Register(&memoryLimits{}) }

func main() {}

type memoryLimits struct {
	Default string `json:"default"`
	added   int
}

// spec is that of a Pod, or of a workload or template that leads to one.
type spec struct {
	InitContainers, Containers []container
	Template, JobTemplate      *struct{ Spec spec }
}

type container struct {
	Name      string
	Resources *struct{ Limits, Requests map[string]any }
}

func (m *memoryLimits) Init(configuration string) error {
	if configuration != "" && json.Unmarshal([]byte(configuration), m) != nil {
		return errors.New(`the configuration must be JSON, as in {"default": "256Mi"}`)
	}
	return nil
}

func (m *memoryLimits) Execute(request plugin.Request) (plugin.Result, error) {
	m.added = 0
	immutable := request.Operation == "UPDATE" && (request.Kind == "Pod" || request.Kind == "Job")
	if request.Object == nil || immutable {
		return plugin.Result{Allowed: true}, nil
	}
	var object struct{ Spec spec }
	if err := json.Unmarshal(request.Object, &object); err != nil {
		return plugin.Result{}, err
	}
	pod, path := podSpec(object.Spec, "/spec")
	first, firstLacking := m.limit(pod.InitContainers, path+"/initContainers/")
	rest, restLacking := m.limit(pod.Containers, path+"/containers/")
	if denial := cmp.Or(firstLacking, restLacking); denial != "" {
		return plugin.Result{Message: denial}, nil
	}
	m.added = len(first) + len(rest)
	return plugin.Result{Allowed: true, Patch: append(first, rest...)}, nil
}

func (m *memoryLimits) Summary() string {
	if m.added == 0 {
		return ""
	}
	return "memory limits added: " + strconv.Itoa(m.added)
}

func podSpec(s spec, path string) (spec, string) {
	switch {
	case s.JobTemplate != nil:
		return podSpec(s.JobTemplate.Spec, path+"/jobTemplate/spec")
	case s.Template != nil:
		return podSpec(s.Template.Spec, path+"/template/spec")
	}
	return s, path
}

func (m *memoryLimits) limit(containers []container, path string) (patch []plugin.PatchOperation, denial string) {
	for i, c := range containers {
		var memory any = m.Default
		if c.Resources != nil {
			if c.Resources.Limits["memory"] != nil {
				continue
			}
			memory = cmp.Or(c.Resources.Requests["memory"], memory)
		}
		if memory == "" {
			return nil, "container " + c.Name + " needs a memory request or limit"
		}
		patch = append(patch, addLimit(c, path+strconv.Itoa(i), memory))
	}
	return patch, ""
}

// addLimit adds the outermost missing field, as a JSON Patch does not create parents.
func addLimit(c container, path string, memory any) plugin.PatchOperation {
	limits := map[string]any{"memory": memory}
	switch {
	case c.Resources == nil:
		return plugin.PatchOperation{Op: "add", Path: path + "/resources", Value: map[string]any{"limits": limits}}
	case c.Resources.Limits == nil:
		return plugin.PatchOperation{Op: "add", Path: path + "/resources/limits", Value: limits}
	}
	return plugin.PatchOperation{Op: "add", Path: path + "/resources/limits/memory", Value: memory}
}

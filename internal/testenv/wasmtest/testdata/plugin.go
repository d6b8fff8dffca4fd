package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"precast.dev/precast/fn/plugin"
)

type moody struct {
	configuration string
	calls         int
	hoard         [][]byte
}

func init() { plugin.Register(&moody{}) }
func main() {}

func (m *moody) Init(configuration string) error {
	if configuration == "bad" {
		return errors.New("bad configuration")
	}
	m.configuration = configuration
	return nil
}

func (m *moody) Summary() string { return fmt.Sprint("call ", m.calls) }

func (m *moody) Execute(request plugin.Request) (plugin.Result, error) {
	m.calls++
	var object struct {
		Metadata struct {
			Name   string
			Labels map[string]string
		}
	}
	object.Metadata.Name = request.Name
	if request.Object == nil {
		return plugin.Result{Allowed: true}, nil
	}
	if err := json.Unmarshal(request.Object, &object); err != nil {
		return plugin.Result{}, err
	}
	switch object.Metadata.Name {
	case "loop":
		for {
		}
	case "hog":
		for {
			m.hoard = append(m.hoard, make([]byte, 8<<20))
		}
	case "panic":
		panic("asked to panic")
	case "error":
		return plugin.Result{Allowed: true}, errors.New("asked to fail")
	case "deny":
		return plugin.Result{Message: "denied by the Go plugin"}, nil
	case "echo":
		text, err := json.Marshal(request)
		return plugin.Result{Message: string(text)}, err
	case "surroundings":
		_, err := os.ReadDir(".")
		return plugin.Result{Message: fmt.Sprintf("configuration=%s files=%t environment=%d year=%d",
			m.configuration, err == nil, len(os.Environ()), time.Now().Year())}, nil
	}
	label := plugin.PatchOperation{Op: "add", Path: "/metadata/labels/wasm", Value: "seen"}
	if object.Metadata.Labels == nil {
		label = plugin.PatchOperation{Op: "add", Path: "/metadata/labels", Value: map[string]string{"wasm": "seen"}}
	}
	return plugin.Result{Allowed: true, Patch: []plugin.PatchOperation{label}}, nil
}

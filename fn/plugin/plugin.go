// Package plugin is what an admission plugin written in Go imports.
//
// A plugin is one file of package main that implements [Plugin] and calls
// [Register] from an init function. "precast-shim plugin build" compiles it to
// WebAssembly, which runs with no files, network, environment or real clock.
//
// The package uses the standard library only, and changes only by addition.
package plugin

import "encoding/json"

// Plugin judges or edits objects. Its methods are never called concurrently.
// Requests are spread over several instances, which come and go, so nothing
// but what Init set up can be relied on between calls.
type Plugin interface {
	// Init runs once in each instance, with the policy entry's configuration.
	// An error keeps the plugin from loading.
	Init(configuration string) error
	// Execute decides one request. An error is a failure of the plugin, which
	// the entry's failurePolicy handles; to deny, return a Result.
	Execute(Request) (Result, error)
	// Summary is logged after each Execute, unless it is empty.
	Summary() string
}

// Request is a change to one object, named as in an AdmissionReview.
type Request struct {
	UID string `json:"uid,omitempty"`
	// Operation is CREATE, UPDATE, DELETE or CONNECT.
	Operation   string   `json:"operation,omitempty"`
	Group       string   `json:"group,omitempty"`
	Version     string   `json:"version,omitempty"`
	Kind        string   `json:"kind,omitempty"`
	Resource    string   `json:"resource,omitempty"`
	SubResource string   `json:"subResource,omitempty"`
	Namespace   string   `json:"namespace,omitempty"`
	Name        string   `json:"name,omitempty"`
	User        UserInfo `json:"userInfo"`
	// DryRun is set if the request or the policy entry is a dry run.
	DryRun bool `json:"dryRun,omitempty"`
	// Object has the edits of earlier plugins. It is empty on DELETE.
	Object json.RawMessage `json:"object,omitempty"`
	// OldObject is the stored object. It is empty on CREATE.
	OldObject json.RawMessage `json:"oldObject,omitempty"`
}

// UserInfo says who made a request.
type UserInfo struct {
	Username string              `json:"username,omitempty"`
	UID      string              `json:"uid,omitempty"`
	Groups   []string            `json:"groups,omitempty"`
	Extra    map[string][]string `json:"extra,omitempty"`
}

// Result is a plugin's verdict. The zero Result denies.
type Result struct {
	Allowed bool `json:"allowed"`
	// Message tells the user why.
	Message string `json:"msg"`
	// Patch edits the object, if the request is allowed and is being mutated.
	Patch []PatchOperation `json:"patchOps"`
}

// PatchOperation is one step of a JSON Patch (RFC 6902).
type PatchOperation struct {
	// Op is add, remove, replace, move, copy or test.
	Op string `json:"op"`
	// Path is a JSON Pointer: within a key, write ~ as ~0 and / as ~1.
	Path  string `json:"path"`
	From  string `json:"from,omitempty"`
	Value any    `json:"value"`
}

var registered Plugin

// Register makes p the module's plugin. Call it once, from an init function:
// main must exist, but never runs.
func Register(p Plugin) {
	if registered != nil {
		panic("plugin.Register was called twice: a module holds one plugin")
	}
	registered = p
}

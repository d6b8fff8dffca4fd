// Package shim hands this example to `precast init shim`, so that the install and its RBAC exist once.
// It is no part of precast's Go API.
package shim

import "embed"

// Files are the example's manifests.
//
//go:embed shim.yaml rbac*.yaml
var Files embed.FS

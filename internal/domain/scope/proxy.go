package scope

import (
	"time"

	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

var proxyField = node.Path{"spec", "proxy"}

// checkProxy is needed since the pipeline validates only generated Deployments, not edited ones.
func checkProxy(o *object.Object, proxy schemas.ScopeProxy) finding.List {
	var findings finding.List
	if interval, _ := time.ParseDuration(proxy.Recheck); proxy.Recheck != "" && interval < time.Second {
		findings.Add(invalid(o, proxyField.Child("recheck"), "write a number and a unit, such as 30s or 2m",
			"%q is not a second or more, in s, m or h", proxy.Recheck))
	}
	return append(findings, apicheck.Findings(o, proxyField.Child("resources"), apicheck.ShimResources(proxy.Resources))...)
}

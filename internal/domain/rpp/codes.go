package rpp

import "precast.dev/precast/internal/model/finding"

// Rules lists the finding codes below.
var Rules finding.Catalogue

// Codes of the RegistryPackagesProxy generator.
var (
	NodeSelectorMatchedNothing = Rules.Define(finding.Error, "NodeSelectorMatchedNothing",
		"a RegistryPackagesProxy's nodeSelector picks no Node with an InternalIP address among the inputs",
		"add the output of kubectl get nodes -o yaml to the inputs, correct the selector, or list spec.addresses instead")
	NodeAddressMissing = Rules.Define(finding.Warning, "NodeAddressMissing",
		"a Node that a RegistryPackagesProxy picks has no InternalIP address, and so is not published",
		"export the Node again with its status, or leave it out of the selector")
	ProxyEndpointMissing = Rules.Define(finding.Warning, "ProxyEndpointMissing",
		"a RegistryPackagesProxy publishes neither an address nor a public endpoint",
		"set spec.addresses, spec.nodeSelector or spec.publicEndpoint")
)

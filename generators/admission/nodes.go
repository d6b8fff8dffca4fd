package admission

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	chain "precast.dev/precast/internal/domain/admission"
)

// joining is CEL for the requests by which a cluster gains a node that can run the webhook: the kubelet registers, and
// the controllers of nodes, clouds and networks give the Node its addresses and remove its taints.
const joining = "request.kind.group in ['', 'storage.k8s.io', 'certificates.k8s.io'] && " +
	"request.kind.kind in ['Node', 'CSINode', 'CertificateSigningRequest'] && has(request.userInfo.groups) && (" +
	"request.userInfo.groups.exists(g, g in ['system:nodes', 'system:bootstrappers']) || request.kind.kind == 'Node' && request.operation == 'UPDATE' && (" +
	"'system:serviceaccounts:kube-system' in request.userInfo.groups || " +
	"request.userInfo.username in ['system:kube-controller-manager', 'system:cloud-controller-manager']))"

var nodeResources = []resource{
	{Kind: "Node", Name: "nodes"},
	{Group: "storage.k8s.io", Kind: "CSINode", Name: "csinodes"},
	{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest", Name: "certificatesigningrequests"},
}

// lettingNodesJoin keeps a joining node's requests from a webhook that would refuse them while it is down.
// Where an entry asks for their kind by name, a second webhook gets them, which the API server passes over if it must.
func lettingNodesJoin(hook anyWebhook, c calls, entries []chain.EntryReach) []anyWebhook {
	named := calls{}
	for _, r := range nodeResources {
		for _, reach := range entries {
			if !reach.AllKinds && reach.Kinds(r.Kind) {
				named.add(r, reach.Operations)
			}
		}
	}
	if len(named)+len(c[everything]) == 0 {
		return []anyWebhook{hook}
	}
	lenient := hook
	lenient.Name, lenient.Rules, lenient.FailurePolicy = "nodes."+hook.Name, named.rules(), new(admissionv1.Ignore)
	lenient.MatchConditions = slices.Concat(hook.MatchConditions, []admissionv1.MatchCondition{{Name: "a-joining-node", Expression: joining}})
	hook.MatchConditions = append(hook.MatchConditions, admissionv1.MatchCondition{Name: "not-a-joining-node", Expression: "!(" + joining + ")"})
	if len(named) == 0 {
		return []anyWebhook{hook}
	}
	return []anyWebhook{hook, lenient}
}

package admission

import "slices"

// isUpkeep reports a request without which a cluster loses its leaders or its nodes, or gains no node. A rendered webhook
// gets these only for an entry that names their kind. They then pass the whole chain, whose other entries must not see them.
func (r *Request) isUpkeep() bool {
	in := func(group string) bool { return slices.Contains(r.User.Groups, group) }
	joins := func() bool { return in("system:nodes") || in("system:bootstrappers") }
	switch {
	case r.User.Username == "": // It is a manifest.
		return false
	case r.Group == "" && r.Kind == "Node":
		return joins() || r.Operation == "UPDATE" && (in("system:serviceaccounts:kube-system") || slices.Contains(controllerManagers, r.User.Username))
	case r.Group == "storage.k8s.io" && r.Kind == "CSINode", r.Group == "certificates.k8s.io" && r.Kind == "CertificateSigningRequest":
		return joins()
	case r.Group == "coordination.k8s.io":
		return r.Namespace == "kube-system" || r.Namespace == "kube-node-lease"
	}
	return r.Group == "authentication.k8s.io" && r.SubResource == "" || r.Group == "authorization.k8s.io" || r.Kind == "IPAddress" && r.User.Username == apiServer
}

package rbacdiff

import (
	"cmp"
	"strings"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	accountPrefix   = "ServiceAccount/"
	allAccounts     = "Group/system:serviceaccounts"
	allUsers        = "Group/system:authenticated"
	accountUserName = "system:serviceaccount:"
)

// policy holds what is bound to each subject by its own name.
type policy map[string]grants

// readPolicies also adds a "holders of" subject for each role whose bindings are not among the objects of either side.
func readPolicies(before, after []*object.Object) (old, current policy) {
	oldRoles, newRoles := readRoles(before), readRoles(after)
	old, current = readPolicy(before, oldRoles), readPolicy(after, newRoles)
	for _, ref := range append(oldRoles.boundElsewhere(), newRoles.boundElsewhere()...) {
		old.addHolders(ref, oldRoles)
		current.addHolders(ref, newRoles)
	}
	return old, current
}

func (p policy) addHolders(ref roleRef, roles roles) {
	if roles[ref] == nil {
		return
	}
	holders := grants{}
	for _, granted := range roles.resolve(ref) {
		if ref.kind == kindClusterRole || !granted.isClusterScoped() {
			holders.add(ref.namespace, granted)
		}
	}
	p["holders of "+ref.kind+" "+strings.TrimPrefix(ref.namespace+"/"+ref.name, "/")] = holders
}

func readPolicy(objects []*object.Object, roles roles) policy {
	p := policy{}
	for _, o := range objects {
		switch o.Kind {
		case "RoleBinding":
			p.bind(o, o.Namespace, roles)
		case "ClusterRoleBinding":
			p.bind(o, everywhere, roles)
		}
	}
	return p
}

func (p policy) bind(binding *object.Object, namespace string, roles roles) {
	ref := newRoleRef(node.Text(binding.Node, "roleRef", "kind"), namespace, node.Text(binding.Node, "roleRef", "name"))
	granted, subjects := roles.resolve(ref), node.Items(node.Get(binding.Node, "subjects"))
	if roles[ref] != nil && len(subjects) > 0 {
		roles[ref].isBound = true
	}
	for _, written := range subjects {
		subject := subjectName(written, binding.Namespace)
		if p[subject] == nil {
			p[subject] = grants{}
		}
		for _, permission := range granted {
			if namespace == everywhere || !permission.isClusterScoped() {
				p[subject].add(namespace, permission)
			}
		}
	}
}

func subjectName(subject *node.Node, bindingNamespace string) string {
	id := object.ID{Kind: node.Text(subject, "kind"), Name: node.Text(subject, "name")}
	account, isAccount := strings.CutPrefix(id.Name, accountUserName)
	switch {
	case id.Kind == "ServiceAccount":
		id.Namespace = cmp.Or(node.Text(subject, "namespace"), bindingNamespace)
	case id.Kind == "User" && isAccount && strings.Count(account, ":") == 1:
		return accountPrefix + strings.Replace(account, ":", "/", 1)
	}
	return id.String()
}

// effective adds the grants of the groups that a subject is always in.
func (p policy) effective(subject string) grants {
	all := grants{}
	for _, name := range append(groupsOf(subject), subject) {
		for namespace, set := range p[name] {
			for granted := range set {
				all.add(namespace, granted)
			}
		}
	}
	return all
}

func groupsOf(subject string) []string {
	if account, isAccount := strings.CutPrefix(subject, accountPrefix); isAccount {
		namespace, _, _ := strings.Cut(account, "/")
		return []string{allAccounts + ":" + namespace, allAccounts, allUsers}
	}
	if strings.HasPrefix(subject, "User/") && subject != "User/system:anonymous" {
		return []string{allUsers}
	}
	return nil
}

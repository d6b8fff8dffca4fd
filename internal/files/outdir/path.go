package outdir

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"precast.dev/precast/internal/model/object"
)

const (
	rbacGroup       = "rbac.authorization.k8s.io"
	networkingGroup = "networking.k8s.io"
)

// familiarKinds gives the API group that is left out of the file names of a kind. An entry
// added here renames files in every user's tree.
var familiarKinds = map[string]string{
	"ConfigMap": "", "Endpoints": "", "LimitRange": "", "Namespace": "", "Node": "", "PersistentVolume": "",
	"PersistentVolumeClaim": "", "Pod": "", "ResourceQuota": "", "Secret": "", "Service": "", "ServiceAccount": "",
	"DaemonSet": "apps", "Deployment": "apps", "ReplicaSet": "apps", "StatefulSet": "apps",
	"ClusterRole": rbacGroup, "ClusterRoleBinding": rbacGroup, "Role": rbacGroup, "RoleBinding": rbacGroup,
	"Ingress": networkingGroup, "IngressClass": networkingGroup, "NetworkPolicy": networkingGroup,
}

// With the hash and the extension, these keep a file name within 255 bytes.
const (
	longestLabel = 63
	longestName  = 100
)

// ObjectPath returns NAMESPACE/KIND_NAME.yaml in lower case, with _cluster for no namespace.
// A kind other than the familiar ones of the core, apps, RBAC and networking groups is KIND.GROUP.
// What some file system would refuse or confuse is replaced, and a hash then keeps the path distinct.
//
// Two IDs share a path only if they differ in nothing but the case of a later letter of
// an unfamiliar kind. No cluster serves both, and Write refuses them.
func ObjectPath(id object.ID) string {
	kind := avoidDevice(portable(id.Kind, "", longestLabel))
	faithful := camelCase.MatchString(id.Kind) && len(kind) == len(id.Kind)
	if group, familiar := familiarKinds[id.Kind]; !familiar || group != id.Group {
		group = portable(id.Group, ".", longestLabel)
		faithful = faithful && group == id.Group && group != "core"
		kind = cmp.Or(kind, "-") + "." + cmp.Or(group, "core")
	}
	name := portable(id.Name, ".", longestName)
	if !faithful || name != id.Name {
		name += hashSuffix(id.Group, id.Kind, id.Name)
	}
	return namespaceFolder(id.Namespace) + "/" + kind + "_" + name + ".yaml"
}

// camelCase matches a kind that is spelled as usual, and not in capitals alone.
var camelCase = regexp.MustCompile(`^[A-Z][A-Z0-9]*[a-z][A-Za-z0-9]*$`)

func namespaceFolder(namespace string) string {
	if namespace == "" {
		return "_cluster"
	}
	folder := avoidDevice(portable(namespace, "", longestLabel))
	if folder != namespace {
		folder += hashSuffix(namespace)
	}
	return folder
}

// portable returns the start of s in lower case, with a dash for all but letters, digits and extra.
func portable(s, extra string, longest int) string {
	s = strings.Map(func(r rune) rune {
		switch {
		case r >= 'A' && r <= 'Z':
			return r - 'A' + 'a'
		case r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || strings.ContainsRune(extra, r):
			return r
		}
		return '-'
	}, s)
	return s[:min(len(s), longest)]
}

// windowsDevice matches the names that Windows reserves, whatever extension follows.
var windowsDevice = regexp.MustCompile(`^(con|prn|aux|nul|com\d|lpt\d)$`)

func avoidDevice(s string) string {
	if windowsDevice.MatchString(s) {
		return s + "-"
	}
	return s
}

// hashSuffix starts with an underscore, which portable never leaves, so no name can pose as one with a hash.
func hashSuffix(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%+q", parts))
	return fmt.Sprintf("_%x", sum[:6])
}

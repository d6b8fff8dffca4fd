package apicheck

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

func (c *checker) podSecurity(path node.Path, security *corev1.PodSecurityContext) {
	if security == nil {
		return
	}
	c.unixID(path.Child("runAsUser"), security.RunAsUser)
	c.unixID(path.Child("runAsGroup"), security.RunAsGroup)
	c.unixID(path.Child("fsGroup"), security.FSGroup)
	for i := range security.SupplementalGroups {
		c.unixID(path.Child("supplementalGroups").Index(i), &security.SupplementalGroups[i])
	}
	if policy := security.FSGroupChangePolicy; policy != nil {
		requiredEnum(c, path.Child("fsGroupChangePolicy"), *policy, "Always", "OnRootMismatch")
	}
	c.seccomp(path.Child("seccompProfile"), security.SeccompProfile)
}

func (c *checker) containerSecurity(path node.Path, security *corev1.SecurityContext) {
	if security == nil {
		return
	}
	c.unixID(path.Child("runAsUser"), security.RunAsUser)
	c.unixID(path.Child("runAsGroup"), security.RunAsGroup)
	c.seccomp(path.Child("seccompProfile"), security.SeccompProfile)
	privileged := security.Privileged != nil && *security.Privileged
	if privileged && security.AllowPrivilegeEscalation != nil && !*security.AllowPrivilegeEscalation {
		c.refuse(path.Child("privileged"), "may not be true when allowPrivilegeEscalation is false", "change one of the two")
	}
}

func (c *checker) unixID(path node.Path, id *int64) { within(c, path, id, 0, math.MaxInt32) }

func (c *checker) seccomp(path node.Path, profile *corev1.SeccompProfile) {
	if profile == nil {
		return
	}
	requiredEnum(c, path.Child("type"), profile.Type, "Localhost", "RuntimeDefault", "Unconfined")
	if profile.Type == corev1.SeccompProfileTypeLocalhost {
		c.require(path.Child("localhostProfile"), profile.LocalhostProfile != nil)
	} else {
		c.forbid(path.Child("localhostProfile"), profile.LocalhostProfile != nil, "unless the type is Localhost")
	}
}

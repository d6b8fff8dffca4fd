package apicheck

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/model/node"
)

var (
	unixID     = between(0, math.MaxInt32)
	sysctlName = matching(`^[a-z0-9]([-_a-z0-9]*[a-z0-9])?([./][a-z0-9]([-_a-z0-9]*[a-z0-9])?)*$`, "sysctl", "write it like net.ipv4.tcp_keepalive_time")

	networkSysctl = matching(`^net[./]`, "", "")
	ipcSysctl     = matching(`^(kernel[./](sem|msg|msgmax|msgmnb|msgmni|shm|shmall|shmmax|shmmni|shm_rmid_forced)$|fs[./]mqueue[./])`, "", "")

	windowsDomain = matching(`^([^.\\/:*?"<>|][^\\/:*?"<>|]{0,14}|`+
		`[[:alnum:]]([-[:alnum:]]{0,61}[[:alnum:]])?(\.[[:alnum:]]([-[:alnum:]]{0,61}[[:alnum:]])?)*)$`, "", "")
	windowsUser = satisfying(func(name string) bool {
		domain, user, qualified := strings.Cut(name, `\`)
		if !qualified {
			user = name
		}
		return (!qualified || len(domain) < 256 && windowsDomain.allows(domain)) && len(user) <= 104 && strings.Trim(user, ". ") != "" &&
			!strings.ContainsAny(user, `"/\:;|=,+*?<>@[]`) && !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == 0x7f })
	}, "Windows user", `write USER or DOMAIN\USER, with at most 104 characters and no punctuation in USER`)

	appArmorName = satisfying(func(name string) bool { return name == strings.TrimSpace(name) && len(name) < 4096 },
		"profile name", "use fewer than 4096 characters, with no space at either end")
	profileType = mustBeOneOf("Localhost", "RuntimeDefault", "Unconfined")
)

var securityRules = []typeRules{
	rulesFor[corev1.PodSecurityContext](fields{
		"runAsUser runAsGroup fsGroup": unixID,
		"supplementalGroups":           each(unixID),
		"supplementalGroupsPolicy":     oneOf("Merge", "Strict"),
		"fsGroupChangePolicy":          oneOf("Always", "OnRootMismatch"),
		"seLinuxChangePolicy":          oneOf("Recursive"),
		"sysctls":                      uniqueBy("name"),
	}),
	rulesFor(fields{"runAsUser runAsGroup": unixID, "procMount": oneOf("Default", "Unmasked")}, (*checker).escalation),
	rulesFor[corev1.Sysctl](fields{"name": all(mustBe(sysctlName), is(noLongerThan(253)))}),
	rulesFor(fields{"type": profileType, "localhostProfile": isOrEmpty(relativePath)}, func(c *checker, path node.Path, profile *corev1.SeccompProfile) {
		c.localhostProfile(path, string(profile.Type), profile.LocalhostProfile)
	}),
	rulesFor(fields{"type": profileType, "localhostProfile": is(appArmorName)}, func(c *checker, path node.Path, profile *corev1.AppArmorProfile) {
		c.localhostProfile(path, string(profile.Type), profile.LocalhostProfile)
	}),
	rulesFor[corev1.WindowsSecurityContextOptions](fields{
		"gmsaCredentialSpecName": is(subdomain), "gmsaCredentialSpec": is(noLongerThan(64 << 10)), "runAsUserName": is(windowsUser),
	}),
}

// notOn lists, for each os.name, the fields of a pod and of its security contexts that the OS does not have.
var notOn = map[corev1.OSName][]string{
	corev1.Linux: {"windowsOptions"},
	corev1.Windows: {
		"hostUsers", "hostPID", "hostIPC", "shareProcessNamespace", "resources",
		"allowPrivilegeEscalation", "appArmorProfile", "capabilities", "fsGroup", "fsGroupChangePolicy", "privileged", "procMount",
		"readOnlyRootFilesystem", "runAsGroup", "runAsUser", "seLinuxChangePolicy", "seLinuxOptions", "seccompProfile",
		"supplementalGroups", "supplementalGroupsPolicy", "sysctls",
	},
}

func (c *checker) localhostProfile(path node.Path, kind string, profile *string) {
	if kind == "Localhost" {
		c.require(path.Child("localhostProfile"), profile != nil)
	} else {
		c.forbid(path.Child("localhostProfile"), profile != nil, "unless the type is Localhost")
	}
}

func (c *checker) escalation(path node.Path, security *corev1.SecurityContext) {
	if !isFalse(security.AllowPrivilegeEscalation) {
		return
	}
	if isTrue(security.Privileged) {
		c.refuse(path.Child("privileged"), "may not be true when allowPrivilegeEscalation is false", "change one of the two")
	}
	if slices.Contains(orZero(security.Capabilities).Add, "CAP_SYS_ADMIN") {
		c.refuse(path.Child("capabilities", "add"), "may not have CAP_SYS_ADMIN when allowPrivilegeEscalation is false", "change one of the two")
	}
}

// podSecurity checks the settings that bind a pod and all of its containers.
func (c *checker) podSecurity(path node.Path, pod *corev1.PodSpec) {
	containers := containersOf(path, pod)
	c.forbid(path.Child("shareProcessNamespace"), pod.HostPID && isTrue(pod.ShareProcessNamespace), "together with hostPID")
	c.userNamespace(path, pod, containers)
	c.hostProcesses(path, pod, containers)
	c.hostSysctls(path.Child("securityContext", "sysctls"), pod)
	if pod.OS == nil {
		return
	}
	c.fitsOS(path, pod.OS.Name, *pod)
	c.fitsOS(path.Child("securityContext"), pod.OS.Name, orZero(pod.SecurityContext))
	for _, container := range containers {
		c.fitsOS(container.path.Child("securityContext"), pod.OS.Name, orZero(container.SecurityContext))
	}
}

// hostSysctls refuses the sysctls of a kernel namespace that the pod shares with its node.
func (c *checker) hostSysctls(list node.Path, pod *corev1.PodSpec) {
	for i, sysctl := range orZero(pod.SecurityContext).Sysctls {
		path := list.Index(i).Child("name")
		c.forbid(path, pod.HostNetwork && networkSysctl.allows(sysctl.Name), "to a network sysctl under hostNetwork")
		c.forbid(path, pod.HostIPC && ipcSysctl.allows(sysctl.Name), "to an IPC sysctl under hostIPC")
	}
}

func (c *checker) fitsOS(path node.Path, os corev1.OSName, settings any) {
	for field, value := range reflect.ValueOf(settings).Fields() {
		// The server takes an empty list of sysctls, but not one of groups.
		if name := jsonName(field); slices.Contains(notOn[os], name) && !value.IsZero() && (name != "sysctls" || isSet(value)) {
			c.forbid(path.Child(name), true, "when os.name is "+string(os))
		}
	}
}

func (c *checker) userNamespace(path node.Path, pod *corev1.PodSpec, containers []placedContainer) {
	const when = "when hostUsers is false"
	own := isFalse(pod.HostUsers)
	c.forbid(path.Child("hostNetwork"), own && pod.HostNetwork, when)
	c.forbid(path.Child("hostPID"), own && pod.HostPID, when)
	c.forbid(path.Child("hostIPC"), own && pod.HostIPC, when)
	for _, container := range containers {
		c.forbid(container.path.Child("volumeDevices"), own && len(container.VolumeDevices) > 0, when)
		if !own && orZero(orZero(container.SecurityContext).ProcMount) == corev1.UnmaskedProcMount {
			c.refuse(container.path.Child("securityContext", "procMount"), "may be Unmasked only "+when, "remove it, or set the pod's hostUsers to false")
		}
	}
}

// hostProcesses requires that all of a pod's containers are Windows host processes, or none.
func (c *checker) hostProcesses(path node.Path, pod *corev1.PodSpec, containers []placedContainer) {
	ofPod, count := orZero(orZero(pod.SecurityContext).WindowsOptions).HostProcess, 0
	for _, container := range containers {
		own := orZero(orZero(container.SecurityContext).WindowsOptions).HostProcess
		c.forbid(container.path.Child("securityContext", "windowsOptions", "hostProcess"), own != nil && ofPod != nil && *own != *ofPod,
			"to another value than the pod's")
		if isTrue(cmp.Or(own, ofPod)) {
			count++
		}
	}
	if count > 0 && count < len(containers) {
		c.refuse(path.Child("containers"), "mixes host processes with other containers", "set windowsOptions.hostProcess for the whole pod")
	}
	if count > 0 && !pod.HostNetwork {
		c.refuse(path.Child("hostNetwork"), "must be true for a host process", "set it to true, or remove windowsOptions.hostProcess")
	}
}

package sveltos

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/decode"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/patch"
	"precast.dev/precast/schemas"
)

// release is the SveltosRelease that the version setting chooses. The zero value stands for none.
type release struct {
	// source is set even if the release is invalid, and its spec therefore empty.
	source *object.Object
	schemas.SveltosReleaseSpec
	isInvalid bool
}

func isRelease(id object.ID) bool { return id.Is(schemas.Group, schemas.KindSveltosRelease) }

// readRelease checks every SveltosRelease among the inputs, and keeps the one of the version in use.
func (s *settings) readRelease(findings *finding.List) {
	all := s.in.OfKind(schemas.Group, schemas.KindSveltosRelease)
	for _, o := range all {
		typed, problems := decode.Input[schemas.SveltosRelease](o)
		if !problems.Failed() {
			problems.Add(checkRelease(o, &typed.Spec, s.Version)...)
		}
		findings.Add(problems...)
		switch {
		case o.Name != s.Version:
		case s.release.source != nil:
			findings.Add(finding.New(finding.DuplicateObject, finding.At(o), "%s describes the same release", s.release.source).WithFix("remove one of them"))
		case problems.Failed():
			s.release = release{source: o, isInvalid: true}
		default:
			s.release = release{source: o, SveltosReleaseSpec: typed.Spec}
		}
	}
	if s.release.source != nil {
		return
	}
	reason := "spec.sveltos.version is " + s.Version
	if s.in.Settings.Sveltos.Version == "" {
		reason = "spec.sveltos.version is not set, and so means " + s.Version
	}
	for _, o := range all {
		if sveltos.CanonicalVersion(o.Name) != o.Name {
			continue
		}
		f := finding.New(sveltos.SveltosReleaseUnused, finding.At(o, "metadata", "name"), "is not used, since %s", reason).
			WithFix("set spec.sveltos.version: %s if that release is installed, or else remove it", o.Name)
		if strings.HasPrefix(o.Name, s.Version+"-") {
			f.Fix = "if kustomize has renamed it, list it in a kustomization without nameSuffix; otherwise " + f.Fix
		}
		findings.Add(f)
	}
}

var digestPattern = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

func checkRelease(o *object.Object, spec *schemas.SveltosReleaseSpec, version string) finding.List {
	c := releaseCheck{source: o}
	if sveltos.CanonicalVersion(o.Name) != o.Name {
		c.refuse(node.Path{"metadata", "name"}, "is not a Sveltos release",
			"name it as spec.sveltos.version does: "+cmp.Or(sveltos.CanonicalVersion(o.Name), version))
	}
	for _, k := range kinds {
		agent, path := sveltos.AgentIn(spec, k.name), node.Path{"spec", k.setting}
		if agent.Digest != "" && !digestPattern.MatchString(agent.Digest) {
			c.refuse(path.Child("digest"), "is not an image digest", "write sha256: and 64 hex digits, as after the @ in a running agent's image")
		}
		for i, t := range agent.Templates {
			c.checkTemplate(path.Child("templates").Index(i), t, k)
		}
	}
	return c.findings
}

type releaseCheck struct {
	source   *object.Object
	findings finding.List
}

func (c *releaseCheck) refuse(path node.Path, message, fix string) {
	c.findings.Add(finding.New(finding.InvalidField, finding.At(c.source, path...), "%s", message).WithFix("%s", fix))
}

func (c *releaseCheck) checkTemplate(path node.Path, t schemas.AgentTemplate, k *kind) {
	allowed := []schemas.Placement{schemas.PlacementManaged, schemas.PlacementManagement}
	if k == applier {
		allowed = allowed[:1]
	}
	if !slices.Contains(allowed, t.Placement) {
		c.findings.Add(notOneOf(finding.At(c.source, path.Child("placement")...), t.Placement, allowed...))
	}
	c.checkDeployment(path.Child("deployment"), len(t.Patches) > 0 || k == applier) // Some releases ship the applier of an earlier one.
	for i, held := range t.Patches {
		if _, err := patch.Parse(held.Content); err != nil {
			c.refuse(path.Child("patches").Index(i).Child("content"), "is not a patch: "+err.Error(), sveltos.ReplaceRelease)
		}
	}
	seen := map[string]bool{"Deployment": true}
	for i := range t.Companions {
		at := path.Child("companions").Index(i)
		switch n := node.Get(c.source.Node, at...); {
		case t.Placement == schemas.PlacementManagement:
			c.refuse(at, "a centralized agent has no companions", "remove them: Sveltos' chart supplies its RBAC")
		case node.Text(n, "apiVersion") == "" || node.Text(n, "kind") == "" || node.Text(n, "kind") != "Namespace" && node.Text(n, "metadata", "name") == "":
			c.refuse(at, "is not a Kubernetes object", "give it an apiVersion, a kind and a metadata.name")
		case seen[node.Text(n, "kind")]:
			c.refuse(at, "is the agent's second "+node.Text(n, "kind"), "keep one object of each kind")
		default:
			seen[node.Text(n, "kind")] = true
		}
	}
}

func (c *releaseCheck) checkDeployment(path node.Path, allowsOtherVersion bool) {
	n := node.Get(c.source.Node, path...)
	containerPath := sveltos.ContainerPath(n)
	if node.Text(n, "apiVersion") != "apps/v1" || node.Text(n, "kind") != "Deployment" || node.Text(n, containerPath.Child("name")...) == "" {
		c.refuse(path, "is not an apps/v1 Deployment with a container", sveltos.ReplaceRelease)
		return
	}
	for _, problem := range decode.Into(n, new(appsv1.Deployment)) {
		c.refuse(path.Child(problem.Path...), problem.Message, problem.Fix)
	}
	// A value that was left in would point the agents of all clusters at one.
	args := node.Items(node.Get(n, containerPath.Child("args")...))
	for _, flag := range []string{sveltos.NamespaceArg, sveltos.NameArg, sveltos.TypeArg, sveltos.KubeconfigArg} {
		if i := slices.IndexFunc(args, func(arg *node.Node) bool { return strings.HasPrefix(arg.Value, flag) }); i >= 0 && args[i].Value != flag {
			c.refuse(path.Child(containerPath...).Child("args").Index(i), "has the value of one cluster", "write "+flag+" without a value")
		}
	}
	for i, arg := range args {
		if version, found := strings.CutPrefix(arg.Value, sveltos.VersionArg); found && version != "" && version != c.source.Name && !allowsOtherVersion {
			c.refuse(path.Child(containerPath...).Child("args").Index(i), "names another release", "write "+sveltos.VersionArg+" without a value")
		}
	}
}

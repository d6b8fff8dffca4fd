package load

import (
	"cmp"
	"path"
	"slices"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/kustomize"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/schemas"
)

// plan says what is done with each kustomization of a source.
type plan struct {
	// rendered list precast. built do not, but inputs.kustomize is Always. The files of the ignored are read as they are.
	rendered, built, ignored []*kustomize.Kustomization
	findings                 finding.List
}

func newPlan(source input.Source, listing *input.Listing, opts Options) plan {
	var p plan
	when := p.mode(listing.Config(), opts)
	if when == schemas.Never {
		return p
	}
	var all, wanted []*kustomize.Kustomization
	named := map[*kustomize.Kustomization]bool{}
	for _, found := range listing.Kustomizations() {
		// What a named kustomization does not list is no part of its build.
		if !found.Named && slices.ContainsFunc(wanted, func(k *kustomize.Kustomization) bool { return named[k] && covers(k, found.Path) }) {
			continue
		}
		k := kustomize.Open(source, found.Path, opts.MaxBytes)
		if all, named[k] = append(all, k), found.Named; !k.IsComponent() && (when == schemas.Always || k.ListsPrecast()) {
			wanted = append(wanted, k)
		}
	}
	for _, k := range outermost(wanted) {
		if k.ListsPrecast() {
			p.rendered = append(p.rendered, k)
		} else {
			p.built = append(p.built, k)
		}
	}
	for _, k := range all {
		if !slices.ContainsFunc(wanted, func(user *kustomize.Kustomization) bool { return covers(user, k.Folder()) }) {
			p.ignore(k, named[k] && opts.WarningsHidden)
		}
	}
	return p
}

func (p *plan) mode(config *object.Object, opts Options) schemas.When {
	if opts.Kustomize != "" || config == nil {
		return opts.Kustomize
	}
	setting := schemas.When(node.Text(config.Node, "spec", "inputs", "kustomize"))
	if !slices.Contains([]schemas.When{"", schemas.Auto, schemas.Always, schemas.Never}, setting) {
		p.findings.Add(finding.New(finding.InvalidField, finding.At(config, "spec", "inputs", "kustomize"), "%q is not a valid value", setting).
			WithFix("write Auto, Always or Never"))
	}
	return cmp.Or(setting, schemas.Auto)
}

// covers reports whether a folder is in or below one that a kustomization uses.
func covers(k *kustomize.Kustomization, folder input.Path) bool {
	return slices.ContainsFunc(k.Folders(), func(used string) bool {
		_, isBelow := input.Below(used, folder.Resolved)
		return isBelow || used == folder.Resolved
	})
}

// outermost drops the kustomizations that are a base of another. Of those that are each other's base, the first stays.
func outermost(all []*kustomize.Kustomization) []*kustomize.Kustomization {
	uses := func(user, base *kustomize.Kustomization) bool {
		return slices.Contains(user.Folders(), base.Folder().Resolved)
	}
	var kept []*kustomize.Kustomization
	for _, k := range all {
		if !slices.ContainsFunc(kept, func(user *kustomize.Kustomization) bool { return uses(user, k) }) {
			kept = append(slices.DeleteFunc(kept, func(base *kustomize.Kustomization) bool { return uses(k, base) }), k)
		}
	}
	return kept
}

// ignore warns of a kustomization that is passed over. Under a host that hides warnings, leaving
// out the bases of its own folder is an error: the host would prune what came from them.
func (p *plan) ignore(k *kustomize.Kustomization, isHostsFolder bool) {
	p.ignored = append(p.ignored, k)
	const message = "the kustomization does not list precast, so the folder's files are read as they are, without %s"
	switch place := (finding.Place{File: k.File()}); {
	case k.ReachesOut():
		warning := finding.New(finding.KustomizationIgnored, place, message, "what it takes from elsewhere")
		if isHostsFolder {
			warning.Severity = finding.Error
		}
		p.findings.Add(warning)
	case k.ChangesObjects():
		p.findings.Add(finding.New(finding.KustomizationIgnored, place, message, "what it generates or changes"))
	}
}

// folders returns the resolved folders whose files only kustomize reads.
func (p *plan) folders() []string {
	var folders []string
	for _, k := range slices.Concat(p.rendered, p.built) {
		folders = append(folders, k.Folders()...)
	}
	return folders
}

// build returns the objects of the kustomizations that do not list precast. Their
// RenderConfig may lie beside the kustomization file, since kustomize has no use for it.
func (p *plan) build(source input.Source, listing *input.Listing, reader input.Options) ([]*object.Object, finding.List) {
	var all []*object.Object
	var findings finding.List
	for _, k := range p.built {
		objects, problems := k.Build()
		findings.Add(problems...)
		if !slices.ContainsFunc(objects, isRenderConfig) {
			beside, problems := source.ReadFiles(listing.ConfigFilesIn(k.Folder()), reader)
			findings.Add(problems...)
			objects = append(objects, slices.DeleteFunc(beside, func(o *object.Object) bool { return !isRenderConfig(o) })...)
		}
		for _, o := range objects {
			if kept := reader.Keep(o); kept != nil {
				all = append(all, kept)
			}
		}
	}
	return all, findings
}

func isRenderConfig(o *object.Object) bool { return o.Is(schemas.Group, schemas.KindRenderConfig) }

// withoutPatches drops what the ignored kustomizations apply as patches to objects that were read from other files.
// A patch of an object that precast may need stays, so that it is reported as a duplicate.
func (p *plan) withoutPatches(objects []*object.Object, findings finding.List) ([]*object.Object, finding.List) {
	patchFiles := map[string]bool{}
	for _, k := range p.ignored {
		for _, name := range k.PatchFiles() {
			patchFiles[name] = true
		}
	}
	if len(patchFiles) == 0 {
		return objects, findings
	}
	withoutNamespace := func(id object.ID) object.ID { return object.ID{Group: id.Group, Kind: id.Kind, Name: id.Name} }
	patched := map[object.ID]bool{}
	for _, o := range objects {
		patched[withoutNamespace(o.ID)] = patched[withoutNamespace(o.ID)] || !patchFiles[path.Clean(o.File)]
	}
	objects = slices.DeleteFunc(objects, func(o *object.Object) bool {
		return patchFiles[path.Clean(o.File)] && patched[withoutNamespace(o.ID)] && !mayBeNeeded(o.ID)
	})
	return objects, slices.DeleteFunc(findings, func(f finding.Finding) bool {
		return patchFiles[path.Clean(f.File)] && (f.Is(finding.InvalidManifest) || f.Is(finding.UnquotedValue)) && !mayBeNeeded(f.Object)
	})
}

func mayBeNeeded(id object.ID) bool {
	return registry.KindOf(id) != nil || id.Is("", "ConfigMap") || id.Group == schemas.Group
}

// Package kustomize builds a kustomization as `kustomize build` would, with precast in place of the function that it lists.
//
// kustomize's library cannot call a function within the process. So the kustomizations are read into a tree of layers,
// and the tree is cut where it lists precast: the library builds what comes before the cut, and then what comes after.
// The library sees only layers that were checked here, so it runs no program and fetches nothing.
package kustomize

import (
	"path"
	"reflect"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/object"
)

// layer is one use of a kustomization or a component.
type layer struct {
	folder input.Path
	// file is the name of the kustomization file, for findings.
	file        string
	isComponent bool
	// fields lacks what the members below hold.
	fields types.Kustomization

	resources                            []resource
	components                           []*layer
	generators, transformers, validators []*object.Object
}

// resource is an entry of resources: a file, a base, or what precast gave back.
type resource struct {
	file   input.Path
	base   *layer
	output *output
}

// all returns the layer and those that it uses.
func (l *layer) all() []*layer {
	layers := []*layer{l}
	for _, r := range l.resources {
		if r.base != nil {
			layers = append(layers, r.base.all()...)
		}
	}
	for _, c := range l.components {
		layers = append(layers, c.all()...)
	}
	return layers
}

// contents returns the files and the outputs among the resources of all layers.
func (l *layer) contents() (files []input.Path, outputs []*output) {
	for _, used := range l.all() {
		for _, r := range used.resources {
			if r.output != nil {
				outputs = append(outputs, r.output)
			} else if r.base == nil {
				files = append(files, r.file)
			}
		}
	}
	return files, outputs
}

// changesObjects reports whether the layer itself does more than list resources and components.
func (l *layer) changesObjects() bool {
	fields := l.fields
	fields.Configurations, fields.Crds, fields.OpenAPI, fields.GeneratorOptions = nil, nil, nil, nil
	return !reflect.DeepEqual(fields, types.Kustomization{}) || len(l.generators)+len(l.transformers)+len(l.validators) > 0
}

// onlyLists reports whether the build gives the resources as they are, so that the library is not needed.
func (l *layer) onlyLists() bool { return !slices.ContainsFunc(l.all(), (*layer).changesObjects) }

// firstCall returns the chain of layers to the first layer that runs precast, from the kustomization that gathers its inputs
// through the components between them. It returns nil if no layer runs precast.
func (l *layer) firstCall() []*layer {
	for _, r := range l.resources {
		if r.base != nil {
			if chain := r.base.firstCall(); chain != nil {
				return chain
			}
		}
	}
	for _, c := range l.components {
		if chain := c.firstCall(); chain != nil && chain[0] == c {
			return append([]*layer{l}, chain...)
		} else if chain != nil {
			return chain
		}
	}
	if slices.ContainsFunc(l.transformers, isPrecast) {
		return []*layer{l}
	}
	return nil
}

// cut splits the layers of a chain at the call of precast. It returns a new layer that builds precast's inputs, and the
// function config. The layers of the chain are left with what happens afterwards, and with out in place of those inputs.
func cut(chain []*layer, out *output) (before *layer, config *object.Object) {
	l := chain[0]
	before = new(*l)
	before.validators = nil
	var rest []*layer
	if len(chain) == 1 {
		at := slices.IndexFunc(l.transformers, isPrecast)
		before.transformers, config, l.transformers = l.transformers[:at:at], l.transformers[at], l.transformers[at+1:]
		l.fields = schemaFields(l.fields)
		l.fields.Vars = before.fields.Vars //nolint:staticcheck // Deprecated fields still build.
	} else {
		at := slices.Index(l.components, chain[1])
		var inner *layer
		inner, config = cut(chain[1:], out)
		rest, before.components = l.components[at:], slices.Concat(l.components[:at], []*layer{inner})
		before.fields, before.transformers = schemaFields(l.fields), nil
		before.fields.ConfigMapGenerator, before.fields.SecretGenerator = l.fields.ConfigMapGenerator, l.fields.SecretGenerator
		before.fields.GeneratorOptions = l.fields.GeneratorOptions
		l.fields.ConfigMapGenerator, l.fields.SecretGenerator = nil, nil
	}
	built := &layer{resources: before.resources, components: l.components[:len(l.components)-len(rest)]}
	l.resources, l.components, l.generators = nil, rest, nil
	l.inherit(built.all()[1:])
	if len(chain) == 1 {
		l.resources = append(l.resources, resource{output: out})
	}
	return before, config
}

// schemaFields returns the fields that tell kustomize about kinds, and so hold on both sides of a cut.
func schemaFields(k types.Kustomization) types.Kustomization {
	return types.Kustomization{Configurations: k.Configurations, Crds: k.Crds, OpenAPI: k.OpenAPI}
}

// inherit keeps what layers that are built already pass on to their overlays, other than objects.
func (l *layer) inherit(built []*layer) {
	for _, b := range built {
		l.fields.Vars = slices.Concat(l.fields.Vars, b.fields.Vars) //nolint:staticcheck // Deprecated fields still build.
		if fields := schemaFields(b.fields); !reflect.DeepEqual(fields, types.Kustomization{}) {
			l.resources = append(l.resources, resource{base: &layer{folder: b.folder, file: b.file, fields: fields}})
		}
	}
}

// PatchFiles returns the clean names of the files that the kustomization itself applies as patches.
func (k *Kustomization) PatchFiles() (names []string) {
	l := k.root
	for _, p := range slices.Concat(l.fields.Patches, l.fields.PatchesJson6902) { //nolint:staticcheck // Deprecated fields still build.
		names = append(names, path.Join(l.folder.Name, p.Path))
	}
	for _, p := range l.fields.PatchesStrategicMerge { //nolint:staticcheck // As above.
		names = append(names, path.Join(l.folder.Name, string(p)))
	}
	return names
}

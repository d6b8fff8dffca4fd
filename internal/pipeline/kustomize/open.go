package kustomize

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
)

// maxLayers stops bases that list each other's bases many times over from taking all memory.
const maxLayers = 20_000

// Kustomization is a folder's kustomization with its bases and components, read but not built.
type Kustomization struct {
	source  input.Source
	options input.Options
	root    *layer
	// problems say why it cannot be built. They matter only if it is to be built.
	problems finding.List
	// mayListPrecast says that a kustomization which could not be read has transformers.
	mayListPrecast bool
	// folders are the resolved folders of all layers, and of the kustomizations that build plugin configs.
	folders []string
}

// Open reads the kustomization of a folder and those that it uses. It reads none of their resource files.
func Open(source input.Source, folder input.Path, maxBytes int64) *Kustomization {
	k := &Kustomization{source: source, options: input.Options{MaxBytes: maxBytes}}
	k.root = k.openLayer(folder, nil)
	return k
}

// ListsPrecast reports whether the kustomization, a base or a component lists precast, or might if it could be read.
func (k *Kustomization) ListsPrecast() bool { return k.mayListPrecast || k.root.firstCall() != nil }

// IsComponent reports whether the folder can be built only as a part of another.
func (k *Kustomization) IsComponent() bool { return k.root.isComponent }

// Folder returns the folder that was opened.
func (k *Kustomization) Folder() input.Path { return k.root.folder }

// File returns the name of the kustomization file.
func (k *Kustomization) File() string { return k.root.file }

// Folders returns the resolved folders of the kustomization and of all that it uses, its own first.
func (k *Kustomization) Folders() []string { return k.folders }

// ChangesObjects reports whether the kustomization itself does more than list resources.
func (k *Kustomization) ChangesObjects() bool {
	return k.root.changesObjects() || len(k.root.components) > 0
}

// ReachesOut reports whether the build needs more than what is in and below its folder.
func (k *Kustomization) ReachesOut() bool {
	return len(k.problems) > 0 || slices.ContainsFunc(k.folders[1:], func(folder string) bool {
		_, isBelow := input.Below(k.root.folder.Resolved, folder)
		return !isBelow
	})
}

// layerReader reads one kustomization file.
type layerReader struct {
	*Kustomization
	*layer
	text []byte
	// users are the resolved folders of this layer and of those that led to it.
	users []string
}

func (k *Kustomization) openLayer(folder input.Path, users []string) *layer {
	k.folders = append(k.folders, folder.Resolved)
	r := &layerReader{Kustomization: k, layer: &layer{folder: folder, file: folder.Name}, users: append(slices.Clone(users), folder.Resolved)}
	fields, err := r.readFields()
	if err != nil {
		r.fail("", "%v", err)
		k.mayListPrecast = k.mayListPrecast || bytes.Contains(r.text, []byte("transformers"))
		return r.layer
	}
	r.checkFields(fields)
	r.isComponent = fields.Kind == types.ComponentKind
	for _, entry := range fields.Resources {
		if found, ok := r.openResource(entry, false); ok {
			r.resources = append(r.resources, found)
		}
	}
	for _, entry := range fields.Components {
		if found, ok := r.openResource(entry, true); ok {
			r.components = append(r.components, found.base)
		}
	}
	r.generators, r.validators = r.plugins("generators", fields.Generators), r.plugins("validators", fields.Validators)
	r.transformers, r.fields = r.plugins("transformers", fields.Transformers), ownFields(fields)
	return r.layer
}

func (r *layerReader) readFields() (fields types.Kustomization, err error) {
	var files []input.Path
	for _, base := range input.KustomizationFiles {
		if file, info, err := r.source.Follow(r.folder, base); err == nil && !info.IsDir() {
			files = append(files, file)
		}
	}
	if len(files) != 1 {
		return fields, fmt.Errorf("the folder has %s, not one", finding.Plural(len(files), "kustomization file"))
	}
	r.file = files[0].Name
	if r.text, err = r.source.ReadText(files[0].Resolved); err != nil {
		return fields, err
	}
	if err := fields.Unmarshal(r.text); err != nil {
		return fields, err
	}
	fields.FixKustomization()
	if problems := fields.EnforceFields(); len(problems) > 0 {
		return fields, errors.New(strings.Join(problems, "; "))
	}
	return fields, nil
}

// ownFields drops the fields that a layer holds in other ways, and those that do not change any object.
func ownFields(k types.Kustomization) types.Kustomization {
	k.TypeMeta, k.MetaData, k.SortOptions, k.BuildMetadata = types.TypeMeta{}, nil, nil, nil
	k.Resources, k.Components, k.Generators, k.Transformers, k.Validators = nil, nil, nil, nil, nil
	// The library would print a warning of its own on stderr, among the findings.
	if pairs := k.CommonLabels; pairs != nil { //nolint:staticcheck // Deprecated fields still build.
		k.Labels, k.CommonLabels = append(k.Labels, types.Label{Pairs: pairs, IncludeSelectors: true}), nil //nolint:staticcheck // As above.
	}
	return k
}

// openResource finds an entry of resources, components or a list of plugins, and opens it if it is a folder.
func (r *layerReader) openResource(entry string, asComponent bool) (resource, bool) {
	found, info, err := r.source.Follow(r.folder, entry)
	_, isBelow := input.Below(r.folder.Resolved, found.Resolved)
	switch {
	case isURL(entry) || err != nil && isRepository(entry):
		r.refuse(entry, "%s is remote, and precast fetches nothing", entry)
	case path.IsAbs(entry):
		r.fail(entry, "%s must be a relative path", entry)
	case errors.Is(err, fs.ErrNotExist):
		r.fail(entry, "%s does not exist", entry)
	case err != nil:
		r.fail(entry, "cannot read %s: %v", entry, err)
	case info.IsDir():
		return r.openBase(entry, found, asComponent)
	case asComponent || !info.Mode().IsRegular():
		r.fail(entry, "%s is not a folder", entry)
	case !isBelow:
		r.fail(entry, "the file %s is not in or below the kustomization's folder", entry)
	default:
		return resource{file: found}, true
	}
	return resource{}, false
}

func (r *layerReader) openBase(entry string, folder input.Path, asComponent bool) (resource, bool) {
	switch {
	case slices.Contains(r.users, folder.Resolved):
		r.fail(entry, "%s leads back to this kustomization", entry)
		return resource{}, false
	case len(r.folders) > maxLayers:
		r.fail("", "the build uses more than %d bases and components", maxLayers)
		return resource{}, false
	}
	base := r.openLayer(folder, r.users)
	if base.isComponent != asComponent {
		r.fail(entry, "%s is listed in the wrong place: a Component belongs under components, and a Kustomization under resources", entry)
	}
	return resource{base: base}, true
}

// plugins returns the configs that the entries of a field hold, in kustomize's order: those written inline come first.
func (r *layerReader) plugins(field string, entries []string) []*object.Object {
	var inline, fromFiles []*object.Object
	for _, entry := range entries {
		if strings.Contains(entry, "apiVersion") && strings.Contains(entry, ":") && !isURL(entry) {
			inline = append(inline, r.inlinePlugins(entry)...)
		} else if found, ok := r.openResource(entry, false); ok {
			fromFiles = append(fromFiles, r.pluginsIn(found)...)
		}
	}
	configs := append(inline, fromFiles...) //nolint:gocritic // inline is not used again.
	for _, config := range configs {
		r.checkPlugin(field, config)
	}
	return configs
}

func (r *layerReader) inlinePlugins(text string) []*object.Object {
	configs, problems := input.Stream(r.file, strings.NewReader(text), r.options)
	for _, problem := range problems {
		problem.Line = 0 // It counts from the start of the entry.
		r.problems.Add(problem)
	}
	for _, config := range configs {
		config.Lines = false
	}
	r.mayListPrecast = r.mayListPrecast || problems.Failed() && strings.Contains(text, "precast")
	return configs
}

func (r *layerReader) pluginsIn(entry resource) []*object.Object {
	configs, problems := r.gather(&layer{folder: r.folder, file: r.file, resources: []resource{entry}}, beforeHashes)
	r.problems.Add(problems...)
	return configs
}

// place returns the first line of the kustomization that mentions some text.
func (r *layerReader) place(text string) finding.Place {
	place := finding.Place{File: r.file}
	if before, _, found := bytes.Cut(r.text, []byte(text)); found && text != "" {
		place.Line = 1 + bytes.Count(before, []byte("\n"))
	}
	return place
}

func (r *layerReader) fail(near, format string, args ...any) {
	r.problems.Add(finding.New(finding.KustomizeFailed, r.place(near), format, args...))
}

func (r *layerReader) refuse(near, format string, args ...any) {
	r.problems.Add(finding.New(finding.KustomizeUnsupported, r.place(near), format, args...))
}

// FileListingPrecast returns the kustomization file of a folder on disk if it, a base or
// a component lists precast, or might if it could be read. Otherwise it returns "".
func FileListingPrecast(dir string) string {
	source := input.Source{Paths: []string{dir}}
	folder, _, err := source.Follow(input.Path{Name: dir, Resolved: dir}, ".")
	if err != nil {
		return ""
	}
	if k := Open(source, folder, 0); k.ListsPrecast() {
		return k.File()
	}
	return ""
}

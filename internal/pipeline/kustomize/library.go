package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// libraryLock guards the OpenAPI schema, which the library keeps in a global variable.
var libraryLock sync.Mutex

// runLibrary builds a tree of layers. The library's defaults allow no plugin but the built-in ones, and no Helm.
func runLibrary(source input.Source, root *layer, withVars bool) (built []*node.Node, err error) {
	files := &layerFS{source: source, withVars: withVars, folders: map[string]*layer{}, written: map[string][]byte{}, manifests: map[string]bool{}}
	folder := files.add(root)
	libraryLock.Lock()
	defer libraryLock.Unlock()
	if slices.ContainsFunc(root.all(), func(l *layer) bool { return len(l.fields.OpenAPI) > 0 }) {
		openapi.ResetOpenAPI()
		defer openapi.ResetOpenAPI()
	}
	defer func() {
		if reason := recover(); reason != nil { // The library panics on some malformed input.
			err = fmt.Errorf("%v", reason)
		}
	}()
	resources, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, folder)
	if err != nil {
		return nil, files.explain(err)
	}
	for _, r := range resources.Resources() {
		text, err := r.MarshalJSON()
		if err != nil {
			return nil, err
		}
		n, err := node.FromJSON(text)
		if err != nil {
			return nil, err
		}
		built = append(built, n)
	}
	return built, nil
}

// layerFS shows layers to the library. Each has a folder of its own, since two uses of one component can be cut differently.
// That folder holds a kustomization written from the layer, and the files of the real folder.
type layerFS struct {
	// FileSystem is nil: a build calls only the methods below.
	filesys.FileSystem
	source   input.Source
	withVars bool
	folders  map[string]*layer
	written  map[string][]byte
	// manifests are the files among resources. Other files may be binary.
	manifests map[string]bool
}

func (f *layerFS) add(l *layer) (folder string) {
	// The real folder's last name is kept for paths such as ../prod/patch.yaml within prod.
	folder = path.Join(fmt.Sprintf("/layer-%d-", len(f.folders)), strings.ReplaceAll(path.Base(l.folder.Resolved), "..", "_"))
	f.folders[folder] = l
	const toRoot = "../.." // Where there is no last name, the second step stays at the root.
	k := l.fields
	k.MetaData = &types.ObjectMeta{Name: "layer"} // The library refuses a kustomization without any field.
	if l.isComponent {
		k.Kind = types.ComponentKind
	}
	if !f.withVars {
		k.Vars = nil //nolint:staticcheck // Deprecated fields still build.
	}
	for _, r := range l.resources {
		switch relative, _ := input.Below(l.folder.Resolved, r.file.Resolved); {
		case r.base != nil:
			k.Resources = append(k.Resources, toRoot+f.add(r.base))
		case r.output != nil:
			const name = "output of precast"
			k.Resources, f.written[path.Join(folder, name)] = append(k.Resources, name), r.output.stream()
		default:
			k.Resources = append(k.Resources, "./"+relative) // So that no name passes for a repository.
			f.manifests[path.Join(folder, relative)] = true
		}
	}
	for _, c := range l.components {
		k.Components = append(k.Components, toRoot+f.add(c))
	}
	k.Generators, k.Transformers, k.Validators = inline(l.generators), inline(l.transformers), inline(l.validators)
	f.written[path.Join(folder, input.KustomizationFiles[0])], _ = json.Marshal(k) // It was read from JSON.
	return folder
}

func inline(configs []*object.Object) []string {
	var entries []string
	for _, config := range configs {
		entries = append(entries, string(emit.Document(nil, config.Node)))
	}
	return entries
}

// CleanedAbs splits a path into its folder and, unless it is a layer's folder, its last name.
func (f *layerFS) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	if name = path.Clean(name); f.folders[name] != nil {
		return filesys.ConfirmedDir(name), "", nil
	}
	return filesys.ConfirmedDir(path.Dir(name)), path.Base(name), nil
}

// ReadFile keeps kustomize's rule that a file is in or below the folder of the kustomization that names it.
func (f *layerFS) ReadFile(name string) ([]byte, error) {
	if text, isWritten := f.written[name]; isWritten {
		return text, nil
	}
	folder := path.Dir(name)
	for f.folders[folder] == nil && folder != path.Dir(folder) {
		folder = path.Dir(folder)
	}
	l, relative := f.folders[folder], strings.TrimPrefix(name, folder+"/")
	if l == nil || slices.Contains(input.KustomizationFiles, relative) {
		return nil, fs.ErrNotExist
	}
	file, _, err := f.source.Follow(l.folder, relative)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	if _, isBelow := input.Below(l.folder.Resolved, file.Resolved); !isBelow {
		return nil, fmt.Errorf("the file %s is not in or below %s", file.Name, l.folder.Name)
	}
	if f.manifests[name] {
		return f.source.ReadText(file.Resolved) // The library would lose all but the first document of a UTF-16 file.
	}
	return f.source.ReadFile(file.Resolved)
}

// explain keeps the end of the library's message, which follows one clause for each base, and names folders as the user does.
func (f *layerFS) explain(err error) error {
	message := err.Error()
	if at := strings.LastIndex(message, "recursed "); at >= 0 {
		message = strings.Replace(strings.Replace(message[at:], "recursed accumulation of path", "in", 1), "recursed merging from path", "adding", 1)
	}
	for folder, l := range f.folders {
		message = strings.ReplaceAll(message, folder, l.folder.Name)
		if parent := path.Dir(folder); parent != "/" {
			message = strings.ReplaceAll(message, parent, path.Join(l.folder.Name, ".."))
		}
	}
	return errors.New(strings.Join(strings.Fields(message), " "))
}

package generate

import (
	"reflect"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Definition is all that the rest of precast knows of a generator. Its functions are pure,
// and report every error that they can find.
type Definition struct {
	// Name is also the key of the generator's settings, if it has any below a RenderConfig's spec.
	Name string
	// Kinds are the inputs that it generates from. Two generators may share a kind.
	Kinds []Kind
	// Rules are its finding codes.
	Rules finding.Catalogue
	// Parameters are the settings that hosts take under a name of their own.
	Parameters []Parameter
	// Delegates, if set, reports whether the settings leave the objects to an operator, which the generator steers by editing its inputs.
	Delegates func(schemas.RenderConfigSpec) bool

	// Generate builds objects from the inputs. It is nil for a generator that only transforms.
	Generate func(in *Inputs) Output
	// Transform changes what was built so far. It runs after every Generate, in the order of the definitions.
	Transform func(in *Inputs, out Output) Output
	// Judge, if set, says what the generator's policies make of the objects of a finished render, inputs included.
	Judge func(in *Inputs, subjects []*Object) Judgement

	// Reads, if set, returns the objects of other kinds that the generator looks for.
	Reads func(in *Inputs) Readers
	// Consults, if set, picks the inputs that steer the generator, though nothing is generated from them alone.
	// They need not be of its Kinds, and precast-shim run takes them from its config.
	Consults func(object.ID) bool

	// Keeps, if set, picks the inputs that always get keep marks, since users' objects would be deleted with them.
	Keeps func(object.ID) bool
	// FirstFormat, if set, leaves out of a generated object what a golden folder of the first format cannot have.
	FirstFormat func(rendered, expected *node.Node) *node.Node

	// Operator and Importer are optional, and serve diff, explain and import.
	Operator *Operator
	Importer *Importer
}

// Parameter is another name for a setting, as an Argo CD parameter or a key of a function's ConfigMap. Setting is a dotted path below spec.
type Parameter struct{ Name, Setting, Title, Help string }

// Readers maps each object that is looked for, whether or not it is among the inputs, to the sources that depend on it.
type Readers map[object.ID][]object.ID

// ReadsAll is for a generator that searches the inputs: if there is one of its own kind, it reads all that wanted picks.
// It names no sources, so an error in one of those inputs holds none back.
func (in *Inputs) ReadsAll(ownKind string, wanted func(object.ID) bool) Readers {
	readers := Readers{}
	if len(in.OfKind(schemas.Group, ownKind)) == 0 {
		return readers
	}
	for _, o := range in.Objects {
		if wanted(o.ID) {
			readers[o.ID] = nil
		}
	}
	return readers
}

// Kind is a kind of input.
type Kind struct {
	Group, Name string
	// Versions has the preferred one first.
	Versions []string
	// GoType is nil for a kind that has no schema of its own.
	GoType reflect.Type
	// Namespaced says that an object needs a namespace, since that ends up in what is generated.
	Namespaced bool
	// Common says that other projects may have a kind of this name, or of one like it.
	Common bool
	// Local says that no cluster serves the kind, so its objects are never written.
	Local bool
	// MetadataOnly says that the generator reads nothing but the metadata.
	MetadataOnly bool
	// References are the annotations that name a ConfigMap, as [NAMESPACE/]NAME, and Annotations the others that are read.
	// If both are empty, any annotation may be read.
	References, Annotations []string
}

// OwnKind returns a kind of precast's own API group, which has the name of its Go type.
func OwnKind[T any]() Kind {
	k := UpstreamKind[T](schemas.Group, object.Version(schemas.APIVersion))
	k.Namespaced, k.Local = false, true
	return k
}

// UpstreamKind returns a namespaced kind of another project, which has the name of its Go type.
func UpstreamKind[T any](group string, versions ...string) Kind {
	goType := reflect.TypeFor[T]()
	return Kind{Group: group, Name: goType.Name(), Versions: versions, GoType: goType, Namespaced: true}
}

// AsCommon returns the kind with Common set.
func (k Kind) AsCommon() Kind {
	k.Common = true
	return k
}

// Has reports whether an object is of this kind.
func (k Kind) Has(id object.ID) bool { return id.Is(k.Group, k.Name) }

// APIVersion returns the preferred apiVersion.
func (k Kind) APIVersion() string { return k.Group + "/" + k.Versions[0] }

package render

import (
	"maps"
	"slices"
	"strings"

	"precast.dev/precast/generators/sveltos"
	"precast.dev/precast/internal/agent"
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/object"
	"precast.dev/precast/schemas"
)

// Isolated is a render of the clusters and RolloutManagers that no error touches.
type Isolated struct {
	// Result may be written in spite of its findings, which are those of all inputs.
	*Result
	// Held are the clusters and managers that were left out, each with its errors.
	Held map[object.ID]finding.List
}

// Readers returns each ConfigMap that a render looks for, with the clusters that depend on it.
func Readers(objects []*object.Object, opts Options) map[object.ID][]object.ID {
	return sveltos.Generator{}.Readers(readInputs(objects, opts).Inputs)
}

// exactRounds bounds the renders. One finding may stand for many inputs and name only the
// first, so after this many an error holds back every input of its sort.
const exactRounds = 10

// Isolate renders again without the sources that errors touch, until what is left is sound.
func Isolate(objects []*object.Object, opts Options) Isolated {
	opts.AllowEmpty = true
	isolated := Isolated{Result: Run(objects, opts), Held: map[object.ID]finding.List{}}
	findings := isolated.Findings
	if !findings.Failed() {
		return isolated
	}
	b := newBlame(objects, opts)
	for round := 0; ; round++ {
		held, causes := b.hold(isolated.Findings, objects, round >= exactRounds)
		if len(held) == 0 {
			break
		}
		if round > 0 {
			findings.Add(causes...)
		}
		maps.Copy(isolated.Held, held)
		objects = slices.DeleteFunc(slices.Clone(objects), func(o *object.Object) bool { return held[o.ID] != nil })
		objects = withoutIdleScopes(objects, held)
		isolated.Result = Run(objects, opts)
	}
	isolated.Findings = findings
	return isolated
}

// withoutIdleScopes drops the ControllerScopes of held managers, but never one that a remaining manager may need.
func withoutIdleScopes(objects []*object.Object, held map[object.ID]finding.List) []*object.Object {
	idle := map[string]bool{}
	for id := range held {
		if isManager(id) {
			idle[id.Namespace] = true
		}
	}
	for _, id := range idsOf(objects, isManager) {
		delete(idle, id.Namespace)
	}
	return slices.DeleteFunc(objects, func(o *object.Object) bool { return isScope(o.ID) && idle[o.Namespace] })
}

// blame works out which sources an error touches.
type blame struct {
	readers map[object.ID][]object.ID
	// lacking are the clusters that read a ConfigMap which is not there.
	lacking []object.ID
}

func newBlame(objects []*object.Object, opts Options) blame {
	b := blame{readers: Readers(objects, opts)}
	present := map[object.ID]bool{}
	for _, o := range objects {
		present[o.ID] = !o.IsGenerated()
	}
	for configMap, clusters := range b.readers {
		if !present[configMap] {
			b.lacking = append(b.lacking, clusters...)
		}
	}
	return b
}

// hold returns the objects that the errors touch, and the errors that touch any.
func (b blame) hold(findings finding.List, objects []*object.Object, broadly bool) (map[object.ID]finding.List, finding.List) {
	held, remaining := map[object.ID]finding.List{}, map[object.ID]bool{}
	for _, o := range objects {
		remaining[o.ID] = true
	}
	var causes finding.List
	for _, f := range findings {
		if f.Severity != finding.Error {
			continue
		}
		touchesAny := false
		for _, id := range b.touched(f, objects, broadly) {
			if remaining[id] {
				held[id], touchesAny = append(held[id], f), true
			}
		}
		if touchesAny {
			causes.Add(f)
		}
	}
	return held, causes
}

func (b blame) touched(f finding.Finding, objects []*object.Object, broadly bool) []object.ID {
	switch at := f.Object; {
	case isSource(at) && !broadly:
		return []object.ID{at}
	case isScope(at) && !broadly:
		return idsOf(objects, func(id object.ID) bool { return isManager(id) && id.Namespace == at.Namespace })
	case at.Is("", "ConfigMap"):
		return b.readers[at]
	case f.Code == finding.PatchConfigMapNotFound:
		return b.lacking
	case agent.IsCluster(at) || strings.HasPrefix(f.Field, "spec.sveltos"):
		return idsOf(objects, agent.IsCluster)
	case isManager(at) || isScope(at) || strings.HasPrefix(f.Field, "spec.rollouts"):
		return idsOf(objects, isManager)
	}
	return idsOf(objects, isSource)
}

func isManager(id object.ID) bool { return id.Is(schemas.RolloutsGroup, schemas.KindRolloutManager) }

func isScope(id object.ID) bool { return id.Is(schemas.Group, schemas.KindControllerScope) }

func isSource(id object.ID) bool { return agent.IsCluster(id) || isManager(id) }

func idsOf(objects []*object.Object, wanted func(object.ID) bool) []object.ID {
	var ids []object.ID
	for _, o := range objects {
		if wanted(o.ID) {
			ids = append(ids, o.ID)
		}
	}
	return ids
}

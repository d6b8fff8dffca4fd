package sveltos

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/patch"
)

// encoding is a way to write an object's patches as the keys of an override. The earlier ones
// keep more of what the user wrote, and so rely less on the template of one Sveltos release.
type encoding int

const (
	// asWritten has one key for all JSON patches, joined in order, and one for each strategic merge, since those cannot be joined.
	asWritten encoding = iota
	// mergesAsOperations has one key, in which each strategic merge is the operations that have its effect.
	mergesAsOperations
	// asDifference has one key, with the difference between Sveltos' object and the result.
	// It serves a Patch that removes what an earlier patch added, a remove that Sveltos would skip.
	asDifference
	// unwritable says that the result depends on the order of the keys.
	unwritable
)

// keysFor returns the ConfigMap keys for one object.
func (a *instance) keysFor(p *part) map[string]string { return texts(a.encode(p, a.encodingFor(p))) }

// encoded is the value of one key of an override, and what Sveltos will read from it.
type encoded struct {
	text     string
	parse    func() (*patch.Patch, error)
	isShared bool
}

type bodyAndTarget struct{ body, group, kind string }

// format writes and parses a patch once for all overrides, if many have it.
func (c *component) format(p bodyAndTarget, isShared bool) encoded {
	write := func() encoded {
		text := patch.Format(p.body, patch.Target{Group: p.group, Kind: p.kind})
		return encoded{text, sync.OnceValues(func() (*patch.Patch, error) { return patch.Parse(text) }), isShared}
	}
	if isShared {
		return c.formatted.Get(p, write)
	}
	return write()
}

// formatMerge passes a strategic merge on with another target. One that was read from text need not be read again.
func (c *component) formatMerge(p *namedPatch, id object.ID) encoded {
	e := c.format(bodyAndTarget{p.Body(), id.Group, id.Kind}, p.isShared)
	if p.user == nil && !p.isShared {
		e.parse = func() (*patch.Patch, error) { return p.ForKind(id.Group, id.Kind), nil }
	}
	return e
}

func texts(keys map[string]encoded) map[string]string {
	data := make(map[string]string, len(keys))
	for key, value := range keys {
		data[key] = value.text
	}
	return data
}

// encodingFor returns the first encoding that gives the object in any order of its keys.
// Without a Patch, Sveltos' own patches are only ever passed on as they are written.
func (a *instance) encodingFor(p *part) encoding {
	p, last := a.repeatable(p.withStandIns()), asWritten
	if p.hasUserPatch() {
		last = asDifference
	}
	for e := asWritten; e <= last; e++ {
		if a.yields(p, a.encode(p, e)) {
			return e
		}
	}
	return unwritable
}

// encodings shares the search for an encoding, which is slow, among the clusters that differ only in plain values.
type encodings struct {
	byKey parallel.Cache[string, encoding]
	// byOutline says whether asWritten serves whatever values the clusters' own patches have.
	byOutline parallel.Cache[string, bool]
}

func (c *encodings) of(a *instance, p *part) encoding {
	isPlain := p.hasPlainValues()
	omits := func(patch.Filled) bool { return isPlain }
	if isPlain && p.hasOwnPatch() && c.byOutline.Get(a.cluster.provider+"\n"+a.outlineOf(p, omits), func() bool { return a.ownPatchesStandApart(p) }) {
		return asWritten
	}
	return c.byKey.Get(a.cluster.provider+"\n"+a.keyOf(p, omits), func() encoding { return a.encodingFor(p) })
}

// ownPatchesStandApart reports whether asWritten serves, and only keys that many agents share touch each other's fields.
func (a *instance) ownPatchesStandApart(p *part) bool {
	if a.encodingFor(p) != asWritten {
		return false
	}
	var all, own []*patch.Patch
	for _, key := range a.encode(a.repeatable(p.withStandIns()), asWritten) {
		parsed, _ := key.parse() // It has just served.
		if all = append(all, parsed); !key.isShared {
			own = append(own, parsed)
		}
	}
	return !slices.ContainsFunc(slices.Concat(patch.Entangled(a.upstream(p, a.name), all)...), func(n *patch.Patch) bool { return slices.Contains(own, n) })
}

// hasPlainValues reports whether the object's patches apply alike whatever plain values they are filled with.
func (p *part) hasPlainValues() bool {
	return !slices.ContainsFunc(p.applied, func(n *namedPatch) bool { return n.ReadsValues() || n.user != nil && !n.user.Filled.Plain })
}

// withStandIns replaces plain values by ones that equal no other, so that the chosen encoding holds for every cluster.
func (p *part) withStandIns() *part {
	if !p.hasPlainValues() {
		return p
	}
	general := &part{companion: p.companion, held: p.held, applied: slices.Clone(p.applied), draft: p.draft, drafted: p.drafted}
	for i, n := range p.applied {
		if n.user != nil {
			general.applied[i] = &namedPatch{Patch: n.user.Of.StandIn(), cause: n.cause, user: n.user}
		}
	}
	return general
}

// yields checks the serialised text, since that is what Sveltos will read.
func (a *instance) yields(p *part, keys map[string]encoded) bool {
	var parsed []*patch.Patch
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		one, err := keys[key].parse()
		if err != nil {
			return false
		}
		parsed = append(parsed, one)
	}
	return yieldsInAnyOrder(a.upstream(p, a.name), parsed, a.build(p))
}

func (a *instance) encode(p *part, e encoding) map[string]encoded {
	keys, id := make(map[string]encoded, len(p.applied)), a.idOf(p)
	prefix, operationsAreShared := strings.ToLower(id.Kind), e == asWritten
	var operations []patch.Operation
	if p.companion == nil && a.cluster.provider != "" {
		operations = append(operations, add(node.String(a.cluster.provider), providerLabelPath))
	}
	verbatim, converted := p.applied, []patch.Operation(nil)
	if e == mergesAsOperations || e == asDifference {
		// What the template holds cannot be converted, since the object before those patches is unknown.
		verbatim, converted = p.applied[:p.held], a.operationsFor(p, e)
	}
	for _, applied := range verbatim {
		switch {
		case applied == a.imagePatch && a.imageIsReplaced(p):
			// Omit this patch, which Sveltos might otherwise apply last.
		case applied.IsMerge():
			keys[prefix+"-merge-"+strconv.Itoa(len(keys)+1)] = a.formatMerge(applied, id)
		default:
			operations, operationsAreShared = append(operations, applied.Operations()...), operationsAreShared && applied.isShared
		}
	}
	if operations = append(operations, converted...); len(operations) > 0 {
		keys[prefix] = a.format(bodyAndTarget{patch.FormatOperations(operations), id.Group, id.Kind}, operationsAreShared)
	}
	return keys
}

func (a *instance) imageIsReplaced(p *part) bool {
	_, container := a.findContainer(a.build(p))
	return node.Text(container, "image") != a.image
}

// operationsFor returns an object's pending patches as one JSON patch.
func (a *instance) operationsFor(p *part, e encoding) (operations []patch.Operation) {
	unpatched := a.unpatched(p)
	current := unpatched
	for _, applied := range p.pending() {
		before := current
		if current = replay(applied, before, unpatched); applied.IsMerge() {
			operations = append(operations, patch.Difference(before, current)...)
		} else {
			operations = append(operations, applied.Operations()...)
		}
	}
	if e == asDifference {
		return patch.Difference(unpatched, current)
	}
	return operations
}

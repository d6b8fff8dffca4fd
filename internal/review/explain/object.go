package explain

import (
	"cmp"
	"encoding/json"
	"slices"

	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/review/mask"
)

// Object is the explanation of one object.
type Object struct {
	object.ID
	// Source is the input that the object is generated for, or "" for an input.
	Source string `json:"source,omitempty"`
	Target string `json:"target,omitempty"`
	// Predicted says that an operator builds the object, and precast only foresees it.
	Predicted bool `json:"predicted,omitempty"`
	// UsedBy are the inputs that precast points at the object.
	UsedBy []string `json:"usedBy,omitempty"`
	// Fields is empty where the field that was asked for is not set.
	Fields  []Field   `json:"fields"`
	Patches []Outcome `json:"patches,omitempty"`

	operator string
}

// Field is a scalar, or an empty mapping or list, that the object has or once had.
type Field struct {
	Path string `json:"path"`
	// Value is absent for a field that was removed.
	Value json.RawMessage `json:"value,omitempty"`
	// Default says that nothing has touched the field since its template, or its input file.
	Default bool `json:"default"`
	// History ends with the event that decides the field.
	History []Event `json:"history"`
}

func (f Field) last() Event { return f.History[len(f.History)-1] }

// Event is one thing that happened to a field.
type Event struct {
	Action Action          `json:"action"`
	Cause  Cause           `json:"cause"`
	Value  json.RawMessage `json:"value,omitempty"`
	step   int
}

// Outcome is what became of one patch for the object.
type Outcome struct {
	Patch  Cause            `json:"patch"`
	Fate   generate.Fate    `json:"fate"`
	Reason *generate.Reason `json:"reason,omitempty"`
}

func outcomeOf(o generate.Outcome) Outcome {
	outcome := Outcome{Patch: causeOf(*o.Cause), Fate: o.Fate}
	if o.Why != nil {
		outcome.Reason = new(o.Why())
	}
	return outcome
}

func newObject(result *render.Result, s subject) Object {
	o := Object{ID: s.ID, Fields: []Field{}}
	if g := s.generated; g != nil {
		o.Source, o.Target, o.Predicted, o.operator = g.Source.String(), g.Target, g.Predicted, g.Operator
		for _, edit := range result.Edits {
			if edit.Refers == s.ID {
				o.UsedBy = append(o.UsedBy, edit.Object.String())
			}
		}
		o.UsedBy = slices.Compact(o.UsedBy)
	}
	return o
}

func explainObject(result *render.Result, s subject) Object {
	o, steps := newObject(result, s), s.steps(result)
	o.Fields = s.fields(steps, position{cell: trace(steps)})
	for _, outcome := range s.outcomes() {
		o.Patches = append(o.Patches, outcomeOf(outcome))
	}
	return o
}

// explainField explains a field in those objects that have it, had it, or lack it for want of a patch.
func explainField(result *render.Result, subjects []subject, field string) ([]Object, error) {
	path, err := parseField(field)
	if err != nil {
		return nil, err
	}
	var objects []Object
	for _, s := range subjects {
		o, steps := newObject(result, s), s.steps(result)
		if found := path.find(trace(steps)); len(found.rest) == 0 {
			o.Fields = s.fields(steps, found)
		}
		for _, outcome := range s.outcomes() {
			if wouldWrite(outcome, steps, path) || outcome.Fate == generate.Failed && len(o.Fields) > 0 {
				o.Patches = append(o.Patches, outcomeOf(outcome))
			}
		}
		if len(o.Fields)+len(o.Patches) > 0 {
			objects = append(objects, o)
		}
	}
	if len(objects) == 0 {
		return nil, path.unknown(subjects[0], trace(subjects[0].steps(result)))
	}
	return objects, nil
}

// wouldWrite reports whether a patch that did not apply would have written at or below the path.
func wouldWrite(outcome generate.Outcome, steps []generate.Step, path fieldPath) bool {
	if outcome.Otherwise == nil {
		return false
	}
	step, ok := outcome.Otherwise()
	if !ok {
		return false
	}
	unmarked := where(steps, func(s generate.Step) bool { return s.Cause.Kind != generate.ByMark })
	found, wrote := path.find(trace(append(unmarked, step))), false
	found.walk("", func(_ string, c *cell) {
		wrote = wrote || len(c.writes) > 0 && c.writes[len(c.writes)-1].step == len(unmarked)
	})
	return wrote && len(found.rest) == 0
}

func (s subject) fields(steps []generate.Step, from position) []Field {
	fields, secrets := []Field{}, s.mask(steps)
	from.walk(from.path, func(path string, c *cell) {
		if len(c.writes) == 0 {
			return
		}
		f := Field{Path: path}
		for _, w := range c.writes {
			event := Event{Action: w.action, Cause: causeOf(steps[w.step].Cause), Value: shown(secrets, path, w.value), step: w.step}
			if s.input != nil && s.input.Lines && w.step == 0 {
				event.Cause.Line = cmp.Or(w.value.Line, event.Cause.Line)
			}
			f.History = append(f.History, event)
		}
		last := f.last()
		f.Value, f.Default = last.Value, last.Cause.Kind == generate.ByDefault || s.input != nil && last.step == 0
		fields = append(fields, f)
	})
	return fields
}

// mask keeps out of terminals and CI logs whatever was a Secret's value at any step.
func (s subject) mask(steps []generate.Step) mask.Mask {
	versions := make([]*node.Node, len(steps))
	for i, step := range steps {
		versions[i] = step.Node
	}
	return mask.For(s.ID, versions...)
}

func shown(secrets mask.Mask, path string, value *node.Node) json.RawMessage {
	if value == nil {
		return nil
	}
	return node.JSON(secrets.Value(path, value))
}

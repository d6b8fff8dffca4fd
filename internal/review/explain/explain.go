// Package explain tells where the values of a render came from, and what became of each patch.
package explain

import (
	"cmp"

	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
)

// Query is what to explain. Its zero value asks for an overview.
type Query struct {
	// Object is KIND/NAME or KIND/NS/NAME, and Cluster is [KIND/]NS/NAME. At most one is set.
	Object, Cluster string
	// Target is the managed cluster to look in, as KIND/NS/NAME.
	Target string
	// Field narrows the objects to one field, or to all below it.
	Field string
	// Patches asks for coverage in place of fields.
	Patches bool
}

// Report is an explanation. It has one of Overview, Objects and Coverage.
type Report struct {
	// Incomplete says that the render has errors.
	Incomplete bool      `json:"incomplete,omitempty"`
	Overview   *Overview `json:"overview,omitempty"`
	// Field is the field that was asked for.
	Field    string    `json:"field,omitempty"`
	Objects  []Object  `json:"objects,omitempty"`
	Coverage *Coverage `json:"coverage,omitempty"`
}

// Cause is a default, setting, input, patch or mark, and where it is written.
type Cause struct {
	Kind generate.CauseKind `json:"kind"`
	Name string             `json:"name"`
	File string             `json:"file,omitempty"`
	Line int                `json:"line,omitempty"`
}

func causeOf(c generate.Cause) Cause {
	return Cause{Kind: c.Kind, Name: c.Name, File: c.Place.File, Line: c.Place.Line}
}

// Run answers a query about a render, which may have errors.
func Run(result *render.Result, q Query) (*Report, error) {
	q.Target = cmp.Or(q.Target, result.Target)
	subjects, err := selectSubjects(result, q)
	if err != nil {
		return nil, err
	}
	report := &Report{Incomplete: result.Findings.Failed(), Field: q.Field}
	selected := q.Object != "" || q.Cluster != ""
	switch {
	case q.Patches:
		report.Coverage = coverageOf(result, subjects, selected || q.Target != "")
	case !selected:
		report.Overview = overviewOf(result, subjects, q.Target)
	case q.Field != "":
		report.Objects, err = explainField(result, subjects, q.Field)
	default:
		for _, s := range subjects {
			report.Objects = append(report.Objects, explainObject(result, s))
		}
	}
	return report, err
}

package generate

import "precast.dev/precast/internal/model/finding"

// Judgement is what a generator's policies say of some objects.
type Judgement struct {
	// Plugins are in the order in which they run.
	Plugins []PluginVerdicts
	// Findings are about the policies and the run. Those about an object are among the verdicts.
	Findings finding.List
}

// PluginVerdicts is all that one plugin of a policy judged.
type PluginVerdicts struct {
	Name  string
	Place finding.Place
	// Skipped says why the plugin did not run, or is "".
	Skipped string
	// Verdicts has one for each object that the plugin's filters matched, itself or by its pods.
	Verdicts []Verdict
}

// Verdict is what one plugin says of one object.
type Verdict struct {
	Object     *Object
	Violations []Violation
}

// Violation is a finding about an object that was judged.
type Violation struct {
	finding.Finding
	// Path is the field at fault, or "". For a generated object the finding's own place is in its source.
	Path string
	// Inherited says that the object's owner was judged too, and has the same violation.
	Inherited bool
}

// IsInput reports whether the object stands for an input, and was not generated.
func (o *Object) IsInput() bool { return o.ID == o.Source.ID }

// Describe returns the object's name, and the cluster that it goes to if that is a managed one.
func (o *Object) Describe() string {
	if o.Target != "" {
		return o.String() + " in " + o.Target
	}
	return o.String()
}

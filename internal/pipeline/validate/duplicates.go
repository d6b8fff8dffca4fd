package validate

import (
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// duplicates reports each object that would overwrite an earlier one in the same cluster.
func duplicates(objects []*generate.Object) finding.List {
	type address struct {
		object.ID
		target string
	}
	var findings finding.List
	first := make(map[address]*generate.Object, len(objects))
	for _, o := range objects {
		if o.Predicted {
			continue
		}
		at := address{o.ID, o.Target}
		if earlier, taken := first[at]; taken {
			findings.Add(duplicate(earlier, o))
		} else {
			first[at] = o
		}
	}
	return findings
}

func duplicate(earlier, later *generate.Object) finding.Finding {
	return finding.New(finding.DuplicateObject, finding.At(later.Source),
		"%s is generated twice: for %s and for %s", describe(later), describeSource(earlier), describeSource(later)).
		WithFix("remove one of the two, or change it so that it yields another name or namespace")
}

func describe(o *generate.Object) string {
	if o.Target == "" {
		return o.String()
	}
	return o.String() + " in " + o.Target
}

func describeSource(o *generate.Object) string {
	if o.Source == nil {
		return "the settings"
	}
	if position := finding.At(o.Source).Position(); position != "" {
		return o.Source.String() + " (" + position + ")"
	}
	return o.Source.String()
}

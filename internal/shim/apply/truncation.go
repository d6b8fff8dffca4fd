package apply

import (
	"fmt"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/kube"
)

// Truncated returns the error for a stream without a seal, when one of its objects shows that it is the start of a sealed one.
func Truncated(id object.ID, evidence string) error {
	return fmt.Errorf("the stream has no seal and seems to be cut short, since %s %s; nothing was written: render it again and pass it on whole; "+
		"if it is whole, set spec.set in its RenderConfig, or pass --take-over", id, evidence)
}

func (c *ChangeSet) checkTruncation() {
	if !c.Stream.IsUnverified() || c.TakeOver {
		return
	}
	for _, s := range c.Steps {
		if evidence := c.evidenceOfTruncation(s); evidence != "" {
			c.Abort(Truncated(s.ID, evidence))
		}
	}
}

// evidenceOfTruncation says what ties an object to a sealed stream, or returns "".
func (c *ChangeSet) evidenceOfTruncation(s *Step) string {
	switch {
	case s.Live == nil && s.isLast:
		return c.lostNamespace(s)
	case s.Live == nil:
	case s.Live.Annotations[record.FormatAnnotation] != "":
		return "is the record of a set"
	case s.Live.Annotations[record.SetAnnotation] != "" && c.sharing(s.ID, s.Source) != FirstOwner:
		return "belongs to the set " + s.Live.Annotations[record.SetAnnotation]
	case s.isLast && s.Live.Annotations[sealedAnnotation] != "":
		b := s.Body()
		b.Set("", "metadata", "annotations", AppliedKey)
		b.Set("", "metadata", "annotations", sealedAnnotation)
		if !ownership.KeepsAll(c.Fields.Applied(s.Live, kube.FieldManager), map[string]any(b)) {
			return "ends it, and lacks fields that a sealed stream applied"
		}
	}
	return ""
}

// lostNamespace is for a cut just after an object's name, which would create an empty namesake in the default namespace.
func (c *ChangeSet) lostNamespace(s *Step) string {
	b := kube.ParseBody(s.JSON)
	if metadata, _ := b["metadata"].(map[string]any); len(b) != 3 || len(metadata) != 1 || !s.Resource.Namespaced {
		return ""
	}
	namesakes, _ := Ask(c, Find{ID: object.ID{Group: s.Group, Kind: s.Kind}, Fields: "metadata.name=" + s.Name})
	for _, live := range namesakes.Items {
		if live.Annotations[sealedAnnotation]+live.Annotations[record.SetAnnotation]+live.Annotations[record.FormatAnnotation] != "" {
			return "ends it with only a name, which a sealed stream applied in the namespace " + live.Namespace
		}
	}
	return ""
}

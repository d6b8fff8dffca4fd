// Package check is the last look at everything generated, for what the API server would refuse.
package check

import (
	"precast.dev/precast/internal/finding"
	"precast.dev/precast/internal/generate"
)

// Objects returns what is wrong with the objects.
func Objects(objects []*generate.Object) finding.List { return duplicates(objects) }

package diff

import (
	"encoding/json"
	"fmt"
	"slices"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/rbacdiff"
)

// Consequence is what a change does.
type Consequence string

// Each changed object has one of the first six. Keep is for an object that leaves the output
// but is not deleted. RBAC is any right that is gained or lost.
const (
	Create  Consequence = "create"
	Update  Consequence = "update"
	Restart Consequence = "restart"
	Replace Consequence = "replace"
	Prune   Consequence = "prune"
	Keep    Consequence = "keep"
	RBAC    Consequence = "rbac"
)

// Consequences are all that a gate may name.
var Consequences = []string{string(Create), string(Update), string(Restart), string(Replace), string(Prune), string(RBAC)}

var bySeverity = []Consequence{Prune, Keep, Replace, Restart, Update, Create}

// Report is the difference between two sides. Its JSON form is that of --format json.
type Report struct {
	Summary  Summary   `json:"summary"`
	Warnings []Warning `json:"warnings,omitempty"`
	// GroupBy is the label of the entries' groups.
	GroupBy string `json:"groupBy,omitempty"`
	// FailedOn says which consequences of the gate occur.
	FailedOn []Failure     `json:"failedOn,omitempty"`
	Entries  []Entry       `json:"entries"`
	Rights   []RightsEntry `json:"rights"`
	// Overrides are not in the summary, whose agents show their effect.
	Overrides OverrideChurn `json:"overrides,omitzero"`
	// AgentsUnknown says that some agents of a rendered side could not be predicted, and are left out.
	AgentsUnknown bool     `json:"agentsUnknown,omitempty"`
	Notes         []string `json:"notes,omitempty"`

	lacksOldSide, oldIsRendered bool
}

// Summary counts each object once.
type Summary struct {
	Created   int `json:"created"`
	Updated   int `json:"updated"`
	Restarted int `json:"restarted"`
	Replaced  int `json:"replaced"`
	Pruned    int `json:"pruned"`
	Kept      int `json:"kept,omitempty"`
	// Untouched includes UntouchedAgents.
	Untouched       int `json:"untouched"`
	UntouchedAgents int `json:"untouchedAgents"`
	// Ignored counts, beside the others, the objects that have a change in an ignored field.
	Ignored int `json:"ignored,omitempty"`
}

// Entry is one change, and all the objects that it happens to.
type Entry struct {
	Consequence Consequence `json:"consequence"`
	Kind        string      `json:"kind"`
	Agents      bool        `json:"agents,omitempty"`
	Predicted   bool        `json:"builtBySveltos,omitempty"`
	Restarts    bool        `json:"restarts,omitempty"`
	Warning     string      `json:"warning,omitempty"`
	Changes     []Change    `json:"changes"`
	Waves       []WaveCount `json:"waves,omitempty"`
	Groups      []Group     `json:"groups,omitempty"`
	Members     []Member    `json:"members"`

	operator, groupBy string
	outcomes          []*outcome
}

// Change is one field. Old or New is empty where the field is absent.
type Change struct {
	Path string          `json:"path"`
	Old  json.RawMessage `json:"old,omitempty"`
	New  json.RawMessage `json:"new,omitempty"`
}

// Member is one object of an entry.
type Member struct {
	object.ID
	OldName string `json:"oldName,omitempty"`
	// Target is empty for the management cluster.
	Target  string `json:"target,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Cluster string `json:"cluster,omitempty"`
	Wave    int    `json:"wave,omitempty"`
}

// RightsEntry is what one subject gains and loses in each of some targets.
type RightsEntry struct {
	Subject string           `json:"subject"`
	Gained  []rbacdiff.Right `json:"gained,omitempty"`
	Lost    []rbacdiff.Right `json:"lost,omitempty"`
	Targets []string         `json:"targets"`
}

// OverrideChurn counts the override ConfigMaps that come and go, and the clusters whose annotations follow them.
type OverrideChurn struct {
	Created   int `json:"created"`
	Pruned    int `json:"pruned"`
	Repointed int `json:"repointedClusters"`
}

// Failure is a consequence that a gate forbids, with the number of objects or subjects that have it.
type Failure struct {
	Consequence Consequence `json:"consequence"`
	Count       int         `json:"count"`
}

func (f Failure) String() string {
	noun := "object"
	if f.Consequence == RBAC {
		noun = "subject"
	}
	return fmt.Sprintf("%s (%s)", f.Consequence, finding.Plural(f.Count, noun))
}

// Different reports whether applying the new side would change anything.
func (r *Report) Different() bool { return len(r.Entries) > 0 || r.Overrides != OverrideChurn{} }

// Gate records in FailedOn which of the forbidden consequences occur.
func (r *Report) Gate(forbidden []string) {
	// A moved folder looks like a new one, so its agents would all pass as created.
	r.AgentsUnknown = r.AgentsUnknown || r.lacksOldSide && len(forbidden) > 0
	for _, c := range Consequences {
		if count := r.occurrences(Consequence(c)); count > 0 && slices.Contains(forbidden, c) {
			r.FailedOn = append(r.FailedOn, Failure{Consequence(c), count})
		}
	}
}

func (r *Report) occurrences(c Consequence) (count int) {
	for _, e := range r.Rights {
		if c == RBAC {
			count += len(e.Targets)
		}
	}
	for _, e := range r.Entries {
		// A gate on prune guards against a lost input file, whether or not its clusters would stay.
		if e.Consequence == c || c == Restart && e.Restarts || c == Prune && e.Consequence == Keep {
			count += len(e.Members)
		}
	}
	return count
}

// note adds a remark. It must hold no text of the user's, since Markdown shows it as it is.
func (r *Report) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.Notes, text) {
		r.Notes = append(r.Notes, text)
	}
}

func (r *Report) count(o *outcome) {
	if o.hasIgnored {
		r.Summary.Ignored++
	}
	if o.repointed {
		r.Overrides.Repointed++
	}
	switch s := &r.Summary; {
	case o.isOverride && o.consequence == Create:
		r.Overrides.Created++
	case o.isOverride:
		r.Overrides.Pruned++
	case o.consequence == Create:
		s.Created++
	case o.consequence == Update:
		s.Updated++
	case o.consequence == Restart:
		s.Restarted++
	case o.consequence == Replace:
		s.Replaced++
	case o.consequence == Prune:
		s.Pruned++
	case o.consequence == Keep:
		s.Kept++
	case o.latest().IsAgent:
		s.Untouched++
		s.UntouchedAgents++
	case !o.repointed:
		s.Untouched++
	}
}

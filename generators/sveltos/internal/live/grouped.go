package live

import (
	"slices"
	"strconv"
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/model/workload"
	"precast.dev/precast/internal/pipeline/generate/adopt"
)

// isGroup reports whether a Deployment is an agent that serves several clusters.
func isGroup(o *object.Object) bool {
	if !adopt.IsDeployment(o) {
		return false
	}
	for key := range node.Fields(node.Get(o.Node, "metadata", "labels")) {
		if strings.HasPrefix(key, sveltos.GroupLabelPrefix) {
			return true
		}
	}
	return false
}

// groupingFindings reports the grouped agents, or else the controller that is set to make them.
func (s *install) groupingFindings() finding.List {
	const consequence = "precast cannot serve grouped agents: they ignore overrides, and Sveltos deletes a cluster's own agent"
	if len(s.groups) > 0 {
		var names []string
		for _, o := range s.groups {
			names = append(names, o.Name)
		}
		return finding.List{finding.New(sveltos.GroupedAgents, finding.At(s.groups[0]),
			"Sveltos runs %s (%s); %s", finding.Plural(len(names), "grouped agent"), finding.Enumerate(names), consequence)}
	}
	i := slices.IndexFunc(s.controllers, func(c *controller) bool {
		size, _ := strconv.Atoi(workload.FlagValue(c.container, sveltos.GroupSizeFlag)) // An absent flag groups nothing.
		return size > 1
	})
	if i < 0 {
		return nil
	}
	f := finding.New(sveltos.GroupedAgents, finding.At(s.controllers[i].Object), "has --%s; %s", sveltos.GroupSizeFlag, consequence)
	if len(s.agents) > 0 {
		f.Severity = finding.Warning // Grouping needs a licence, and these clusters still have agents of their own.
	}
	return finding.List{f}
}

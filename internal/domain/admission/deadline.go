package admission

import (
	"fmt"
	"slices"
	"time"

	"precast.dev/precast/schemas"
)

// ReviewTime is how long a review may take if the API server waits for serverTimeout. The rest is for the connection and the reply.
func ReviewTime(serverTimeout time.Duration) time.Duration {
	return serverTimeout - min(serverTimeout/4, 500*time.Millisecond)
}

// isAdvisory reports whether the chain goes on after the entry has timed out.
func (e *entry) isAdvisory() bool { return e.ignoreFailure || e.spec.DryRun }

// timeFor returns the limit of one call: the entry's time-out, or less if the request's deadline is near.
// An advisory entry leaves time for those after it, or its failure would become theirs. Where there is too little,
// the advisory entries get a share each. The others get one share together, since the first of them to time out ends the review.
func (c *call) timeFor(e *entry) time.Duration {
	if c.Deadline.IsZero() {
		return e.timeout
	}
	left := time.Until(c.Deadline)
	// The chain also goes on after a failure that is excused, and a later rule that got no time would be excused as well.
	if e.isAdvisory() || c.isTrial {
		var wanted, advisory, enforced time.Duration
		for _, later := range c.later {
			if later.traits.instant || !later.matchesRequest(&c.Request) {
				continue
			}
			if wanted += later.timeout; later.isAdvisory() {
				advisory++
			} else {
				enforced = 1
			}
		}
		left = max(left-wanted, left/(1+advisory+enforced))
	}
	return max(0, min(e.timeout, left.Truncate(time.Millisecond)))
}

// CheckTimeouts warns of each written time-out that the webhook may have to cut short. A default is cut in silence, since nobody asked for it.
func CheckTimeouts(spec schemas.AdmissionPolicySpec, serverTimeout time.Duration) []Problem {
	const fix = "shorten it, or raise spec.webhook.timeoutSeconds, which can be up to 30"
	available := ReviewTime(serverTimeout)
	var problems []Problem
	var earlier []*entry
	for i, item := range spec.Plugins {
		e := newEntry(i, item, spec.FailurePolicy)
		if item.Timeout == "" || e.traits.instant || item.GRPCAutoAccept {
			continue
		}
		var spent time.Duration
		for _, other := range earlier {
			if other.meets(e) {
				spent += other.timeout
			}
		}
		e.problems = nil
		limit := fmt.Sprintf("a review has %s, as the API server waits for %s", available, serverTimeout)
		switch {
		case e.timeout > available:
			e.warn(fmt.Sprintf("%s will be cut short: %s", e.timeout, limit), fix, "timeout")
		case spent+e.timeout > available:
			e.warn(fmt.Sprintf("%s does not fit after the %s that earlier plugins may take to time out: %s", e.timeout, spent, limit), fix, "timeout")
		case e.isAdvisory():
			earlier = append(earlier, e)
		}
		problems = append(problems, e.problems...)
	}
	return problems
}

// meets reports whether two entries evidently run on one request. Patterns that differ are taken to exclude each other.
func (e *entry) meets(other *entry) bool {
	overlap := func(a, b string) bool { return a == b || a == "" || b == "" }
	return overlap(e.spec.Kinds, other.spec.Kinds) && overlap(e.spec.Namespaces, other.spec.Namespaces) && overlap(e.spec.Endpoints, other.spec.Endpoints) &&
		slices.ContainsFunc(e.scopes, func(s Scope) bool { return slices.Contains(other.scopes, s) }) &&
		slices.ContainsFunc(e.operations, func(operation string) bool { return slices.Contains(other.operations, operation) })
}

package apply

import "precast.dev/precast/internal/shim/kube"

// Denied is the query for a right.
type Denied = denied

// Verb returns the verb that is asked about.
func (q denied) Verb() string { return q.verb }

// ResolveWith is Resolve with a table in place of the server.
func (s *Stream) ResolveWith(resourceOf func(*Item) kube.Resource) (*Stream, error) {
	return s.resolve(resourceOf)
}

// ChangedImmutable is exported for its table test.
var ChangedImmutable = changedImmutable

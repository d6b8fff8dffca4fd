package fleet

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"

	"precast.dev/precast/internal/model/object"
)

// Shard is one of Count shares of a fleet. The zero Shard is the whole.
type Shard struct{ Index, Count int }

// ParseShard reads I/N, and "" as the whole.
func ParseShard(text string) (Shard, error) {
	if text == "" {
		return Shard{}, nil
	}
	left, right, _ := strings.Cut(text, "/")
	index, indexErr := strconv.Atoi(left)
	count, countErr := strconv.Atoi(right)
	if indexErr != nil || countErr != nil || index < 0 || index >= count {
		return Shard{}, fmt.Errorf("%q is not I/N with I from 0 to N-1, such as 0/4", text)
	}
	return Shard{Index: index, Count: count}, nil
}

// IsWhole reports whether the fleet is not sharded.
func (s Shard) IsWhole() bool { return s.Count == 0 }

// String returns I/N.
func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// Of returns the shard that holds an input and all that is generated for it.
// Whatever is not a cluster is in shard 0.
func (s Shard) Of(input object.ID) Shard {
	if s.IsWhole() || !IsCluster(input) {
		return Shard{Count: s.Count}
	}
	digest := ClusterDigest(input)
	return Shard{Index: int(binary.BigEndian.Uint64(digest[:8]) % uint64(s.Count)), Count: s.Count}
}

// Holds reports whether the input is in this shard.
func (s Shard) Holds(input object.ID) bool { return s.Of(input) == s }

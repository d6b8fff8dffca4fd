package output

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"precast.dev/precast/internal/files/outdir"
	"precast.dev/precast/internal/model/fleet"
)

// shardFile names the shard that a tree holds.
const shardFile = ".precast-shard"

// shardMarker returns the file that marks a tree as a shard's. It refuses the tree of another shard,
// so that a loop over the shards cannot end with the last one's files alone.
func shardMarker(shard fleet.Shard, dir string) ([]outdir.File, error) {
	if shard.IsWhole() {
		return nil, nil
	}
	mark := filepath.Join(dir, shardFile)
	text, _ := os.ReadFile(mark) // Most trees have none.
	if held, err := fleet.ParseShard(strings.TrimSpace(string(text))); err == nil && held.Count == shard.Count && held != shard {
		return nil, fmt.Errorf("%s holds shard %s, which shard %s would replace: give each a folder of its own, or delete %s", dir, held, shard, mark)
	}
	return []outdir.File{{Path: shardFile, Content: func() []byte { return []byte(shard.String() + "\n") }}}, nil
}

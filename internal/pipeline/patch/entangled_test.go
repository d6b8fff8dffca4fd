package patch

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/node"
)

func TestPatchesOfDifferentGroupsCommute(t *testing.T) {
	objects, reordered := fixtures(t), 0
	for seed := range uint64(1000) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		object := objects[g.IntN(2)]
		var values []string
		var patches []*Patch
		for _, value := range slices.Concat(g.patches(object), g.patches(object), g.patches(object)) {
			p, err := Parse(value)
			if _, alone := viaPrecast(object, value); err == nil && alone == nil && !p.DeletesObject() {
				values, patches = append(values, value), append(patches, p)
			}
		}
		groups, swapped := Entangled(object, patches), slices.Clone(values)
		for range 2 * len(patches) {
			i := g.IntN(len(patches))
			if i > 0 && !slices.ContainsFunc(groups, func(group []*Patch) bool {
				return slices.Contains(group, patches[i]) && slices.Contains(group, patches[i-1])
			}) {
				patches[i], patches[i-1], swapped[i], swapped[i-1] = patches[i-1], patches[i], swapped[i-1], swapped[i]
			}
		}
		want, wantErr := viaPrecast(object, values...)
		if got, err := viaPrecast(object, swapped...); (err == nil) != (wantErr == nil) || err == nil && !node.Equal(got, want) {
			t.Fatalf("seed %d: %v, %v: the order matters of\n%s", seed, err, wantErr, strings.Join(values, ""))
		}
		if wantErr == nil && !slices.Equal(values, swapped) {
			reordered++
		}
	}
	if reordered < 100 {
		t.Errorf("only %d cases were reordered", reordered)
	}
}

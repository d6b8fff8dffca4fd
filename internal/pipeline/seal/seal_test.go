package seal_test

import (
	"testing"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/seal"
)

func TestSealCoversOnlyItsObjects(t *testing.T) {
	a, b := object.ID{Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "a"}, object.ID{Kind: "Namespace", Name: "ns"}
	written := object.TreeOf(seal.New("fleet", "ns", fleet.Shard{Index: 1, Count: 4}, []object.ID{a, b}).ConfigMap())
	read, err := seal.Parse(object.New(written))
	if err != nil || read.Name() != "fleet-1" {
		t.Fatalf("read back %+v, %v", read, err)
	}
	// printf '/Namespace//ns\napps/Deployment/ns/a\n' | sha256sum
	if want := "sha256:dfaed131ae1edecaf51ffc993697aed93ef2c442c29a59ef44771362059cac46"; read.Digest != want {
		t.Errorf("the digest is %s, and stored seals have %s", read.Digest, want)
	}
	if !read.Covers([]object.ID{b, a}) || read.Covers([]object.ID{a}) || read.Covers([]object.ID{a, a}) {
		t.Error("the seal must cover its objects in any order, and no others")
	}
	for _, path := range []node.Path{{"metadata", "name"}, {"metadata", "labels", seal.Label}, {"data", "count"}} {
		if _, err := seal.Parse(object.New(node.With(written, node.String("other"), path...))); err == nil {
			t.Errorf("a seal with another %s was accepted", path)
		}
	}
}

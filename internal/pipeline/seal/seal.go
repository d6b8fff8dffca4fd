// Package seal defines the ConfigMap that ends a rendered set and vouches that it is whole.
package seal

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// Label marks a seal, and holds the version of its format.
const (
	Label  = "precast.dev/seal"
	format = "v1"
)

// Seal is the content of the ConfigMap.
type Seal struct {
	// Set is the name that all shards share.
	Set, Namespace string
	Shard          fleet.Shard
	// Count and Digest cover the identities of the generated objects, less the seal's own.
	Count  int
	Digest string
}

// New returns the seal of a set's generated objects.
func New(set, namespace string, shard fleet.Shard, generated []object.ID) Seal {
	return Seal{Set: set, Namespace: namespace, Shard: shard, Count: len(generated), Digest: digest(generated)}
}

// Name returns the name of the ConfigMap, which is each shard's own.
func (s Seal) Name() string {
	if s.Shard.IsWhole() {
		return s.Set
	}
	return s.Set + "-" + strconv.Itoa(s.Shard.Index)
}

// Covers reports whether these are exactly the objects that were sealed, in any order.
func (s Seal) Covers(generated []object.ID) bool {
	return s.Count == len(generated) && s.Digest == digest(generated)
}

// digest is the SHA-256 of the sorted lines GROUP/KIND/NAMESPACE/NAME.
func digest(ids []object.ID) string {
	lines := make([]string, len(ids))
	for i, id := range ids {
		lines[i] = id.Group + "/" + id.Kind + "/" + id.Namespace + "/" + id.Name + "\n"
	}
	slices.Sort(lines)
	hash := sha256.New()
	for _, line := range lines {
		_, _ = io.WriteString(hash, line) // A hash never fails.
	}
	return "sha256:" + hex.EncodeToString(hash.Sum(nil))
}

// ConfigMap returns the seal as an object.
func (s Seal) ConfigMap() *corev1.ConfigMap {
	data := map[string]string{"set": s.Set, "count": strconv.Itoa(s.Count), "digest": s.Digest}
	if !s.Shard.IsWhole() {
		data["shard"] = s.Shard.String()
	}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: s.Name(), Namespace: s.Namespace, Labels: map[string]string{Label: format}},
		Data:       data,
	}
}

// Is reports whether the object is a seal.
func Is(o *object.Object) bool { return o.Is("", "ConfigMap") && o.Label(Label) != "" }

// Parse reads a seal.
func Parse(o *object.Object) (Seal, error) {
	if found := o.Label(Label); found != format {
		return Seal{}, fmt.Errorf("%s has the seal format %q, and this release reads %s: upgrade it", o, found, format)
	}
	data := node.Get(o.Node, "data")
	s := Seal{Set: node.Text(data, "set"), Namespace: o.Namespace, Digest: node.Text(data, "digest")}
	var countErr, shardErr error
	s.Count, countErr = strconv.Atoi(node.Text(data, "count"))
	s.Shard, shardErr = fleet.ParseShard(node.Text(data, "shard"))
	if countErr != nil || shardErr != nil || s.Name() != o.Name || s.Namespace == "" {
		return Seal{}, fmt.Errorf("the seal %s was cut short or changed after it was rendered: render again", o)
	}
	return s, nil
}

package validate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// subjects are the sections of testdata/bases.yaml, each with the smallest valid object of its kind.
var subjects = []struct {
	section, smallest string
	of                reflect.Type
}{
	{"Deployment", deployment, reflect.TypeFor[appsv1.Deployment]()},
	{"Refused", deployment, reflect.TypeFor[appsv1.Deployment]()},
	{"Service", service, reflect.TypeFor[corev1.Service]()},
	{"NetworkPolicy", policy, reflect.TypeFor[networkingv1.NetworkPolicy]()},
	{"ConfigMap", configMap, reflect.TypeFor[corev1.ConfigMap]()},
	{"Role", role, reflect.TypeFor[rbacv1.Role]()},
	{"ClusterRole", clusterRole, reflect.TypeFor[rbacv1.ClusterRole]()},
	{"RoleBinding", binding, reflect.TypeFor[rbacv1.RoleBinding]()},
	{"ClusterRoleBinding", clusterBinding, reflect.TypeFor[rbacv1.ClusterRoleBinding]()},
}

// difference is a case in which the check knowingly disagrees with the server's dry run of a create.
type difference struct {
	// ours matches what we refuse.
	ours, reason string
}

var differences = []difference{
	{ours: "needs the feature gate", reason: "beside another source, the server drops a gated one, whose author cannot have meant both"},
	{ours: `env\[\d+\].name: "\w+" is a duplicate`, reason: "a create takes a repeated env name, but server-side apply refuses it"},
	{ours: "ImageVolume", reason: "the server drops an image volume unread, while we still check its name and that it has one source"},
	{ours: "nodePort: -1 is out", reason: "the dry run takes a negative node port, which no node can open"},
}

// outcome is what becomes of an object.
type outcome struct {
	Refused bool
	// Dropped is true if the object is accepted, but loses a field.
	Dropped bool
	Detail  string
}

func foresee(tree *node.Node) (o outcome) {
	for _, p := range apicheck.Object(object.New(tree).ID, tree) {
		o.Refused, o.Dropped = o.Refused || !p.Dropped, o.Dropped || p.Dropped
		o.Detail += p.Path.String() + ": " + p.Message + "; "
		if p.Fix == "" {
			o.Detail += "NO FIX"
		}
	}
	o.Dropped = o.Dropped && !o.Refused
	return o
}

func (o outcome) agrees(other outcome) bool {
	return o.Refused == other.Refused && o.Dropped == other.Dropped
}

// comparison holds our verdicts against a server's.
type comparison struct {
	*testing.T
	server             *server
	mutations, refused int
	excused            map[difference]int
}

// TestMutations changes every field of the kinds that patches reach, and requires the verdict that a real API server gives.
func TestMutations(t *testing.T) {
	const seed = 1
	random, bases := rand.New(rand.NewPCG(seed, seed)), readFixture(t, "bases.yaml")
	m := &mutator{values: readFixture(t, "values.yaml"), reached: map[string]bool{}, done: map[string]bool{}}
	c := &comparison{T: t, server: newServer(t), excused: map[difference]int{}}
	fields := map[string]bool{}
	for _, subject := range subjects {
		allFields(subject.of, fields)
		for _, settings := range node.Items(node.Get(bases, subject.section)) {
			base := overlay(parse(t, subject.smallest), settings)
			if answer := c.server.judge(base); answer.Refused != (subject.section == "Refused") {
				t.Errorf("the base %s is in the wrong section: %s", node.JSON(settings), answer.Detail)
			}
			mutations := m.mutate(base, subject.of)
			if subject.section == "Refused" {
				mutations = slices.CompactFunc(mutations, func(a, b mutation) bool { return slices.Equal(a.path, b.path) })
			}
			mutations = append(mutations, pairs(mutations, random)...)
			if subject.section == "Deployment" {
				mutations = append(mutations, switched(base, m.listed("switches"))...)
			}
			c.compareAll(append(mutations, mutation{tree: base, name: "the base " + string(node.JSON(settings))}))
		}
	}
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		if !m.reached[field] {
			t.Errorf("no base reaches %s", field)
		}
	}
	for _, d := range differences {
		if t.Logf("%d differ because %s", c.excused[d], d.reason); c.excused[d] == 0 {
			t.Errorf("no mutation shows that %s", d.reason)
		}
	}
	t.Logf("%d mutations of %d fields, %d of them refused, in %d requests", c.mutations, len(fields), c.refused, c.server.requests)
}

// pairs joins mutations of neighbouring fields, since those are the ones that constrain each other.
func pairs(singles []mutation, random *rand.Rand) (found []mutation) {
	const singlesPerPair, neighbourhood = 20, 30
	for range len(singles) / singlesPerPair {
		i := random.IntN(len(singles))
		a, b := singles[i], singles[min(i+random.IntN(neighbourhood), len(singles)-1)]
		if !overlap(a.path, b.path) {
			found = append(found, mutation{tree: change(a.tree, b.path, b.value).tree, name: a.name + " and " + b.name})
		}
	}
	return found
}

func overlap(a, b node.Path) bool {
	shared := min(len(a), len(b))
	return slices.Equal(a[:shared], b[:shared])
}

func switched(base *node.Node, switches []*node.Node) (found []mutation) {
	for _, settings := range switches {
		name := fmt.Sprintf("%s on %.300s", node.JSON(settings), node.JSON(node.Get(base, "spec", "template", "spec")))
		found = append(found, mutation{tree: overlay(base, settings), name: name})
	}
	return found
}

// batch is several changes of one base that share a request. We accept each of them and all together, or refuse each at its own field.
type batch struct {
	tree    *node.Node
	refused bool
	members []mutation
}

func (b *batch) add(m mutation, refused bool) bool {
	if b.refused != refused || slices.ContainsFunc(b.members, func(other mutation) bool { return overlap(m.path, other.path) }) {
		return false
	}
	tree := node.With(b.tree, m.value, m.path...)
	if !refused && !foresee(tree).agrees(outcome{}) {
		return false
	}
	b.tree, b.members = tree, append(b.members, m)
	return true
}

func (c *comparison) compareAll(mutations []mutation) {
	c.mutations += len(mutations)
	var batches []*batch
	for _, m := range mutations {
		ours := foresee(m.tree)
		refusedInPlace := ours.Refused && strings.HasPrefix(ours.Detail, m.path.String()+": ") && strings.Count(ours.Detail, "; ") == 1
		switch {
		case strings.Contains(ours.Detail, "NO FIX"):
			c.Errorf("%s: a problem has no fix: %s", m.name, ours.Detail)
		case !m.mergeable || !refusedInPlace && !ours.agrees(outcome{}) || strings.Contains(ours.Detail, "is not a field"):
			c.compare(m, ours)
		case !slices.ContainsFunc(batches, func(b *batch) bool { return b.add(m, ours.Refused) }):
			batches = append(batches, &batch{m.tree, ours.Refused, []mutation{m}})
		}
	}
	for _, b := range batches {
		c.confirm(b)
	}
}

// confirm sends alone each member whose verdict the answer to its batch leaves open.
func (c *comparison) confirm(b *batch) {
	theirs := c.server.judge(b.tree)
	for _, m := range b.members {
		switch {
		case b.refused && strings.Contains(theirs.Detail, m.path.String()+": "):
			c.refused++
		case b.refused || !theirs.agrees(outcome{}):
			c.compare(m, foresee(m.tree))
		}
	}
}

func (c *comparison) compare(m mutation, ours outcome) {
	theirs := c.server.judge(m.tree)
	if theirs.Refused {
		c.refused++
	}
	if ours.agrees(theirs) {
		return
	}
	for _, d := range differences {
		if ours.Refused && regexp.MustCompile(d.ours).MatchString(ours.Detail) {
			c.excused[d]++
			return
		}
	}
	c.Errorf("%s\n\twe: %.300s\n\tserver: %.400s", m.name, ours.Detail, theirs.Detail)
}

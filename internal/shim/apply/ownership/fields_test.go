package ownership

import (
	"strings"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/shim/kube"
)

const (
	heldFields = `{"f:spec":{"f:replicas":{},"f:strategy":{},"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:args":{},` +
		`"f:ports":{"k:{\"containerPort\":80,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{}}}}}}}`
	liveObject = `{"spec":{"replicas":1,"strategy":{"type":"RollingUpdate"},` +
		`"containers":[{"name":"a","args":["x"],"ports":[{"containerPort":80,"protocol":"TCP"}]}]}}`
)

func TestFieldsBesideAnotherManager(t *testing.T) {
	held := fieldpath.NewSet()
	if err := held.FromJSON(strings.NewReader(heldFields)); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ desired, rest, differing string }{
		"all held, with a defaulted key": {`{"spec":{"replicas":1,"containers":[{"name":"a","ports":[{"containerPort":80}]}]}}`, `{}`, ""},
		"a new item":                     {`{"spec":{"containers":[{"name":"a"},{"name":"b"}]}}`, `{"spec":{"containers":[{"name":"b"}]}}`, ""},
		"a new field names its item":     {`{"spec":{"containers":[{"name":"a","tty":true}]}}`, `{"spec":{"containers":[{"name":"a","tty":true}]}}`, ""},
		"another value":                  {`{"spec":{"containers":[{"name":"a","args":["x","y"]}]}}`, `{}`, `.spec.containers[name="a"].args`},
	} {
		t.Run(name, func(t *testing.T) {
			desired, differing := map[string]any(kube.ParseBody([]byte(c.desired))), ""
			rest := Subtraction(func(path fieldpath.Path, _, _ any) bool {
				differing += path.String()
				return false
			}).Without(held, desired, map[string]any(kube.ParseBody([]byte(liveObject))))
			if got := string(kube.Body(rest).JSON()); got != c.rest || differing != c.differing {
				t.Errorf("left %s with %q differing; want %s with %q", got, differing, c.rest, c.differing)
			}
			if got := OwnsAll(held, desired); got != (c.rest == "{}") {
				t.Errorf("OwnsAll says %t", got)
			}
		})
	}
}

func TestAKeyThatWasLeftToItsDefault(t *testing.T) {
	owned := fieldpath.NewSet()
	text := `{"f:backends":{"k:{\"kind\":\"Bucket\",\"name\":\"files\"}":{".":{},"f:kind":{},"f:name":{}},` +
		`"k:{\"kind\":\"Service\",\"name\":\"web\"}":{".":{},"f:name":{}}}}`
	if err := owned.FromJSON(strings.NewReader(text)); err != nil {
		t.Fatal(err)
	}
	for backends, want := range map[string]bool{
		`[{"name":"web"},{"name":"files","kind":"Bucket"}]`:                 true,
		`[{"name":"web"},{"name":"files"}]`:                                 false,
		`[{"name":"web","kind":"Bucket"},{"name":"files","kind":"Bucket"}]`: false,
	} {
		desired := map[string]any(kube.ParseBody([]byte(`{"backends":` + backends + `}`)))
		if owns, keeps := OwnsAll(owned, desired), KeepsAll(owned, desired); owns != want || keeps != want {
			t.Errorf("%s: OwnsAll says %t and KeepsAll %t, want %t", backends, owns, keeps, want)
		}
	}
}

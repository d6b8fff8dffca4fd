package apply

import (
	"strings"
	"testing"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

const (
	heldFields = `{"f:spec":{"f:replicas":{},"f:strategy":{},"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:name":{},"f:args":{},` +
		`"f:ports":{"k:{\"containerPort\":80,\"protocol\":\"TCP\"}":{".":{},"f:containerPort":{}}}}}}}`
	liveObject = `{"spec":{"replicas":1,"strategy":{"type":"RollingUpdate"},"containers":[{"name":"a","args":["x"],"ports":[{"containerPort":80,"protocol":"TCP"}]}]}}`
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
			desired, differing := map[string]any(parseBody([]byte(c.desired))), ""
			rest, _ := subtraction{differs: func(path fieldpath.Path, _, _ any) bool {
				differing += path.String()
				return false
			}}.without(held, nil, desired, map[string]any(parseBody([]byte(liveObject))))
			if got := string(body(rest.(map[string]any)).json()); got != c.rest || differing != c.differing {
				t.Errorf("left %s with %q differing; want %s with %q", got, differing, c.rest, c.differing)
			}
			if got := holds(held, desired); got != (c.rest == "{}") {
				t.Errorf("holds says %t", got)
			}
		})
	}
}

package outdir

import (
	"regexp"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/object"
)

func TestObjectPath(t *testing.T) {
	for want, id := range map[string]object.ID{
		"ns/deployment_a.yaml":                          {Group: "apps", Kind: "Deployment", Namespace: "ns", Name: "a"},
		"ns/configmap_ca.crt.yaml":                      {Kind: "ConfigMap", Namespace: "ns", Name: "ca.crt"},
		"_cluster/namespace_a.yaml":                     {Kind: "Namespace", Name: "a"},
		"ns/cluster.cluster.x-k8s.io_a.yaml":            {Group: "cluster.x-k8s.io", Kind: "Cluster", Namespace: "ns", Name: "a"},
		"ns/service.serving.knative.dev_a.yaml":         {Group: "serving.knative.dev", Kind: "Service", Namespace: "ns", Name: "a"},
		"_cluster/clusterrole_d8-get_b2744e04779e.yaml": {Group: rbacGroup, Kind: "ClusterRole", Name: "d8:get"},
		"aux-_952066d43da8/secret_a.yaml":               {Kind: "Secret", Namespace: "aux", Name: "a"},
	} {
		if got := ObjectPath(id); got != want {
			t.Errorf("%v is at %s, want %s", id, got, want)
		}
	}
}

func TestObjectPathsAreSafeAndDistinct(t *testing.T) {
	long := strings.Repeat("a", 300)
	words := []string{
		"", "a", "A", "a:b", "a-b", "a_b", "a/b", `a\b`, "a.b", ".", "..", "../..", "a ", "a\n", "é", "e\u0301", "\xff", "\xfe",
		"con", "con-", "NUL", "com1", "_cluster", ".git", "a*?<>|\"", long, long + "b", "a-b" + hashSuffix("", "Secret", "a:b"),
	}
	kinds := []string{"", "-", "Secret", "secret", "SECRET", "Deployment", "Con", "Con-", "A_b", "A-b", "A.b", "\u212aa", "Ka", "A" + long}
	safe := regexp.MustCompile(`^[a-z0-9_-]{1,255}/[a-z0-9-][a-z0-9._-]{1,249}\.yaml$`)
	device := regexp.MustCompile(`(^|/)(con|nul|com1)[./]`)
	seen := map[string]object.ID{}
	check := func(id object.ID) {
		got := ObjectPath(id)
		if !safe.MatchString(got) || device.MatchString(got) || checkPath(got) != nil {
			t.Fatalf("%#v is at %q", id, got)
		}
		if other, found := seen[got]; found && other != id {
			t.Fatalf("%#v and %#v are both at %s", id, other, got)
		}
		seen[got] = id
	}
	for _, name := range words {
		for _, namespace := range words {
			check(object.ID{Kind: "Secret", Namespace: namespace, Name: name})
		}
		for _, kind := range kinds {
			for _, group := range []string{"", "core", "apps", "Apps", "b", "a_b", long} {
				check(object.ID{Group: group, Kind: kind, Name: name})
			}
		}
	}
}

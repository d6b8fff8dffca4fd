package patch

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"precast.dev/precast/internal/model/node"
)

var seeds = flag.Int("seeds", 700, "how many random cases to compare with kustomize")

// TestRandomPatchesGiveWhatKustomizeGives keeps clear of the differences that the package comment
// lists, except for the four that it recognises by their errors.
func TestRandomPatchesGiveWhatKustomizeGives(t *testing.T) {
	objects := fixtures(t)
	var changed, failed int
	for seed := range *seeds {
		g := generator{rand.New(rand.NewPCG(uint64(seed), 1))}
		object := objects[g.IntN(2)]
		if g.oneIn(4) {
			object = objects[g.IntN(len(objects))]
		}
		values, before := g.patches(object), node.JSON(object)
		got, err := viaPrecast(object, values...)
		if !bytes.Equal(node.JSON(object), before) {
			t.Fatalf("seed %d changed its input", seed)
		}
		want, wantErr := viaKustomize(object, values...)
		switch {
		case mentions(err, "is not in the object, and kustomize"), mentions(err, "kustomize undoes"), mentions(err, "must be a mapping"):
		case err == nil && mentions(wantErr, "updating name reference"):
		case (err == nil) != (wantErr == nil):
			t.Errorf("seed %d: error %v, but kustomize: %.200v\n%s", seed, err, wantErr, strings.Join(values, ""))
		case err != nil:
			failed++
		case !node.Equal(got, want):
			t.Errorf("seed %d: %s\n%s", seed, difference(got, want), strings.Join(values, ""))
		case !node.Equal(got, object):
			changed++
		}
	}
	t.Logf("of %d cases, %d changed the object and %d failed", *seeds, changed, failed)
	if changed < *seeds/3 || failed < *seeds/20 {
		t.Error("too few cases of one kind")
	}
}

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

type generator struct{ *rand.Rand }

func (g generator) oneIn(n int) bool              { return g.IntN(n) == 0 }
func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// patches returns a merge, JSON patches, or both. The merge comes first, since
// the JSON patches may leave lists whose items have no keys.
func (g generator) patches(object *node.Node) (values []string) {
	if !g.oneIn(3) {
		values = append(values, Format(g.merge(object), g.target()))
	}
	for len(values) == 0 || len(values) < 3 && g.oneIn(3) {
		values = append(values, Format(g.operations(object), g.target()))
	}
	return values
}

func (g generator) target() (t Target) {
	if g.oneIn(5) {
		t.Group, t.Version = g.pick("", "", "apps", ".*", "rbac.*"), g.pick("", "", "v1", "v")
		t.Kind, t.Name = g.pick("", "", "Deploy.*|Namespace", "Service"), g.pick("", "", "sveltos-agent", "^sveltos-.*")
		t.Namespace = g.pick("", "", "projectsveltos", ".*", ".+", "default", "default|", "[a-z]*")
	}
	return t
}

func (g generator) scalar() string {
	return g.pick("x", "y", "plain", `"quoted"`, `""`, "1", `"1"`, "0644", "1.50", "1e3", "0x1F", "1_000", "true", `"true"`, "False",
		"yes", `"no"`, "off", "null", "~", "2024-01-02", `"a\nb"`, "1Gi", `"{{ .Name }}"`, "12345678901")
}

func (g generator) operations(object *node.Node) string {
	var ops []string
	for len(ops) == 0 || g.oneIn(2) {
		ops = append(ops, g.operation(object))
	}
	text := "- " + strings.Join(ops, "\n- ") + "\n"
	if g.oneIn(6) {
		return "# strict\n" + text
	}
	if source, err := parseYAML(text, origin{}); err == nil && g.oneIn(4) {
		return string(node.JSON(source))
	}
	return text
}

func (g generator) operation(object *node.Node) string {
	op, path := g.pick(opAdd, opAdd, opReplace, opRemove, opRemove, opCopy, opMove, opTest), g.path(object)
	value := g.pick(g.scalar(), g.scalar(), "{}", "[]", "[a, b]", "{a: "+g.scalar()+", b: null}", "{on: 1, 2: a}")
	if op == opTest && !g.oneIn(4) {
		value = string(node.JSON(node.Get(object, path...)))
	}
	if op == opTest && containsAllAnnotations(path) {
		op = opRemove
	}
	from := g.path(object)
	for containsAllAnnotations(from) {
		from = g.path(object)
	}
	return fmt.Sprintf("{op: %s, path: %q, from: %q, value: %s}", op, node.Pointer(path...), node.Pointer(from...), value)
}

// path wanders down the object, sometimes off it, and never to its identity.
func (g generator) path(n *node.Node) (path []string) {
	if g.oneIn(6) {
		return []string{"metadata", g.pick("annotations", "annotations", "labels"), g.pick("tier", "a/b", "a~b")}
	}
	if g.oneIn(25) {
		return annotationsPath
	}
	for len(path) == 0 || len(n.Content) > 0 && !g.oneIn(8) {
		key := strconv.Itoa(g.IntN(len(n.Content)))
		if node.IsMap(n) {
			key = n.Content[g.IntN(len(n.Content)/2)*2].Value
		}
		if len(path) == 0 && slices.Contains([]string{"apiVersion", "kind", "metadata"}, key) {
			if g.oneIn(20) {
				return []string{"extra"}
			}
			continue
		}
		path, n = append(path, key), node.Get(n, key)
	}
	if g.oneIn(3) {
		path = append(path[:len(path)-g.IntN(2)], g.pick("new", "new", "-", "-", "-1", "-2", "-9", "0", "2", "3", "01", ""))
	}
	return path
}

// mapping writes a random choice of fields, some as null, and now and then a directive.
func (g generator) mapping(fields ...string) string {
	var chosen []string
	for i := 0; i < len(fields); i += 2 {
		switch {
		case strings.HasSuffix(fields[i], "!"):
			chosen = append(chosen, strings.TrimSuffix(fields[i], "!")+": "+fields[i+1])
		case g.oneIn(25):
			chosen = append(chosen, fields[i]+": null")
		case g.oneIn(2):
			chosen = append(chosen, fields[i]+": "+fields[i+1])
		}
	}
	if g.oneIn(8) {
		chosen = append(chosen, "$patch: "+g.pick(directiveDelete, directiveReplace, directiveMerge))
	}
	return "{" + strings.Join(chosen, ", ") + "}"
}

func (g generator) list(item func() string) string {
	var items []string
	if g.oneIn(10) {
		items = append(items, "{$patch: "+g.pick(directiveDelete, directiveReplace, directiveReplace, directiveMerge)+"}")
	}
	for range g.IntN(4) {
		items = append(items, item())
	}
	return "[" + strings.Join(items, ", ") + "]"
}

func (g generator) word() string { return g.pick("a", "b", "c", "d") }

func (g generator) keyed(key string, fields ...string) string {
	return g.list(func() string {
		item := []string{key + "!", g.word()}
		for _, field := range fields {
			item = append(item, field, g.scalar())
		}
		return g.mapping(item...)
	})
}

func (g generator) twoKeyed(first string, firsts []string, second string, seconds ...string) string {
	return g.list(func() string {
		item := []string{first + "!", g.pick(firsts...), "name", g.word()}
		if !g.oneIn(3) {
			item = append(item, second+"!", g.pick(seconds...))
		}
		return g.mapping(item...)
	})
}

func (g generator) ports(key string) string {
	return g.twoKeyed(key, []string{"53", "8443", "9440", "80"}, "protocol", "TCP", "UDP")
}

func (g generator) values() string {
	return g.mapping("tier", g.scalar(), "pod-only", g.scalar(), "a/b", g.scalar())
}

func (g generator) container() string {
	return g.mapping("name!", g.pick("manager", "manager", "proxy", "sidecar"), "image", g.scalar(), "args", g.list(g.scalar),
		"env", g.keyed("name", "value"), "ports", g.ports("containerPort"), "volumeMounts", g.keyed("mountPath", "readOnly"),
		"resources", g.mapping("limits", g.mapping("cpu", g.scalar(), "memory", g.scalar())))
}

func (g generator) podSpec() string {
	return g.mapping("containers!", g.list(g.container), "initContainers", g.list(g.container), "nodeSelector", g.values(),
		"imagePullSecrets", g.keyed("name"), "tolerations", g.keyed("key", "operator"), "volumes", g.keyed("name", "other"),
		"resourceClaims", g.keyed("name"), "securityContext", g.pick("{}", "{runAsUser: 1}", g.values(), g.values(), g.values(), "[]"),
		"topologySpreadConstraints", g.twoKeyed("topologyKey", []string{"a", "b"}, "whenUnsatisfiable", "DoNotSchedule", "ScheduleAnyway"))
}

func (g generator) merge(object *node.Node) string {
	fields := []string{"apiVersion", "other/v2", "kind!", g.pick("Deployment", "Other"), "metadata!", g.mapping(
		"name!", "any", "namespace", "other", "labels", g.values(), "annotations", g.values(), "finalizers", g.list(g.word))}
	switch node.Text(object, "kind") {
	case "Deployment":
		fields = append(fields, "spec!", g.mapping("replicas", g.scalar(), "paused", g.scalar(), "strategy", g.values(),
			"template!", g.mapping("metadata", g.mapping("labels", g.values(), "annotations", g.values()), "spec!", g.podSpec())))
	case "Service", "Namespace":
		fields = append(fields, "spec!", g.mapping("ports", g.ports("port"), "finalizers", g.list(g.word)))
	default:
		fields = append(fields, "secrets", g.keyed("name"), "imagePullSecrets", g.keyed("name"), "subjects", g.keyed("name"), "rules", "[{verbs: [get]}]")
	}
	return g.mapping(fields...) + "\n"
}

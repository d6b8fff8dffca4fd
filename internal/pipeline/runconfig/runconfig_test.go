package runconfig_test

import (
	"strings"
	"testing"

	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/pipeline/runconfig"
)

func config(spec string) string {
	return "{apiVersion: precast.dev/v1alpha1, kind: RenderConfig, metadata: {name: fleet}, spec: {" + spec + "}}\n---\n"
}

func cluster(name, annotations string) string {
	return "{apiVersion: lib.projectsveltos.io/v1beta1, kind: SveltosCluster, metadata: {namespace: ns, name: " + name + ", annotations: {" +
		annotations + "}}}\n---\n"
}

func manager(namespace string) string {
	return "{apiVersion: argoproj.io/v1alpha1, kind: RolloutManager, metadata: {namespace: " + namespace + ", name: r}}\n---\n"
}

func read(text string) (*runconfig.Config, error) {
	return runconfig.Read(input.Source{Paths: []string{"-"}, Stdin: strings.NewReader(text)})
}

func TestManages(t *testing.T) {
	const external, overrides = `precast.dev/external: "true"`, "sveltos: {mode: Overrides}"
	plain, selectsB := cluster("a", ""), config(overrides+", inputs: {external: [{kind: SveltosCluster, name: b}]}")
	for _, c := range []struct {
		name, files, live string
		annotatedByRender bool
		want              bool
	}{
		{"a bare config takes any cluster", config(overrides), plain, true, true},
		{"a bare config takes managers", config(overrides), manager("one"), false, true},
		{"a cluster in Git", config(overrides) + plain, cluster("a", external), false, false},
		{"an external cluster that was once in Git", config(overrides) + cluster("a", external), plain, true, true},
		{"a local-config cluster", config(overrides) + cluster("a", `config.kubernetes.io/local-config: "true"`), plain, false, true},
		{"an external cluster whose agents render writes", config("") + cluster("a", external), plain, false, false},
		{"an unlisted cluster", config(overrides) + cluster("b", ""), plain, false, true},
		{"an unlisted cluster of another render", config(overrides) + cluster("b", ""), plain, true, false},
		{"a selected cluster", selectsB, cluster("b", ""), false, true},
		{"an unselected cluster", selectsB, plain, false, false},
		{"the live annotation opts in", selectsB, cluster("a", external), true, true},
		{"the live annotation opts out", selectsB, cluster("b", `precast.dev/external: "false"`), false, false},
		{"an unlisted manager", config(overrides) + plain, manager("one"), false, false},
		{"a selected manager", config("inputs: {external: [{kind: RolloutManager}]}"), manager("one"), false, true},
		{
			"listed managers, whose conflict is render's to report", config("inputs: {external: [{kind: RolloutManager}]}") + manager("one") + manager("two"),
			manager("one"), false, false,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			config, err := read(c.files)
			if err != nil {
				t.Fatal(err)
			}
			live, _ := input.Stream("live", strings.NewReader(c.live), input.Options{})
			if got := config.Manages(live[0], c.annotatedByRender); got != c.want {
				t.Errorf("got %t, want %t", got, c.want)
			}
		})
	}
}

// A cluster that is misread would count as unlisted, and run would take it from render.
func TestReadRefuses(t *testing.T) {
	for _, c := range []struct{ files, want string }{
		{cluster("a", ""), "no RenderConfig"},
		{config("") + "kind: [", "InvalidSyntax"},
		{config("") + strings.Replace(cluster("a", ""), "namespace: ns, ", "", 1), "MissingNamespace"},
		{config("") + strings.Replace(cluster("a", ""), "v1beta1", "v1beta9", 1), "UnknownKind"},
		{config("") + cluster("a", "") + cluster("a", `precast.dev/external: "true"`), "DuplicateObject"},
	} {
		if _, err := read(c.files); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

package decode

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

type embedded struct {
	Inner string `json:"inner"`
	Name  string `json:"name"`
}

type sample struct {
	Name     string `json:"name"`
	embedded `json:",inline"`
	Enabled  *bool              `json:"enabled,omitempty"`
	Replicas int32              `json:"replicas"`
	Ratio    float64            `json:"ratio"`
	Labels   map[string]string  `json:"labels"`
	Items    []embedded         `json:"items"`
	Data     []byte             `json:"data"`
	Memory   resource.Quantity  `json:"memory"`
	Port     intstr.IntOrString `json:"port"`
	Raw      json.RawMessage    `json:"raw"`
	Empty    struct{}           `json:"empty"`
	Hidden   string             `json:"-"`
}

func parse(text string) *node.Node { return kyaml.MustParse(text).YNode() }

func TestIntoAgreesWithEncodingJSON(t *testing.T) {
	for name, text := range map[string]string{
		"every type": "{name: a, inner: b, enabled: false, replicas: 3, ratio: 0.5, labels: {a: b}, " +
			"items: [{name: c}, {}], data: aGk=, memory: 1Gi, port: http, raw: {b: [1]}}",
		"spellings": "{name: no, inner: 2001-02-03, enabled: True, replicas: 0x10, memory: 1e3, port: 80}",
		"nulls":     "{name: null, enabled: null, items: null, labels: {a: }, memory: null}",
	} {
		t.Run(name, func(t *testing.T) {
			got, want := sample{Name: "default"}, sample{Name: "default"}
			if err := json.Unmarshal(node.JSON(parse(text)), &want); err != nil {
				t.Fatal(err)
			}
			if problems := Into(parse(text), &got); problems != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v with %v\nwant %+v", got, problems, want)
			}
		})
	}
}

func TestIntoExplains(t *testing.T) {
	for text, want := range map[string]string{
		"naem: a":              "naem: unknown field; did you mean name?",
		"items: [{}, {zz: 1}]": "items[1].zz: unknown field; use one of inner, name",
		"empty: {a: 1}":        "empty.a: unknown field; remove it",
		"Hidden: a":            "Hidden: unknown field",
		"name: 1.10":           `name: must be text, but is the number 1.10; put it in quotes: "1.10"`,
		"name: [a]":            "name: must be text, but is a list",
		"labels: {a/b: true}":  `labels["a/b"]: must be text, but is the boolean true; put it in quotes: "true"`,
		"labels: {a: null}":    `labels.a: must be text, but is null; put it in quotes: "null"`,
		"labels: [a]":          "labels: must be a mapping, but is a list",
		"items: {a: b}":        "items: must be a list, but is a mapping",
		"items: [a]":           `items[0]: must be a mapping, but is the text "a"`,
		"enabled: yes":         `enabled: must be true or false, but is the text "yes"; write true,`,
		"enabled: 'false'":     `enabled: must be true or false, but is the text "false"; write false,`,
		"enabled: !!bool yes":  "enabled: must be true or false",
		"replicas: '3'":        `replicas: must be a whole number, but is the text "3"`,
		"replicas: 1.5":        "replicas: must be a whole number, but is the number 1.5",
		"replicas: 4294967296": "replicas: 4294967296 is out of range; write a number that fits int32",
		"ratio: half":          `ratio: must be a number, but is the text "half"`,
		"data: '%'":            "data: is not base64",
		"memory: 1GB":          `memory: must be a quantity, but is the text "1GB"`,
		"port: true":           "port: must be a whole number or text, but is the boolean true",
	} {
		t.Run(text, func(t *testing.T) {
			problems := Into(parse(text), &sample{})
			if len(problems) != 1 {
				t.Fatalf("got %v, want one problem", problems)
			}
			p := problems[0]
			if got := fmt.Sprintf("%s: %s; %s", p.Path, p.Message, p.Fix); !strings.HasPrefix(got, want) || p.Unknown != strings.Contains(want, "unknown") {
				t.Errorf("got %s (unknown: %v)\nwant %s", got, p.Unknown, want)
			}
		})
	}
}

func TestIntoGoesOnAfterAProblem(t *testing.T) {
	var got sample
	var paths []string
	for _, p := range Into(parse("{items: [{name: 1}, {inner: 2}], zz: 1, name: a}"), &got) {
		paths = append(paths, p.Path.String())
	}
	if want := []string{"items[0].name", "items[1].inner", "zz"}; !slices.Equal(paths, want) || got.Name != "a" {
		t.Errorf("got the name %q and problems at %v, want a and %v", got.Name, paths, want)
	}
}

func TestInputIsStrictOnlyWithOwnKinds(t *testing.T) {
	type input struct {
		APIVersion string   `json:"apiVersion"`
		Metadata   struct{} `json:"metadata"`
		Spec       embedded `json:"spec"`
	}
	for apiVersion, want := range map[string]finding.Rule{"precast.dev/v1alpha1": finding.InvalidField, "argoproj.io/v1alpha1": finding.UnknownField} {
		o := object.New(parse("apiVersion: " + apiVersion + "\nmetadata: {managedFields: []}\nstatus: {}\nspec:\n  naem: a\n  inner: 1\n"))
		o.File, o.Lines = "a.yaml", true
		_, got := Input[input](o)
		if len(got) != 2 || !got[0].Is(want) || got[0].Position() != "a.yaml:5" || !got[1].Is(finding.InvalidField) {
			t.Errorf("%s: got %v, want %s at a.yaml:5 and then InvalidField", apiVersion, got, want)
		}
	}
}

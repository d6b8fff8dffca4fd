package test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	kustomize "sigs.k8s.io/kustomize/api/types"

	"precast.dev/precast/internal/testenv"
)

// foreignNames are other tools' flags and fields, and words that only look like fields.
var foreignNames = strings.Fields(`
	--cascade --clusterrole --group --replicas --server-side --serviceaccount --show-managed-fields
	--allow-exec --enable-alpha-plugins --enable-exec --exec functionConfig repoURL
	--install --post-renderer --post-renderer-args --filter --agent-clusters-per-instance agent.managementCluster hUSER hPW
	clusters.cluster.x creationTimestamps d8.old gRPC iSCSI net.ipv4 precastAdapter`)

// celVariable begins a CEL expression, which its compiler checks.
var celVariable = regexp.MustCompile(`^(request\.|object\.|namespaceObject$)`)

var fileOrHost = regexp.MustCompile(`\.(ya?ml|json|xml|txt|go|mod|sum|wasm|so|crt|key|com|io|dev|sh|aws|us)$`)

// foreignTypes are those whose fields a user edits beside precast's own.
var foreignTypes = []any{
	&appsv1.Deployment{}, &corev1.ConfigMap{}, &corev1.Pod{}, &corev1.Service{}, &corev1.Secret{}, &rbacv1.ClusterRole{}, &rbacv1.RoleBinding{},
	&admissionregistrationv1.MutatingWebhookConfiguration{}, &admissionv1.AdmissionReview{}, &networkingv1.NetworkPolicy{}, &kustomize.Kustomization{},
}

// vocabulary is what a message may name.
type vocabulary struct {
	// fields has each path of the schemas and each tail of one, with its values if they are few.
	fields map[string][]string
	// commands are keyed as in "precast init shim", and flags are those of them all.
	commands map[string]commandUse
	flags    map[string]bool
	// words are the code's strings without a space, among which are the keys of its annotations, and the JSON names of its
	// structs' fields after a dot: the configurations of built-in plugins have no schema.
	words map[string]bool
}

type commandUse struct {
	isGroup bool
	flags   []string
}

func newVocabulary(t *testing.T, words map[string]bool) vocabulary {
	t.Helper()
	v := vocabulary{fields: map[string][]string{}, commands: map[string]commandUse{}, flags: map[string]bool{}, words: words}
	files, err := filepath.Glob(filepath.Join(testenv.Root(t), "schemas", "json", "[A-Z]*.json"))
	check(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		check(t, err)
		var schema fieldSchema
		check(t, json.Unmarshal(text, &schema))
		v.addSchema(nil, schema)
	}
	for _, typed := range foreignTypes {
		v.addType(nil, reflect.TypeOf(typed))
	}
	for _, program := range []string{"precast", "precast-shim"} {
		v.addCommand(t, program)
	}
	return v
}

type fieldSchema struct {
	Properties map[string]fieldSchema
	Items      *fieldSchema
	Enum       []string
}

// UnmarshalJSON also takes the schema true, which allows any value.
func (s *fieldSchema) UnmarshalJSON(text []byte) error {
	type plain fieldSchema
	if string(text) == "true" {
		return nil
	}
	return json.Unmarshal(text, (*plain)(s))
}

func (v vocabulary) addField(path, values []string) {
	for i := range path {
		tail := strings.Join(path[i:], ".")
		if i == 0 || path[i] != "spec" { // Only a whole path starts with spec.
			v.fields[tail] = append(v.fields[tail], values...)
		}
	}
}

func (v vocabulary) addSchema(path []string, schema fieldSchema) {
	v.addField(path, schema.Enum)
	if schema.Items != nil {
		v.addSchema(path, *schema.Items)
	}
	for name, property := range schema.Properties {
		v.addSchema(append(slices.Clip(path), name), property)
	}
}

func (v vocabulary) addType(path []string, typed reflect.Type) {
	v.addField(path, nil)
	for typed.Kind() == reflect.Pointer || typed.Kind() == reflect.Slice {
		typed = typed.Elem()
	}
	if typed.Kind() != reflect.Struct {
		return
	}
	for field := range typed.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			v.addType(append(slices.Clip(path), name), field.Type)
		} else if field.Anonymous {
			v.addType(path, field.Type)
		}
	}
}

var (
	listedCommand = regexp.MustCompile(`(?m)^  ([a-z][a-z0-9-]*) +[A-Z]`)
	listedFlag    = regexp.MustCompile(`(?m)^  (?:-\w,|   ) (--[a-z0-9-]+)`)
)

// addCommand asks the real program for the help of a command, and of each one below it.
func (v vocabulary) addCommand(t *testing.T, name string) {
	t.Helper()
	words := strings.Fields(name)
	help, err := exec.Command(testenv.Binary(t, words[0]), append(words[1:], "--help")...).Output()
	check(t, err)
	_, below, isGroup := strings.Cut(string(help), "Commands:\n")
	use := commandUse{isGroup: isGroup}
	for _, flag := range listedFlag.FindAllStringSubmatch(string(help), -1) {
		use.flags, v.flags[flag[1]] = append(use.flags, flag[1]), true
	}
	v.commands[name] = use
	for _, command := range listedCommand.FindAllStringSubmatch(below, -1) {
		v.addCommand(t, name+" "+command[1])
	}
}

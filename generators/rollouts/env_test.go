package rollouts

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestEnvironmentOrder(t *testing.T) {
	tests := map[string]struct{ env, want string }{
		"bytewise":                   {"b= Z= A=", "A Z b"},
		"only the referrer moves":    {"Z= A=$(Z) B= z=", "B Z A z"},
		"a chain":                    {"A=$(B) B=$(C) C=", "C B A"},
		"two references":             {"A=$(B)$(C) B= C=", "B C A"},
		"an unknown name":            {"B= A=$(X)", "A B"},
		"itself":                     {"B= A=$(A)", "A B"},
		"escaped":                    {"B= A=$$(B)", "A B"},
		"after an escaped dollar":    {"B= A=$$$(B)", "B A"},
		"a replaced entry is gone":   {"B= A=$(B) A=", "A B"},
		"a cycle breaks only itself": {"A=$(C) B=$(C) C=$(B)", "C A B"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			var env []corev1.EnvVar
			for entry := range strings.FieldsSeq(test.env) {
				key, value, _ := strings.Cut(entry, "=")
				env = append(env, corev1.EnvVar{Name: key, Value: value})
			}
			var names []string
			for _, entry := range environment(env) {
				names = append(names, entry.Name)
			}
			if got := strings.Join(names, " "); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
		})
	}
}

package rpp

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/validate"
)

var nodes = []string{
	nodeWith("a", "master", `{type: Hostname, address: a}, {type: InternalIP, address: 192.0.2.2}, {type: InternalIP, address: "2001:db8::2"}`),
	nodeWith("b", "master", `{type: ExternalIP, address: 198.51.100.1}, {type: InternalIP, address: 192.0.2.1}`),
	nodeWith("c", "new", ``),
	nodeWith("d", "broken", `{type: InternalIP, address: d}`),
}

func nodeWith(name, role, addresses string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %s, labels: {role: %s}}, status: {addresses: [%s]}}`, name, role, addresses)
}

func proxyWith(metadata, spec string) string {
	return fmt.Sprintf(`{apiVersion: precast.dev/v1alpha1, kind: RegistryPackagesProxy, metadata: {%s}, spec: {%s}}`, metadata, spec)
}

func run(t *testing.T, proxies ...string) generate.Output {
	t.Helper()
	var in generate.Inputs
	for _, text := range slices.Concat(nodes, proxies) {
		encoded, err := yaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		tree, err := node.FromJSON(encoded)
		if err != nil {
			t.Fatal(err)
		}
		in.Objects = append(in.Objects, object.New(tree))
	}
	out := Generator{}.Generate(&in)
	out.Findings.Add(validate.Objects(out.Objects)...)
	return out
}

func built(t *testing.T, out generate.Output, kind string) *generate.Object {
	t.Helper()
	i := slices.IndexFunc(out.Objects, func(o *generate.Object) bool { return o.Kind == kind })
	if i < 0 {
		t.Fatalf("no %s; findings: %q", kind, out.Findings)
	}
	return out.Objects[i]
}

func wantFindings(t *testing.T, got finding.List, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(f finding.Finding, want string) bool { return strings.Contains(f.String()+"; "+f.Fix, want) }) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// keyPair returns a certificate, which expired in the year 1, and its key.
func keyPair(t *testing.T) (certificate, key string) {
	t.Helper()
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	signed, err := x509.CreateCertificate(nil, template, template, private.Public(), private)
	if err != nil {
		t.Fatal(err)
	}
	return block("CERTIFICATE", signed), block("PRIVATE KEY", private)
}

func block(kind string, content []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
}

func bundle(text string) string { return fmt.Sprintf("addresses: [192.0.2.1], caBundle: %q", text) }

func TestConfigMap(t *testing.T) {
	type data = map[string]string
	certificate, _ := keyPair(t)
	const one, masters = `["192.0.2.1:4219"]`, `["192.0.2.1:4219","192.0.2.2:4219","[2001:db8::2]:4219"]`
	for _, test := range []struct {
		name, spec string
		want       data
		warnings   []string
	}{
		{
			"canonical, sorted and unique", `port: 443, addresses: ["2001:DB8:0::1", 192.0.2.9, "::ffff:192.0.2.9", 192.0.2.10, "2001:db8::1"]`,
			data{"endpoints": `["192.0.2.10:443","192.0.2.9:443","[2001:db8::1]:443"]`},
			nil,
		},
		{"selector as text", `nodeSelector: role=master`, data{"endpoints": masters}, nil},
		{"selector as labels", `nodeSelector: {role: master}`, data{"endpoints": masters}, nil},
		{"selector as expressions", `nodeSelector: {matchExpressions: [{key: role, operator: In, values: [master]}]}`, data{"endpoints": masters}, nil},
		{"empty selector beside addresses", `addresses: [192.0.2.1], nodeSelector: ""`, data{"endpoints": one}, nil},
		{"Node without an address", `nodeSelector: role!=broken`, data{"endpoints": masters}, []string{"warning NodeAddressMissing: Node/c"}},
		{"public only", `publicEndpoint: "https://example.com/"`, data{"endpoints": "[]", "publicEndpoint": "https://example.com/"}, nil},
		{"nothing", ``, data{"endpoints": "[]"}, []string{"warning ProxyEndpointMissing"}},
		{"CRLF and padding", bundle("\r\n" + strings.ReplaceAll(certificate, "\n", "\r\n") + " "), data{"endpoints": one, "ca.crt": certificate}, nil},
		{"chain with comments", bundle(certificate + "# next\n" + certificate), data{"endpoints": one, "ca.crt": certificate + "# next\n" + certificate}, nil},
	} {
		t.Run(test.name, func(t *testing.T) {
			out := run(t, proxyWith("name: p", test.spec))
			wantFindings(t, out.Findings, test.warnings...)
			got := data{}
			for key, value := range node.Fields(node.Get(built(t, out, "ConfigMap").Build(), "data")) {
				got[key] = value.Value
			}
			if !maps.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	certificate, key := keyPair(t)
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	for _, test := range []struct{ name, spec, want string }{
		{"misspelt field", `adresses: []`, "did you mean addresses?"},
		{"host name", `addresses: [example.com]`, `spec.addresses[0]: "example.com" is not an IP address`},
		{"leading zero", `addresses: [192.0.2.01]`, "is not an IP address"},
		{"address with a port", `addresses: ["192.0.2.1:1"]`, "the port in spec.port"},
		{"number for an address", `addresses: [1]`, "must be text"},
		{"zone", `addresses: ["fe80::1%eth0"]`, "has a zone"},
		{"any address", `addresses: ["::"]`, "is not the address of one machine"},
		{"addresses and selector", `addresses: [192.0.2.1], nodeSelector: a`, "cannot be set together"},
		{"selector syntax", `nodeSelector: "a in"`, "is not a label selector"},
		{"selector field", `nodeSelector: {matchLabel: {a: b}}`, "did you mean matchLabels?"},
		{"selector label", `nodeSelector: {a: b c}`, "is not a label selector"},
		{
			"selector picks nothing", `nodeSelector: role=x`,
			`NodeSelectorMatchedNothing: RegistryPackagesProxy/p spec.nodeSelector: "role=x" yields no address: it picks 0 of 4 Nodes`,
		},
		{"Node with a bad address", `nodeSelector: role=broken`, "Node/d status.addresses[0].address"},
		{"port 0", `port: 0`, "0 is not a port"},
		{"port 65536", `port: 65536`, "65536 is not a port"},
		{"quoted port", `port: "1"`, "must be a whole number"},
		{"password", `publicEndpoint: "https://me:hunter2@example.com"`, "must not contain a user name or password"},
		{"key after a certificate", bundle(certificate + key), "holds a private key"},
		{"key in base64", bundle(encode(key)), "holds a private key"},
		{"certificate in base64", bundle(encode(certificate)), "base64 -d"},
		{"no PEM", bundle("ca.crt"), "holds no PEM certificate"},
		{"cut block before a whole one", bundle(certificate[:100] + "\n" + certificate), "block 1 is not valid PEM"},
		{"headless block", bundle(certificate + certificate[28:]), "without its BEGIN line"},
		{"folded lines", bundle(strings.ReplaceAll(certificate, "\n", " ")), "block 1 is not valid PEM"},
		{"other block", bundle(certificate + block("PUBLIC KEY", []byte("x"))), "block 2 is not a plain CERTIFICATE"},
		{"not X.509", bundle(block("CERTIFICATE", []byte("x"))), "block 1 is not an X.509 certificate"},
		{"kind that no module owns", `moduleOwns: [RoleBinding]`, "spec.moduleOwns"},
		{"address for the module's ConfigMap", `moduleOwns: [ConfigMap], addresses: [192.0.2.1]`, "spec.addresses: has no effect"},
		{"subject as text", `subjects: [jane]`, "must be a mapping"},
		{"subject kind", `subjects: [{kind: group, name: a}]`, "did you mean Group?"},
		{"subject without name", `subjects: [{kind: User}]`, "subjects[0].name: is required"},
		{"subject group", `subjects: [{kind: User, name: a, apiGroup: v1}]`, "subjects[0].apiGroup"},
		{"user in a namespace", `subjects: [{kind: User, name: a, namespace: b}]`, "a User has no namespace"},
		{"account without namespace", `subjects: [{kind: ServiceAccount, name: a}]`, "subjects[0].namespace: is required"},
	} {
		t.Run(test.name, func(t *testing.T) {
			out := run(t, proxyWith("name: p", test.spec))
			wantFindings(t, out.Findings, test.want)
			if !out.Findings.Failed() {
				t.Error("no error")
			}
			for _, secret := range []string{"hunter2", strings.Split(key, "\n")[1][:16], encode(key)[:16]} {
				if text := fmt.Sprintf("%#v", out.Findings); strings.Contains(text, secret) {
					t.Errorf("a secret is quoted in %s", text)
				}
			}
		})
	}
}

func TestSubjectsAreAsTheServerStoresThem(t *testing.T) {
	out := run(t, proxyWith("name: p", `addresses: [192.0.2.1], subjects: [{kind: Group, name: ops},
		{kind: ServiceAccount, name: ci, namespace: ci}, {kind: Group, name: ops, apiGroup: rbac.authorization.k8s.io}]`))
	const want = `[{"kind":"Group","apiGroup":"rbac.authorization.k8s.io","name":"ops"},{"kind":"ServiceAccount","name":"ci","namespace":"ci"}]`
	if got := string(node.JSON(node.Get(built(t, out, "RoleBinding").Build(), "subjects"))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestTwoProxies(t *testing.T) {
	const spec = "addresses: [192.0.2.1]"
	t.Run("in one namespace", func(t *testing.T) {
		out := run(t, proxyWith("name: a", spec), proxyWith("name: b, namespace: d8-cloud-instance-manager", spec))
		wantFindings(t, out.Findings, "RegistryPackagesProxy/a and RegistryPackagesProxy/d8-cloud-instance-manager/b both yield")
	})
	t.Run("in two namespaces", func(t *testing.T) {
		out := run(t, proxyWith("name: a", spec), proxyWith("name: b, namespace: other", spec))
		wantFindings(t, out.Findings)
		var got []string
		for _, o := range out.Objects {
			got = append(got, o.Kind+"/"+o.Namespace)
		}
		if want := []string{"ClusterRole/", "ConfigMap/d8-cloud-instance-manager", "ConfigMap/other"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestWhatTheModuleOwnsIsLeftOut(t *testing.T) {
	const subjects, address = ", subjects: [{kind: Group, name: ops}]", ", addresses: [192.0.2.1]"
	for _, test := range []struct{ spec, other, want string }{
		{spec: "moduleOwns: [ConfigMap]" + subjects, want: "ClusterRole RoleBinding"},
		{spec: "moduleOwns: [ClusterRole]" + address, want: "ConfigMap Role"},
		{spec: "moduleOwns: [ClusterRole, ConfigMap]" + subjects, want: "RoleBinding Role RoleBinding"},
		{spec: "port: 1" + address, other: "moduleOwns: [ClusterRole, ConfigMap]", want: "ConfigMap Role Role"},
	} {
		proxies := []string{proxyWith("name: a", test.spec)}
		if test.other != "" {
			proxies = append(proxies, proxyWith("name: b, namespace: other", test.other))
		}
		out := run(t, proxies...)
		wantFindings(t, out.Findings)
		var kinds []string
		for _, o := range out.Objects {
			kinds = append(kinds, o.Kind)
		}
		if got := strings.Join(kinds, " "); got != test.want {
			t.Errorf("%s: got %s, want %s", test.spec, got, test.want)
		}
	}
}

func TestHistory(t *testing.T) {
	out := run(t, proxyWith("name: p", `nodeSelector: role=master, port: 1, subjects: [{kind: User, name: a}]`))
	for kind, want := range map[string][]string{
		"ClusterRole": {""},
		"ConfigMap":   {"", "spec.nodeSelector", "spec.port"},
		"RoleBinding": {"", "spec.subjects"},
	} {
		o := built(t, out, kind)
		steps := o.History()
		if !slices.EqualFunc(steps, want, func(s generate.Step, field string) bool { return s.Cause.Place.Field == field }) {
			t.Errorf("%s: got steps %v, want %q", kind, steps, want)
		}
		if !node.Equal(steps[len(steps)-1].Node, o.Build()) {
			t.Errorf("%s: the last step is not the object", kind)
		}
	}
}

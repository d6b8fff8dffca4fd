package webhook

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	pluginsHome = "veradco-plugins"
	// inShop keeps a plugin away from what the test itself writes.
	inShop      = "kinds: ^ConfigMap$, namespaces: ^shop$, scope: Validating"
	discovering = `apiVersion: v1
kind: ConfigMap
metadata: {name: veradco, namespace: veradco}
data: {veradco.yaml: "{activateDiscovery: true, activateCRD: true}"}
---
apiVersion: precast.dev/v1alpha1
kind: AdmissionPolicy
metadata: {name: house}
spec: {veradcoConfigMap: {name: veradco}, failurePolicy: Fail, webhook: {namespace: ` + home + `}}`
)

// grpcPlugin denies everything, and gives its name as the reason.
type grpcPlugin struct {
	*grpc.Server
	port  int
	entry atomic.Pointer[string]
}

func startPlugin(t *testing.T, name, entry string) *grpcPlugin {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	p := &grpcPlugin{Server: grpc.NewServer(), port: listener.Addr().(*net.TCPAddr).Port}
	p.entry.Store(&entry)
	// Both replies have their bytes in field 1, as a BytesValue has.
	method := func(name string, reply func() string) grpc.MethodDesc {
		return grpc.MethodDesc{MethodName: name, Handler: func(_ any, _ context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			return wrapperspb.Bytes([]byte(reply())), decode(new(emptypb.Empty))
		}}
	}
	p.RegisterService(&grpc.ServiceDesc{ServiceName: "plugin.Plugin", Methods: []grpc.MethodDesc{
		method("Discover", func() string { return *p.entry.Load() }),
		method("Execute", func() string { return `{"allowed": false, "msg": "` + name + ` says no"}` }),
	}}, nil)
	go func() { _ = p.Serve(listener) }()
	t.Cleanup(p.Stop)
	return p
}

func (p *grpcPlugin) service(name string, labels map[string]string) client.Object {
	return &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: pluginsHome, Name: name, Labels: labels},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "127.0.0.1", Ports: []corev1.ServicePort{{Port: int32(p.port)}}},
	}
}

func veradcoPlugin(t *testing.T, name, entry string) client.Object {
	const form = "{apiVersion: smartduck.ovh/v1, kind: VeradcoPlugin, metadata: {name: %q, namespace: %s}, spec: {plugin: %q}}"
	return objects(t, fmt.Appendf(nil, form, name, pluginsHome, entry))[0]
}

// answers waits until a ConfigMap in shop is denied with the message or, without one, is admitted.
func (c *cluster) answers(t *testing.T, message string) {
	t.Helper()
	c.eventually(t, "the answer is "+message, func() bool {
		err := c.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "sample"}}, client.DryRunAll)
		return err == nil && message == "" || err != nil && message != "" && strings.Contains(err.Error(), message)
	})
}

func (c *cluster) counts(t *testing.T, state string, want int) {
	t.Helper()
	line := fmt.Sprintf("precast_webhook_discovered_plugins{state=%q} %d\n", state, want)
	c.eventually(t, line, func() bool {
		metrics, _ := c.webhook.Get("/metrics")
		return strings.Contains(metrics, line)
	})
}

func TestDiscovery(t *testing.T) {
	c, ctx := newCluster(t, home, "shop"), t.Context()
	stream, err := render(t, discovering)
	check(t, err)
	c.install(t, stream, nil, t.TempDir())
	c.answers(t, "")

	labelled := map[string]string{"veradco.discover": ""}
	listed, late := startPlugin(t, "listed", ""), startPlugin(t, "late", "{"+inShop+"}")
	early := startPlugin(t, "early", "{name: first, path: '127.0.0.1:1', grpcUnallowOnFailure: true, "+inShop+"}")
	object := veradcoPlugin(t, "a", fmt.Sprintf("{path: '127.0.0.1:%d', %s}", listed.port, inShop))
	c.eventually(t, "the kind is served", func() bool { return c.Create(ctx, object) == nil })
	c.answers(t, "a: listed says no")

	t.Log("Services come first, by name, whenever they were made. One without the label is passed over.")
	check(t, c.Create(ctx, listed.service("a", nil)))
	check(t, c.Create(ctx, late.service("z", labelled)))
	c.answers(t, "z: late says no")
	check(t, c.Create(ctx, early.service("m", labelled)))
	c.answers(t, "first: early says no")

	t.Log("A bad entry is left out alone.")
	check(t, c.Create(ctx, veradcoPlugin(t, "bad", "{path: '127.0.0.1:1', grpcServerCaCertFile: policy.yaml}")))
	c.counts(t, "refused", 1)
	c.counts(t, "running", 3)

	t.Log("A new replica has the same plugins as soon as it is ready.")
	first := c.webhook
	c.runPod(t, nil, t.TempDir())
	if metrics, _ := c.webhook.Get("/metrics"); !strings.Contains(metrics, `discovered_plugins{state="running"} 3`) {
		t.Errorf("the second replica differs:\n%s", c.webhook.Log())
	}
	c.webhook = first

	t.Log("Discovery goes on while the policy's file is bad. A plugin that is down keeps its entry, and allows unless that says otherwise.")
	c.webhook.SetPolicy(t, "plugins: [{builtin: no_such_builtin}]")
	early.Stop()
	c.answers(t, "first: the plugin failed")
	check(t, c.Delete(ctx, early.service("m", nil)))
	c.answers(t, "z: late says no")
	late.entry.Store(new("{name: renamed, " + inShop + "}"))
	c.answers(t, "renamed: late says no")
	late.Stop()
	c.answers(t, "a: listed says no")

	t.Log("A plugin that denies everything can still be removed.")
	all := veradcoPlugin(t, "0", fmt.Sprintf("{path: '127.0.0.1:%d'}", listed.port))
	check(t, c.Create(ctx, all))
	c.answers(t, "0: listed says no")
	check(t, c.Delete(ctx, all))
	check(t, c.Delete(ctx, object))
	c.answers(t, "")
}

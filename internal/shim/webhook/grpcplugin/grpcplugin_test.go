package grpcplugin

import (
	"context"
	"crypto/tls"
	"io"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/shim/pki"
	"precast.dev/precast/schemas"
)

// protocol lets the server use the protobuf library, which checks the hand-written codec.
const protocol = `name: "plugin.proto" syntax: "proto3" package: "plugin"
message_type {name: "AdmissionReview"
  field {name: "review" number: 1 type: TYPE_BYTES}
  field {name: "configuration" number: 2 type: TYPE_STRING}
  field {name: "dryRun" number: 3 type: TYPE_BOOL}}
message_type {name: "AdmissionResponse"
  field {name: "response" number: 1 type: TYPE_BYTES}
  field {name: "error" number: 2 type: TYPE_STRING}
  field {name: "addedLater" number: 3 type: TYPE_BOOL}}`

type handler func(context.Context, call) reply

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t *testing.T, handle handler, options ...grpc.ServerOption) string {
	var description descriptorpb.FileDescriptorProto
	must(t, prototext.Unmarshal([]byte(protocol), &description))
	file, err := protodesc.NewFile(&description, nil)
	must(t, err)
	execute := func(_ any, ctx context.Context, decode func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
		in, out := dynamicpb.NewMessage(file.Messages().Get(0)), dynamicpb.NewMessage(file.Messages().Get(1))
		if err := decode(in); err != nil {
			return nil, err
		}
		from, to := in.Descriptor().Fields().Get, out.Descriptor().Fields().Get
		answer := handle(ctx, call{in.Get(from(0)).Bytes(), in.Get(from(1)).String(), in.Get(from(2)).Bool()})
		out.Set(to(0), protoreflect.ValueOfBytes([]byte(answer.response)))
		out.Set(to(1), protoreflect.ValueOfString(answer.failure))
		out.Set(to(2), protoreflect.ValueOfBool(true))
		return out, ctx.Err()
	}
	server := grpc.NewServer(options...)
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "plugin.Plugin", Methods: []grpc.MethodDesc{{MethodName: "Execute", Handler: execute}}}, nil)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func always(answer reply) handler { return func(context.Context, call) reply { return answer } }

var (
	allow   = reply{response: `{"allowed": true}`}
	request = &admission.Request{
		Request: plugin.Request{Kind: "Pod", Operation: "CREATE", Object: []byte(`{"state":"original"}`)},
		Scope:   admission.Mutating, Endpoint: "/mutate",
		Review: []byte(`{"kind":"AdmissionReview","request":{"uid":"7","object":{"state":"original"}}}`),
	}
)

func execute(t *testing.T, entry schemas.AdmissionPlugin) (plugin.Result, error) {
	if entry.Timeout == "" {
		entry.Timeout = "30s"
	}
	p, err := New(entry)
	if err != nil {
		return plugin.Result{}, err
	}
	defer p.(io.Closer).Close()
	return p.Execute(t.Context(), request)
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want %q", err, want)
	}
}

func review(t *testing.T, entries ...schemas.AdmissionPlugin) admission.Verdict {
	chain, problems := admission.Load(t.Context(), schemas.AdmissionPolicySpec{Plugins: entries}, admission.Environment{Online: New})
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	defer chain.Close(t.Context())
	return chain.Review(t.Context(), *request)
}

func TestTheChainJudgesAFailure(t *testing.T) {
	address := serve(t, always(reply{}))
	for name, c := range map[string]struct {
		unallow *bool
		allowed bool
	}{"unset": {}, "true": {unallow: new(true)}, "false": {unallow: new(false), allowed: true}} {
		t.Run("grpcUnallowOnFailure "+name, func(t *testing.T) {
			if verdict := review(t, schemas.AdmissionPlugin{Path: address, GRPCUnallowOnFailure: c.unallow}); verdict.Allowed != c.allowed {
				t.Errorf("got %+v, want allowed=%t", verdict, c.allowed)
			}
		})
	}
}

func TestSendsTheEditedObject(t *testing.T) {
	calls := make(chan call, 1)
	address := serve(t, func(_ context.Context, c call) reply { calls <- c; return allow })
	editor := serve(t, always(reply{response: `{"allowed": true, "patchOps": [{"op": "replace", "path": "/state", "value": "edited"}]}`}))
	verdict := review(t,
		schemas.AdmissionPlugin{Path: editor, Timeout: "30s"},
		schemas.AdmissionPlugin{Path: address, Timeout: "30s", Configuration: "a: b", DryRun: true})
	if len(calls) == 0 {
		t.Fatalf("the plugin was not called: %+v", verdict)
	}
	got := <-calls
	review := string(got.review)
	if got.configuration != "a: b" || !got.dryRun || !strings.Contains(review, `"uid":"7"`) || !strings.Contains(review, `"object":{"state":"edited"}`) {
		t.Errorf("the plugin got %s, %q, %t", review, got.configuration, got.dryRun)
	}
}

func TestADryRunArrivesAsOne(t *testing.T) {
	calls := make(chan call, 1)
	p, err := New(schemas.AdmissionPlugin{Path: serve(t, func(_ context.Context, c call) reply { calls <- c; return allow }), Timeout: "30s"})
	must(t, err)
	defer p.(io.Closer).Close()
	for _, dryRun := range []bool{true, false} {
		r := *request
		r.DryRun = dryRun
		_, err := p.Execute(t.Context(), &r)
		must(t, err)
		if got := <-calls; got.dryRun != dryRun {
			t.Errorf("dryRun %t arrived as %t", dryRun, got.dryRun)
		}
	}
}

func TestReplies(t *testing.T) {
	for name, c := range map[string]struct {
		reply reply
		want  plugin.Result
		err   string
	}{
		"denial": {reply: reply{response: `{"allowed": false, "msg": "no"}`}, want: plugin.Result{Message: "no"}},
		"edit": {
			reply: reply{response: `{"allowed": true, "patchOps": [{"op": "add", "path": "/a", "value": "b"}]}`},
			want:  plugin.Result{Allowed: true, Patch: []plugin.PatchOperation{{Op: "add", Path: "/a", Value: "b"}}},
		},
		"empty":      {err: "empty"},
		"not JSON":   {reply: reply{response: "yes"}, err: "JSON"},
		"no verdict": {reply: reply{response: `{"msg": "hm"}`}, err: `lacks "allowed"`},
		"error":      {reply: reply{failure: "out of order"}, err: "out of order"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := execute(t, schemas.AdmissionPlugin{Path: serve(t, always(c.reply))})
			expectError(t, err, c.err)
			if !reflect.DeepEqual(got, c.want) {
				t.Errorf("got %+v, want %+v", got, c.want)
			}
		})
	}
}

func TestTimesOut(t *testing.T) {
	address := serve(t, func(ctx context.Context, _ call) reply { <-ctx.Done(); return allow })
	_, err := execute(t, schemas.AdmissionPlugin{Path: address, Timeout: "20ms"})
	expectError(t, err, "DeadlineExceeded")
}

func TestAutoAcceptAllowsAtOnceAndIsBounded(t *testing.T) {
	var calls atomic.Int32
	release := make(chan struct{})
	address := serve(t, func(context.Context, call) reply {
		calls.Add(1)
		<-release
		return reply{response: `{"allowed": false}`}
	})
	p, err := New(schemas.AdmissionPlugin{Path: address, GRPCAutoAccept: true, Timeout: "30s"})
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	for range maxBackground + 2 {
		if result, err := p.Execute(ctx, request); err != nil || !result.Allowed {
			t.Errorf("got %+v, %v; want it allowed", result, err)
		}
	}
	cancel()
	close(release)
	must(t, p.(io.Closer).Close())
	if got := calls.Load(); got != maxBackground {
		t.Errorf("the plugin got %d calls, want %d", got, maxBackground)
	}
}

func newFiles(t *testing.T) (ca, cert, key string) {
	bundle, err := pki.New("test", []string{"127.0.0.1"}, time.Hour)
	must(t, err)
	write := func(data []byte) string {
		file := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(file, data, 0o600))
		return file
	}
	return write(bundle.CA), write(bundle.Cert), write(bundle.Key)
}

func TestTLS(t *testing.T) {
	ca, serverCert, serverKey := newFiles(t)
	otherCA, cert, key := newFiles(t)
	pair, err := tls.LoadX509KeyPair(serverCert, serverKey)
	must(t, err)
	for name, c := range map[string]struct {
		clientAuth         tls.ClientAuthType
		ca, cert, key, err string
	}{
		"server only":           {ca: ca},
		"mutual":                {clientAuth: tls.RequireAnyClientCert, ca: ca, cert: cert, key: key},
		"no client certificate": {clientAuth: tls.RequireAnyClientCert, ca: ca, err: "Unavailable"},
		"another authority":     {ca: otherCA, err: "unknown authority"},
		"no key":                {ca: ca, cert: cert, err: "set both"},
		"no authority":          {cert: cert, key: key, err: "set grpcServerCaCertFile"},
		"not a certificate":     {ca: key, err: "no PEM certificate"},
	} {
		t.Run(name, func(t *testing.T) {
			security := credentials.NewTLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: c.clientAuth})
			_, err := execute(t, schemas.AdmissionPlugin{
				Path:                 serve(t, always(allow), grpc.Creds(security)),
				GRPCServerCACertFile: c.ca, GRPCClientCertFile: c.cert, GRPCClientKeyFile: c.key,
			})
			expectError(t, err, c.err)
		})
	}
}

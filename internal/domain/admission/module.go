package admission

import (
	"cmp"
	"context"
	"errors"
	"path"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/schemas"
)

// IsCode reports whether an entry is a Go plugin that has yet to be built.
func IsCode(spec schemas.AdmissionPlugin) bool { return spec.Code != "" && spec.WASM == nil }

// checkCode refuses source that nothing will build.
func (e *entry) checkCode(policy schemas.AdmissionPolicySpec, env Environment) {
	if !IsCode(e.spec) {
		return
	}
	if env.Built == nil && (policy.Webhook == nil || policy.Webhook.BuilderImage == "") {
		e.refuse("Go source is not compiled when a policy is loaded", buildFix+", or set spec.webhook.builderImage", "code")
	} else if _, err := wasm.Source(e.spec.Code); err != nil {
		e.refuse("the code is not base64: "+err.Error(), "encode one Go file, as base64 FILE.go does", "code")
	}
}

func (c *Chain) openModule(ctx context.Context, e *entry) (Plugin, error) {
	raw, err := c.readModule(e.spec)
	if err != nil {
		return nil, err
	}
	memory, _ := memoryBytes(cmp.Or(e.spec.WASM, new(schemas.WASMModule)))
	p, err := wasm.Load(ctx, raw, e.spec.Configuration, wasm.Limits{Timeout: e.timeout, MemoryBytes: memory, CacheDir: c.env.CacheDir, Log: c.env.Log})
	if err != nil {
		return nil, err
	}
	return module{p, p.TakesReview()}, nil
}

func (c *Chain) readModule(spec schemas.AdmissionPlugin) ([]byte, error) {
	switch {
	case IsCode(spec) && c.env.Built == nil:
		return nil, errors.New("its code has not been built: run plugin build --for-webhook, and give the webhook that folder with --built-plugins")
	case IsCode(spec):
		source, _ := wasm.Source(spec.Code) // checkCode has passed it.
		return c.env.Built(wasm.BuiltName(source))
	case c.env.Module == nil:
		return nil, errors.New("modules cannot be read here")
	}
	stored, err := c.env.Module(*spec.WASM)
	if err != nil {
		return nil, err
	}
	return wasm.Unpack(stored, spec.WASM.Digest)
}

// module is a Go plugin.
type module struct {
	*wasm.Plugin
	forVeradco bool
}

func (m module) Execute(ctx context.Context, r *Request) (plugin.Result, error) {
	if m.forVeradco {
		return m.Review(ctx, wasm.Review{Request: r.admissionRequest(), DryRun: r.DryRun, MetadataOnly: path.Base(r.Endpoint) == "others"})
	}
	return m.Plugin.Execute(ctx, r.Request)
}

// admissionRequest returns the request in the API server's form, with the edits so far.
func (r *Request) admissionRequest() admissionv1.AdmissionRequest {
	d := r.details()
	user := authenticationv1.UserInfo{Username: r.User.Username, UID: r.User.UID, Groups: r.User.Groups, Extra: map[string]authenticationv1.ExtraValue{}}
	for key, values := range r.User.Extra {
		user.Extra[key] = values
	}
	return admissionv1.AdmissionRequest{
		UID: types.UID(r.UID), Operation: admissionv1.Operation(r.Operation), Namespace: r.Namespace, Name: r.Name, UserInfo: user, DryRun: new(r.DryRun),
		Kind: r.kind(), Resource: d.Resource, SubResource: r.SubResource, Options: runtime.RawExtension{Raw: d.Options},
		RequestKind: &d.RequestKind, RequestResource: &d.RequestResource, RequestSubResource: d.RequestSubResource,
		Object: runtime.RawExtension{Raw: r.Object}, OldObject: runtime.RawExtension{Raw: r.OldObject},
	}
}

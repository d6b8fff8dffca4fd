package admission

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/domain/admission/warmerconfig"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/schemas"
)

// BuiltinCacheWarmer is the one built-in that the Environment provides.
const BuiltinCacheWarmer = "registry_cache_warmer"

type builtin struct {
	traits
	build func(configuration string, env Environment) (runner, error)
}

var builtins = map[string]builtin{
	"add_sidecar":      {traits{Mutating, writes, runsPods, true}, newAddSidecar},
	"enforce_labels":   {traits{Validating, writes, nil, true}, newEnforceLabels},
	"forbid_tag":       {traits{Validating, writes, runsPods, true}, newForbidTag},
	"generic":          {traits{Validating, nil, nil, true}, newGeneric},
	"registry_cache":   {traits{Mutating, writes, runsPods, true}, newRegistryCache},
	"rollouts_scope":   {traits{Validating, writes, isRolloutManager, false}, newRolloutsScope},
	BuiltinCacheWarmer: {traits{Validating, writes, runsPods, false}, checkCacheWarmer},
}

// checkCacheWarmer builds nothing, since the Environment starts the warmer.
func checkCacheWarmer(configuration string, _ Environment) (runner, error) {
	_, err := warmerconfig.Read(configuration)
	return nil, err
}

// veradcoBuiltins gives our name for each of veradco's that differs.
var veradcoBuiltins = map[string]string{
	"add_dummy_sidecar":            "add_sidecar",
	"basic":                        "generic",
	"harbor_proxy_cache_populator": BuiltinCacheWarmer,
	"plug1":                        "forbid_tag",
}

const buildFix = "compile it with precast-shim plugin build, and name the module under wasm"

// Resolve returns an entry as the chain runs it: with a name, and with veradco's path to a built-in mapped.
func Resolve(index int, spec schemas.AdmissionPlugin) schemas.AdmissionPlugin {
	return newEntry(index, spec, "").spec
}

func (e *entry) isGRPC() bool {
	host, port, _ := strings.Cut(e.spec.Path, ":")
	return host != "" && port != "" && strings.Trim(port, "0123456789") == ""
}

func (e *entry) isOnline() bool { return e.isGRPC() || e.spec.Builtin == BuiltinCacheWarmer }

// resolveSource finds out which plugin the entry names.
func (e *entry) resolveSource() {
	s := &e.spec
	if IsCode(*s) {
		s.Path = "" // veradco writes the compiled code there.
	}
	set := map[string]bool{"code": IsCode(*s), "builtin": s.Builtin != "", "cel": s.CEL != nil, "wasm": s.WASM != nil, "path": s.Path != ""}
	maps.DeleteFunc(set, func(_ string, isSet bool) bool { return !isSet })
	switch {
	case len(set) > 1:
		e.refuse("the entry sets "+strings.Join(slices.Sorted(maps.Keys(set)), " and "), "keep one, and give each other an entry of its own")
	case s.WASM != nil:
		e.checkModule()
	case s.Code != "": // Whether it can be built depends on the policy and the Environment.
	case s.CEL != nil:
		e.resolveCEL()
	case e.isGRPC():
		if (s.GRPCClientCertFile == "") != (s.GRPCClientKeyFile == "") || s.GRPCClientCertFile != "" && s.GRPCServerCACertFile == "" {
			e.refuse("mutual TLS is only partly set up", "set grpcServerCaCertFile, grpcClientCertFile and grpcClientKeyFile")
		}
	case s.Path != "":
		e.resolveSharedObject()
	case s.Builtin != "":
		if _, known := builtins[s.Builtin]; !known {
			e.refuse(fmt.Sprintf("there is no built-in %q", s.Builtin), builtinFix(s.Builtin), "builtin")
		}
	default:
		e.refuse("the entry names no plugin", "set one of builtin, cel, wasm and path")
	}
	if b, known := builtins[s.Builtin]; known {
		e.traits = b.traits
	}
}

func builtinFix(name string) string {
	if ours, renamed := veradcoBuiltins[name]; renamed {
		return "use " + ours
	}
	return text.OneOf(name, slices.Sorted(maps.Keys(builtins)))
}

func (e *entry) resolveSharedObject() {
	theirs, isBuiltin := strings.CutPrefix(strings.TrimSuffix(path.Base(e.spec.Path), ".so"), "built-in-")
	if !isBuiltin {
		e.refuse(fmt.Sprintf("%q is neither a gRPC plugin's HOST:PORT nor one of veradco's built-ins", e.spec.Path),
			"if it is a Go plugin, "+buildFix, "path")
		return
	}
	ours, renamed := veradcoBuiltins[theirs]
	if !renamed {
		ours = theirs
	}
	if _, known := builtins[ours]; !known {
		e.refuse(fmt.Sprintf("veradco's built-in %q has no counterpart", theirs), "run it as a gRPC plugin, or remove the entry", "path")
		return
	}
	e.spec.Builtin, e.spec.Path = ours, ""
	switch theirs { // These take no configuration.
	case "plug1":
		e.spec.Configuration = "tagToForbid: ':latest$'"
	case "add_dummy_sidecar":
		e.spec.Configuration = ""
	}
}

func (e *entry) checkModule() {
	m := e.spec.WASM
	if (m.File == "") == (m.ConfigMap == nil) {
		e.refuse("a module comes from either a file or a ConfigMap", "set one of file and configMap", "wasm")
	} else if m.ConfigMap != nil && m.ConfigMap.Name == "" {
		e.refuse("the ConfigMap has no name", "set name", "wasm", "configMap")
	}
	if !regexp.MustCompile(`^sha256:[0-9a-f]{64}$`).MatchString(m.Digest) {
		e.refuse(fmt.Sprintf("%q is not a digest", m.Digest), "pin the module with the sha256:HEX that precast-shim plugin build prints", "wasm", "digest")
	}
	if m.Parts < 0 || m.Parts > wasm.MaxParts {
		e.refuse(fmt.Sprintf("a module cannot have %d parts", m.Parts), "write the number that precast-shim plugin build prints", "wasm", "parts")
	}
	if _, valid := memoryBytes(m); !valid {
		e.refuse(fmt.Sprintf("%q is not a positive amount of memory", m.Memory), "write it as in 64Mi", "wasm", "memory")
	}
}

// memoryBytes returns 0 for the default.
func memoryBytes(m *schemas.WASMModule) (limit int64, valid bool) {
	if m.Memory == "" {
		return 0, true
	}
	amount, err := resource.ParseQuantity(m.Memory)
	return amount.Value(), err == nil && amount.Sign() > 0
}

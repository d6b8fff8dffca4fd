package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/shim/reload"
	"precast.dev/precast/internal/shim/webhook/grpcplugin"
	"precast.dev/precast/internal/shim/webhook/warmer"
	"precast.dev/precast/schemas"
)

// retryInterval is how often a module's ConfigMap is read again after it could not be loaded from the cluster, and discovery is started again.
const retryInterval = 5 * time.Second

// policySource turns the policy file, and all that it names, into a chain.
type policySource struct {
	Options
	observe func(admission.Call)

	// referenced caches the files that the policy refers to. parsed is the state of the policy file when they were read from it.
	parsed     string
	referenced []string
	// missing holds the modules that the last load could not read from the cluster. arrivals counts those that have become readable since.
	missing     []schemas.WASMModule
	lastAttempt time.Time
	arrivals    int
	// discoveryFailed is when the last load could not start its watches, perhaps for a Role that is yet to come. retries counts the new attempts.
	discoveryFailed time.Time
	retries         int
}

// state returns a value that changes when the policy must be reloaded: its file or a referenced file changed, or a missing module
// appeared. A module in the cluster is pinned by digest, so later changes to its ConfigMap do not matter.
func (s *policySource) state(ctx context.Context) string {
	own := reload.State(s.Policy)
	if own != s.parsed {
		s.parsed, s.referenced = own, s.referencedFiles()
	}
	if len(s.missing) > 0 && time.Since(s.lastAttempt) > retryInterval {
		before := len(s.missing)
		s.missing = slices.DeleteFunc(s.missing, func(module schemas.WASMModule) bool {
			_, err := s.liveModule(ctx, module)
			return err == nil
		})
		s.lastAttempt, s.arrivals = time.Now(), s.arrivals+before-len(s.missing)
	}
	if !s.discoveryFailed.IsZero() && time.Since(s.discoveryFailed) > retryInterval {
		s.discoveryFailed, s.retries = time.Time{}, s.retries+1
	}
	return fmt.Sprint(own, reload.State(s.referenced...), s.arrivals, s.retries)
}

func (s *policySource) referencedFiles() (paths []string) {
	file, err := readPolicyFile(s.Policy)
	if err != nil {
		return nil // load reports it.
	}
	for _, entry := range file.policy.Spec.Plugins {
		entry = s.resolveTLS(entry)
		paths = append(paths, entry.GRPCServerCACertFile, entry.GRPCClientCertFile, entry.GRPCClientKeyFile)
		if entry.WASM != nil {
			for _, part := range wasm.Parts(*entry.WASM) {
				paths = append(paths, s.resolve(part.File))
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func (s *policySource) resolve(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(s.Policy), path)
}

func (s *policySource) resolveTLS(entry schemas.AdmissionPlugin) schemas.AdmissionPlugin {
	for _, path := range []*string{&entry.GRPCServerCACertFile, &entry.GRPCClientCertFile, &entry.GRPCClientKeyFile} {
		*path = s.resolve(*path)
	}
	return entry
}

func (s *policySource) load(ctx context.Context) (*loaded, error) {
	s.missing, s.discoveryFailed = nil, time.Time{}
	file, err := readPolicyFile(s.Policy)
	if err != nil {
		return nil, err
	}
	for _, warning := range file.warnings {
		s.Log.Warn(warning.String())
	}
	if slices.ContainsFunc(file.policy.Spec.Plugins, func(entry schemas.AdmissionPlugin) bool { return entry.Builtin == "rollouts_scope" }) {
		if _, err := s.Connect(); err != nil {
			return nil, fmt.Errorf("%s: rollouts_scope lists the cluster's RolloutManagers: %w", s.Policy, err)
		}
	}
	namespaces := newNamespaceCache(ctx, s.Connect)
	chain, problems := admission.Load(ctx, file.policy.Spec, admission.Environment{
		Module:   func(module schemas.WASMModule) ([]byte, error) { return s.module(ctx, file, module) },
		Managers: s.managers, Namespace: namespaces.get, Parent: s.parent, Kind: s.kind, Built: s.builtModules(),
		Online: s.newNetworkPlugin, Observe: s.observe, CacheDir: s.CacheDir, Log: s.Log,
	})
	if err := s.reportProblems(problems); err != nil {
		return nil, err
	}
	if chain.ReadsNamespaces() {
		if _, err := s.Connect(); err != nil {
			return nil, errors.Join(fmt.Errorf("%s: namespaceObject reads the cluster's Namespaces: %w", s.Policy, err), chain.Close(ctx))
		}
	}
	watcher, err := s.startDiscovery(ctx, file.policy.Spec)
	if err != nil {
		s.discoveryFailed = time.Now()
		return nil, errors.Join(err, chain.Close(ctx))
	}
	return &loaded{chain: chain, discovery: watcher, namespaces: namespaces}, nil
}

// reportProblems logs the warnings, and returns the other problems as one error.
func (s *policySource) reportProblems(problems []admission.Problem) (failures error) {
	for _, problem := range problems {
		text := s.Policy + ": " + problem.String()
		if problem.Warning {
			s.Log.Warn(text)
		} else {
			failures = errors.Join(failures, errors.New(text))
		}
	}
	return failures
}

func (s *policySource) newNetworkPlugin(entry schemas.AdmissionPlugin) (admission.Plugin, error) {
	if entry.Builtin != admission.BuiltinCacheWarmer {
		return grpcplugin.New(s.resolveTLS(entry))
	}
	return warmer.New(entry.Configuration, s.Log)
}

func (s *policySource) module(ctx context.Context, file *policyFile, module schemas.WASMModule) ([]byte, error) {
	if module.ConfigMap == nil {
		return wasm.Join(module, func(part schemas.WASMModule) ([]byte, error) { return os.ReadFile(s.resolve(part.File)) })
	}
	if file.configMap(*module.ConfigMap) != nil {
		return wasm.Join(module, func(part schemas.WASMModule) ([]byte, error) {
			if configMap := file.configMap(*part.ConfigMap); configMap != nil {
				return moduleIn(configMap, part.ConfigMap.Key)
			}
			return nil, fmt.Errorf("the ConfigMap %s, a part of the module, is not in the policy file", part.ConfigMap.Name)
		})
	}
	if module.ConfigMap.Namespace == "" {
		return nil, fmt.Errorf("the ConfigMap %s is not in the policy file: add it there, or give its namespace to read it from the cluster", module.ConfigMap.Name)
	}
	data, err := s.liveModule(ctx, module)
	if err != nil {
		s.missing, s.lastAttempt = append(s.missing, module), time.Now()
	}
	return data, err
}

// builtModules returns nil unless there is a folder of them.
func (o Options) builtModules() func(name string) ([]byte, error) {
	if o.BuiltPlugins == "" {
		return nil
	}
	return func(name string) ([]byte, error) {
		module, err := os.ReadFile(filepath.Join(o.BuiltPlugins, name))
		if err != nil {
			return nil, fmt.Errorf("this code was not built when the pod started, so it takes a new pod: %w", err)
		}
		return module, nil
	}
}

// moduleIn returns the module under a key of binaryData. The key may be empty if there is only one.
func moduleIn(configMap *corev1.ConfigMap, key string) ([]byte, error) {
	keys := slices.Sorted(maps.Keys(configMap.BinaryData))
	if key == "" && len(keys) == 1 {
		key = keys[0]
	}
	if data, found := configMap.BinaryData[key]; found {
		return data, nil
	}
	return nil, fmt.Errorf("the ConfigMap %s has no key %q in binaryData, which has %q", configMap.Name, key, keys)
}

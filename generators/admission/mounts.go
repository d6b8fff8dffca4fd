package admission

import (
	"path"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/schemas"
)

const (
	policyDir  = "/etc/precast/policy"
	policyKey  = "policy.yaml"
	pluginsDir = "/etc/precast/plugins"
	moduleKey  = "plugin.wasm"
)

// mountedModule is the key of a ConfigMap that holds one entry's Go plugin.
type mountedModule struct {
	entry          int
	configMap, key string
	// parts is the number of ConfigMaps, of which configMap is the first.
	parts int
}

// file is the module's path below pluginsDir.
func (m mountedModule) file() string { return path.Join(m.configMap, m.key) }

// volume holds the module's ConfigMap. Parts share one volume, so that they lie side by side and change together.
func (m mountedModule) volume() corev1.VolumeSource {
	if m.parts <= 1 {
		return corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: m.configMap}}}
	}
	projected := new(corev1.ProjectedVolumeSource)
	for n := range m.parts {
		projected.Sources = append(projected.Sources, corev1.VolumeProjection{ConfigMap: &corev1.ConfigMapProjection{
			LocalObjectReference: corev1.LocalObjectReference{Name: wasm.PartName(m.configMap, n)},
			Items:                []corev1.KeyToPath{{Key: m.key, Path: wasm.PartName(m.key, n)}},
		}})
	}
	return corev1.VolumeSource{Projected: projected}
}

// mountModules finds or makes a ConfigMap for each Go plugin.
func (i *install) mountModules() []mountedModule {
	var modules []mountedModule
	for n, entry := range i.spec.Plugins {
		switch {
		case entry.WASM == nil:
		case entry.WASM.ConfigMap != nil:
			modules = append(modules, i.mountInputs(n, *entry.WASM))
		default:
			modules = append(modules, i.mountFile(n, *entry.WASM))
		}
	}
	return modules
}

func (i *install) mountInputs(entry int, m schemas.WASMModule) mountedModule {
	parts := wasm.Parts(m)
	first := i.mountInput(entry, *m.ConfigMap)
	for _, part := range parts[1:] {
		part.ConfigMap.Key = first.key
		i.mountInput(entry, *part.ConfigMap)
	}
	first.parts = len(parts)
	return first
}

func (i *install) mountInput(entry int, ref schemas.WASMConfigMap) mountedModule {
	place := i.entryAt(entry, "wasm", "configMap")
	switch configMap, key, err := i.moduleKey(ref); {
	case err != nil:
		i.refuse(place, "correct the reference", "the webhook cannot mount the module: %v", err)
	case configMap.Namespace != i.namespace():
		i.refuse(place, "move the ConfigMap to "+i.namespace(), "the webhook cannot mount %s, which is in another namespace", configMap.ID)
	default:
		if !configMap.External && (configMap.IsLocalConfig() || i.in.GeneratedOnly) {
			i.out.Findings.Add(finding.New(chain.AdmissionPolicyDoubt, place, "the webhook mounts %s, which is not in the output", configMap.ID).
				WithFix("apply it first by other means, or let it through: it is local-config, or --generated-only leaves it out"))
		}
		return mountedModule{entry: entry, configMap: ref.Name, key: key}
	}
	return mountedModule{entry: entry}
}

func (i *install) mountFile(entry int, m schemas.WASMModule) mountedModule {
	meta, place := i.meta(), i.entryAt(entry, "wasm", "file")
	meta.Name += ".plugin-" + strconv.Itoa(entry) // No policy with a webhook has a dot in its name.
	// A client-side apply would copy the module into an annotation, where it does not fit.
	meta.Annotations = map[string]string{"argocd.argoproj.io/sync-options": "ServerSideApply=true"}
	var parts [][]byte
	stored, err := i.module(m)
	if err == nil {
		parts, err = wasm.Split(stored)
	}
	if err != nil {
		i.refuse(place, "correct the path", "the webhook cannot mount the module: %v", err)
	}
	for n, part := range parts {
		configMap := &corev1.ConfigMap{TypeMeta: core("ConfigMap"), ObjectMeta: meta, BinaryData: map[string][]byte{moduleKey: part}}
		configMap.Name = wasm.PartName(meta.Name, n)
		i.add(configMap)
	}
	return mountedModule{entry: entry, configMap: meta.Name, key: moduleKey, parts: len(parts)}
}

// policyConfigMap holds the policy as the webhook reads it, with every module a mounted file.
func (i *install) policyConfigMap(modules []mountedModule) any {
	spec := node.Without(node.From(i.spec), "webhook") // The type fixes the key order, which hosts change.
	for _, m := range modules {
		at := node.Path{"plugins"}.Index(m.entry).Child("wasm")
		spec = node.With(node.Without(spec, at.Child("configMap")...), node.String(path.Join(pluginsDir, m.file())), at.Child("file")...)
		if spec = node.Without(spec, at.Child("parts")...); m.parts > 1 {
			spec = node.With(spec, node.From(m.parts), at.Child("parts")...)
		}
	}
	document := node.Map(
		node.String("apiVersion"), node.String(schemas.APIVersion),
		node.String("kind"), node.String(schemas.KindAdmissionPolicy),
		node.String("metadata"), node.StringMap(map[string]string{"name": i.source.Name}),
		node.String("spec"), spec,
	)
	return &corev1.ConfigMap{TypeMeta: core("ConfigMap"), ObjectMeta: i.meta(), Data: map[string]string{policyKey: string(emit.Document(nil, document))}}
}

package admission

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// module returns a Go plugin's bytes as they are stored.
func (p *policy) module(m schemas.WASMModule) ([]byte, error) { return wasm.Join(m, p.modulePart) }

func (p *policy) modulePart(m schemas.WASMModule) ([]byte, error) {
	if m.ConfigMap != nil {
		configMap, key, err := p.moduleKey(*m.ConfigMap)
		if err != nil {
			return nil, err
		}
		stored, err := base64.StdEncoding.DecodeString(node.Text(configMap.Node, "binaryData", key))
		if err != nil {
			return nil, fmt.Errorf("%s of %s is not base64: %w", key, configMap.ID, err)
		}
		return stored, nil
	}
	if p.in.ReadFile == nil {
		return nil, errors.New("as a function, precast reads no files: put the module in a ConfigMap, and name that in wasm.configMap")
	}
	stored, err := p.in.ReadFile(p.source, m.File)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", m.File, err)
	}
	return stored, nil
}

// moduleKey finds a module's ConfigMap among the inputs. The key may be left out if there is only one.
func (p *policy) moduleKey(ref schemas.WASMConfigMap) (*object.Object, string, error) {
	id := object.ID{Kind: "ConfigMap", Namespace: cmp.Or(ref.Namespace, p.namespace()), Name: ref.Name}
	i := slices.IndexFunc(p.in.Objects, func(o *object.Object) bool { return o.ID == id })
	if i < 0 {
		return nil, "", fmt.Errorf("%s is not among the inputs", id)
	}
	var keys []string
	for key := range node.Fields(node.Get(p.in.Objects[i].Node, "binaryData")) {
		keys = append(keys, key)
	}
	switch {
	case ref.Key == "" && len(keys) == 1:
		return p.in.Objects[i], keys[0], nil
	case slices.Contains(keys, ref.Key):
		return p.in.Objects[i], ref.Key, nil
	}
	return nil, "", fmt.Errorf("%s has no key %q in its binaryData, which holds %s", id, ref.Key, cmp.Or(finding.Enumerate(keys), "none"))
}

// namespace is the webhook's, or else the policy's own.
func (p *policy) namespace() string {
	if p.spec.Webhook == nil {
		return p.source.Namespace
	}
	return cmp.Or(p.spec.Webhook.Namespace, p.source.Namespace)
}

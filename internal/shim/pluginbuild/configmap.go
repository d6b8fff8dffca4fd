package pluginbuild

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// ConfigMapKey is where a ConfigMap holds its module.
const ConfigMapKey = "plugin.wasm.zst"

// ConfigMaps returns the manifests that hold a module, compressed, at ref.ConfigMap. If it takes several, it sets ref.Parts.
func ConfigMaps(module []byte, ref *schemas.WASMModule) (manifests []byte, err error) {
	packed, err := wasm.Pack(module)
	if err != nil {
		return nil, err
	}
	parts, err := wasm.Split(packed)
	if len(parts) > 1 {
		ref.Parts = len(parts)
	}
	for n, part := range parts {
		if n > 0 {
			manifests = append(manifests, "---\n"...)
		}
		manifests = emit.Document(manifests, object.TreeOf(&corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Name: wasm.PartName(ref.ConfigMap.Name, n), Namespace: ref.ConfigMap.Namespace},
			BinaryData: map[string][]byte{ref.ConfigMap.Key: part},
		}))
	}
	return manifests, err
}

package pluginbuild

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/admission/wasm"
	"precast.dev/precast/internal/model/emit"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// ConfigMapKey is where a ConfigMap holds its module.
const ConfigMapKey = "plugin.wasm.zst"

// ConfigMap returns the manifest that holds a module, compressed, at the given place.
func ConfigMap(module []byte, at schemas.WASMConfigMap) ([]byte, error) {
	packed, err := wasm.Pack(module)
	if err != nil {
		return nil, err
	}
	if len(packed) > corev1.MaxSecretSize {
		return nil, fmt.Errorf("the module compresses to %d bytes, and a ConfigMap holds %d: "+
			"import fewer packages, or leave out --configmap and use the module as a file", len(packed), corev1.MaxSecretSize)
	}
	return emit.Document(nil, object.TreeOf(&corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Name: at.Name, Namespace: at.Namespace},
		BinaryData: map[string][]byte{at.Key: packed},
	})), nil
}

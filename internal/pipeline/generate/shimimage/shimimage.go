// Package shimimage holds the image of the generated containers that run precast-shim.
package shimimage

import (
	_ "crypto/sha256" // A digest parses only if its algorithm is linked.
	_ "crypto/sha512"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/internal/base/version"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
)

// Command is the program's path in the image.
const Command = "/precast-shim"

// Image is precast-shim's image, and where it came from.
type Image struct {
	Reference string
	Cause     generate.Cause
}

// Resolve returns spec.shim.image, or the default with a warning. Call it only if an object needs the image.
func Resolve(in *generate.Inputs) (Image, finding.List) {
	place, set := in.Setting("shim", "image"), in.Settings.Shim.Image
	if set == "" {
		// A version's build metadata follows a plus sign, which a tag cannot hold.
		fallback := "precast-shim:" + strings.ReplaceAll(version.String(), "+", "_")
		return Image{fallback, generate.Cause{Kind: generate.ByDefault, Name: "image of precast-shim"}},
			finding.List{finding.New(finding.ShimImageDefaulted, place, "is not set, so pods run %s, which names no registry", fallback)}
	}
	image := Image{set, generate.Cause{Kind: generate.BySetting, Name: place.Field, Place: place}}
	if _, err := reference.ParseNormalizedNamed(set); err != nil {
		return image, finding.List{finding.New(finding.InvalidImage, place, "%q is not an image: %v", set, err).
			WithFix("write REGISTRY/REPOSITORY:TAG, with the repository in lower case")}
	}
	return image, nil
}

// SecurityContext returns that of a container that runs the image. It meets the restricted Pod Security Standard.
func SecurityContext() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		ReadOnlyRootFilesystem:   new(true),
		RunAsNonRoot:             new(true),
		SeccompProfile:           &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
}

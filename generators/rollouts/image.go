package rollouts

import (
	"cmp"
	_ "crypto/sha256" // A digest parses only if its algorithm is linked.
	_ "crypto/sha512"
	"fmt"
	"strings"

	"github.com/distribution/reference"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/workload"
)

const (
	defaultRepository = "quay.io/argoproj/argo-rollouts"
	defaultVersion    = "v1.9.1"
)

func (i install) image() string {
	if i.spec.Image != "" || i.settings.Image == "" {
		return withVersion(cmp.Or(i.spec.Image, defaultRepository), cmp.Or(i.spec.Version, defaultVersion))
	}
	if i.spec.Version == "" {
		return i.settings.Image
	}
	repository, _ := workload.SplitImage(i.settings.Image)
	return withVersion(repository, i.spec.Version)
}

func withVersion(repository, version string) string {
	if strings.Contains(version, ":") {
		return repository + "@" + version
	}
	return repository + ":" + version
}

// checkReference reports an image that is set and is not a valid reference.
func checkReference(at field, image string) (valid bool) {
	if image == "" {
		return true
	}
	_, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		at.reportWithFix(finding.InvalidImage, fmt.Sprintf("%q is not an image: %v", image, err),
			"write REGISTRY/REPOSITORY in lower case, such as "+defaultRepository)
	}
	return err == nil
}

func checkRepository(at field, image string) {
	if !checkReference(at, image) {
		return
	}
	if repository, version := workload.SplitImage(image); version != "" {
		at.reportWithFix(finding.InvalidImage, fmt.Sprintf("%q has a tag or digest, which belongs in spec.version", image),
			fmt.Sprintf("write image: %s and version: %q", repository, version))
	}
}

func checkVersion(at field, version string) {
	if version == "" {
		return
	}
	if _, err := reference.ParseNormalizedNamed(withVersion(defaultRepository, version)); err != nil {
		at.reportWithFix(finding.InvalidImage, fmt.Sprintf("%q is neither a tag nor a digest", version),
			"write a tag such as "+defaultVersion+", or sha256: and 64 hex digits")
	}
}

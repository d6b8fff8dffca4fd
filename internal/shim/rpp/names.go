package rpp

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
)

// Image names what the proxy serves: the CLI, or one of its plugins.
type Image string

// CLI is the image of the d8 binary.
const CLI Image = "deckhouse-cli"

const pluginPrefix = string(CLI) + "/plugins/"

// Text that matches these patterns is safe in a URL and as one segment of a file path.
var (
	namePattern     = regexp.MustCompile(`^[a-z0-9]+(?:[._-][a-z0-9]+)*$`)
	tagPattern      = regexp.MustCompile(`^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$`)
	digestPattern   = regexp.MustCompile(`^sha256:[a-f0-9]{64}$`)
	platformPattern = regexp.MustCompile(`^[a-z0-9]+-[a-z0-9]+$`)
)

// Plugin returns the image of a plugin.
func Plugin(name string) (Image, error) {
	if !namePattern.MatchString(name) {
		return "", fmt.Errorf("%q is not a plugin name: use lower-case letters and digits, joined by single '.', '_' or '-'", name)
	}
	return Image(pluginPrefix + name), nil
}

// Name returns the plugin's name, or that of the CLI's image.
func (i Image) Name() string { return strings.TrimPrefix(string(i), pluginPrefix) }

func (i Image) check() error {
	if i == CLI {
		return nil
	}
	name, isPlugin := strings.CutPrefix(string(i), pluginPrefix)
	if !isPlugin {
		return fmt.Errorf("%q is neither %s nor one of its plugins", i, CLI)
	}
	_, err := Plugin(name)
	return err
}

// CheckTag returns an error if tag is not a valid image tag.
func CheckTag(tag string) error {
	if !tagPattern.MatchString(tag) {
		return fmt.Errorf("%q is not a tag: use up to 128 letters, digits, '.', '_' and '-', and start with neither '.' nor '-'", tag)
	}
	return nil
}

func checkPlatform(platform string) error {
	if !platformPattern.MatchString(platform) {
		return fmt.Errorf("%q is not a platform: write OS-ARCH, such as linux-amd64", platform)
	}
	return nil
}

func checkDigest(digest string) error {
	if !digestPattern.MatchString(digest) {
		return fmt.Errorf("%q is not a digest that can be verified: only sha256 with 64 lower-case hex digits is", digest)
	}
	return nil
}

// Digest returns the SHA-256 of content in a registry's notation.
func Digest(content []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(content)) }

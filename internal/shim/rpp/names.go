package rpp

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"fmt"
	"hash"
	"regexp"
	"strings"
)

// Image names what the proxy serves: the CLI, or one of its plugins.
type Image string

// CLI is the image of the d8 binary.
const CLI Image = "deckhouse-cli"

const pluginPrefix = string(CLI) + "/plugins/"

// What matches these is safe in a URL and as one segment of a file's path.
var (
	namePattern     = regexp.MustCompile(`^[a-z0-9]+(?:[._-][a-z0-9]+)*$`)
	tagPattern      = regexp.MustCompile(`^[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}$`)
	digestPattern   = regexp.MustCompile(`^[a-z0-9]+:[a-fA-F0-9]{32,}$`)
	platformPattern = regexp.MustCompile(`^[a-z0-9]+-[a-z0-9]+$`)
)

var hashes = map[string]func() hash.Hash{"sha256": sha256.New, "sha512": sha512.New}

// Plugin returns the image of a plugin.
func Plugin(name string) (Image, error) {
	if !namePattern.MatchString(name) {
		return "", fmt.Errorf("%q is not a plugin name: use lower-case letters and digits, joined by single '.', '_' or '-'", name)
	}
	return Image(pluginPrefix + name), nil
}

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

// CheckTag says why text is not a tag.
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

// checkDigest also refuses a well-formed digest that matchDigest could not verify.
func checkDigest(digest string) error {
	if !digestPattern.MatchString(digest) {
		return fmt.Errorf("%q is not a digest: write ALGORITHM:HEX", digest)
	}
	if algorithm, _, _ := strings.Cut(digest, ":"); hashes[algorithm] == nil {
		return fmt.Errorf("digest %s cannot be verified: only sha256 and sha512 can", digest)
	}
	return nil
}

// matchDigest takes a digest that has passed checkDigest.
func matchDigest(content []byte, digest string) error {
	algorithm, want, _ := strings.Cut(digest, ":")
	sum := hashes[algorithm]()
	sum.Write(content)
	if got := hex.EncodeToString(sum.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("the content has digest %s:%s, not %s", algorithm, got, digest)
	}
	return nil
}

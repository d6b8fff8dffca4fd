package apply

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/keep"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

const renderFirst = "pass the output of precast render, as in: precast render DIR | precast-shim apply -f -"

// The reasons for which one object makes a whole stream unfit to be applied.
const (
	unfitInput     = "the stream holds unrendered inputs, which a render never writes: %s; " + renderFirst
	unfitEncrypted = "the stream holds objects that are encrypted with SOPS: %s; decrypt them first, or leave them out and apply them with a tool that does"
)

// unfitness returns one of those reasons, or "", for an object that is not local-config.
func unfitness(o *object.Object) string {
	switch {
	case o.Group == schemas.Group, o.Is(schemas.RolloutsGroup, schemas.KindRolloutsManager), o.Annotation(object.ExternalAnnotation) == "true":
		return unfitInput
	case isEncrypted(o):
		return unfitEncrypted
	}
	return ""
}

func isEncrypted(o *object.Object) bool {
	if strings.HasSuffix(o.Kind, "SopsSecret") {
		return false // It is meant to be applied as it is: an operator decrypts it in the cluster.
	}
	if node.Get(o.Node, "sops", "mac") != nil || node.Get(o.Node, "sops", "version") != nil {
		return true
	}
	// A tool may have dropped the sops field, and the server would then store the ciphertext.
	for _, field := range []string{"data", "stringData"} {
		for _, value := range node.Fields(node.Get(o.Node, field)) {
			if o.Is("", "Secret") && strings.HasPrefix(node.Text(value), "ENC[AES256_GCM,") {
				return true
			}
		}
	}
	return false
}

// checkFitness reports every compacted object that unfitness has marked.
func checkFitness(compacted []*object.Object) error {
	var problems []string
	for _, reason := range []string{unfitInput, unfitEncrypted} {
		var places []string
		for _, o := range compacted {
			if o != nil && node.Text(o.Node, unfitKey) == reason {
				places = append(places, o.String()+" in "+o.File)
			}
		}
		if len(places) > 0 {
			problems = append(problems, fmt.Sprintf(reason, finding.Enumerate(places)))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	return errors.New(strings.Join(problems, "\n"))
}

// showsRender reports whether a render has generated or edited the object.
func showsRender(o *object.Object) bool {
	return slices.ContainsFunc([]string{object.SourceAnnotation, object.OriginalAnnotation, keep.ProtectedAnnotation}, func(key string) bool {
		return o.Annotation(key) != ""
	})
}

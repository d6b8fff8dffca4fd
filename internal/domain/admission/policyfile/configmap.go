package policyfile

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// veradcoKey is the file that veradco reads from its ConfigMap.
const veradcoKey = "veradco.yaml"

var refPath = node.Path{"spec", "veradcoConfigMap"}

// namedBy returns the ConfigMaps with a name or, if there is none, those that had it before kustomize renamed or moved them.
// kustomize does not know the reference, and leaves it as it was written.
func namedBy(ref schemas.VeradcoConfigMap, objects []*object.Object) []*object.Object {
	isNamed := func(id object.ID) bool {
		return id.Name == ref.Name && (ref.Namespace == "" || id.Namespace == "" || id.Namespace == ref.Namespace)
	}
	var named, renamed []*object.Object
	for _, o := range objects {
		switch {
		case !o.Is("", "ConfigMap"):
		case isNamed(o.ID):
			named = append(named, o)
		case o.Annotation(object.PreviousNamesAnnotation) != "" && isNamed(o.FirstID()):
			renamed = append(renamed, o)
		}
	}
	if len(named) == 0 {
		return renamed
	}
	return named
}

func (p *Policy) findConfigMap(objects []*object.Object) (*object.Object, finding.List) {
	ref, place := *p.Spec.VeradcoConfigMap, finding.At(p.source, refPath...)
	switch found := namedBy(ref, objects); {
	case ref.Name == "":
		return nil, invalid(place, "set name", "the ConfigMap has no name")
	case len(found) == 0:
		return nil, invalid(place, "add it to the inputs, or to the webhook's policy file",
			"%s is not among the inputs", object.ID{Kind: "ConfigMap", Namespace: ref.Namespace, Name: ref.Name})
	case len(found) > 1:
		return nil, invalid(place, "set namespace", "both %s and %s have that name", found[0].ID, found[1].ID)
	default:
		return found[0], nil
	}
}

// configurationIn returns the file under a key as a policy. It keeps the ConfigMap's identity and lines, for findings.
func configurationIn(configMap *object.Object, key string, parse Parser) (*object.Object, finding.List) {
	text, place := node.Get(configMap.Node, "data", key), finding.At(configMap, "data", key)
	if text == nil {
		return nil, invalid(place, "set veradcoConfigMap.key to the key that holds the configuration", "the ConfigMap has no such key")
	}
	policy, err := parse(key, []byte(text.Value))
	if err != nil {
		return nil, invalid(place, "correct the YAML", "%v", err)
	}
	if policy == nil {
		return nil, invalid(place, "write one YAML document with a list of plugins", "is not a veradco configuration")
	}
	policy = policy.WithNode(relined(policy.Node, func(line int) int {
		if text.Style&yaml.LiteralStyle == 0 { // Only a literal block has a line of the file for each of its own.
			return text.Line
		}
		return text.Line + line
	}))
	policy.ID, policy.APIVersion, policy.File, policy.Lines = configMap.ID, configMap.APIVersion, configMap.File, configMap.Lines
	return policy, nil
}

// relined copies the tree, since aliases share nodes.
func relined(n *node.Node, inFile func(line int) int) *node.Node {
	moved := *n
	moved.Line, moved.Content = inFile(n.Line), slices.Clone(n.Content)
	for i, child := range n.Content {
		moved.Content[i] = relined(child, inFile)
	}
	return &moved
}

package node

import (
	"bytes"
	"errors"
	"io"

	"go.yaml.in/yaml/v3"
)

// ParseYAML returns the documents of a stream as they are written, with anchors and comments. Each has its root as its one child.
func ParseYAML(text []byte) (documents []*Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		document := new(Node)
		if err := decoder.Decode(document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
}

// YAML11Bool reports whether n is an unquoted word that YAML 1.1 reads as a boolean and YAML 1.2 as text, and its value.
func YAML11Bool(n *Node) (value, ok bool) {
	if !IsScalar(n) || n.Style != 0 && n.Tag != TagBool {
		return false, false
	}
	switch n.Value {
	case "y", "Y", "yes", "Yes", "YES", "on", "On", "ON":
		return true, true
	case "n", "N", "no", "No", "NO", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}

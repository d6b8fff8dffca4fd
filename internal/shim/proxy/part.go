package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"github.com/buger/jsonparser"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// part is one namespace's list. Its items stay the server's bytes: decoding
// them would cost more than all the rest, and could alter them.
type part struct {
	metav1.TypeMeta
	metadata metav1.ListMeta
	columns  []byte // of a Table
	items    []byte // the array of items or rows; nil if empty
	warnings []string
}

func parsePart(body []byte) (part, error) {
	var p part
	err := jsonparser.ObjectEach(body, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
		switch string(key) {
		case "kind":
			p.Kind = string(value)
		case "apiVersion":
			p.APIVersion = string(value)
		case "metadata":
			return json.Unmarshal(value, &p.metadata)
		case "columnDefinitions":
			p.columns = value
		case "items", "rows":
			if kind == jsonparser.Array && len(inside(value)) > 0 {
				p.items = value
			}
		}
		return nil
	})
	if err == nil && (p.Kind == "" || p.Kind == "Status") {
		err = errors.New("the reply is not a list")
	}
	return p, err
}

// inside strips the brackets or braces from an array or an object.
func inside(value []byte) []byte {
	return bytes.TrimSpace(value[1 : len(value)-1])
}

func (p part) eachItem(visit func(item []byte)) error {
	if p.items == nil {
		return nil
	}
	_, err := jsonparser.ArrayEach(p.items, func(item []byte, _ jsonparser.ValueType, _ int, _ error) { visit(item) })
	return err
}

func (p part) count() (n int64, err error) {
	err = p.eachItem(func([]byte) { n++ })
	return n, err
}

// field returns the value at a path of keys, or nil. A string loses its quotes.
func field(object []byte, path ...string) []byte {
	for _, name := range path {
		var found []byte
		_ = jsonparser.ObjectEach(object, func(key, value []byte, kind jsonparser.ValueType, _ int) error {
			if string(key) != name || kind == jsonparser.Null {
				return nil
			}
			found = value
			return io.EOF // Look no further.
		})
		if found == nil {
			return nil
		}
		object = found
	}
	return object
}

// marshal encodes a value of a type that always has an encoding.
func marshal(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// opening is the start of an object of a type, up to its next key.
func opening(t metav1.TypeMeta) []byte {
	data := marshal(t)
	data[len(data)-1] = ','
	return data
}

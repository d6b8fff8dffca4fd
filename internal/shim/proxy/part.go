package proxy

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/buger/jsonparser"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// part is a run of items from one namespace's list. Its items are kept as raw JSON: decoding them would dominate the proxy's CPU time, and could alter them.
type part struct {
	metav1.TypeMeta
	Metadata metav1.ListMeta `json:"metadata"`
	Columns  json.RawMessage `json:"columnDefinitions"` // of a Table

	items    [][]byte // or rows
	joined   []byte   // the items with their commas
	warnings []string
}

// clone returns a part that outlives the buffer into which it was read.
func (p part) clone() part {
	joined, items := bytes.Clone(p.joined), make([][]byte, len(p.items))
	for i, item := range p.items {
		start := cap(p.joined) - cap(item) // Both are slices of one array.
		items[i] = joined[start : start+len(item)]
	}
	p.joined, p.items = joined, items
	return p
}

// findItems returns the offset just within the array of items or rows.
func findItems(list []byte) (offset int, found bool) {
	decoder := json.NewDecoder(bytes.NewReader(list))
	for _, err := decoder.Token(); err == nil && decoder.More(); err = decoder.Decode(new(json.RawMessage)) {
		if key, _ := decoder.Token(); key == "items" || key == "rows" {
			value, _ := decoder.Token()
			return int(decoder.InputOffset()), value == json.Delim('[')
		}
	}
	return 0, false
}

// splitItems splits off the whole elements with which the inside of a JSON array begins. It is hand-written because
// every byte of a list passes through it, and a JSON parser takes several times as long.
func splitItems(data []byte) (items [][]byte, joined, rest []byte) {
	depth, start := 0, 0
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			i = closingQuote(data, i)
		case c == '{' || c == '[':
			depth++
		case depth > 0 && (c == '}' || c == ']'):
			depth--
		case depth == 0 && (c == ',' || c == ']'):
			if item := bytes.TrimSpace(data[start:i]); len(item) > 0 {
				items, joined = append(items, item), data[:i]
			}
			if start = i + 1; c == ']' {
				return items, joined, data[i:]
			}
		}
	}
	return items, joined, data[start:]
}

// closingQuote returns where the string that opens at an offset ends, or len(data).
func closingQuote(data []byte, offset int) int {
	for {
		length := bytes.IndexByte(data[offset+1:], '"')
		if length < 0 {
			return len(data)
		}
		offset += 1 + length
		backslashes := 0
		for data[offset-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return offset
		}
	}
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

// marshal encodes a value whose type cannot fail to encode as JSON.
func marshal(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

// objectPrefix returns the start of a JSON object of that type: {"kind":"...","apiVersion":"...",
func objectPrefix(t metav1.TypeMeta) []byte {
	data := marshal(t)
	data[len(data)-1] = ','
	return data
}

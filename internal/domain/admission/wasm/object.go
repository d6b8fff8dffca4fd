package wasm

import (
	"bytes"
	"encoding/json"
)

// forPlugin returns nothing for a null object, and drops managedFields: they
// are often most of an object, and a call's cost follows its input's size.
func forPlugin(object json.RawMessage) json.RawMessage {
	if string(object) == "null" {
		return nil
	}
	if !bytes.Contains(object, []byte(`"managedFields"`)) {
		return object
	}
	var fields, metadata map[string]json.RawMessage
	if json.Unmarshal(object, &fields) != nil || json.Unmarshal(fields["metadata"], &metadata) != nil {
		return object
	}
	delete(metadata, "managedFields")
	fields["metadata"], _ = json.Marshal(metadata) // What was just parsed always encodes.
	slim, _ := json.Marshal(fields)
	return slim
}

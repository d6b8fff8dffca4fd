package wasm

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"precast.dev/precast/schemas"
)

// MaxParts is enough for the largest module.
const MaxParts = maxModuleBytes / corev1.MaxSecretSize

// Split cuts a stored module into parts that each fit a ConfigMap. A raw one that does not fit is compressed first.
func Split(stored []byte) (parts [][]byte, err error) {
	if len(stored) <= corev1.MaxSecretSize {
		return [][]byte{stored}, nil
	}
	if bytes.HasPrefix(stored, wasmMagic) {
		if stored, err = Pack(stored); err != nil {
			return nil, err
		}
	}
	return slices.Collect(slices.Chunk(stored, corev1.MaxSecretSize)), nil
}

// PartName returns the name of the file or ConfigMap that holds a part, counted from 0: NAME, NAME.part-2, and so on.
func PartName(name string, part int) string {
	if part == 0 {
		return name
	}
	return name + ".part-" + strconv.Itoa(part+1)
}

// Parts returns where each part of a module is, in order.
func Parts(m schemas.WASMModule) []schemas.WASMModule {
	parts := make([]schemas.WASMModule, min(max(1, m.Parts), MaxParts))
	for n := range parts {
		if m.ConfigMap != nil {
			ref := *m.ConfigMap
			ref.Name = PartName(ref.Name, n)
			parts[n].ConfigMap = &ref
		} else {
			parts[n].File = PartName(m.File, n)
		}
	}
	return parts
}

// Join reads a stored module, part by part.
func Join(m schemas.WASMModule, read func(part schemas.WASMModule) ([]byte, error)) (stored []byte, err error) {
	for _, part := range Parts(m) {
		data, err := read(part)
		if err != nil {
			return nil, err
		}
		stored = append(stored, data...)
	}
	return stored, nil
}

// Source returns the Go file in an entry's code.
func Source(code string) ([]byte, error) {
	return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(code), ""))
}

// BuiltName is the file name of the module that was built from a source, so that a webhook never runs one of other code.
func BuiltName(source []byte) string { return fmt.Sprintf("%x.wasm", sha256.Sum256(source)) }

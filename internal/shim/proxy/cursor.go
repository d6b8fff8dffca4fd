package proxy

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// marker is the prefix of every resourceVersion and continue token that the proxy makes.
//
// Callers can edit both, so neither contains a namespace's name. They hold indices into the caller's set, which is computed for each request.
const marker = "precast1."

// cursor holds the resourceVersion reached in each namespace of a set. Clients see it encoded as one opaque resourceVersion.
type cursor []uint64

func cursorAt(version uint64, s set) cursor {
	return slices.Repeat(cursor{version}, len(s))
}

func (c cursor) lowerTo(other cursor) {
	for i := range c {
		c[i] = min(c[i], other[i])
	}
}

// encode joins with dots the marker, the set's hash, the lowest resourceVersion, and each namespace's offset from
// that. An offset of zero is written as an empty field, and trailing empty fields are dropped.
func (c cursor) encode(s set) string {
	var base uint64
	if len(c) > 0 {
		base = slices.Min(c)
	}
	text := []byte(marker + s.hash() + "." + formatVersion(base))
	for _, version := range c {
		text = append(text, '.')
		if version > base {
			text = strconv.AppendUint(text, version-base, 10)
		}
	}
	return strings.TrimRight(string(text), ".")
}

func decodeCursor(text string, s set) (cursor, error) {
	text, marked := strings.CutPrefix(text, marker)
	fields := strings.SplitN(text, ".", len(s)+3)
	if !marked || len(fields) < 2 {
		return nil, errNotCursor
	}
	if fields[0] != s.hash() {
		return nil, errSetChanged
	}
	base, offsets := parseVersion(fields[1]), fields[2:]
	if len(offsets) > len(s) || base == 0 && len(s) > 0 {
		return nil, errNotCursor
	}
	c := cursorAt(base, s)
	for i, field := range offsets {
		c[i] += parseVersion(field)
		if field != "" && c[i] <= base {
			return nil, errNotCursor
		}
	}
	return c, nil
}

// parseVersion returns a numeric resourceVersion, or 0 for any other text.
func parseVersion(text string) uint64 {
	version, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return version
}

func formatVersion(version uint64) string { return strconv.FormatUint(version, 10) }

// position is the content of a merged list's continue token: where the next page starts.
type position struct {
	Set     string `json:"set"`
	Version uint64 `json:"version"`            // the resourceVersion of the list's snapshot; 0 before the first read
	Index   int    `json:"index"`              // the index in the set of the namespace to read next
	Token   string `json:"continue,omitempty"` // the API server's continue token within that namespace
}

func (p position) encode(s set) string {
	p.Set = s.hash()
	return marker + base64.RawURLEncoding.EncodeToString(marshal(p))
}

func decodePosition(text string, s set) (position, error) {
	var p position
	text, marked := strings.CutPrefix(text, marker)
	if !marked {
		return p, errForeignToken
	}
	invalid := apierrors.NewBadRequest("the continue token is not valid: list again without it")
	data, err := base64.RawURLEncoding.DecodeString(text)
	switch {
	case err != nil || json.Unmarshal(data, &p) != nil:
		return p, invalid
	case p.Set != s.hash():
		return p, errSetChanged
	case p.Index < 0 || p.Index >= len(s):
		return p, invalid
	}
	return p, nil
}

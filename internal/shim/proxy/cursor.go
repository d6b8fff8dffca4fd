package proxy

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// marker starts every cursor and continue token of a merged reply.
//
// Callers can edit both, so neither names a namespace: they hold positions in
// the set, which is worked out anew for each request.
const marker = "precast1."

// cursor is the resource version reached in each namespace of a set.
type cursor []uint64

func cursorAt(version uint64, s set) cursor {
	return slices.Repeat(cursor{version}, len(s))
}

// encode gives the marker, the set's hash, the lowest version, and each
// namespace's lead over that, with dots between. Trailing zeros are left out.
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
	base, leads := parseVersion(fields[1]), fields[2:]
	if len(leads) > len(s) || base == 0 && len(s) > 0 {
		return nil, errNotCursor
	}
	c := cursorAt(base, s)
	for i, field := range leads {
		c[i] += parseVersion(field)
		if field != "" && c[i] <= base {
			return nil, errNotCursor
		}
	}
	return c, nil
}

// parseVersion returns 0 for what is not a version.
func parseVersion(text string) uint64 {
	version, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0
	}
	return version
}

func formatVersion(version uint64) string { return strconv.FormatUint(version, 10) }

// position is where a list goes on.
type position struct {
	Set     string `json:"set"`
	Version uint64 `json:"version"`            // of the snapshot; 0 until one is taken
	Index   int    `json:"index"`              // of the namespace in the set
	Token   string `json:"continue,omitempty"` // that namespace's own
	Limit   int64  `json:"limit,omitempty"`    // on a page's items, once one has not fitted in memory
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

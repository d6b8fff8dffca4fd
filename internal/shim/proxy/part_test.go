package proxy

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/buger/jsonparser"
	corev1 "k8s.io/api/core/v1"
)

// parsePart joins the parts of a list, read with a buffer so small that any token may be cut.
func parsePart(body []byte) (part, error) {
	reader := newListReader(&http.Response{Body: io.NopCloser(bytes.NewReader(body))}, make([]byte, 1+len(body)%7))
	var items, joined [][]byte
	for {
		p, last, err := reader.next()
		if p = p.clone(); len(p.items) > 0 {
			items, joined = append(items, p.items...), append(joined, p.joined)
		}
		if last || err != nil {
			p.items, p.joined = items, bytes.Join(joined, []byte(","))
			return p, err
		}
	}
}

func TestPartKeepsItemsWhateverTheirText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{`"`, `\`, `]`, `[`, `}`, `{`, `,`, "\n", "é", `"items":[`, `"kind":"x"`}
	for range 300 {
		var want, got []string
		for range random.IntN(4) {
			var text strings.Builder
			for range random.IntN(8) {
				text.WriteString(pieces[random.IntN(len(pieces))])
			}
			want = append(want, string(marshal(map[string]any{text.String(): text.String(), "spec": map[string]any{"kind": "inner"}})))
		}
		body := `{"apiVersion":"v1","items":[` + strings.Join(want, ",") + `],"kind":"ThingList","metadata":{"resourceVersion":"7"}}`
		p, err := parsePart([]byte(body))
		for _, item := range p.items {
			got = append(got, string(item))
			if kind := field(item, "kind"); kind != nil {
				t.Errorf("found kind %q in %s", kind, item)
			}
		}
		if err != nil || p.Kind != "ThingList" || p.Metadata.ResourceVersion != "7" || !slices.Equal(got, want) || string(p.joined) != strings.Join(want, ",") {
			t.Fatalf("%s gave %q, %v", body, got, err)
		}
	}
}

func TestPartLayouts(t *testing.T) {
	for body, want := range map[string]string{
		`{"kind":"L"}`:                "",
		`{"kind":"L","items":null}`:   "",
		`{"kind":"L","items" : [ ] }`: "",
		"{\n \"items\": [\n  {\"a\": [1, 2]},\n  {}\n ],\n \"kind\": \"L\"\n}": `{"a": [1, 2]}|{}`,
		`{"kind":"items","other":{"items":[1]},"rows":[{"a":2}],"more":[3]}`:   `{"a":2}`,
	} {
		if p, err := parsePart([]byte(body)); err != nil || string(bytes.Join(p.items, []byte("|"))) != want {
			t.Errorf("%s gave %q, %v", body, p.items, err)
		}
	}
}

func TestTruncatedPartIsAnError(t *testing.T) {
	const body = `{"kind":"ThingList","metadata":{"resourceVersion":"7"},"items":[{"a":"b"},{"c":1}]}`
	for n := range len(body) {
		if _, err := parsePart([]byte(body[:n])); err == nil {
			t.Errorf("accepted %s", body[:n])
		}
	}
}

func TestHalfAnEventIsNotDelivered(t *testing.T) {
	const line = `{"type":"ADDED","object":{"metadata":{"resourceVersion":"7"}}}` + "\n"
	for n := range len(line) {
		var versions []uint64
		err := readEvents(strings.NewReader(line+line[:n]), func(e event) bool {
			versions = append(versions, e.version)
			return true
		})
		if err != nil || !slices.Equal(versions, []uint64{7}) {
			t.Errorf("cut at %d: got %v, %v", n, versions, err)
		}
	}
}

func splitByLibrary(array []byte) (items [][]byte, err error) {
	_, err = jsonparser.ArrayEach(array, func(item []byte, _ jsonparser.ValueType, _ int, _ error) { items = append(items, item) })
	return items, err
}

// configMaps returns a JSON array, with texts that look like its structure.
func configMaps(random *rand.Rand, count int) []byte {
	items := make([]corev1.ConfigMap, count)
	for i := range items {
		text := make([]byte, random.IntN(2000))
		for j := range text {
			text[j] = `"\[]{},abcdefghijklmnopqrstuvwxyz0123456789 `[random.IntN(44)]
		}
		items[i].Name, items[i].Data = strconv.Itoa(i), map[string]string{"text": string(text)}
	}
	return marshal(items)
}

func TestSplitItemsAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for count := range 40 {
		array := configMaps(random, count)
		want, wantErr := splitByLibrary(array)
		got, _, rest := splitItems(array[1:])
		if string(rest) != "]" || wantErr != nil || len(got) != count || !slices.EqualFunc(got, want, bytes.Equal) {
			t.Fatalf("%s gave %q, %s; want %q, %v", array, got, rest, want, wantErr)
		}
	}
}

func BenchmarkSplit(b *testing.B) {
	array := configMaps(rand.New(rand.NewPCG(5, 6)), 1000)
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			_, _, _ = splitItems(array[1:])
		}
	})
	b.Run("jsonparser", func(b *testing.B) {
		for b.Loop() {
			_, _ = splitByLibrary(array)
		}
	})
}

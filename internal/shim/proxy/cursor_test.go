package proxy

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestCursorRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		s := make(set, random.IntN(6))
		want := cursorAt(1+random.Uint64N(1<<62), s)
		for i := range want {
			want[i] += random.Uint64N(3) * 500
		}
		if got, err := decodeCursor(want.encode(s), s); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%v came back as %v, %v", want, got, err)
		}
	}
}

func TestBadCursorsExpire(t *testing.T) {
	s := set{"a", "b"}
	head := marker + s.hash()
	for name, c := range map[string]struct {
		text string
		want error
	}{
		"plain number":    {"17", errNotCursor},
		"another set":     {cursor{1, 2}.encode(set{"a", "c"}), errSetChanged},
		"no version":      {head, errNotCursor},
		"version zero":    {head + ".0", errNotCursor},
		"extra namespace": {head + ".5.1.1.1", errNotCursor},
		"not a number":    {head + ".5.x", errNotCursor},
		"overflow":        {head + ".5.18446744073709551615", errNotCursor},
	} {
		if _, err := decodeCursor(c.text, s); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestContinueTokensStayInTheSet(t *testing.T) {
	s := set{"a", "b"}
	for name, c := range map[string]struct {
		text string
		want func(error) bool
	}{
		"past the end":     {position{Index: 2}.encode(s), apierrors.IsBadRequest},
		"before the start": {position{Index: -1}.encode(s), apierrors.IsBadRequest},
		"garbled":          {marker + "!", apierrors.IsBadRequest},
		"another set":      {position{}.encode(set{"a"}), isExpired},
		"the server's own": {"eyJ2IjoxfQ", isExpired},
	} {
		if _, err := decodePosition(c.text, s); !c.want(err) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

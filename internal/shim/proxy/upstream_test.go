package proxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestBodiesCanBeSentAgain(t *testing.T) {
	r, err := replayable(httptest.NewRequest(http.MethodPost, "/", strings.NewReader("a write")))
	if err != nil || r.GetBody == nil {
		t.Fatalf("the body cannot be sent again: %v", err)
	}
	expect(t, r.Body, "a write")
	again, err := r.GetBody()
	if err != nil {
		t.Fatal(err)
	}
	expect(t, again, "a write")
}

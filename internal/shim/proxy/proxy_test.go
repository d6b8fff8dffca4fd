package proxy

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

// The tests in test/proxy use a real API server. These script one, for the
// faults that a real one does not show on demand.

const watchPath = "/api/v1/configmaps?watch=1&allowWatchBookmarks=true&resourceVersion="

const scriptedPageBytes = 32 << 10

var resumeAt5 = watchPath + cursor{5}.encode(set{"a"})

// scripted proxies namespace a of a server that lets the token "tenant" read
// there through namespaced, and lets "admin" read everywhere.
func scripted(t *testing.T, namespaced http.HandlerFunc) (*Proxy, string) {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("/api/v1/namespaces/a/configmaps", namespaced)
	mux.HandleFunc("/api/v1", reply(`{"resources":[{"name":"configmaps","kind":"ConfigMap","namespaced":true}]}`))
	mux.HandleFunc("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"status":{"allowed":%t}}`, r.Header.Get("Impersonate-User") == "")
	})
	mux.HandleFunc("/api/v1/configmaps", func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer admin":
			http.Error(w, "forbidden to ["+r.Header.Get("Authorization")+"]", http.StatusForbidden)
		case r.URL.Query().Has("resourceVersion"):
			http.Error(w, "invalid resource version", http.StatusBadRequest)
		default:
			fmt.Fprint(w, "everything")
			if isWatch(r) {
				hold(w, r)
			}
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	p, err := New(t.Context(), Options{Upstream: &rest.Config{Host: server.URL, BearerToken: "admin"}, Namespaces: []string{"a"}, Recheck: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	p.stallTimeout, p.pageBytes = 300*time.Millisecond, scriptedPageBytes
	front := httptest.NewServer(p)
	t.Cleanup(front.Close)
	return p, front.URL
}

func reply(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func hold(w http.ResponseWriter, r *http.Request) {
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

// get takes headers as names and values in turn.
func get(t *testing.T, url string, headers ...string) (int, io.Reader) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { response.Body.Close() })
	return response.StatusCode, response.Body
}

func expect(t *testing.T, body io.Reader, want string) {
	t.Helper()
	if got, err := io.ReadAll(body); err != nil || !strings.Contains(string(got), want) {
		t.Errorf("got %.500s, %v\nwant it to hold %s", got, err, want)
	}
}

func TestReplies(t *testing.T) {
	const (
		list     = `{"kind":"ConfigMapList","apiVersion":"v1","metadata":{"resourceVersion":"5"},"items":[{"z":1.0}]}`
		table    = "application/json;as=Table;v=v1;g=meta.k8s.io"
		columned = `{"type":"BOOKMARK","object":{"kind":"Table","metadata":{"resourceVersion":"6"},"columnDefinitions":[{"name":"Name"}]}}` + "\n" +
			`{"type":"ADDED","object":{"kind":"Table","metadata":{"resourceVersion":"7"},"columnDefinitions":null,"rows":[{}]}}` + "\n"
	)
	tenant := func(more ...string) []string { return append(more, "Authorization", "Bearer tenant") }
	admin := []string{"Authorization", "Bearer admin"}
	for name, c := range map[string]struct {
		path, upstream string
		headers        []string
		code           int
		want           string
	}{
		"items are not altered":         {"/api/v1/configmaps", list, tenant(), 200, `"items":[{"z":1.0}]}`},
		"no credential stays anonymous": {"/api/v1/configmaps", list, nil, 403, "forbidden to []"},
		"reviews see impersonation":     {"/api/v1/configmaps", list, tenant("Impersonate-User", "x"), 200, `"items":[]}`},
		"protobuf alone":                {"/api/v1/configmaps", list, tenant("Accept", "application/vnd.kubernetes.protobuf"), 406, "add application/json"},
		"a long start":                  {"/api/v1/configmaps", strings.Repeat(" ", 2*readBytes) + list, tenant(), 200, `"items":[{"z":1.0}]}`},
		"an object beyond any buffer": {
			"/api/v1/configmaps", `{"items":["` + strings.Repeat("x", maxMessageBytes) + `"]}`, tenant(), 507, "leave it out with a selector",
		},
		"a truncated list":               {"/api/v1/configmaps", list[:len(list)-2], tenant(), 502, "list namespace a"},
		"a watch from a number":          {watchPath + "5", "", tenant(), 200, `"reason":"Expired","code":410`},
		"columns that a bookmark held":   {resumeAt5, columned, tenant("Accept", table), 200, `"columnDefinitions":[{"name":"Name"}],"rows":[{}]`},
		"a new admin's watch expires":    {resumeAt5, "", admin, 410, "list again"},
		"a new admin's list is answered": {"/api/v1/configmaps?resourceVersion=" + cursor{5}.encode(set{"a"}), "", admin, 200, "everything"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, url := scripted(t, reply(c.upstream))
			code, body := get(t, url+c.path, c.headers...)
			if code != c.code {
				t.Errorf("got status %d, want %d", code, c.code)
			}
			expect(t, body, c.want)
		})
	}
}

func TestDrainEndsWatchesCleanly(t *testing.T) {
	t.Parallel()
	p, url := scripted(t, hold)
	_, merged := get(t, url+resumeAt5, "Authorization", "Bearer tenant")
	_, passed := get(t, url+"/api/v1/configmaps?watch=true", "Authorization", "Bearer admin")
	p.Drain()
	expect(t, merged, `{"type":"BOOKMARK","object":{"kind":"ConfigMap","apiVersion":"v1","metadata":{"resourceVersion":"`+cursor{5}.encode(set{"a"})+`"`)
	expect(t, passed, "everything")
	if p.Ready() {
		t.Error("ready while draining")
	}
}

func TestStuckClientReleasesItsStream(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	_, url := scripted(t, func(w http.ResponseWriter, r *http.Request) {
		defer close(released)
		for r.Context().Err() == nil {
			fmt.Fprintf(w, `{"type":"ADDED","object":{"metadata":{"resourceVersion":"6"},"data":"%65536s"}}`+"\n", "")
		}
	})
	get(t, url+resumeAt5, "Authorization", "Bearer tenant")
	select {
	case <-released:
	case <-time.After(time.Minute):
		t.Fatal("the upstream watch is still open")
	}
}

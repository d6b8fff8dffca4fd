package proxy_test

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"precast.dev/precast/internal/shim/proxy"
)

// wireEvent is a watch event as a client without client-go reads it.
type wireEvent struct {
	Type   string `json:"type"`
	Object struct {
		metav1.ObjectMeta `json:"metadata"`
		Code              int `json:"code"`
	} `json:"object"`
}

func (e wireEvent) String() string {
	switch e.Type {
	case "ERROR":
		return http.StatusText(e.Object.Code)
	case "ADDED":
		return "add " + versioned(&e.Object.ObjectMeta)
	}
	return e.Type
}

// watchOnce returns what a watch sends in a second, sorted, and the version of its last event.
func (r *rig) watchOnce(t *testing.T, token, path string) (events []string, last string) {
	t.Helper()
	got := exchange(t, r.front.connection(token), http.MethodGet, path+"&timeoutSeconds=1", "application/json")
	if got.code != http.StatusOK {
		t.Fatalf("%s: %v", path, got)
	}
	for line := range strings.Lines(got.body) {
		var e wireEvent
		noError(t, json.Unmarshal([]byte(line), &e))
		events, last = append(events, e.String()), e.Object.ResourceVersion
	}
	slices.Sort(events)
	return events, last
}

func (c *cluster) testOldWatchPaths(t *testing.T) {
	all := cases{}
	for path, kind := range map[string]servedKind{
		"/api/v1/watch/configmaps?":                             configMapKind,
		"/api/v1/watch/configmaps/?watch=false":                 configMapKind,
		"/apis/monitoring.coreos.com/v1/watch/servicemonitors?": customKind,
	} {
		all[path] = func(t *testing.T) {
			r := c.tenant(t, "a", "b").rig(t)
			r.moveAccess(t, nil, r.namespaces)
			want := []string{r.createKind(t, kind, r.namespaces[0], "x"), r.createKind(t, kind, r.namespaces[1], "x")}
			got, last := r.watchOnce(t, r.token, path)
			noError(t, difference(got, want))
			want = []string{r.createKind(t, kind, r.namespaces[0], "y")}
			got, _ = r.watchOnce(t, r.token, path+"&resourceVersion="+last)
			noError(t, difference(got, want))
		}
	}
	together(t, all)
}

func (c *cluster) testResumeFromObject(t *testing.T) {
	r, other := c.settledTenant(t, "a", "b").rig(t), c.tenant(t)
	for _, namespace := range r.namespaces {
		other.grant(t, namespace)
	}
	rotated, err := r.admin.CoreV1().ServiceAccounts(r.home).CreateToken(t.Context(), accountName, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	noError(t, err)
	const path = allConfigMaps + "?watch=1"
	seeds, last := r.watchOnce(t, r.token, path)
	_, first, _ := strings.Cut(seeds[0], "@")
	missed, gone := []string{r.create(t, r.namespaces[0], "missed")}, []string{"Gone"}
	// A second client gets further, and ends at the same object.
	if _, same := r.watchOnce(t, r.token, path); same != last {
		t.Fatalf("the second client ended at %s, not at %s", same, last)
	}

	from, all := "&resourceVersion="+last, cases{}
	for name, resume := range map[string]struct {
		token, path string
		want        []string
	}{
		"the first of two clients": {r.token, path + from, missed},
		"a rotated token":          {rotated.Status.Token, path + from, missed},
		"part of the snapshot":     {r.token, path + "&resourceVersion=" + first, gone},
		"another caller":           {other.token, path + from, gone},
		"another label selector":   {r.token, path + from + "&labelSelector=!x", gone},
		"another field selector":   {r.token, path + from + "&fieldSelector=metadata.name%3Dmissed", gone},
		"another resource":         {r.token, "/api/v1/secrets?watch=1" + from, gone},
	} {
		all[name] = func(t *testing.T) {
			got, _ := r.watchOnce(t, resume.token, resume.path)
			noError(t, difference(got, resume.want))
		}
	}
	together(t, all)

	r.replaceReplica(t)
	got, _ := r.watchOnce(t, r.token, path+from)
	noError(t, difference(got, gone))
}

func tokenProtocol(token string) string {
	return "base64url.bearer.authorization.k8s.io." + base64.RawURLEncoding.EncodeToString([]byte(token))
}

// dial sends the token as a subprotocol if there are others, and else as a header.
func (r *rig) dial(t *testing.T, path string, protocols ...string) *websocket.Conn {
	t.Helper()
	config, err := websocket.NewConfig(strings.Replace(r.front.server.URL, "https", "wss", 1)+path, r.front.server.URL)
	noError(t, err)
	if len(protocols) > 0 {
		config.Protocol = append([]string{tokenProtocol(r.token)}, protocols...)
	} else {
		config.Header.Set("Authorization", "Bearer "+r.token)
	}
	config.TlsConfig, err = rest.TLSConfigFor(r.connection())
	noError(t, err)
	socket, err := config.DialContext(t.Context())
	noError(t, err)
	t.Cleanup(func() { _ = socket.Close() })
	noError(t, socket.SetDeadline(time.Now().Add(longestWait)))
	return socket
}

func expectMessages(t *testing.T, socket *websocket.Conn, want ...string) (last string) {
	t.Helper()
	var got []string
	for range want {
		var e wireEvent
		noError(t, websocket.JSON.Receive(socket, &e))
		got, last = append(got, e.String()), e.Object.ResourceVersion
	}
	noError(t, difference(got, want))
	return last
}

func expectClosed(t *testing.T, socket *websocket.Conn) {
	t.Helper()
	var message string
	if err := websocket.Message.Receive(socket, &message); !errors.Is(err, io.EOF) {
		t.Fatalf("got %q, %v; want the socket closed", message, err)
	}
}

// handshake returns the response to an upgrade, and the connection for raw frames.
func (r *rig) handshake(t *testing.T, path, protocols string) (status int, protocol string, frames io.ReadWriter) {
	t.Helper()
	config, err := rest.TLSConfigFor(r.connection())
	noError(t, err)
	conn, err := tls.Dial("tcp", r.front.server.Listener.Addr().String(), config)
	noError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	noError(t, conn.SetDeadline(time.Now().Add(longestWait)))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.front.server.URL+path, nil)
	noError(t, err)
	request.Header = http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"},
		"Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="}, "Sec-Websocket-Protocol": {protocols},
	}
	noError(t, request.Write(conn))
	reader := bufio.NewReader(conn)
	response, err := http.ReadResponse(reader, request)
	noError(t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header.Get("Sec-WebSocket-Protocol"), struct {
		io.Reader
		io.Writer
	}{reader, conn}
}

func (c *cluster) testWebSocket(t *testing.T) {
	const path = allConfigMaps + "?watch=true"
	fewBookmarks := func(o *proxy.Options) { o.BookmarkInterval = time.Hour }
	together(t, cases{
		"events and resumes": func(t *testing.T) {
			r := c.tenant(t, "a", "b").rig(t, fewBookmarks)
			r.moveAccess(t, nil, r.namespaces)
			a, b := r.namespaces[0], r.namespaces[1]
			listed := []string{r.create(t, a, "listed"), r.create(t, b, "listed")}
			socket := r.dial(t, path)
			expectMessages(t, socket, listed...)
			last := expectMessages(t, socket, r.create(t, a, "read"))
			unread := r.create(t, b, "unread")
			noError(t, socket.Close())
			awaitThat(t, "the upstream watches end", func() bool { return r.back.openWatches.Load() == 0 })

			socket = r.dial(t, "/api/v1/watch/configmaps?allowWatchBookmarks=true&resourceVersion="+last, "v1.example")
			expectMessages(t, socket, unread)
			r.replaceReplica(t)
			cursor := expectMessages(t, socket, "BOOKMARK")
			expectClosed(t, socket)
			expectMessages(t, r.dial(t, path+"&resourceVersion="+cursor), r.create(t, a, "later"))

			socket = r.dial(t, path+"&resourceVersion=1")
			expectMessages(t, socket, "Gone")
			expectClosed(t, socket)
		},
		"ping and close": func(t *testing.T) {
			r := c.settledTenant(t, "a").rig(t)
			status, protocol, frames := r.handshake(t, path+"&labelSelector=absent", tokenProtocol(r.token)+", v1.example")
			if status != http.StatusSwitchingProtocols || protocol != "v1.example" {
				t.Fatalf("got %d with the subprotocol %q", status, protocol)
			}
			for _, frame := range []struct{ sent, answer string }{
				{"\x89\x82\x00\x00\x00\x00hi", "\x8a\x02hi"},
				{"\x88\x82\x00\x00\x00\x00\x03\xe8", "\x88\x02\x03\xe8"},
			} {
				_, err := io.WriteString(frames, frame.sent)
				noError(t, err)
				answer := make([]byte, len(frame.answer))
				_, err = io.ReadFull(frames, answer)
				noError(t, errors.Join(err, difference([]string{string(answer)}, []string{frame.answer})))
			}
		},
		"refusals": func(t *testing.T) {
			r := c.settledTenant(t, "a").rig(t)
			valid := tokenProtocol(r.token) + ",v1.example"
			for _, refusal := range []struct {
				path, protocols string
				want            int
			}{
				{path, tokenProtocol("unknown") + ",v1.example", http.StatusUnauthorized},
				{path, tokenProtocol(r.token), http.StatusUnauthorized},
				{"/api/v1/watch/nodes", valid, http.StatusForbidden},
				{path + "&fieldSelector=absent%3Dx", valid, http.StatusBadRequest},
			} {
				if got, _, _ := r.handshake(t, refusal.path, refusal.protocols); got != refusal.want {
					t.Errorf("%s: got %d, want %d", refusal.path, got, refusal.want)
				}
			}
		},
	})
}

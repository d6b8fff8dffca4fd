package proxy

import (
	"bytes"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/websocket"
)

// bearerProtocol is the prefix of the subprotocol that carries the token of a client that cannot set headers.
const bearerProtocol = "base64url.bearer.authorization.k8s.io."

func isWebSocket(r *http.Request) bool {
	return isUpgrade(r) && strings.EqualFold(r.Header.Get("Upgrade"), "websocket")
}

// protocolToken returns the bearer token among a WebSocket's subprotocols, if any. The API
// server sees them first, and rejects those that are malformed.
func protocolToken(r *http.Request) string {
	if !isWebSocket(r) {
		return ""
	}
	for protocol := range strings.SplitSeq(strings.Join(r.Header.Values("Sec-WebSocket-Protocol"), ","), ",") {
		if encoded, found := strings.CutPrefix(strings.TrimSpace(protocol), bearerProtocol); found {
			if token, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
				return string(token)
			}
		}
	}
	return ""
}

// chooseProtocol accepts the first subprotocol that is not a token. Any origin will do, since a browser adds no token by itself.
func chooseProtocol(config *websocket.Config, _ *http.Request) error {
	offered := slices.DeleteFunc(config.Protocol, func(protocol string) bool { return strings.HasPrefix(protocol, bearerProtocol) })
	config.Protocol = offered[:min(1, len(offered))]
	return nil
}

// socketSink sends each event as one text message.
type socketSink struct {
	socket  *websocket.Conn
	timeout time.Duration
	err     error
}

// overWebSocket upgrades the connection, runs send unless the handshake fails, and closes the socket.
func overWebSocket(w *deadlineWriter, r *http.Request, send func(client context.Context, to sink)) {
	websocket.Server{Handshake: chooseProtocol, Handler: func(socket *websocket.Conn) {
		client, left := context.WithCancel(r.Context())
		defer left()
		go func() {
			defer left()
			_, _ = io.Copy(io.Discard, socket) // Reading answers pings, and ends when the client closes.
		}()
		send(client, &socketSink{socket: socket, timeout: w.timeout})
		_ = socket.SetWriteDeadline(time.Now().Add(w.timeout))
		_ = socket.Close()
	}}.ServeHTTP(w.ResponseWriter, r)
}

func (s *socketSink) send(pieces ...[]byte) {
	if s.err != nil {
		return
	}
	message := bytes.Join(pieces, nil)
	_ = s.socket.SetWriteDeadline(time.Now().Add(s.timeout * time.Duration(1+len(message)/writeChunk)))
	if _, s.err = s.socket.Write(message); s.err == nil {
		_ = s.socket.SetWriteDeadline(time.Time{}) // A pong may be due at any later time.
	}
}

func (s *socketSink) FlushError() error { return s.err }

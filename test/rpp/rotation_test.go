package rpp_test

import (
	"net/http"
	"testing"

	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/shim/rpp/rpptest"
)

func testRotation(t *testing.T, s *site) {
	t.Run("during discovery", func(t *testing.T) {
		master := s.proxy(t, nil)
		s.publish(t, s.ca.PEM, "", master.Addr)
		config, _ := beforeRead(s.user, "pods", func(int32, *http.Request) { s.publish(t, master.CA(), "", master.Addr) })
		noError(t, pullLayer(t, connected(t, config, rpp.Options{})))
	})
	t.Run("a 401 on reading again stops discovery", func(t *testing.T) {
		s.publish(t, s.ca.PEM, "", s.proxy(t, nil).Addr)
		config, _ := beforeRead(s.user, "configmaps", func(count int32, r *http.Request) {
			if count == 2 {
				r.Header.Set("Authorization", "Bearer expired")
			}
		})
		_, err := rpp.Connect(t.Context(), config, rpp.Options{})
		failsWith(t, err, rpp.ErrUnauthorized)
	})
	for _, c := range []struct {
		name, publishes string
		pinned, public  bool
		works           bool
		reads, pulls    int32
	}{
		{name: "between discovery and pull", publishes: "new", works: true, reads: 2, pulls: 2},
		{name: "no retry with the same bundle", publishes: "old", reads: 2, pulls: 1},
		{name: "one retry only", publishes: "unrelated", reads: 2, pulls: 2},
		{name: "not with a CA file", publishes: "new", pinned: true, reads: 1, pulls: 1},
		{name: "not for the public endpoint", publishes: "new", public: true, reads: 1, pulls: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			server, opts := s.proxy(t, s.ca), rpp.Options{}
			s.publish(t, s.ca.PEM, "", server.Addr)
			if c.public {
				s.publish(t, s.ca.PEM, server.URL)
				opts.SystemRoots = rootsOf(s.ca.PEM)
			} else if c.pinned {
				opts.CAFile = tempFile(t, s.ca.PEM)
			}
			config, reads := beforeRead(s.user, "configmaps", nil)
			config, pulls := beforeRead(config, "images", nil)
			client := connected(t, config, opts)
			bundles := map[string][]byte{"old": s.ca.PEM, "new": server.Rotate(), "unrelated": rpptest.NewCA(t).PEM}
			s.publish(t, bundles[c.publishes], "", server.Addr)
			if err := pullLayer(t, client); c.works {
				noError(t, err)
			} else {
				failsWith(t, err, nil, "failed to verify certificate")
			}
			if reads.Load() != c.reads || pulls.Load() != c.pulls {
				t.Errorf("%d reads and %d pulls, want %d and %d", reads.Load(), pulls.Load(), c.reads, c.pulls)
			}
		})
	}
}

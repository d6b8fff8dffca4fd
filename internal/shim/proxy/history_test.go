package proxy

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/watch"
	clocktesting "k8s.io/utils/clock/testing"
)

var twoNamespaces = set{"a", "b"}

func added(index int, version uint64) event {
	return event{index: index, kind: watch.Added, version: version}
}

// play runs a watch from version 1 to its clean end.
func play(h *history, about topic, events ...event) {
	t := h.trail(about, twoNamespaces)
	t.cursor = cursorAt(1, twoNamespaces)
	for _, e := range events {
		t.advance(e)
	}
	t.end(nil)
}

// expectResume runs a watch from version to its clean end. A nil cursor stands for 410.
func expectResume(t *testing.T, h *history, version string, want cursor, events ...event) {
	t.Helper()
	resumed := h.trail(topic{}, twoNamespaces)
	defer resumed.end(nil)
	if err := resumed.resume(version); isExpired(err) != (want == nil) || !slices.Equal(resumed.cursor, want) {
		t.Fatalf("from %s: got %v, %v; want %v", version, resumed.cursor, err, want)
	}
	for _, e := range events {
		resumed.advance(e)
	}
}

func TestHistory(t *testing.T) {
	bookmark := event{index: 1, kind: watch.Bookmark, version: 50}
	for name, run := range map[string]func(*testing.T, *history, *clocktesting.FakeClock){
		"any event that was sent, and no other": func(t *testing.T, h *history, _ *clocktesting.FakeClock) {
			play(h, topic{}, added(0, 9), added(1, 5), added(1, 7))
			play(h, topic{1}, added(0, 8))
			expectResume(t, h, "7", cursor{9, 7})
			expectResume(t, h, "9", cursor{9, 1})
			expectResume(t, h, "8", nil)
		},
		"idle watches keep a version alive": func(t *testing.T, h *history, now *clocktesting.FakeClock) {
			play(h, topic{}, added(0, 9))
			expectResume(t, h, "9", cursor{9, 1}, bookmark)
			for range 3 {
				now.Step(markLifetime - time.Second)
				expectResume(t, h, "9", cursor{9, 50})
			}
			now.Step(markLifetime + time.Second)
			expectResume(t, h, "9", nil)
		},
		"and a list's cursor": func(t *testing.T, h *history, _ *clocktesting.FakeClock) {
			listed := cursor{3, 3}.encode(twoNamespaces)
			expectResume(t, h, listed, cursor{3, 3}, bookmark)
			expectResume(t, h, listed, cursor{3, 50})
		},
		"a bookmark does not skip an unread event": func(t *testing.T, h *history, _ *clocktesting.FakeClock) {
			play(h, topic{}, added(0, 9), added(1, 10), bookmark)
			expectResume(t, h, "9", cursor{9, 1})
		},
		"a cut after a long silence": func(t *testing.T, h *history, now *clocktesting.FakeClock) {
			play(h, topic{}, added(0, 9))
			open := h.trail(topic{}, twoNamespaces)
			if err := open.resume("9"); err != nil {
				t.Fatal(err)
			}
			now.Step(3 * markLifetime)
			open.advance(added(1, 10))
			expectResume(t, h, "9", cursor{9, 1})
		},
		"two orders repeat events, but not for ever": func(t *testing.T, h *history, now *clocktesting.FakeClock) {
			play(h, topic{}, added(0, 5), added(1, 6))
			play(h, topic{}, added(1, 6), added(0, 5))
			for range 3 {
				now.Step(markLifetime * 3 / 10)
				expectResume(t, h, "5", cursor{5, 1}, added(1, 6))
				expectResume(t, h, "6", cursor{1, 6}, added(0, 5))
			}
			now.Step(markLifetime * 3 / 10)
			expectResume(t, h, "5", cursor{5, 6})
		},
		"another set expires once": func(t *testing.T, h *history, _ *clocktesting.FakeClock) {
			before := h.trail(topic{}, set{"a"})
			before.cursor = cursor{1}
			before.advance(added(0, 5))
			before.end(nil)
			play(h, topic{}, added(0, 5))
			expectResume(t, h, "5", nil)
			play(h, topic{}, added(0, 5))
			expectResume(t, h, "5", cursor{5, 1})
		},
		"a busy topic stays in the budget and spares a quiet one": func(t *testing.T, h *history, _ *clocktesting.FakeClock) {
			h.budget = 10 * markBytes
			play(h, topic{}, added(0, 5))
			var burst []event
			for version := range uint64(1000) {
				burst = append(burst, added(0, 10+version))
			}
			play(h, topic{1}, burst...)
			if len(h.marks) > 10 {
				t.Errorf("%d marks are kept", len(h.marks))
			}
			expectResume(t, h, "5", cursor{5, 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			now := clocktesting.NewFakeClock(time.Unix(1e9, 0))
			run(t, newHistory(historyBytes, now), now)
		})
	}
}

// Three clients of one topic get the namespaces in random orders, and stop reading at random events.
func TestHistoryLosesNoEvent(t *testing.T) {
	const lastVersion = 40 // Even versions are events in a, odd ones in b.
	for seed := range uint64(400) {
		random, budget := rand.New(rand.NewPCG(seed, 0)), historyBytes
		if seed%2 == 1 {
			budget = random.IntN(20) * markBytes
		}
		h := newHistory(budget, clocktesting.NewFakeClock(time.Unix(1e9, 0)))
		listed := cursor{2, 3}.encode(twoNamespaces)
		versions, read := []string{listed, listed, listed}, []cursor{{2, 3}, {2, 3}, {2, 3}}
		for range 40 {
			client := random.IntN(len(versions))
			stream := h.trail(topic{}, twoNamespaces)
			if err := stream.resume(versions[client]); err != nil {
				if budget == historyBytes {
					t.Fatalf("seed %d: %v", seed, err)
				}
				versions[client], read[client] = listed, cursor{2, 3}
				continue
			}
			reads := random.IntN(8)
			for sent := range random.IntN(8) {
				i := random.IntN(2)
				e := added(i, stream.cursor[i]+2)
				if e.version > lastVersion {
					continue
				}
				if stream.advance(e); sent >= reads {
					continue
				}
				if e.version > read[client][i]+2 {
					t.Fatalf("seed %d: got version %d after %d", seed, e.version, read[client][i])
				}
				versions[client], read[client][i] = formatVersion(e.version), max(read[client][i], e.version)
			}
			stream.end(nil)
		}
	}
}

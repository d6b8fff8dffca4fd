package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A move has two streams of one set. Going from either to the other creates, changes and prunes
// objects, and takes the set out of one namespace into another. Only the second has a ServiceMonitor.
type move struct {
	sealedFleet
	managers, sides [2]string
}

func newMove() move {
	GinkgoHelper()
	cleanUpRollouts()
	m := move{sealedFleet: newSealedFleet()}
	for side := range m.sides {
		f := m.sealedFleet
		f.ServiceMonitor = side == 1
		m.managers[side] = rolloutManager(newNamespace(), "{namespaceScoped: true}")
		m.sides[side] = f.ofRevision(fmt.Sprint(side), 2+2*side, m.managers[side])
	}
	return m
}

// start begins a run towards a side.
func (m move) start(kubeconfig string, side int) process {
	GinkgoHelper()
	m.retire(2 + 2*side)
	return startShim(kubeconfig, m.sides[side], "apply", "--prune", "--max-prune=20")
}

func (m move) expectAt(side int) {
	GinkgoHelper()
	expectExactly(m.sides[side], m.sides[1-side])
	Expect(deployments(m.Namespace)).To(And(HaveLen(2+2*side), HaveEach(HaveField("Spec.Template.Labels", HaveKeyWithValue("revision", fmt.Sprint(side))))))
}

func (m move) goTo(side int) {
	GinkgoHelper()
	m.start(adminKubeconfig, side).wait().exits(0)
	m.expectAt(side)
}

// forwardUnheard lets the server act on a request, whatever becomes of the client. A watch would never end, and is dropped.
func forwardUnheard(r *http.Request, server http.Handler) *httptest.ResponseRecorder {
	reply := httptest.NewRecorder()
	if !r.URL.Query().Has("watch") {
		server.ServeHTTP(reply, r.WithContext(context.WithoutCancel(r.Context())))
	}
	return reply
}

// killAt runs towards a side, and kills the shim at a request, counted from its first write.
// It returns how many requests it counted, once the server has finished them.
func (m move) killAt(side, request int, afterForwarding bool) (counted int) {
	GinkgoHelper()
	var oneAtATime sync.Mutex
	started := make(chan process, 1)
	proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.URL.Query().Has("watch") {
			server.ServeHTTP(w, r)
			return
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		if counted == request {
			return // The shim is dead.
		}
		if counted > 0 || isWrite(r) {
			counted++
		}
		if counted < request {
			server.ServeHTTP(w, r)
			return
		}
		if afterForwarding {
			forwardUnheard(r, server)
		}
		<-(<-started).Kill().Exited
	})
	run := m.start(proxy.Kubeconfig, side)
	started <- run
	out := run.wait()
	oneAtATime.Lock()
	defer oneAtATime.Unlock()
	if counted < request {
		out.exits(0)
	}
	return counted
}

func answerWith(w http.ResponseWriter, code int, reason metav1.StatusReason) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(metav1.Status{ // The client may be gone.
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: int32(code), Reason: reason, Message: "injected fault",
	})
}

var networkFaults = []hook{
	func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		answerWith(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
	},
	func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		answerWith(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	},
	func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		forwardUnheard(r, server)
		answerWith(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	},
	func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) },
	func(_ http.ResponseWriter, r *http.Request, server http.Handler) {
		forwardUnheard(r, server)
		panic(http.ErrAbortHandler)
	},
	func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		reply := forwardUnheard(r, server)
		w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Next(reply.Body.Len() / 2))
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	},
}

func isMemberWrite(r *http.Request) bool {
	return isWrite(r) && !strings.HasSuffix(r.URL.Path, "/configmaps/fleet") && !strings.HasSuffix(r.URL.Path, "/configmaps")
}

var _ = Describe("a run that meets trouble", func() {
	var m move
	BeforeEach(func() { m = newMove() })

	It("converges and orphans nothing after kill -9 at 20 seeded points", func() {
		const points, never = 20, 1 << 30
		m.goTo(0)
		var requests [2]int
		requests[1], requests[0] = m.killAt(1, never, false), m.killAt(0, never, false)
		m.expectAt(0)

		random, at := rand.New(rand.NewPCG(1, 2)), 0
		for point := range points {
			// One point falls in each twentieth of a run, so that every phase is hit.
			side := 1 - at
			request := 1 + (point*requests[side]+random.IntN(requests[side]))/points
			afterForwarding := random.IntN(2) == 0
			at = random.IntN(2)
			By(fmt.Sprintf("dying on the way to side %d at request %d of %d (forwarded: %t), then going to side %d", side, request, requests[side], afterForwarding, at))
			Expect(m.killAt(side, request, afterForwarding)).To(Equal(request), "the run ended before the kill")
			m.goTo(at)
		}
		shim(m.sides[at], "diff", "--prune").exits(0)
	})

	It("orphans nothing when the very first run is killed", func() {
		m.killAt(1, 14, true)
		Expect(survivorsOf(m.sides[1])).NotTo(BeEmpty())
		m.goTo(0)
	})

	It("fails on a refused delete, goes on with the others, and deletes it the next time", func() {
		m.goTo(1)
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, "/servicemonitors/") {
				answerWith(w, http.StatusForbidden, metav1.StatusReasonForbidden)
				return
			}
			server.ServeHTTP(w, r)
		})
		m.start(proxy.Kubeconfig, 0).wait().exits(1).says("ServiceMonitor", "injected fault")
		Expect(survivorsOf(m.sides[:]...)).To(And(ContainElement(HavePrefix("ServiceMonitor/")), HaveLen(len(generatedIn(m.sides[0]))+1)))
		m.goTo(0)
	})

	It("prunes nothing after a failed write", func() {
		m.goTo(0)
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if isWrite(r) && strings.Contains(r.URL.Path, "/services") {
				answerWith(w, http.StatusForbidden, metav1.StatusReasonForbidden)
				return
			}
			server.ServeHTTP(w, r)
		})
		m.start(proxy.Kubeconfig, 1).wait().exits(1)
		Expect(proxy.writes()).NotTo(ContainElement(HavePrefix("DELETE")))
		m.goTo(0)
	})

	It("gets through seeded 429s, 500s and cut connections without a rerun", func() {
		var mutex sync.Mutex
		random, injected := rand.New(rand.NewPCG(1, 1)), map[int]bool{}
		choose := func() (int, bool) {
			mutex.Lock()
			defer mutex.Unlock()
			i := random.IntN(4 * len(networkFaults))
			if i < len(networkFaults) {
				injected[i] = true
			}
			return i, i < len(networkFaults)
		}
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if i, isFault := choose(); isFault {
				networkFaults[i](w, r, server)
			} else {
				server.ServeHTTP(w, r)
			}
		})
		for _, side := range []int{1, 0} {
			m.start(proxy.Kubeconfig, side).wait().exits(0)
			m.expectAt(side)
			Expect(must(m.record()).Annotations).NotTo(HaveKey("precast.dev/lock"))
		}
		m.retire(0)
		proxy.shim(m.sides[0], "delete").exits(0)
		Expect(survivorsOf(m.sides[:]...)).To(BeEmpty())
		Expect(exists(m.record())).To(BeFalse())
		mutex.Lock()
		defer mutex.Unlock()
		Expect(injected).To(HaveLen(len(networkFaults)))
	})

	It("knows its own write to the record when every other reply is lost", func() {
		var writes atomic.Int32
		proxy := intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			if isWrite(r) && !isMemberWrite(r) && writes.Add(1)%2 == 1 {
				forwardUnheard(r, server)
				panic(http.ErrAbortHandler)
			}
			server.ServeHTTP(w, r)
		})
		for _, side := range []int{1, 0} {
			m.start(proxy.Kubeconfig, side).wait().exits(0)
			m.expectAt(side)
			Expect(must(m.record()).Annotations).NotTo(HaveKey("precast.dev/lock"))
		}
	})

	Describe("with another run on the same set", func() {
		// held starts a run towards side 1, and holds its writes back until release is called.
		held := func() (run process, proxy *interceptor, release func()) {
			arrived, gate := make(chan struct{}), make(chan struct{})
			arrive := sync.OnceFunc(func() { close(arrived) })
			proxy = intercept(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				if isMemberWrite(r) {
					arrive()
					<-gate
				}
				server.ServeHTTP(w, r)
			})
			release = sync.OnceFunc(func() { close(gate) })
			DeferCleanup(release)
			run = m.start(proxy.Kubeconfig, 1)
			Eventually(arrived).Should(BeClosed())
			return run, proxy, release
		}
		// grown is side 0 with an agent that neither side has.
		var grown string
		BeforeEach(func() {
			m.goTo(0)
			grown = m.ofRevision("0", 5, m.managers[0])
		})

		It("waits for it, and then plans afresh", func() {
			first, _, release := held()
			proxy := intercept(nil)
			second := startShim(proxy.Kubeconfig, grown, "apply", "--prune", "--max-prune=20")
			Eventually(proxy.readsOf).WithArguments(m.Set).Should(BeNumerically(">", 2), "it polls the record")
			Expect(proxy.writes()).To(BeEmpty())
			release()
			first.wait().exits(0)
			second.wait().exits(0)
			expectExactly(grown, m.sides[:]...)
		})

		It("prunes nothing once it has stalled and lost the lock", func() {
			first, proxy, release := held()
			first.Signal(syscall.SIGSTOP)
			applied(grown, "--prune", "--max-prune=20")
			record := must(m.record())
			release()
			first.Signal(syscall.SIGCONT)
			first.wait().exits(1).says("lock")
			Expect(proxy.writes()).NotTo(ContainElement(HavePrefix("DELETE")))
			Expect(m.record()).To(Equal(record))
			expectExactly(grown)

			By("finding what its last requests made")
			Expect(record.Annotations["applyset.kubernetes.io/contains-group-kinds"]).To(ContainSubstring("ServiceMonitor"))
			applied(grown, "--prune", "--max-prune=20")
			expectExactly(grown, m.sides[:]...)
		})
	})
})

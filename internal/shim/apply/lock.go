package apply

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/shim/kube"
)

// A run that writes holds its set by an annotation on the record, and renews it.
// Each side times the lease by its own clock alone.
const (
	lockAnnotation = "precast.dev/lock"
	lease          = 15 * time.Second
	renewal        = lease / 5
	// trusted is how long after a renewal the holder goes on: well short of when another run may take the lock.
	trusted = lease - renewal
)

var (
	errOvertaken = errors.New("another run has changed the set's record")
	errLockLost  = errors.New("this run lost its lock on the set, and stopped; run it again")
)

type holder struct {
	Run string `json:"run"`
	// Machine is equal for processes that see each other's PIDs.
	Machine  string `json:"machine,omitempty"`
	Host     string `json:"host"`
	PID      int    `json:"pid"`
	Renewals int    `json:"renewals"`
}

type lock struct {
	holder
	renewed atomic.Pointer[time.Time]
	// taken says that another run still had it, whose last requests may yet reach the server.
	taken bool
}

var thisMachine = sync.OnceValue(func() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	pids, pidsErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || pidsErr != nil {
		return ""
	}
	return shortDigest([]byte(strings.TrimSpace(string(boot)) + pids))
})

// isDead spares the run after a kill from waiting out the lease.
func (h holder) isDead() bool {
	if h.Machine == "" || h.Machine != thisMachine() {
		return false
	}
	process, err := os.FindProcess(h.PID)
	return err == nil && errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
}

func (rec *record) holder() (h holder) {
	_ = json.Unmarshal([]byte(rec.annotation(lockAnnotation)), &h) // What cannot be read still has to expire.
	return h
}

func (r *run) awaitUnlocked(ctx context.Context) error {
	start, seen, seenAt := time.Now(), "", time.Now()
	for {
		held := r.record.annotation(lockAnnotation)
		if held != seen {
			seen, seenAt = held, time.Now()
		}
		other := r.record.holder()
		if held == "" || other.isDead() || time.Since(seenAt) > lease {
			return nil
		}
		if time.Since(start) > max(r.Timeout, 2*lease) {
			return fmt.Errorf("another run (process %d on %s) still holds the set %s; nothing was written", other.PID, other.Host, r.record.name.Name)
		}
		r.counter("waiting for another run on this set", 1)()
		if err := errors.Join(kube.Sleep(ctx, pollInterval), r.record.read(ctx, r.client)); err != nil {
			return err
		}
	}
}

// locked writes under the set's lock. Taking the lock also widens the record, before any member is made.
func (r *run) locked(ctx context.Context, write func(*run, context.Context) error) error {
	if r.record == nil {
		return write(r, ctx)
	}
	if namespace := r.namespaceStep(r.record.name.Namespace); namespace != nil && namespace.action == Created {
		r.writeStep(ctx, namespace)
	}
	host, _ := os.Hostname() // It is only for people to read.
	r.record.lock.holder = holder{Run: rand.Text(), Machine: thisMachine(), Host: host, PID: os.Getpid()}
	r.record.lock.taken = r.record.annotation(lockAnnotation) != ""
	wide := r.extent(false)
	if err := r.renew(ctx, wide); err != nil {
		return err
	}

	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	finished := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() { lose(r.keepRenewing(held, wide, finished)) })
	err := write(r, held)
	close(finished)
	renewer.Wait()

	// The lock is given back even after an interrupt.
	releasing, stop := context.WithTimeout(context.WithoutCancel(ctx), lease)
	defer stop()
	return errors.Join(err, r.release(releasing))
}

func (r *run) keepRenewing(ctx context.Context, e extent, finished <-chan struct{}) error {
	for {
		select {
		case <-finished:
			return nil
		case <-time.After(renewal):
		}
		// A renewal that hangs or is retried must not let the run's other requests outlast the lease.
		inTime, stop := context.WithDeadline(ctx, r.record.lock.expiry())
		err := r.renew(inTime, e)
		stop()
		if errors.Is(err, errOvertaken) || !r.holdsLock() {
			return errLockLost
		}
	}
}

func (l *lock) expiry() time.Time { return l.renewed.Load().Add(trusted) }

// holdsLock does not rely on the renewer, which may not have woken yet after this process was suspended.
func (r *run) holdsLock() bool {
	return r.record == nil || time.Now().Before(r.record.lock.expiry())
}

func (r *run) renew(ctx context.Context, e extent) error {
	asked := time.Now()
	r.record.lock.Renewals++
	text, _ := json.Marshal(r.record.lock.holder) // It holds only text and numbers.
	err := r.saveRecord(ctx, func() body {
		b := r.recordFor(e)
		b.set(string(text), "metadata", "annotations", lockAnnotation)
		return b
	})
	if err == nil {
		r.record.lock.renewed.Store(&asked)
	}
	return err
}

func (r *run) release(ctx context.Context) error {
	if r.record.holder().Run != r.record.lock.Run {
		return nil // The record is another run's by now, and the loss has been reported.
	}
	var err error
	if r.deleting && len(r.membersLeft(r.record)) == 0 {
		err = r.client.Delete(ctx, kube.ConfigMaps, r.record.live)
	} else {
		err = r.saveRecord(ctx, func() body { return r.recordFor(r.extent(r.Prune && !r.record.lock.taken)) })
	}
	if errors.Is(err, errOvertaken) {
		return nil // Either the release was repeated, or the loss has been reported.
	}
	return err
}

// saveRecord writes the record if no other run has since this one last saw it.
func (r *run) saveRecord(ctx context.Context, content func() body) error {
	rec, client := r.record, r.client.Objects(kube.ConfigMaps, r.record.name.Namespace)
	for {
		saved, err := kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
			if rec.live == nil {
				return client.Create(ctx, &unstructured.Unstructured{Object: content()}, metav1.CreateOptions{FieldManager: kube.FieldManager})
			}
			return client.Update(ctx, &unstructured.Unstructured{Object: content()}, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		})
		switch {
		case err == nil:
			rec.live = saved
			return nil
		case !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && (rec.live == nil || !apierrors.IsNotFound(err)):
			return fmt.Errorf("writing the set's record: %w", err)
		}
		// The change may be this run's own, whose reply was lost.
		if err := rec.read(ctx, r.client); err != nil {
			return err
		} else if rec.holder().Run != rec.lock.Run {
			return errOvertaken
		}
	}
}

// delete is the only way in which a run deletes an object, and needs the lock.
func (r *run) delete(ctx context.Context, resource kube.Resource, seen metav1.Object) error {
	if !r.holdsLock() {
		return errLockLost
	}
	return r.client.Delete(ctx, resource, seen)
}

package record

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

// The lock is a lease in an annotation on the record. Each side times it by its own clock alone.
const (
	lockAnnotation = "precast.dev/lock"
	leaseDuration  = 15 * time.Second
	renewPeriod    = leaseDuration / 5
	// renewDeadline is how long after a renewal the holder goes on: well short of when another run may take the lock.
	renewDeadline = leaseDuration - renewPeriod
)

var (
	// ErrChanged says that the lock was not taken, and that the plan may be out of date.
	ErrChanged = errors.New("another run has changed the set's record")
	// ErrLockLost says that the lease ran out during a run.
	ErrLockLost = errors.New("this run lost its lock on the set, and stopped; run it again")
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
	expiry atomic.Pointer[time.Time]
	// stolen says that another run still had it, whose last requests may yet reach the server.
	stolen bool
}

var thisMachine = sync.OnceValue(func() string {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	pids, pidsErr := os.Readlink("/proc/self/ns/pid")
	if bootErr != nil || pidsErr != nil {
		return ""
	}
	return kube.Digest([]byte(strings.TrimSpace(string(boot)) + pids))
})

func (r *Record) holder() (h holder) {
	_ = json.Unmarshal([]byte(r.annotation(lockAnnotation)), &h) // What cannot be read still has to expire.
	return h
}

// isLocked is false if the holder was a process of this machine that has ended, so a rerun after a kill need not wait.
func (r *Record) isLocked() bool {
	if h := r.holder(); h.Machine != "" && h.Machine == thisMachine() {
		process, err := os.FindProcess(h.PID)
		return err != nil || !errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone)
	}
	return r.annotation(lockAnnotation) != ""
}

// AwaitUnlocked reads the record until its lock is released or has expired. It calls waiting before each pause.
func (r *Record) AwaitUnlocked(ctx context.Context, client *kube.Client, timeout time.Duration, waiting func()) error {
	for start, seen, seenAt := time.Now(), "", time.Now(); r.isLocked(); {
		if held := r.annotation(lockAnnotation); held != seen {
			seen, seenAt = held, time.Now()
		} else if time.Since(seenAt) > leaseDuration {
			break
		}
		if other := r.holder(); time.Since(start) > max(timeout, 2*leaseDuration) {
			return fmt.Errorf("another run (process %d on %s) still holds the set %s; nothing was written", other.PID, other.Host, r.Name.Name)
		}
		waiting()
		if err := errors.Join(kube.Sleep(ctx, kube.PollInterval), r.Read(ctx, client)); err != nil {
			return err
		}
	}
	return nil
}

// WithLock calls write under the set's lock. Taking the lock widens the record, before any member is created.
// Releasing it stores the contents that write returns, or deletes the record if those are nil.
func (r *Record) WithLock(ctx context.Context, client *kube.Client, before Contents, write func(context.Context) (*Contents, error)) error {
	host, _ := os.Hostname() // It is only for people to read.
	r.lock.holder = holder{Run: rand.Text(), Machine: thisMachine(), Host: host, PID: os.Getpid()}
	r.lock.stolen, before.Complete = r.annotation(lockAnnotation) != "", false
	if err := r.renew(ctx, client, before); err != nil {
		return err
	}

	held, lose := context.WithCancelCause(ctx)
	defer lose(nil)
	finished := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() { lose(r.keepRenewing(held, client, before, finished)) })
	after, err := write(held)
	close(finished)
	renewer.Wait()

	// The lock is released even after an interrupt.
	releasing, stop := context.WithTimeout(context.WithoutCancel(ctx), leaseDuration)
	defer stop()
	return errors.Join(err, r.release(releasing, client, after))
}

// HoldsLock does not rely on the renewer, which may not have woken yet after this process was suspended.
func (r *Record) HoldsLock() bool { return time.Now().Before(*r.lock.expiry.Load()) }

func (r *Record) keepRenewing(ctx context.Context, client *kube.Client, c Contents, finished <-chan struct{}) error {
	for {
		select {
		case <-finished:
			return nil
		case <-time.After(renewPeriod):
		}
		// A renewal that hangs or is retried must not let the run's other requests outlast the lease.
		inTime, stop := context.WithDeadline(ctx, *r.lock.expiry.Load())
		err := r.renew(inTime, client, c)
		stop()
		if errors.Is(err, ErrChanged) || !r.HoldsLock() {
			return ErrLockLost
		}
	}
}

func (r *Record) renew(ctx context.Context, client *kube.Client, c Contents) error {
	expiry := time.Now().Add(renewDeadline)
	r.lock.Renewals++
	text, _ := json.Marshal(r.lock.holder) // It holds only text and numbers.
	err := r.save(ctx, client, c, string(text))
	if err == nil {
		r.lock.expiry.Store(&expiry)
	}
	return err
}

func (r *Record) release(ctx context.Context, client *kube.Client, c *Contents) error {
	if r.holder().Run != r.lock.Run {
		return nil // The record is another run's by now, and the loss has been reported.
	} else if c == nil {
		return r.delete(ctx, client)
	}
	c.Complete = c.Complete && !r.lock.stolen
	if err := r.save(ctx, client, *c, ""); !errors.Is(err, ErrChanged) {
		return err
	}
	return nil // Either the release was repeated, or the loss has been reported.
}

func (r *Record) delete(ctx context.Context, client *kube.Client) error {
	return client.Delete(ctx, kube.ConfigMaps, &unstructured.Unstructured{Object: r.Live})
}

// save writes the record, unless another run has since this one last saw it.
func (r *Record) save(ctx context.Context, client *kube.Client, c Contents, holder string) error {
	for configMaps := client.Objects(kube.ConfigMaps, r.Name.Namespace); ; {
		saved, err := kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
			desired := &unstructured.Unstructured{Object: r.desired(c, holder)}
			if r.Live == nil {
				return configMaps.Create(ctx, desired, metav1.CreateOptions{FieldManager: kube.FieldManager})
			}
			return configMaps.Update(ctx, desired, metav1.UpdateOptions{FieldManager: kube.FieldManager})
		})
		switch {
		case err == nil:
			r.Live = saved.Object
			return nil
		case !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) && (r.Live == nil || !apierrors.IsNotFound(err)):
			return fmt.Errorf("writing the set's record: %w", err)
		}
		// The change may be this run's own, whose reply was lost.
		if err := r.Read(ctx, client); err != nil {
			return err
		} else if r.holder().Run != r.lock.Run {
			return ErrChanged
		}
	}
}

// DeleteIfEmpty deletes a record of another shard count that has no members left, and reports whether it did.
// It reads afresh, so the last of several concurrent shards sees what the others took. It needs no lock:
// a run writes its record before any member, and the deletion is guarded by resourceVersion.
func (r *Record) DeleteIfEmpty(ctx context.Context, client *kube.Client) (bool, error) {
	if err := r.Read(ctx, client); err != nil || r.Live == nil || !r.IsOutdated() {
		return false, err
	}
	if members, err := ListMembers(ctx, client, r); err != nil || len(members) > 0 {
		return false, err
	}
	// Only time tells a lock that is being renewed from one that a killed run has left.
	for start := time.Now(); r.isLocked() && time.Since(start) <= leaseDuration; {
		if err := kube.Sleep(ctx, kube.PollInterval); err != nil {
			return false, err
		}
		live, err := client.GetMetadata(ctx, kube.ConfigMaps, r.Name.Namespace, r.Name.Name)
		if err != nil || live == nil || live.ResourceVersion != r.Live.Text("metadata", "resourceVersion") {
			return false, err
		}
	}
	return true, r.delete(ctx, client)
}

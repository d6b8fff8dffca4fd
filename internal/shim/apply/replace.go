package apply

import (
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/shim/kube"
)

func (r *run) planReplacement(ctx context.Context, s *step, field string, live *unstructured.Unstructured) {
	b := parseBody(s.body)
	b.remove("metadata", "uid")
	s.body = b.json()
	if r.ShowChanges {
		s.changes = where(describeChanges(s.id, live.Object, b), func(line string) bool { return line[0] != '-' || isUnder(line, field) })
	}
	switch {
	case s.Agent != nil && hasManager(live, kube.SveltosManager):
		s.set(Failed, "its %s differs, and Sveltos breaks if its agent is deleted; let Sveltos make it again", field)
	case !r.Replace && !r.ShowChanges:
		s.set(Failed, "its %s differs, and cannot be changed; pass --replace to delete and create it", field)
	default:
		// The server validates and admits a new object before it finds the name taken.
		_, err := kube.Retry(ctx, func() (*unstructured.Unstructured, error) {
			return r.client.Objects(s.Resource, s.id.Namespace).Create(ctx, &unstructured.Unstructured{Object: b},
				metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: kube.FieldManager, FieldValidation: metav1.FieldValidationStrict})
		})
		if s.set(Replaced, "its %s differs", field); err != nil && !apierrors.IsAlreadyExists(err) {
			s.set(Failed, "its replacement is invalid, so it stays: %v", err)
		}
		s.change = shortDigest([]byte(field))
	}
}

func isUnder(change, field string) bool { return strings.HasPrefix(change[len("- "):], field) }

// deleteAndWait returns once the object that was seen is gone.
func (r *run) deleteAndWait(ctx context.Context, resource kube.Resource, seen *metav1.PartialObjectMetadata) error {
	for deadline := time.Now().Add(r.Timeout); ; {
		current, err := r.client.GetMetadata(ctx, resource, seen.Namespace, seen.Name)
		switch {
		case err != nil || current == nil || current.UID != seen.UID:
			return err
		case time.Now().After(deadline):
			return fmt.Errorf("it is still there after %s, with the finalizers %v", r.Timeout, current.Finalizers)
		case current.DeletionTimestamp == nil:
			err = r.delete(ctx, resource, current)
		default:
			err = kube.Sleep(ctx, pollInterval)
		}
		if err != nil && !apierrors.IsConflict(err) {
			return err
		}
	}
}

package apply

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// Located is an object of a stream and what the cluster has of it.
type Located struct {
	*Item
	Resource kube.Resource
	// Live is nil if there is no such object. An agent's may have another name.
	Live *metav1.PartialObjectMetadata
}

// step is the plan for one object, and then its outcome.
type step struct {
	Located
	// id is where the object is in the cluster.
	id object.ID
	// twin is precast's own copy of an agent that Sveltos has made as well.
	twin *metav1.PartialObjectMetadata

	action    Action
	message   string
	conflicts []Conflict
	changes   []string
	// refused says that the failure was foreseen, and so stops the run before any write.
	refused     bool
	done, ready bool
	// shared says that the object is an override that another set owns.
	shared bool

	// body is what is sent.
	body []byte
	// change is equal for workloads whose pod templates change alike.
	change string
}

// writes is true for a twin's removal even beside a conflict, since two agents stall Sveltos.
func (s *step) writes() bool { return s.action.IsWrite() || s.twin != nil && s.action != Failed }

// isServed is false for a kind whose CRD is missing, or is yet to be applied.
func (s *step) isServed() bool { return s.Resource.Kind != "" }

func (s *step) set(action Action, format string, args ...any) {
	s.action, s.message = action, fmt.Sprintf(format, args...)
}

func (s *step) refuse(format string, args ...any) {
	s.set(Failed, format, args...)
	s.refused = true
}

const conflictAdvice = "another manager holds fields with other values; change them there, or pass --force-conflicts"

var managerInMessage = regexp.MustCompile(`"([^"]*)"`)

// fail records the server's answer, and tells a conflict over fields from the rest.
func (s *step) fail(err error) {
	s.set(Failed, "%v", err)
	var status apierrors.APIStatus
	if !errors.As(err, &status) || status.Status().Details == nil {
		return
	}
	for _, cause := range status.Status().Details.Causes {
		if match := managerInMessage.FindStringSubmatch(cause.Message); match != nil && cause.Type == metav1.CauseTypeFieldManagerConflict {
			s.action, s.message = Conflicted, conflictAdvice
			s.conflicts = append(s.conflicts, Conflict{Manager: match[1], Field: cause.Field})
		}
	}
}

func (s *step) result(dryRun bool) Result {
	result := Result{Object: s.id, Source: s.Source, Action: s.action, Message: s.message, Conflicts: s.conflicts, Changes: s.changes, Traits: s.Traits}
	switch {
	case s.action.IsWrite() && !s.done && !dryRun:
		result.Action, result.Message = Skipped, "the run stopped before it"
	case len(s.conflicts) > 0 && !s.action.IsFailure():
		result.Action, result.Message = Conflicted, "precast holds its additions, but Sveltos sets these fields otherwise; align its configuration with precast's"
	}
	return result
}

func (s *step) failed() bool { return s.action.IsFailure() || len(s.conflicts) > 0 }

func (s *step) isWorkload() bool {
	return s.Group == "apps" && slices.Contains([]string{"Deployment", "StatefulSet", "DaemonSet"}, s.Kind)
}

func (s *step) isBinding() bool {
	return s.Group == rbacGroup && (s.Kind == "RoleBinding" || s.Kind == "ClusterRoleBinding")
}

func (s *step) isRole() bool {
	return s.Group == rbacGroup && (s.Kind == "Role" || s.Kind == "ClusterRole")
}

const rbacGroup = "rbac.authorization.k8s.io"

func where[T any](all []T, wanted func(T) bool) []T {
	var picked []T
	for _, one := range all {
		if wanted(one) {
			picked = append(picked, one)
		}
	}
	return picked
}

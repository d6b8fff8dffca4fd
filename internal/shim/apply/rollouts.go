package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

const rolloutsName = "argo-rollouts"

var rolloutsKinds = []string{"Rollout", "Experiment", "AnalysisRun", "AnalysisTemplate", "ClusterAnalysisTemplate"}

func isAggregateRole(id object.ID) bool {
	return id.Is(rbacGroup, "ClusterRole") && strings.HasPrefix(id.Name, rolloutsName+"-aggregate-to-")
}

// install is a Rollouts controller, known by its Deployment, or a manager that asks for one.
type install = rollouts.Manager

func installOf(b body) install { return rollouts.Read(object.New(node.From(b))) }

func (s *step) install() install {
	b := parseBody(s.JSON)
	b.set(s.id.Namespace, "metadata", "namespace")
	return installOf(b)
}

// controllers returns the steps that are the Deployment of a Rollouts install.
func (r *run) controllers() []*step {
	return where(r.steps, func(s *step) bool {
		return s.Is("apps", "Deployment") && s.Name == rolloutsName && strings.HasPrefix(s.Source, "Rollout")
	})
}

func liveInstalls(ctx context.Context, client *kube.Client) ([]install, error) {
	deployments, err := client.Resource(ctx, "apps/v1", "Deployment")
	if err != nil {
		return nil, err
	}
	var installs []install
	err = client.List(ctx, deployments, "", metav1.ListOptions{FieldSelector: "metadata.name=" + rolloutsName}, func(live *unstructured.Unstructured) {
		if live.GetDeletionTimestamp() == nil {
			installs = append(installs, installOf(live.Object))
		}
	})
	return installs, err
}

func (r *run) liveManagers(ctx context.Context) ([]install, error) {
	resource, err := r.client.AnyVersion(ctx, schemas.RolloutsGroup, schemas.KindRolloutManager)
	if errors.Is(err, kube.ErrNotServed) || r.Isolate { // The controller has judged the managers itself.
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var managers []install
	err = r.client.List(ctx, resource, "", metav1.ListOptions{}, func(live *unstructured.Unstructured) {
		if live.GetDeletionTimestamp() == nil {
			managers = append(managers, installOf(live.Object))
		}
	})
	return managers, err
}

// checkRollouts holds the stream's installs against the scope rule, together with those that will stay in the cluster.
func (r *run) checkRollouts(ctx context.Context) error {
	controllers := r.controllers()
	if len(controllers) == 0 {
		return nil
	}
	running, runningErr := r.installs()
	managers, managersErr := r.liveManagers(ctx)
	for _, err := range []error{runningErr, managersErr} {
		if apierrors.IsForbidden(err) {
			r.warn("the Rollouts scope rules were not checked against the whole cluster: " + err.Error())
		} else if err != nil {
			return fmt.Errorf("looking for other Rollouts installs: %w", err)
		}
	}
	// One entry speaks for each namespace: the stream's, or else the running controller, or else a manager.
	var all []install
	for _, s := range controllers {
		all = append(all, s.install())
	}
	for _, other := range slices.Concat(where(running, func(i install) bool { return !isGoing(r.stale, i.ID) }), managers) {
		if !slices.ContainsFunc(all, func(i install) bool { return i.Namespace == other.Namespace }) {
			all = append(all, other)
		}
	}
	violations := rollouts.Check(all, schemas.RolloutsSettings{})
	for _, other := range where(all[len(controllers):], func(i install) bool { return i.Unreadable != nil }) {
		r.warn("the Rollouts scope rules were not checked in full: " + violations[other.ID][0].Message)
	}
	for _, s := range controllers {
		if found := violations[s.id]; len(found) > 0 {
			s.refuse("%s: %s; %s", found[0].Rule.Code, found[0].Message, found[0].Fix)
		}
	}
	return r.warnOfMissingCRDs(ctx)
}

func isGoing(candidates []*stale, id object.ID) bool {
	return slices.ContainsFunc(candidates, func(s *stale) bool { return s.id == id && s.goes() })
}

func (r *run) warnOfMissingCRDs(ctx context.Context) error {
	var missing []string
	for _, kind := range rolloutsKinds {
		if _, err := r.client.Resource(ctx, schemas.RolloutsGroup+"/v1alpha1", kind); errors.Is(err, kube.ErrNotServed) {
			name := strings.ToLower(kind) + "s." + schemas.RolloutsGroup
			if !slices.ContainsFunc(r.steps, func(s *step) bool { return s.Kind == "CustomResourceDefinition" && s.Name == name }) {
				missing = append(missing, name)
			}
		} else if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		r.warn("Argo Rollouts cannot work until these CRDs are installed, which precast does not emit: " + strings.Join(missing, ", "))
	}
	return nil
}

// installLeft says which install still needs the aggregate roles, if any.
func (r *run) installLeft(candidates []*stale) (string, error) {
	running, err := r.installs()
	if apierrors.IsForbidden(err) {
		return "other Rollouts installs may need it, and this user cannot list them", nil
	}
	for _, other := range running {
		if !isGoing(candidates, other.ID) {
			return "the Rollouts install in " + other.Namespace + " needs it", nil
		}
	}
	return "", err
}

package apply

import (
	"context"
	"fmt"
	"sync"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// protect keeps what must not be deleted. While planning it takes the stream's clusters as applied.
func (r *run) protect(ctx context.Context, candidates []*stale, planning bool) error {
	overrideUsers := sync.OnceValues(func() (map[object.ID]object.ID, error) { return r.overrideUsers(planning) })
	// The aggregate roles depend on which installs go, so they are judged last.
	isShared := func(s *stale) bool { return isAggregateRole(s.id) }
	judge := func(s *stale) error {
		reason, err := r.protection(ctx, s)
		switch {
		case reason != "" || err != nil:
		case s.isOverride():
			var users map[object.ID]object.ID
			if users, err = overrideUsers(); users[s.id].Name != "" {
				reason = users[s.id].String() + " points to it"
			}
		case isShared(s):
			reason, err = r.installLeft(candidates)
		}
		if reason != "" {
			r.keep(s, reason)
		}
		return err
	}
	going := where(candidates, (*stale).goes)
	if err := kube.Try(where(going, func(s *stale) bool { return !isShared(s) }), judge); err != nil {
		return err
	}
	keepBehindWebhooks(candidates)
	return kube.Try(where(going, isShared), judge)
}

// keep protects an object from deletion. An override that other sets use leaves this one, so that the last of them deletes it.
func (r *run) keep(s *stale, reason string) {
	s.action, s.message = Kept, reason
	s.unshares = reason == sharedMessage && r.record != nil
}

// protection says why an object stays, as far as it alone can tell.
func (r *run) protection(ctx context.Context, s *stale) (string, error) {
	identity, isAgent := identityOf(s.live)
	switch {
	case s.live.Annotations[object.KeepAnnotation] == "true":
		return "it is annotated " + object.KeepAnnotation, nil
	case s.id.Is("", "Namespace"):
		return "a Namespace is never deleted", nil
	case r.Spare != nil && r.Spare(s.source()):
		return "its input is invalid", nil
	case s.isOverride() && isUsedByOthers(r.record, s.live):
		return sharedMessage, nil
	case s.id.Is("", "Secret"):
		secret, err := r.client.Get(ctx, s.resource, s.id.Namespace, s.id.Name)
		if err != nil || secret == nil || isEmpty(secret.Object["data"]) {
			return "", err
		}
		return "the Secret holds data", nil
	case isAgent:
		// A lost input file must not take a fix away from an agent that is still needed.
		if cluster, err := r.clusters.find(identity.Cluster); err != nil || cluster == nil {
			return "", err
		}
		return identity.Cluster.String() + " still exists; delete the cluster, or detach the agent", nil
	case isForCluster(s.source()):
		return "it belongs to an agent in its own cluster, which still exists", nil
	}
	return "", nil
}

// overrideUsers returns, for each ConfigMap that clusters point to, the first of them.
func (r *run) overrideUsers(planning bool) (map[object.ID]object.ID, error) {
	live, err := r.clusters.all()
	if err != nil {
		return nil, fmt.Errorf("looking for the clusters that use an override: %w", err)
	}
	users := map[object.ID]object.ID{}
	inStream := r.clusterSteps()
	for id, cluster := range live {
		overrides := liveOverrides(id, cluster)
		if s := inStream[id]; planning && s != nil && s.writes() {
			overrides = s.wantedOverrides()
		}
		for _, configMap := range overrides {
			if first, known := users[configMap]; !known || object.Compare(id, first) < 0 {
				users[configMap] = id
			}
		}
	}
	return users, nil
}

package sveltos

import (
	"strings"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// library finds the ConfigMaps of patches for one plan, and works out each effect once.
type library struct {
	c *apply.ChangeSet
	*install
	// live has the ConfigMaps of Sveltos' namespace.
	live    map[object.ID]kube.Body
	sets    map[object.ID]*patchSet
	effects map[effectKey]*effect
	// These hold the results of addedByAnyOverride, globals and droppedKeys.
	anyDrift    values
	globalSteps map[*apply.Step][]string
	dropped     map[effectKey][]string
}

type effectKey struct {
	kind               *agentKind
	configMap, cluster object.ID
}

func newLibrary(c *apply.ChangeSet, in *install) *library {
	l := &library{c: c, install: in, live: map[object.ID]kube.Body{}, sets: map[object.ID]*patchSet{}, effects: map[effectKey]*effect{}}
	l.dropped = map[effectKey][]string{}
	found, _ := apply.Ask(c, apply.Fetch{ID: object.ID{Kind: "ConfigMap", Namespace: in.namespace}}) // Without the right to list, each is read by name.
	for _, body := range found {
		l.live[object.ID{Kind: "ConfigMap", Namespace: in.namespace, Name: body.Text("metadata", "name")}] = body
	}
	return l
}

// liveConfigMap returns nil for one that does not exist or may not be read.
func (l *library) liveConfigMap(id object.ID) kube.Body {
	if id.Namespace == l.namespace && len(l.live) > 0 {
		return l.live[id]
	}
	if found, _ := apply.Ask(l.c, apply.Fetch{ID: id}); len(found) > 0 {
		return found[0]
	}
	return nil
}

// patches returns a ConfigMap as Sveltos will read it when the clusters are written, or nil if it is unknown. The zero ID has no patches.
func (l *library) patches(id object.ID) *patchSet {
	set, known := l.sets[id]
	if known {
		return set
	}
	if s := l.c.Step(id); id == (object.ID{}) {
		set = &patchSet{}
	} else if s != nil && (!s.Last || s.Done) {
		set = parsePatches(s.Body())
	} else if live := l.liveConfigMap(id); live != nil {
		set = parsePatches(live)
	}
	l.sets[id] = set
	return set
}

// effectOf returns nil if the ConfigMap is unknown, or does not apply to the built-in template.
func (l *library) effectOf(k *agentKind, configMap, cluster object.ID) *effect {
	set, key := l.patches(configMap), effectKey{kind: k, configMap: configMap}
	if set == nil || set.err != nil {
		return nil
	} else if set.variesByCluster {
		key.cluster = cluster
	}
	if _, known := l.effects[key]; !known {
		l.effects[key] = nil
		if e, err := effectOn(l.unpatched(k, cluster), set.patches); err == nil {
			l.effects[key] = &e
		}
	}
	return l.effects[key]
}

func (l *library) unpatched(k *agentKind, cluster object.ID) *node.Node {
	identity := sveltos.Identity{Cluster: cluster, Feature: k.feature}
	if live := l.agents[identity]; live != nil {
		return k.unpatched(cluster, l.namespace, live.Name)
	}
	return k.unpatched(cluster, l.namespace, identity.Name())
}

// inUse returns the ConfigMap that Sveltos reads for an agent, given the cluster's annotations.
func (l *library) inUse(k *agentKind, cluster object.ID, annotation func(key string) string) object.ID {
	if own := referencedOverride(cluster, annotation(k.annotation)); own.Name != "" {
		return own
	}
	return l.global(k.controller, k.globalFlag)
}

// addedByAnyOverride has all that a drift agent may be left with, since nothing tells which override it took last.
func (l *library) addedByAnyOverride(cluster object.ID) values {
	if l.anyDrift != nil {
		return l.anyDrift
	}
	l.anyDrift = values{}
	for id, body := range l.live {
		if sharing(id, body.Text("metadata", "annotations", object.SourceAnnotation)) != apply.ByContent {
			continue
		}
		if e := l.effectOf(driftAgent, id, cluster); e != nil {
			for value := range e.added {
				if !strings.Contains(value, "/image="+sveltos.Repository("", driftAgent.name)+"@") { // An override may pin Sveltos' own image.
					l.anyDrift.Insert(value)
				}
			}
		}
	}
	return l.anyDrift
}

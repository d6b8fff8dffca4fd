package sveltos

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

func (s *settings) readWaves(findings *finding.List) {
	for i, text := range s.Waves {
		place := s.at("waves", strconv.Itoa(i))
		selector, err := labels.Parse(text)
		if err != nil {
			findings.Add(finding.New(finding.InvalidField, place, "%v", err).WithFix("write a label selector, such as env=prod,tier in (a,b)"))
			selector = labels.Nothing()
		} else if strings.TrimSpace(text) == "" {
			findings.Add(finding.New(finding.InvalidField, place, "an empty selector would put every remaining cluster in this wave").
				WithFix("remove it: the clusters that no selector matches form the last wave"))
		}
		s.waves = append(s.waves, selector)
	}
}

// waveOf returns the number of the first selector that matches a cluster, counted from 1. It is 0 if there are no waves.
func (s *settings) waveOf(c *cluster) int {
	if len(s.waves) == 0 {
		return 0
	}
	own := object.Labels{Node: node.Get(c.Node, "metadata", "labels")}
	if i := slices.IndexFunc(s.waves, func(selector labels.Selector) bool { return selector.Matches(own) }); i >= 0 {
		return i + 1
	}
	return len(s.waves) + 1
}

// waveEdits writes the wave on each cluster, since in Overrides mode it is the change of a cluster that restarts its agents.
func waveEdits(clusters []*cluster, s *settings) (edits []generate.Edit) {
	cause := func() generate.Cause { return s.cause("waves") }
	for _, c := range clusters {
		wave := s.waveOf(c)
		if wave == 0 || c.External && !s.in.Live {
			continue
		}
		keys := []string{generate.WaveAnnotation}
		if !s.in.Live && c.Annotation(generate.SyncWaveAnnotation) == "" {
			keys = append(keys, generate.SyncWaveAnnotation)
		}
		for _, key := range keys {
			edits = append(edits, generate.Edit{Object: c.ID, Path: node.Path{"metadata", "annotations", key}, Value: node.String(strconv.Itoa(wave)), Cause: cause})
		}
	}
	return edits
}

// globalsCaution tells the review that global patches change in Overrides mode. Only inputs say which ConfigMaps hold those.
func globalsCaution(before, after generate.Side) string {
	find := func(s generate.Side, wanted func(*object.Object) bool, path ...string) *node.Node {
		if i := slices.IndexFunc(s.Plain, wanted); i >= 0 {
			return node.Get(s.Plain[i].Node, path...)
		}
		return nil
	}
	settings := find(after, func(o *object.Object) bool { return o.Is(schemas.Group, schemas.KindRenderConfig) }, "spec", "sveltos")
	if node.Text(settings, "mode") != string(schemas.ModeOverrides) {
		return ""
	}
	for _, k := range kinds {
		global := configMapID(cmp.Or(node.Text(settings, "namespace"), sveltos.DefaultNamespace), node.Text(settings, k.setting, "patchConfigMap"))
		isGlobal := func(o *object.Object) bool { return o.ID == global && o.IsInCluster() }
		if old := find(before, isGlobal); old != nil && !node.Equal(node.Get(old, "data"), find(after, isGlobal, "data")) {
			return "The global patches change, which reaches every cluster without an override at once, outside all waves and batches. " +
				"To roll a change out in steps, write it as a Patch."
		}
	}
	return ""
}

package sveltos

import (
	"context"
	"errors"
	"slices"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/registry"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/controller"
)

// ControllerPolicy has `run` find agents by their labels, leave Sveltos its fields, and point clusters at their overrides.
var ControllerPolicy = controller.Policy{
	FieldManager: sveltos.FieldManager,
	Identify: func(id object.ID, label func(string) string) (controller.Identity, bool) {
		identity, isAgent := sveltos.IdentityOf(label)
		return controller.Identity(identity), isAgent && id.Is("apps", "Deployment")
	},
	AfterApply: annotateClusters,
}

// annotateClusters leaves out a cluster that is held back, or whose new override was not applied.
func annotateClusters(_ context.Context, applied controller.Applied) (updates []controller.Update) {
	if applied.Err != nil {
		return nil
	}
	results, rendered := map[object.ID]apply.Result{}, map[object.ID]*object.Object{}
	for _, result := range applied.Report.Results {
		results[result.Object] = result
	}
	for _, o := range applied.Render.Inputs {
		rendered[o.ID] = o
	}
	for _, edit := range applied.Render.Edits {
		if edit.Refers == (object.ID{}) {
			continue
		}
		result, found := results[edit.Refers]
		if !found || result.Action.IsFailure() || result.Action == apply.Skipped {
			delete(rendered, edit.Object)
		}
		if result.Action == apply.Skipped {
			delete(results, edit.Refers) // It is reported once, however many clusters need it.
			applied.Fail(edit.Refers.String(), errors.New("no cluster is pointed to it, since it was skipped: "+result.Message))
		}
	}
	for _, s := range applied.Sources {
		if wanted := rendered[s.ID]; wanted != nil && fleet.IsCluster(s.ID) {
			if changed := changedAnnotations(s.GetAnnotations(), wanted); len(changed) > 0 {
				updates = append(updates, controller.Update{Source: s, Annotations: changed, Message: "override annotations"})
			}
		}
	}
	return updates
}

func changedAnnotations(live map[string]string, wanted *object.Object) map[string]*string {
	changed := map[string]*string{}
	for _, key := range slices.Concat(registry.KindOf(wanted.ID).References, []string{object.OriginalAnnotation}) {
		have, isLive := live[key]
		switch want := node.Get(wanted.Node, "metadata", "annotations", key); {
		case want == nil && isLive:
			changed[key] = nil
		case want != nil && (!isLive || have != want.Value):
			changed[key] = &want.Value
		}
	}
	return changed
}

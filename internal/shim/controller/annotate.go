package controller

import (
	"context"
	"encoding/json"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/render"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
)

// annotationChange has a nil value for an annotation that is to go.
type annotationChange struct {
	cluster liveSource
	values  map[string]*string
}

// overridesInPlace tells which overrides a cluster may point to.
func overridesInPlace(edits []generate.Edit, report *apply.Report, p *pass) map[object.ID]bool {
	needed := map[object.ID]bool{}
	for _, edit := range edits {
		needed[edit.Refers] = true
	}
	inPlace := map[object.ID]bool{}
	for _, applied := range report.Results {
		inPlace[applied.Object] = !applied.Action.IsFailure() && applied.Action != apply.Skipped
		if needed[applied.Object] && applied.Action == apply.Skipped {
			p.fail(applied.Object.String(), errors.New("no cluster is pointed to it, since it was skipped: "+applied.Message))
		}
	}
	return inPlace
}

// annotationsDue leaves out a cluster that is held back, or whose new override is not in place.
func annotationsDue(live []liveSource, result render.Isolated, inPlace map[object.ID]bool) []annotationChange {
	rendered := map[object.ID]*object.Object{}
	for _, o := range result.Inputs {
		rendered[o.ID] = o
	}
	for _, edit := range result.Edits {
		if !inPlace[edit.Refers] {
			delete(rendered, edit.Object)
		}
	}
	var due []annotationChange
	for _, s := range live {
		if wanted := rendered[s.id]; wanted != nil && fleet.IsCluster(s.id) {
			if values := differences(s.GetAnnotations(), wanted); len(values) > 0 {
				due = append(due, annotationChange{s, values})
			}
		}
	}
	return due
}

func differences(live map[string]string, wanted *object.Object) map[string]*string {
	values := map[string]*string{}
	for _, key := range overrideAnnotations {
		have, isLive := live[key]
		switch want := node.Get(wanted.Node, "metadata", "annotations", key); {
		case want == nil && isLive:
			values[key] = nil
		case want != nil && (!isLive || have != want.Value):
			values[key] = &want.Value
		}
	}
	return values
}

func annotate(ctx context.Context, client *kube.Client, due []annotationChange, p *pass) {
	kube.Each(due, func(change annotationChange) {
		var patch sourcePatch
		patch.Metadata.Annotations = change.values
		if patch.send(ctx, client, change.cluster, p) {
			p.annotated(change.cluster.id)
		}
	})
}

// sourcePatch is a merge patch, which unlike an apply cannot create its object.
type sourcePatch struct {
	Metadata struct {
		ResourceVersion string             `json:"resourceVersion"`
		Annotations     map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
	Status *managerStatus `json:"status,omitempty"`
}

// send patches the very version that was read, so that no one else's change is lost.
func (patch sourcePatch) send(ctx context.Context, client *kube.Client, s liveSource, p *pass, subresource ...string) bool {
	patch.Metadata.ResourceVersion = s.GetResourceVersion()
	body, err := json.Marshal(patch)
	if err == nil {
		_, err = kube.Retry(ctx, func() (*metav1.PartialObjectMetadata, error) {
			return client.Metadata(s.resource, s.id.Namespace).
				Patch(ctx, s.id.Name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: kube.FieldManager}, subresource...)
		})
	}
	if apierrors.IsConflict(err) {
		p.lostRace(s.id)
	} else if err != nil && !apierrors.IsNotFound(err) {
		p.fail(s.id.String(), err)
	}
	return err == nil
}

package kube

import (
	"context"
	"encoding/json"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// EditMetadata writes the difference between two versions of an object's metadata, unless the object has changed since.
func (c *Client) EditMetadata(ctx context.Context, r Resource, before, after metav1.ObjectMeta, dryRun bool) error {
	// Without it on this side, the patch names the resourceVersion, and the server checks that.
	before.ResourceVersion = ""
	from, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: before})
	if err != nil {
		return err
	}
	to, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: after})
	if err != nil {
		return err
	}
	patch, err := jsonpatch.CreateMergePatch(from, to)
	if err != nil {
		return err
	}
	opts := metav1.PatchOptions{FieldManager: FieldManager}
	if dryRun {
		opts.DryRun = []string{metav1.DryRunAll}
	}
	_, err = Retry(ctx, func() (*metav1.PartialObjectMetadata, error) {
		return c.Metadata(r, after.Namespace).Patch(ctx, after.Name, types.MergePatchType, patch, opts)
	})
	return err
}

package rollouts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/schemas"
)

// unservedKinds is the query for those kinds that a controller of some scope needs, and the cluster lacks.
type unservedKinds struct{ namespaceScoped bool }

func (q unservedKinds) Read(ctx context.Context, client *kube.Client) (kinds []string, _ error) {
	for _, kind := range rollouts.Kinds(q.namespaceScoped) {
		if _, err := client.Resource(ctx, schemas.RolloutsGroup+"/v1alpha1", kind); errors.Is(err, kube.ErrNotServed) {
			kinds = append(kinds, kind)
		} else if err != nil {
			return nil, err
		}
	}
	return kinds, nil
}

func unservedFor(controller *apply.Step) unservedKinds {
	return unservedKinds{installOf(controller.Body()).NamespaceScoped}
}

// warnOfMissingCRDs warns once, since all installs share the CRDs.
func warnOfMissingCRDs(c *apply.ChangeSet, controllers []*apply.Step) {
	for _, s := range controllers {
		unserved, _ := apply.Ask(c, unservedFor(s))
		if missing := apply.Where(unserved, func(kind string) bool { return c.Step(rollouts.CRD(kind)) == nil }); len(missing) > 0 {
			c.Warn("%s", describeMissing(missing, s))
			return
		}
	}
}

// lacksCRDs keeps a controller from counting as ready while it waits for a kind, which its pods do not show.
func lacksCRDs(ctx context.Context, x *apply.Executor, s *apply.Step) (string, error) {
	if !isController(s) {
		return "", nil
	}
	missing, err := unservedFor(s).Read(ctx, x.Client)
	if len(missing) == 0 {
		return "", err
	}
	return describeMissing(missing, s), nil
}

func describeMissing(kinds []string, controller *apply.Step) string {
	names := make([]string, len(kinds))
	for i, kind := range kinds {
		names[i] = rollouts.CRD(kind).Name
	}
	return fmt.Sprintf("Argo Rollouts cannot work until these CRDs are installed: %s; add the output of %s to the inputs",
		strings.Join(names, ", "), rollouts.CRDCommand(cmp.Or(releaseOf(controller), "VERSION")))
}

var releaseTag = regexp.MustCompile(`:v?(\d+\.\d+\.\d+(?:-rc\d+)?)[^/]*$`)

// releaseOf returns the release that a controller's image is tagged with, or "".
func releaseOf(controller *apply.Step) string {
	for _, container := range controller.Body().Items("spec", "template", "spec", "containers") {
		if match := releaseTag.FindStringSubmatch(container.Text("image")); match != nil && container.Text("name") == rollouts.Name {
			return "v" + match[1]
		}
	}
	return ""
}

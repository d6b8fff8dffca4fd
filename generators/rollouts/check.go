package rollouts

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/apicheck"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

func checkSettings(in *generate.Inputs) finding.List {
	var findings finding.List
	at, settings := root(in.Config, &findings).child("spec", "rollouts"), in.Settings.Rollouts
	at.child("allowedScope").add(apicheck.OneOf(settings.AllowedScope, string(schemas.ScopeAny), string(schemas.ScopeCluster), string(schemas.ScopeNamespace)))
	checkReference(at.child("image"), settings.Image)
	at.child("imagePullPolicy").add(apicheck.OneOf(settings.ImagePullPolicy, apicheck.PullPolicies...))
	checkEnv(at.child("env"), settings.Env)
	if location := settings.OpenShiftPlugin.Location; location != "" {
		checkLocation(at.child("openShiftPlugin", "location"), location)
	}
	return findings
}

func checkManager(m manager) finding.List {
	var findings finding.List
	top := root(m.Object, &findings)
	if m.Kind == schemas.KindRolloutsManager {
		top.child("kind").report(rollouts.MisspeltKind, "%s is not a kind, and is read as %s", m.Kind, schemas.KindRolloutManager)
	}
	top.child("metadata", "namespace").add(apicheck.Namespace(m.Namespace)) // The pipeline reports a missing one.
	at, spec := top.child("spec"), m.spec
	checkRepository(at.child("image"), spec.Image)
	checkVersion(at.child("version"), spec.Version)
	at.child("imagePullPolicy").add(apicheck.OneOf(spec.ImagePullPolicy, apicheck.PullPolicies...))
	checkEnv(at.child("env"), spec.Env)
	if m.scopeKnown {
		checkArguments(at.child("extraCommandArgs"), spec)
	}
	if spec.HA != nil && spec.HA.Enabled == nil {
		at.child("ha", "enabled").invalid("is required", "set it to true or false, or remove ha")
	}
	at.child("nodePlacement", "nodeSelector").add(apicheck.Labels(spec.NodePlacement.NodeSelector))
	for i, toleration := range spec.NodePlacement.Tolerations {
		at.child("nodePlacement", "tolerations").index(i).add(apicheck.Toleration(toleration))
	}
	if spec.ControllerResources != nil {
		checkResources(at.child("controllerResources"), *spec.ControllerResources, m.findings)
	}
	checkOwnLabels(at.child("additionalMetadata", "labels"), spec.AdditionalMetadata.Labels)
	checkAnnotations(at.child("additionalMetadata", "annotations"), spec.AdditionalMetadata.Annotations)
	checkPlugins(at.child("plugins"), spec.Plugins)
	return findings
}

// checkEnv allows a repeated name, since the last entry wins.
func checkEnv(list field, env []corev1.EnvVar) {
	for i, variable := range env {
		if variable.ValueFrom != nil && variable.ValueFrom.FileKeyRef != nil {
			list.index(i).child("valueFrom", "fileKeyRef").
				invalid("needs an init container to write the file, and the pod has none", "use configMapKeyRef or secretKeyRef")
		}
		list.index(i).add(apicheck.EnvVar(variable))
	}
}

// checkResources leaves out the limits that could not be decoded, which would count as zero.
func checkResources(at field, resources corev1.ResourceRequirements, undecoded finding.List) {
	resources.Limits = maps.Clone(resources.Limits)
	maps.DeleteFunc(resources.Limits, func(name corev1.ResourceName, _ resource.Quantity) bool {
		return hasErrorAt(undecoded, at.child("limits", string(name)).place())
	})
	if at.add(apicheck.Resources(resources)); len(resources.Claims) > 0 {
		at.child("claims").invalid("must name resource claims of the pod, which has none", "remove it")
	}
}

// checkOwnLabels checks labels that go on the install's own objects.
func checkOwnLabels(at field, labels map[string]string) {
	at.add(apicheck.Labels(labels))
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		switch {
		case key == nameLabel && labels[key] != rollouts.Name:
			at.child(key).report(rollouts.ReservedLabel, "must stay %s, by which the Service and the NetworkPolicy find the pods", rollouts.Name)
		case strings.HasPrefix(key, object.KeyPrefix):
			at.child(key).report(rollouts.ReservedLabel, "keys that start with %s are precast's own", object.KeyPrefix)
		}
	}
}

func checkAnnotations(at field, annotations map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch entry := at.child(key); {
		case strings.HasPrefix(key, object.KeyPrefix) && key != object.KeepAnnotation && key != object.LeaveAnnotation:
			entry.report(finding.ReservedAnnotation, "keys that start with %s are precast's own", object.KeyPrefix)
		case key == object.LocalConfigAnnotation:
			entry.reportWithFix(finding.ReservedAnnotation, "would make kustomize and kpt drop the whole install",
				"move it to the manager's own metadata.annotations")
		case object.IsHostAnnotation(key):
			entry.report(finding.ReservedAnnotation, "kustomize and kpt keep track of objects with this key")
		}
	}
	at.add(apicheck.Annotations(annotations))
}

package rollouts

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

func checkSettings(in *generate.Inputs) finding.List {
	var findings finding.List
	at, settings := root(in.Config, &findings).child("spec", "rollouts"), in.Settings.Rollouts
	checkOneOf(at.child("allowedScope"), settings.AllowedScope, schemas.ScopeAny, schemas.ScopeCluster, schemas.ScopeNamespace)
	checkReference(at.child("image"), settings.Image)
	checkPullPolicy(at.child("imagePullPolicy"), settings.ImagePullPolicy)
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
	if m.Namespace != "" { // The pipeline reports a missing one.
		top.child("metadata", "namespace").conform("namespace", m.Namespace, validation.IsDNS1123Label)
	}
	at, spec := top.child("spec"), m.spec
	checkRepository(at.child("image"), spec.Image)
	checkVersion(at.child("version"), spec.Version)
	checkPullPolicy(at.child("imagePullPolicy"), spec.ImagePullPolicy)
	checkEnv(at.child("env"), spec.Env)
	if m.scopeKnown {
		checkArguments(at.child("extraCommandArgs"), spec)
	}
	if spec.HA != nil && spec.HA.Enabled == nil {
		at.child("ha", "enabled").invalid("is required", "set it to true or false, or remove ha")
	}
	checkLabels(at.child("nodePlacement", "nodeSelector"), spec.NodePlacement.NodeSelector)
	for i, toleration := range spec.NodePlacement.Tolerations {
		checkToleration(at.child("nodePlacement", "tolerations").index(i), toleration)
	}
	if spec.ControllerResources != nil {
		checkResources(at.child("controllerResources"), *spec.ControllerResources)
	}
	checkOwnLabels(at.child("additionalMetadata", "labels"), spec.AdditionalMetadata.Labels)
	checkAnnotations(at.child("additionalMetadata", "annotations"), spec.AdditionalMetadata.Annotations)
	checkPlugins(at.child("plugins"), spec.Plugins)
	return findings
}

func checkPullPolicy(at field, policy corev1.PullPolicy) {
	checkOneOf(at, policy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
}

func checkLabels(at field, labels map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		at.child(key).conform("label key", key, validation.IsQualifiedName)
		at.child(key).conform("label value", labels[key], validation.IsValidLabelValue)
	}
}

// checkOwnLabels checks labels that go on the install's own objects.
func checkOwnLabels(at field, labels map[string]string) {
	checkLabels(at, labels)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		switch {
		case key == nameLabel && labels[key] != appName:
			at.child(key).report(rollouts.ReservedLabel, "must stay %s, by which the Service and the NetworkPolicy find the pods", appName)
		case strings.HasPrefix(key, object.KeyPrefix):
			at.child(key).report(rollouts.ReservedLabel, "keys that start with %s are precast's own", object.KeyPrefix)
		}
	}
}

func checkAnnotations(at field, annotations map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		switch entry := at.child(key); {
		case strings.HasPrefix(key, object.KeyPrefix) && key != object.KeepAnnotation:
			entry.report(finding.ReservedAnnotation, "keys that start with %s are precast's own", object.KeyPrefix)
		case key == object.LocalConfigAnnotation:
			entry.reportWithFix(finding.ReservedAnnotation, "would make kustomize and kpt drop the whole install",
				"move it to the manager's own metadata.annotations")
		case object.IsHostAnnotation(key):
			entry.report(finding.ReservedAnnotation, "kustomize and kpt keep track of objects with this key")
		default:
			entry.conform("annotation key", key, isAnnotationKey)
		}
	}
	if err := apivalidation.ValidateAnnotationsSize(annotations); err != nil {
		at.invalid(err.Error(), "shorten or remove some of them")
	}
}

func isAnnotationKey(key string) []string { return validation.IsQualifiedName(strings.ToLower(key)) }

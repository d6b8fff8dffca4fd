// Package policyfile reads a policy in each of its forms, for the render and the webhook alike:
// an AdmissionPolicy, a veradco configuration, veradco's ConfigMap, and an AdmissionPolicy that names such a ConfigMap.
package policyfile

import (
	"cmp"
	"slices"
	"strconv"

	"precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// Policy is a policy with the configuration that it names worked in, and with veradco's defaults spelt out.
type Policy struct {
	*schemas.AdmissionPolicy
	source *object.Object
	// included is the configuration that source names, if any. Its entries follow the first ownEntries.
	included   *object.Object
	ownEntries int
}

// At returns the place where a field was written, by its path below spec.
func (p *Policy) At(path ...string) finding.Place {
	from, at := p.source, node.Path{"spec"}.Child(path...)
	switch {
	case p.included == nil || len(path) == 0:
	case len(path) > 1 && path[0] == "plugins":
		if i, _ := strconv.Atoi(path[1]); i >= p.ownEntries {
			from, at[2] = p.included, strconv.Itoa(i-p.ownEntries)
		}
	case node.Get(p.source.Node, at[:2]...) == nil && node.Get(p.included.Node, at[:2]...) != nil:
		from = p.included
	}
	return placeIn(from, at)
}

// placeIn leaves out spec where the user did not write it.
func placeIn(o *object.Object, path node.Path) finding.Place {
	place := finding.At(o, path...)
	if o.Kind == "ConfigMap" {
		place.Field = path[1:].String()
	}
	return place
}

// OrConfigMaps returns the policies or, if there is none, veradco's ConfigMaps among the objects.
// Beside a policy such a ConfigMap counts only if it is named, and otherwise draws a warning.
func OrConfigMaps(policies, objects []*object.Object) ([]*object.Object, finding.List) {
	if len(policies) == 0 {
		return unclaimed(objects), nil
	}
	var findings finding.List
	for _, configMap := range unclaimed(objects) {
		findings.Add(finding.New(finding.VeradcoConfigSkipped, finding.At(configMap), "this veradco configuration is not enforced").
			WithFix("name it in an AdmissionPolicy's veradcoConfigMap"))
	}
	return policies, findings
}

// unclaimed returns the ConfigMaps that hold veradco's file, and that no AdmissionPolicy among the objects names.
func unclaimed(objects []*object.Object) []*object.Object {
	var found []*object.Object
	for _, o := range objects {
		if o.Is("", "ConfigMap") && node.Get(o.Node, "data", veradcoKey) != nil {
			found = append(found, o)
		}
	}
	for _, o := range objects {
		if ref := node.Get(o.Node, refPath...); len(found) > 0 && o.Is(schemas.Group, schemas.KindAdmissionPolicy) && ref != nil {
			named := namedBy(schemas.VeradcoConfigMap{Name: node.Text(ref, "name"), Namespace: node.Text(ref, "namespace")}, objects)
			found = slices.DeleteFunc(found, func(configMap *object.Object) bool { return slices.Contains(named, configMap) })
		}
	}
	return found
}

// Parser reads the text of a veradco configuration as a policy. It returns nil for any other YAML.
type Parser func(name string, text []byte) (*object.Object, error)

// Read returns the policy of an AdmissionPolicy, of a veradco configuration, or of veradco's ConfigMap.
// A ConfigMap that it names is looked for among the objects. There is no policy if a finding is an error.
func Read(source *object.Object, objects []*object.Object, parse Parser) (*Policy, finding.List) {
	var findings finding.List
	if source.Kind == "ConfigMap" {
		if source, findings = configurationIn(source, veradcoKey, parse); source == nil {
			return nil, findings
		}
	}
	p := &Policy{source: source}
	if p.AdmissionPolicy, findings = decode(source); findings.Failed() {
		return nil, findings
	}
	if p.Spec.VeradcoConfigMap != nil {
		if findings.Add(p.include(objects, parse)...); findings.Failed() {
			return nil, findings
		}
	}
	return p, findings
}

func decode(o *object.Object) (*schemas.AdmissionPolicy, finding.List) {
	if o.Annotation(object.FormatAnnotation) != "veradco" {
		return admission.DecodePolicy(o)
	}
	typed, findings := admission.DecodeVeradco(o)
	if findings.Failed() {
		return nil, findings
	}
	for _, difference := range admission.KeepVeradcosMeaning(&typed.Spec) {
		place := placeIn(o, node.Path{"spec"}.Child(difference.Path...))
		findings.Add(finding.New(admission.VeradcoMeaningDiffers, place, "%s", difference.Message))
	}
	return typed, findings
}

// include appends the entries of the ConfigMap that the policy names. The policy's own settings come first.
func (p *Policy) include(objects []*object.Object, parse Parser) finding.List {
	configMap, findings := p.findConfigMap(objects)
	if configMap == nil {
		return findings
	}
	if p.included, findings = configurationIn(configMap, cmp.Or(p.Spec.VeradcoConfigMap.Key, veradcoKey), parse); p.included == nil {
		return findings
	}
	theirs, findings := decode(p.included)
	if findings.Failed() {
		return findings
	}
	if theirs.Spec.Webhook != nil || theirs.Spec.VeradcoConfigMap != nil {
		return invalid(finding.At(p.included), "move it to the AdmissionPolicy", "a configuration that a policy names cannot set webhook or veradcoConfigMap")
	}
	ours := &p.Spec
	p.ownEntries, ours.Plugins, ours.VeradcoConfigMap = len(ours.Plugins), append(ours.Plugins, theirs.Spec.Plugins...), nil
	ours.FailurePolicy = cmp.Or(ours.FailurePolicy, theirs.Spec.FailurePolicy)
	ours.FailOnPluginLoadingFails = cmp.Or(ours.FailOnPluginLoadingFails, theirs.Spec.FailOnPluginLoadingFails)
	ours.ActivateDiscovery = ours.ActivateDiscovery || theirs.Spec.ActivateDiscovery
	ours.ActivateCRD = ours.ActivateCRD || theirs.Spec.ActivateCRD
	if ours.Webhook != nil && ours.FailurePolicy == "" {
		findings.Add(finding.New(admission.VeradcoMeaningDiffers, finding.At(p.source, "spec", "webhook"),
			"requests are denied while this webhook is down or a Go plugin fails, where the webhooks that veradco ships let them through").
			WithFix("set spec.failurePolicy to Ignore for veradco's behaviour, or to Fail"))
	}
	return findings
}

func invalid(place finding.Place, fix, format string, args ...any) finding.List {
	return finding.List{finding.New(admission.InvalidAdmissionPolicy, place, format, args...).WithFix("%s", fix)}
}

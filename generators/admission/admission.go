// Package admission runs each AdmissionPolicy's chain over what was generated, and in a check over the inputs too.
// It also builds the webhook that runs the same chain in a cluster.
package admission

import (
	"cmp"
	"context"
	"log/slog"
	"slices"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/domain/admission/policyfile"
	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/files/input"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/generate/patches"
	"precast.dev/precast/schemas"
)

// Transformer applies every AdmissionPolicy to what was generated, in the order of their names.
type Transformer struct{}

// Transform returns the output with the webhooks' installs, the plugins' edits and their denials.
func (Transformer) Transform(in *generate.Inputs, out generate.Output) generate.Output {
	ctx := context.Background()
	policies, findings := loadAll(ctx, in)
	defer closeAll(ctx, policies)
	out.Objects, out.Findings = slices.Clone(out.Objects), slices.Concat(out.Findings, findings)
	if len(policies) == 0 {
		return out
	}
	for _, p := range policies {
		out.Add(p.install())
	}
	out.Add(sharedForDiscovery(in, policies))
	out.Objects = patches.Objects(in, out.Objects) // One policy judges the patched install of another.
	shareNamespaces(policies, in, out.Objects)
	out.Findings.Add(deadlocks(policies)...)
	if in.Judging {
		editAll(ctx, policies, out.Objects)
		return out
	}
	edited := editedInputs(in, out.Edits)
	out.Findings.Add(reviewAll(ctx, policies, out.Objects, edited)...)
	for _, p := range policies {
		out.Findings.Add(p.unseenInputs(edited)...)
	}
	return out
}

// loadAll returns the policies that can be loaded, in the order of their names.
func loadAll(ctx context.Context, in *generate.Inputs) (policies []*policy, all finding.List) {
	sources := in.OfKind(schemas.Group, schemas.KindAdmissionPolicy)
	if in.Judging { // A render only passes veradco's ConfigMap on, as veradco itself may be among the inputs.
		sources, all = policyfile.OrConfigMaps(sources, in.Objects)
	}
	slices.SortStableFunc(sources, func(a, b *object.Object) int { return cmp.Compare(a.Name, b.Name) })
	for _, source := range sources {
		p, findings := load(ctx, in, source)
		if all.Add(findings...); p != nil {
			policies = append(policies, p)
		}
	}
	return policies, all
}

func closeAll(ctx context.Context, policies []*policy) {
	for _, p := range policies {
		_ = p.chain.Close(ctx) // All reviews are done, so a failure here changes nothing.
	}
}

// policy is an AdmissionPolicy whose chain is loaded.
type policy struct {
	source     *object.Object
	spec       schemas.AdmissionPolicySpec
	in         *generate.Inputs
	chain      *chain.Chain
	resources  []resource
	namespaces namespaces
	// at returns the place of a field, by its path below spec.
	at func(path ...string) finding.Place
	// gates are the webhook entries that block new pods while the webhook is down.
	gates []chain.EntryReach
}

// load returns no policy if there is an error among the findings.
func load(ctx context.Context, in *generate.Inputs, source *object.Object) (*policy, finding.List) {
	typed, findings := policyfile.Read(source, in.Objects, input.VeradcoPolicy)
	suggestPatch(findings, source.Name)
	if findings.Failed() {
		return nil, findings
	}
	p := &policy{source: source, spec: typed.Spec, at: typed.At, in: in}
	p.resources = kinds.NewScopes(in.OfKind("apiextensions.k8s.io", "CustomResourceDefinition")).Resources()
	loaded, problems := chain.Load(ctx, p.spec, chain.Environment{
		Module: p.module, Managers: p.managers, Namespace: p.namespaceObject, Log: slog.New(slog.DiscardHandler),
	})
	for _, problem := range problems {
		findings.Add(p.problemFinding(problem))
	}
	if loaded == nil {
		return nil, findings
	}
	p.chain = loaded
	for i, entry := range p.spec.Plugins {
		p.spec.Plugins[i] = chain.Resolve(i, entry)
	}
	findings.Add(p.checkKinds()...)
	findings.Add(p.noteDiscovery()...)
	for _, i := range loaded.Skipped {
		skipped := finding.New(chain.AdmissionPluginSkipped, p.entryAt(i), "%s needs a network, so this render did not run it", p.entryName(i))
		if chain.IsCode(p.spec.Plugins[i]) {
			skipped = finding.New(chain.AdmissionPluginSkipped, p.entryAt(i), "%s is built when the webhook starts, so this render did not run it", p.entryName(i)).
				WithFix("to run it here too, compile it with precast-shim plugin build, and name the module under wasm")
		} else if p.spec.Webhook == nil {
			skipped = skipped.WithFix("set spec.webhook to run it in the cluster")
		}
		findings.Add(skipped)
	}
	return p, findings
}

func (p *policy) problemFinding(problem chain.Problem) finding.Finding {
	code := chain.InvalidAdmissionPolicy
	if problem.Warning {
		code = chain.AdmissionPolicyDoubt
	}
	f := finding.New(code, p.at(problem.Path...), "%s", problem.Message)
	if problem.Fix != "" {
		f.Fix = problem.Fix
	}
	for i, entry := range p.spec.Plugins {
		if entry.DryRun && len(problem.Path) > 1 && slices.Equal(problem.Path[:2], node.Path{"plugins"}.Index(i)) {
			f.DryRun = true
		}
	}
	return f
}

func (p *policy) managers(context.Context) ([]rollouts.Manager, error) {
	var managers []rollouts.Manager
	for _, o := range p.in.OfKind(schemas.RolloutsGroup, schemas.KindRolloutManager) {
		managers = append(managers, rollouts.Read(o))
	}
	return managers, nil
}

func (p *policy) entryAt(i int, path ...string) finding.Place {
	return p.at(node.Path{"plugins"}.Index(i).Child(path...)...)
}

// entryName is POLICY[PLUGIN], as a patch is CONFIGMAP[KEY].
func (p *policy) entryName(i int) string {
	return p.source.Name + "[" + p.spec.Plugins[i].Name + "]"
}

func (p *policy) invalid(place finding.Place, fix, format string, args ...any) finding.Finding {
	return finding.New(chain.InvalidAdmissionPolicy, place, format, args...).WithFix("%s", fix)
}

package admission

import (
	"cmp"
	"context"
	"slices"

	"precast.dev/precast/internal/base/parallel"
	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
)

// judge holds what is the same for all objects of a check.
type judge struct {
	in       *generate.Inputs
	policies []*policy
	scopes   kinds.Scopes
	// tokenless are the ServiceAccounts that turn automountServiceAccountToken off.
	tokenless map[inCluster]bool
}

// inCluster is an object of one cluster, since a fleet has the same names in each.
type inCluster struct {
	cluster string
	id      object.ID
}

// Judge returns every violation of the subjects, and of the pods that they would make.
func (Transformer) Judge(in *generate.Inputs, subjects []*generate.Object) generate.Judgement {
	ctx := context.Background()
	policies, findings := loadAll(ctx, in)
	defer closeAll(ctx, policies)
	if len(policies) == 0 {
		return generate.Judgement{Findings: findings}
	}
	shareNamespaces(policies, in, subjects)
	j := judge{in: in, policies: policies, scopes: kinds.NewScopes(in.Objects), tokenless: map[inCluster]bool{}}
	accounts := slices.Clone(subjects)
	for _, o := range in.OfKind("", "ServiceAccount") { // They count in every shard, and where inputs are not judged.
		accounts = append(accounts, &generate.Object{ID: o.ID, Source: o, Build: func() *node.Node { return o.Node }})
	}
	for _, o := range accounts {
		if o.Is("", "ServiceAccount") && node.Text(o.Build(), "automountServiceAccountToken") == "false" {
			j.tokenless[inCluster{o.Target, j.placed(o).ID}] = true
		}
	}
	subjects = slices.DeleteFunc(slices.Clone(subjects), isPastRevision)
	trials := parallel.Map(subjects, func(o *generate.Object) *trial { return j.try(ctx, o) })
	markInherited(trials)
	judgement := generate.Judgement{Findings: append(findings, j.notes(trials)...)}
	for _, p := range policies {
		for i := range p.spec.Plugins {
			judgement.Plugins = append(judgement.Plugins, p.verdicts(i, trials))
		}
	}
	return judgement
}

// isPastRevision reports a ReplicaSet that its owner keeps only to roll back to.
func isPastRevision(o *generate.Object) bool {
	return o.IsInput() && o.Is("apps", "ReplicaSet") && ownerUID(o.Source) != "" && node.Text(o.Source.Node, "spec", "replicas") == "0"
}

// placed returns the object with the namespace and the name that kubectl and the server would give it.
func (j *judge) placed(o *generate.Object) *generate.Object {
	placed := *o
	switch {
	case j.scopes.OfKind(o.ID) == kinds.ClusterScoped:
		placed.Namespace = ""
	case o.IsInput() && !o.Source.IsLive():
		placed.Namespace = cmp.Or(o.Namespace, j.in.Namespace, "default")
	}
	if o.IsInput() {
		if prefix := node.Text(o.Source.Node, "metadata", "generateName"); o.Name == "" && prefix != "" {
			placed.Name = prefix + random
		}
		source := *o.Source
		source.ID, placed.Source = placed.ID, &source
	}
	return &placed
}

// notes say what was assumed, and what was left out.
func (j *judge) notes(trials []*trial) finding.List {
	var findings finding.List
	var homeless []string
	exempt := map[*policy][]string{}
	for _, t := range trials {
		if t.subject.Namespace == "" && t.placed.Namespace != "" && j.in.Namespace == "" {
			homeless = append(homeless, t.subject.String())
		}
		for _, p := range t.exemptFrom {
			exempt[p] = append(exempt[p], t.subject.String())
		}
	}
	if len(homeless) > 0 {
		findings.Add(finding.New(chain.AdmissionNamespaceAssumed, finding.Place{}, "judged as in the namespace default: %s", finding.Enumerate(homeless)))
	}
	for p, names := range exempt {
		findings.Add(finding.New(chain.AdmissionInputsExempt, p.at("webhook"), "not judged, as the webhook exempts the namespace: %s", finding.Enumerate(names)))
	}
	return findings
}

func (p *policy) verdicts(entry int, trials []*trial) generate.PluginVerdicts {
	all := generate.PluginVerdicts{Name: p.entryName(entry), Place: p.entryAt(entry)}
	switch isSkipped := slices.Contains(p.chain.Skipped, entry); {
	case isSkipped && chain.IsCode(p.spec.Plugins[entry]):
		all.Skipped = "its code is not built"
	case isSkipped:
		all.Skipped = "it needs a network"
	case !p.chain.Runs(entry):
		all.Skipped = "it cannot be loaded"
	}
	for _, t := range trials {
		if !slices.Contains(t.ran, entryOf{p, entry}) {
			continue
		}
		verdict := generate.Verdict{Object: t.subject}
		for _, v := range t.violations {
			if v.entryOf == (entryOf{p, entry}) {
				verdict.Violations = append(verdict.Violations, t.report(v))
			}
		}
		all.Verdicts = append(all.Verdicts, verdict)
	}
	return all
}

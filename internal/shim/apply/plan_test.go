package apply_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"precast.dev/precast/internal/model/fleet"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/internal/pipeline/seal"
	"precast.dev/precast/internal/shim/apply"
	"precast.dev/precast/internal/shim/apply/record"
	"precast.dev/precast/internal/shim/kube"
	"precast.dev/precast/internal/shim/policy"
)

const cluster = "SveltosCluster/ns/prod"

var (
	fleetSeal = &seal.Seal{Set: "fleet", Namespace: "ns"}
	ownRecord = record.New(fleetSeal, "fleet")
	differs   = apply.Diff{Body: []byte("{}")}
)

func resourceOf(kind string) kube.Resource {
	r := kube.Resource{Kind: kind, Namespaced: !strings.HasPrefix(kind, "Cluster") && kind != "Namespace"}
	r.Group = map[string]string{
		"Deployment": "apps", "ClusterRole": "rbac.authorization.k8s.io", "ValidatingWebhookConfiguration": "admissionregistration.k8s.io",
	}[kind]
	return r
}

// live returns an object that precast applied for the set. Each pair is both a label and an annotation.
func live(name, source string, pairs ...string) *kube.Meta {
	keys := map[string]string{record.PartOfLabel: ownRecord.ID, record.SetAnnotation: ownRecord.Set, object.SourceAnnotation: source}
	for pair := range slices.Chunk(pairs, 2) {
		keys[pair[0]] = pair[1]
	}
	managers := []metav1.ManagedFieldsEntry{{Manager: kube.FieldManager, Operation: metav1.ManagedFieldsOperationApply}}
	return &kube.Meta{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: keys, Annotations: keys, ManagedFields: managers}}
}

func wanted(kind, name, source string, found *kube.Meta, diff apply.Diff) *apply.Located {
	r := resourceOf(kind)
	item := &apply.Item{ID: r.ID(live(name, source)), Resource: r, Source: source, Traits: generate.Traits{FailureGroup: source}}
	return &apply.Located{Item: item, Live: found, Diff: diff}
}

func member(kind, name, source string, pairs ...string) record.Member {
	found := live(name, source, pairs...)
	return record.Member{ID: resourceOf(kind).ID(found), Resource: resourceOf(kind), Live: found, Record: ownRecord}
}

// scene is a plan's input, and what the cluster answers to its queries.
type scene struct {
	opts    apply.Options
	objects []*apply.Located
	members []record.Member
	shard   fleet.Shard

	cluster                 *kube.Meta
	noNamespace, secretData bool
	deniedVerb              string
	summaries               []kube.Meta

	// want has the start of "ACTION: MESSAGE" for each result, and err a part of the refusal.
	want []string
	err  string
}

func (s scene) answer(query any) any {
	switch q := query.(type) {
	case apply.Find:
		if q.Kind == "ResourceSummary" {
			return apply.Found{Items: s.summaries}
		} else if q.Kind == "Namespace" && !s.noNamespace {
			return apply.Found{Items: []kube.Meta{{}}}
		}
	case apply.Fetch:
		if q.Kind == "Secret" && s.secretData {
			return []kube.Body{{"data": map[string]any{"k": "dg=="}}}
		}
	case apply.Clusters:
		if id, _ := fleet.ParseCluster(cluster); s.cluster != nil {
			return map[object.ID]*kube.Meta{id: s.cluster}
		}
	case apply.Denied:
		return q.Verb() == s.deniedVerb
	}
	return nil
}

func (s scene) plan() (*apply.ChangeSet, func() *apply.ChangeSet) {
	stream := &apply.Stream{Seal: &seal.Seal{Set: "fleet", Namespace: "ns", Shard: s.shard}}
	snapshot := &apply.Snapshot{Objects: s.objects, Record: ownRecord, Members: s.members, Answers: map[any]apply.Answer{}}
	s.opts.Policies, s.opts.Prune = policy.All, len(s.members) > 0
	for again := func() *apply.ChangeSet { return apply.Plan(stream, snapshot, s.opts) }; ; {
		c := again()
		if len(c.Open) == 0 {
			return c, again
		}
		for query := range c.Open {
			snapshot.Answers[query] = apply.Answer{Value: s.answer(query)}
		}
	}
}

func check(t *testing.T, scenes map[string]scene) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(scenes)) {
		t.Run(name, func(t *testing.T) {
			s := scenes[name]
			c, again := s.plan()
			if (c.Err != nil) != (s.err != "") || !strings.Contains(fmt.Sprint(c.Err), s.err) {
				t.Errorf("the error is %v, want %q", c.Err, s.err)
			}
			var got []string
			for _, step := range c.Steps {
				got = append(got, fmt.Sprintf("%s: %s", step.Action, step.Message))
			}
			for _, r := range c.Removals {
				got = append(got, fmt.Sprintf("%s: %s", r.Action, r.Message))
			}
			if !slices.EqualFunc(got, s.want, strings.HasPrefix) {
				t.Errorf("planned %q, want %q", got, s.want)
			}
			if !reflect.DeepEqual(c.Report(), again().Report()) {
				t.Error("the same snapshot gave another plan")
			}
		})
	}
}

func list[T any](values ...T) []T { return values }

func TestPlanDecidesEachObject(t *testing.T) {
	web := func(found *kube.Meta, diff apply.Diff) []*apply.Located {
		return list(wanted("Deployment", "web", "App/ns/a", found, diff))
	}
	ours, theirs := live("web", "App/ns/a"), live("web", "App/ns/a", record.PartOfLabel, "x", record.SetAnnotation, "ns/other")
	previewed := func(p apply.Preview) []*apply.Located { return web(ours, apply.Diff{Body: differs.Body, Preview: &p}) }
	terminating := live("web", "App/ns/a")
	terminating.DeletionTimestamp = new(metav1.Time)
	conflict := apierrors.NewApplyConflict(list(metav1.StatusCause{Type: metav1.CauseTypeFieldManagerConflict, Message: `conflict with "helm"`}), "")
	override := func(same bool) []*apply.Located {
		return list(wanted("ConfigMap", "web", "RenderConfig/a", theirs, apply.Diff{Body: differs.Body, SameData: same}))
	}
	overQuota := list(wanted("Service", "web", "App/ns/a", ours, apply.Diff{Body: differs.Body, Preview: &apply.Preview{Err: errors.New("exceeded quota")}}))
	replace, diff := apply.Options{Replace: true}, apply.Options{DryRun: true, ShowChanges: true}
	const refused = "1 object cannot be applied"
	check(t, map[string]scene{
		"new":                     {objects: web(nil, differs), want: list("created")},
		"up to date":              {objects: web(ours, apply.Diff{}), want: list("unchanged")},
		"changed":                 {objects: previewed(apply.Preview{}), want: list("updated")},
		"new pods":                {objects: previewed(apply.Preview{Restart: "x"}), want: list("restarted")},
		"terminating":             {objects: web(terminating, differs), want: list("skipped: it is being deleted")},
		"invalid":                 {objects: previewed(apply.Preview{Err: errors.New("bad port")}), want: list("failed: bad port")},
		"conflict":                {objects: previewed(apply.Preview{Err: conflict}), want: list("conflict: another field manager")},
		"incompatible":            {objects: web(ours, apply.Diff{Objections: apply.Objections{Incompatible: "too old"}}), want: list("conflict: too old")},
		"immutable":               {objects: previewed(apply.Preview{Immutable: "f"}), want: list("failed: its f differs, and is immutable")},
		"replaced":                {opts: replace, objects: previewed(apply.Preview{Immutable: "f"}), want: list("replaced")},
		"replaced, in a diff":     {opts: diff, objects: previewed(apply.Preview{Immutable: "f"}), want: list("replaced")},
		"bad replacement":         {opts: replace, objects: previewed(apply.Preview{Immutable: "f", Err: errors.New("no")}), want: list("failed: its replacement")},
		"only ownership":          {opts: diff, objects: previewed(apply.Preview{}), want: list("unchanged: apply would change only")},
		"of another set":          {objects: web(theirs, differs), want: list("failed: it belongs to the set ns/other"), err: refused},
		"taken over":              {opts: apply.Options{TakeOver: true}, objects: web(theirs, differs), want: list("updated")},
		"shared by content":       {objects: override(true), want: list("updated: shared with")},
		"shared, with other data": {objects: override(false), want: list("failed: it belongs to the set ns/other, and has other data"), err: refused},
		"a refused preview is tried after the earlier writes": {objects: overQuota, want: list("updated")},
		"a refused preview fails a dry run":                   {opts: apply.Options{DryRun: true}, objects: overQuota, want: list("failed: exceeded quota")},
		"left to its first owner": {
			objects: list(wanted("ClusterRole", "argo-rollouts-aggregate-to-view", "App/ns/a", theirs, differs)), want: list("unchanged: shared"),
		},
		"no namespace for the set": {objects: web(nil, differs), noNamespace: true, want: list(""), err: "the namespace ns does not exist"},
		"no right to create":       {objects: web(nil, differs), deniedVerb: "create", want: list("failed: this user may not create"), err: refused},
		"no right to replace":      {opts: replace, objects: previewed(apply.Preview{Immutable: "f"}), deniedVerb: "delete", want: list("failed"), err: refused},
		"status needs no right":    {opts: apply.Options{Verb: apply.VerbStatus}, objects: web(nil, differs), deniedVerb: "patch", want: list("created")},
		"a refusal holds back only its failure group": {
			opts:    apply.Options{Isolate: true},
			objects: append(web(theirs, differs), wanted("Service", "a", "App/ns/a", nil, differs), wanted("Service", "b", "App/ns/b", nil, differs)),
			want:    list("failed: it belongs", "failed: held back with", "created"),
		},
	})
}

func TestPlanPrunesAndProtects(t *testing.T) {
	const app, keep = "App/ns/a", object.KeepAnnotation
	agent := member("Deployment", "agent", cluster, "feature", "sveltos-agent", "cluster-type", "sveltos", "cluster-namespace", "ns", "cluster-name", "prod")
	plain, exists := list(member("Service", "a", app)), live("prod", "")
	perCluster := member("ConfigMap", "a", cluster, generate.RetentionAnnotation, "prune", generate.TargetAnnotation, "management")
	var many []record.Member
	for i := range 11 {
		many = append(many, member("Service", fmt.Sprint(i), app))
	}
	all := func(outcome string) []string { return slices.Repeat(list(outcome), len(many)) }
	remove := apply.Options{Verb: apply.VerbDelete}
	check(t, map[string]scene{
		"left the stream":        {members: plain, want: list("pruned")},
		"still wanted":           {members: plain, objects: list(wanted("Service", "a", app, plain[0].Live, apply.Diff{})), want: list("unchanged")},
		"annotated":              {members: list(member("Service", "a", app, keep, "true")), want: list("kept: it is annotated")},
		"a Namespace":            {members: list(member("Namespace", "a", app)), want: list("kept: a Namespace")},
		"an empty Secret":        {members: list(member("Secret", "a", app)), want: list("pruned")},
		"a Secret with data":     {members: list(member("Secret", "a", app)), secretData: true, want: list("kept: the Secret holds data")},
		"spared":                 {opts: apply.Options{Spare: func(source string) bool { return source == app }}, members: plain, want: list("kept: its input")},
		"of a live cluster":      {members: list(agent), cluster: exists, want: list("kept: " + cluster + " still exists")},
		"of a deleted cluster":   {members: list(agent), want: list("pruned")},
		"in its own cluster":     {members: list(member("Service", "a", cluster)), want: list("kept: it stays")},
		"default traits":         {members: list(perCluster), cluster: exists, want: list("pruned")},
		"of another shard":       {members: plain, shard: fleet.Shard{Index: 1, Count: 2}, want: list("kept: it moves to shard 0/2")},
		"no right to delete":     {members: plain, deniedVerb: "delete", want: list("failed: this user may not delete"), err: "cannot be applied"},
		"too many":               {members: many, want: all("pruned"), err: "--max-prune 11"},
		"as many as allowed":     {opts: apply.Options{MaxPrune: new(11)}, members: many, want: all("pruned")},
		"too many, isolated":     {opts: apply.Options{Isolate: true}, members: many, want: all("kept: too many")},
		"an unused override":     {members: list(member("ConfigMap", "o", "RenderConfig/a")), cluster: exists, want: list("pruned")},
		"another set's override": {members: list(member("ConfigMap", "o", "RenderConfig/a", "precast.dev/shared-x", "y")), want: list("kept: another set")},
		"an override in use": {
			members: list(member("ConfigMap", "o", "RenderConfig/a")), cluster: live("prod", "", "sveltosagent.projectsveltos.io/config-override-ref", "ns/o"),
			want: list("kept: " + cluster + " points to it"),
		},
		"a webhook's server": {
			members: append(list(member("ValidatingWebhookConfiguration", "a", app, keep, "true")), plain...),
			want:    list("kept: it is annotated", "kept: ValidatingWebhookConfiguration"),
		},
		"delete leaves inputs": {
			opts: remove, objects: list(wanted("Service", "a", app, plain[0].Live, differs), wanted("Service", "b", "", live("b", ""), differs)),
			want: list("skipped: it is an input", "deleted"),
		},
		"detach": {opts: apply.Options{Verb: apply.VerbDetach}, objects: list(wanted("Service", "a", app, plain[0].Live, differs)), want: list("detached")},
	})
}

func TestResolveGivesEachObjectOneID(t *testing.T) {
	const crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: r}, " +
		"spec: {group: a.b, scope: Namespaced, names: {kind: Route}}}"
	doc := func(kind, namespace string) string {
		return fmt.Sprintf("{apiVersion: a.b/v1, kind: %s, metadata: {name: x, namespace: %q}}", kind, namespace)
	}
	for want, documents := range map[string][]string{
		"Thing/team/x":         {doc("Thing", "")},
		"ClusterThing/x":       {doc("ClusterThing", "stray")},
		"Route/team/x":         {crd, doc("Route", "")},
		"Thing/team/x twice":   {doc("Thing", ""), doc("Thing", "team")},
		"ClusterThing/x twice": {doc("ClusterThing", "a"), doc("ClusterThing", "b")},
	} {
		stream, err := apply.Read(list("-"), strings.NewReader("---\n"+strings.Join(documents, "\n---\n")), "team")
		if err != nil {
			t.Fatal(err)
		}
		stream, err = stream.ResolveWith(func(item *apply.Item) (r kube.Resource) {
			if item.Kind != "Route" {
				r = resourceOf(item.Kind)
			}
			return r
		})
		if got := cmp.Or(err, errors.New(stream.Items[len(stream.Items)-1].String())).Error(); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReplacementNeedsTheTableADifferenceAndTheServer(t *testing.T) {
	invalid := func(path string) error {
		return apierrors.NewInvalid(schema.GroupKind{}, "x", field.ErrorList{field.Forbidden(field.NewPath(path), "no")})
	}
	found := kube.ParseBody([]byte(`{"spec":{"serviceName":"a","podManagementPolicy":"OrderedReady"}}`))
	for name, c := range map[string]struct {
		desired string
		refusal error
		want    string
	}{
		"all three":              {`{"spec":{"serviceName":"b"}}`, invalid("spec"), "spec.serviceName"},
		"a default is not named": {`{"spec":{"serviceName":"a","volumeClaimTemplates":[{}]}}`, invalid("spec"), "spec.volumeClaimTemplates"},
		"no difference":          {`{"spec":{"serviceName":"a","podManagementPolicy":"OrderedReady"}}`, invalid("spec"), ""},
		"another objection":      {`{"spec":{"serviceName":"b"}}`, invalid("metadata.labels"), ""},
		"another error":          {`{"spec":{"serviceName":"b"}}`, errors.New("immutable"), ""},
	} {
		if got := apply.ChangedImmutable(object.ID{Group: "apps", Kind: "StatefulSet"}, kube.ParseBody([]byte(c.desired)), found, c.refusal); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

const (
	outside     = "{path: 'p:1'}"
	deleted     = "deletionTimestamp: '2026-01-01T00:00:00Z', "
	ownedBy     = "ownerReferences: [{kind: %s, name: o, controller: true}]"
	twoToFive   = "object.spec.replicas >= 2 && object.spec.replicas <= 5"
	deployments = controllerAccounts + "deployment-controller"
)

func workload(kind, metadata string, replicas int, podSpec string) string {
	group := map[string]string{"Job": "batch"}[kind]
	return fmt.Sprintf("{apiVersion: %s/v1, kind: %s, metadata: {name: d, %s}, spec: {replicas: %d, template: {spec: {%s}}}}",
		cmp.Or(group, "apps"), kind, metadata, replicas, podSpec)
}

func sized(metadata string, replicas int) string {
	return workload("Deployment", metadata, replicas, running("app:latest"))
}

func rule(expression string) string {
	return `{cel: {expression: "` + expression + `", message: broken}}`
}

// editing makes a plugin of a function that changes an object as a built-in would.
func editing(change func(edit *editor, spec node.Path)) pluginFunc {
	return func(_ context.Context, r *Request) (plugin.Result, error) {
		edit := editor{tree: node.FromValidJSON(r.Object)}
		change(&edit, kinds.PodSpecPath(object.ID{Group: r.Group, Kind: r.Kind}))
		return plugin.Result{Allowed: true, Patch: edit.ops}, nil
	}
}

func limitMemory(edit *editor, spec node.Path) {
	edit.restore(spec.Child("containers", "0", "resources"), node.From(map[string]any{"limits": map[string]string{"memory": "1Gi"}}))
}

type wedgeCase struct {
	plugins, user, old, object string
	plugin                     pluginFunc
	// want is the admitted object, if that is edited.
	denial, want string
}

func runWedgeCases(t *testing.T, cases map[string]wedgeCase) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			chain, request := chainOf(t, "plugins: ["+cmp.Or(c.plugins, outside)+"]", online(c.plugin)), requestOf(t, c.object, c.old)
			request.User.Username = cmp.Or(c.user, "jane")
			request.Review = fmt.Appendf(nil, `{"request":{"operation":%q,"object":%s,"oldObject":%s}}`,
				request.Operation, request.Object, cmp.Or(string(request.OldObject), "null"))
			verdict := admit(t, chain, request)
			wantDenial(t, verdict, c.denial)
			if want := node.JSON(treeOf(t, cmp.Or(c.want, c.object))); verdict.Allowed && !jsonpatch.Equal(verdict.Object, want) {
				t.Errorf("got  %s\nwant %s", verdict.Object, want)
			}
		})
	}
}

func TestAnOlderObjectCanWindDown(t *testing.T) {
	// It reads the review, as a gRPC plugin does.
	counting := func(_ context.Context, r *Request) (plugin.Result, error) {
		return plugin.Result{Message: node.Text(node.FromValidJSON(r.Review), "request", "object", "spec", "replicas") + " are too many"}, nil
	}
	down := func(context.Context, *Request) (plugin.Result, error) { return plugin.Result{}, errors.New("down") }
	set := func(metadata string, replicas int) string {
		return workload("ReplicaSet", metadata, replicas, running("app:1"))
	}
	runWedgeCases(t, map[string]wedgeCase{
		"a built-in":          {plugins: noLatest + "," + labelled, old: sized("generation: 1", 3), object: sized("generation: 2", 0)},
		"an expression":       {plugins: rule("false"), old: sized("finalizers: [a, b]", 1), object: sized("finalizers: [b]", 1)},
		"still too many":      {plugins: rule(twoToFive), old: sized("", 10), object: sized("", 8)},
		"a failing rule":      {plugins: rule("object.spec.absent"), old: sized(deleted+"finalizers: [a]", 1), object: sized(deleted, 1)},
		"a count in a denial": {plugin: counting, old: sized("", 10), object: sized("", 9)},
		"a plugin is down":    {plugin: down, old: sized("", 2), object: sized("", 1)},
		"a Scale of zero":     {plugins: rule("false"), old: "{apiVersion: autoscaling/v1, kind: Scale, spec: {replicas: 2}}", object: scaleToZero},
		"a controller":        {plugins: labelled, user: deployments, old: set("", 1), object: set("annotations: {a: b}", 2)},
		"Argo Rollouts":       {plugins: labelled, old: set("", 1), object: set("annotations: {scale-down-deadline: soon}", 1)},
		"the API server":      {plugins: labelled, user: apiServer, old: sized("", 1), object: sized("annotations: {a: b}", 1)},
		"a kubelet":           {plugins: labelled, user: "system:node:n1", old: sized("", 1), object: sized("annotations: {a: b}", 1)},
		"a renewed CA":        {plugins: labelled, user: controllerAccounts + "root-ca-cert-publisher", old: sized("", 1), object: sized("annotations: {a: b}", 1)},
		"one fault fewer": {
			plugins: `{builtin: enforce_labels, configuration: "annotations: {a: ., b: ., c: .}"}`, user: deployments,
			old: set("", 1), object: set("annotations: {b: x}", 1),
		},
		"an operator's Go type": {
			plugins: labelled, old: widget("finalizers: [a]", "paused: false, parts: [{name: a}]"), object: widget("", "note: '', parts: [{name: a, limits: {}}]"),
		},
		"a deletion ends": {
			plugins: rule("request.userInfo.username == 'root'"), old: sized(deleted+"finalizers: [a]", 1), object: sized(deleted, 1),
		},
		"no rollout by a built-in": {plugins: cached + "," + proxied, old: sized("", 2), object: sized("", 1)},
		"no rollout by a plugin":   {plugin: editing(limitMemory), old: sized("finalizers: [a]", 2), object: sized("", 2)},
		"no finalizer comes back": {
			plugin: editing(func(edit *editor, _ node.Path) { edit.restore(finalizers, node.List(node.String("a"))) }),
			old:    sized(deleted+"finalizers: [a]", 1), object: sized(deleted, 1),
		},
	})
}

func widget(metadata, spec string) string {
	return "{apiVersion: example.com/v1, kind: Widget, metadata: {" + deleted + metadata + "}, spec: {" + spec + "}}"
}

func clamp(edit *editor, _ node.Path) {
	size, _ := strconv.ParseInt(node.Text(edit.tree, replicasPath...), 10, 64)
	edit.restore(replicasPath, node.Int(min(max(size, 2), 5)))
}

const scaleToZero = "{apiVersion: autoscaling/v1, kind: Scale, spec: {}}"

func TestWindingDownIsNoWayRoundARule(t *testing.T) {
	noUpdates := func(_ context.Context, r *Request) (plugin.Result, error) {
		return plugin.Result{Allowed: node.Text(node.FromValidJSON(r.Review), "request", "operation") == "CREATE", Message: "frozen"}, nil
	}
	listing := func(_ context.Context, r *Request) (plugin.Result, error) {
		return plugin.Result{Message: "no team" + strings.Repeat("; no pods", strings.Count(string(r.Object), `"replicas":0`))}, nil
	}
	atLeastTwo := editing(func(edit *editor, spec node.Path) {
		limitMemory(edit, spec)
		if node.Text(edit.tree, sizes[0]...) == "0" {
			edit.set(sizes[0], node.Int(2))
		}
	})
	forged, team := fmt.Sprintf(ownedBy, "Deployment"), "labels: {team: shop}"
	runWedgeCases(t, map[string]wedgeCase{
		"scaling up": {plugins: labelled, old: sized("", 1), object: sized("", 2), denial: "team"},
		"the autoscaler": {
			plugins: labelled, user: controllerAccounts + "horizontal-pod-autoscaler", old: sized("", 1), object: sized("", 2), denial: "team",
		},
		"another change":         {plugins: rule("false"), old: sized("", 2), object: sized("labels: {a: b}", 1), denial: "broken"},
		"another finalizer":      {plugins: labelled, old: sized("finalizers: [a, b]", 1), object: sized("finalizers: [c]", 1), denial: "team"},
		"a label goes too":       {plugins: labelled, old: sized(deleted+"finalizers: [a], "+team, 1), object: sized(deleted, 1), denial: "team"},
		"too few":                {plugins: rule("object.spec.replicas > 1"), old: sized("", 2), object: sized("", 1), denial: "broken"},
		"too many, then too few": {plugins: rule(twoToFive), old: sized("", 10), object: sized("", 0), denial: "broken"},
		"a later condition":      {plugins: rule("has(object.metadata.labels) && " + twoToFive), old: sized("", 3), object: sized("", 1), denial: "broken"},
		"a second fault":         {plugin: listing, old: sized("", 2), object: sized("", 0), denial: "no pods"},
		"a controller errs":      {plugins: labelled, user: deployments, old: sized(team, 2), object: sized("", 1), denial: "team"},
		"a forged owner":         {plugins: labelled, old: sized(forged, 1), object: sized(forged, 2), denial: "team"},
		"a forged copy":          {plugins: proxied + "," + noLatest, object: workload("ReplicaSet", forged, 1, running("app:latest")), denial: "app:latest"},
		"a guarded finalizer": {
			plugins: rule("has(object.metadata.finalizers) || !has(oldObject.metadata.finalizers)"),
			old:     sized(deleted+"finalizers: [a]", 1), object: sized(deleted, 1), denial: "broken",
		},
		"a field is emptied":     {plugins: labelled, old: widget("finalizers: [a]", "locked: true"), object: widget("", "locked: false"), denial: "team"},
		"from too many to none":  {plugin: editing(clamp), old: sized("", 10), object: sized("", 0), want: sized("", 2)},
		"still too many to edit": {plugin: editing(clamp), old: sized("", 10), object: sized("", 8)},
		"a forged owner's size":  {plugin: editing(clamp), object: workload("ReplicaSet", forged, 9, ""), want: workload("ReplicaSet", forged, 5, "")},
		"a rule on users":        {plugins: rule("request.userInfo.username == 'root'"), old: sized("", 2), object: sized("", 0), denial: "broken"},
		"a rule on updates":      {plugin: noUpdates, old: sized("", 2), object: sized("", 0), denial: "frozen"},
		"an edit to the size":    {plugin: atLeastTwo, old: sized("", 3), object: sized("", 0), want: sized("", 2)},
	})
}

func TestEditsSpareWhatMustNotDiffer(t *testing.T) {
	const limited = "containers: [{name: app, image: 'app:1', resources: {limits: {memory: 1Gi}}}]"
	app, limit := running("app:1"), editing(limitMemory)
	ofDeployment, ofRollout, ofCronJob := fmt.Sprintf(ownedBy, "Deployment"), fmt.Sprintf(ownedBy, "Rollout"), fmt.Sprintf(ownedBy, "CronJob")
	alsoLabel := editing(func(edit *editor, spec node.Path) {
		limitMemory(edit, spec)
		edit.set(node.Path{"metadata", "labels", "a"}, node.String("b"))
	})
	ownedPod := func(label, spec string) string {
		return "{apiVersion: v1, kind: Pod, metadata: {labels: {a: " + label + "}, " + fmt.Sprintf(ownedBy, "ReplicaSet") + "}, spec: {" + spec + "}}"
	}
	mirrored := `{kinds: Job, cel: {expression: "object.spec.template.spec.containers.all(c, c.image.startsWith('cache/'))", message: broken}}`
	runWedgeCases(t, map[string]wedgeCase{
		"an owned ReplicaSet": {
			plugin: alsoLabel, object: workload("ReplicaSet", ofRollout, 1, app), want: workload("ReplicaSet", ofRollout+", labels: {a: b}", 1, app),
		},
		"a ReplicaSet alone": {plugin: limit, object: workload("ReplicaSet", "", 1, app), want: workload("ReplicaSet", "", 1, limited)},
		"a CronJob's Job":    {plugins: cached + "," + mirrored, object: workload("Job", ofCronJob, 1, app)},
		"pods get no edit": {
			plugins: strings.Replace(cached, "{", "{kinds: Job, ", 1) + "," + mirrored, object: workload("Job", ofCronJob, 1, app), denial: "broken",
		},
		"a revision": {
			plugin: editing(func(edit *editor, _ node.Path) { edit.set(node.Path{"data", "a"}, node.Int(1)) }),
			object: "{apiVersion: apps/v1, kind: ControllerRevision, metadata: {" + fmt.Sprintf(ownedBy, "DaemonSet") + "}, data: {}}",
		},
		"a pod stays selected":          {plugin: alsoLabel, user: controllerAccounts + "job-controller", object: ownedPod("x", app), want: ownedPod("x", limited)},
		"a pod's forged owner":          {plugin: alsoLabel, object: ownedPod("x", app), want: ownedPod("b", limited)},
		"an updated pod stays selected": {plugin: alsoLabel, old: ownedPod("x", running("app:0")), object: ownedPod("x", app)},
		"a pod's new label":             {plugin: alsoLabel, old: ownedPod("x", app), object: ownedPod("z", app), want: ownedPod("b", app)},
		"a rollout ends": {
			plugin: editing(clamp), user: deployments,
			old: workload("ReplicaSet", ofDeployment, 2, app), object: workload("ReplicaSet", ofDeployment, 0, app),
		},
		"an older Job":        {plugin: limit, old: workload("Job", "", 1, app), object: workload("Job", "labels: {a: b}", 1, app)},
		"a Job applied again": {plugin: limit, old: workload("Job", "", 1, limited), object: workload("Job", "", 1, app), want: workload("Job", "", 1, limited)},
		"a pod's new image":   {plugin: limit, old: pod(app), object: pod(running("app:2"))},
		"a pod applied again": {plugin: limit, old: pod(limited), object: pod(app), want: pod(limited)},
		"no new container":    {plugin: editing(addLogs), old: pod(app), object: pod(running("app:2"))},
		"a new image is edited": {
			plugins: cached, old: pod(app), object: pod(running("app:2")), want: pod(running("cache/hub/app:2")),
		},
	})
}

func addLogs(edit *editor, spec node.Path) {
	if list := spec.Child("containers"); named(node.Get(edit.tree, list...), "logs") == nil {
		edit.append(list, node.StringMap(map[string]string{"name": "logs", "image": "logs:2"}))
	}
}

func TestASidecarFollowsThePolicy(t *testing.T) {
	const logs = `{builtin: add_sidecar, configuration: "{container: {name: logs, image: 'logs:2'}, volumes: [{name: v, emptyDir: {}}]}"}`
	const volume, mounting = ", volumes: [{name: v, emptyDir: {}}]", "containers: [{name: app, volumeMounts: [{name: v}]}]"
	with := func(app, sidecar string) string {
		return "containers: [{name: app, image: '" + app + "'}, {name: logs, image: '" + sidecar + "'}]"
	}
	managing := func(name, podSpec string) string {
		fields := `{'f:spec': {'f:template': {'f:spec': {'f:containers': {'k:{"name":"` + name + `"}': {}}}}}}`
		return workload("Deployment", "managedFields: [{fieldsV1: "+fields+"}]", 1, podSpec)
	}
	plain := func(podSpec string) string { return workload("Deployment", "", 1, podSpec) }
	stale, restarted := managing("app", with("app:1", "logs:1")), managing("app", with("app:2", "logs:1"))
	current := managing("app", with("app:1", "logs:2")+volume)
	required := `{kinds: Deployment, cel: {expression: "object.spec.template.spec.containers.exists(c, c.name == 'logs')"}}`
	runWedgeCases(t, map[string]wedgeCase{
		"not in the template":   {plugins: logs + "," + required, object: plain(running("app:1"))},
		"in the pod":            {plugins: logs, object: pod(running("app:1")), want: pod(with("app:1", "logs:2") + volume)},
		"a mounted volume":      {plugins: logs, object: plain(mounting), want: plain(mounting + volume)},
		"an old one goes":       {plugins: logs, old: stale, object: restarted, want: managing("app", running("app:2"))},
		"but causes no rollout": {plugins: logs, old: stale, object: stale},
		"nor does a manifest":   {plugins: logs, old: current, object: managing("app", running("app:1")), want: current},
		"the user's own":        {plugins: logs, old: managing("logs", with("app:1", "logs:1")), object: managing("logs", with("app:2", "logs:1"))},
		"of unknown origin":     {plugins: logs, old: plain(with("app:1", "logs:1")), object: plain(with("app:2", "logs:1"))},
		"another plugin's":      {plugin: editing(addLogs), old: stale, object: restarted, want: managing("app", with("app:2", "logs:2"))},
		"an entry without pods": {
			plugins: strings.Replace(logs, "{", "{kinds: Deployment, ", 1), old: stale, object: restarted, want: managing("app", with("app:2", "logs:2")+volume),
		},
	})
}

func TestOnlyAnEntryThatNamesTheKindJudgesUpkeep(t *testing.T) {
	const (
		aNode = "{apiVersion: v1, kind: Node, metadata: {name: n1}}"
		lease = "{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: l, namespace: %s}}"
	)
	chain := chainOf(t, "plugins: ["+labelled+", {kinds: Node|Lease, cel: {expression: 'false', message: by name}}]", Environment{})
	for name, c := range map[string]struct{ object, user, group, denial string }{
		"a kubelet registers": {aNode, "system:node:n1", "system:nodes", "by name"},
		"a user's Node":       {aNode, "jane", "system:masters", "team"},
		"a heartbeat":         {fmt.Sprintf(lease, "kube-node-lease"), "system:node:n1", "system:nodes", "by name"},
		"another Lease":       {fmt.Sprintf(lease, "shop"), "system:node:n1", "system:nodes", "team"},
		"a manifest":          {fmt.Sprintf(lease, "kube-system"), "", "", "team"},
	} {
		t.Run(name, func(t *testing.T) {
			request := requestOf(t, c.object, "")
			request.User = plugin.UserInfo{Username: c.user, Groups: []string{c.group}}
			wantDenial(t, admit(t, chain, request), c.denial)
		})
	}
}

func TestAnExcusedTimeOutLeavesTimeForLaterRules(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hangs := online(func(ctx context.Context, _ *Request) (plugin.Result, error) {
			<-ctx.Done()
			return plugin.Result{}, ctx.Err()
		})
		chain := chainOf(t, "plugins: [{path: 'p:1', timeout: 6s}, "+rule("object.spec.replicas > 0")+"]", hangs)
		request := requestOf(t, sized("", 0), sized("", 2))
		request.Scope, request.Deadline = Validating, time.Now().Add(10*time.Second)
		wantDenial(t, chain.Review(t.Context(), request), "broken")
		if !time.Now().Before(request.Deadline) {
			t.Error("the rule had no time left")
		}
	})
}

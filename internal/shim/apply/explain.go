package apply

import (
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/kinds"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/review/mask"
	"precast.dev/precast/internal/shim/apply/ownership"
	"precast.dev/precast/internal/shim/apply/report"
	"precast.dev/precast/internal/shim/kube"
)

// explain adds to the failures of a run what only the cluster knows: the values of a conflict, and why pods are not ready.
// It makes no request unless there is such a failure. What it cannot read is left out, since the failure is reported in any case.
func (x *Executor) explain(ctx context.Context) {
	var conflicted, unready []*probe
	for _, s := range x.Steps {
		if len(s.Conflicts) > 0 {
			conflicted = append(conflicted, &probe{step: s, index: itself})
		}
		if s.Action == report.NotReady {
			unready = append(unready, Where(gateProbes([]*Step{s}), func(p *probe) bool {
				return p.workload() != nil && kinds.PodSpecPath(p.workload().ID) != nil
			})...)
		}
	}
	_ = x.look(ctx, conflicted, func(p *probe, live *unstructured.Unstructured) {
		if live != nil {
			x.addValues(p.step, live)
		}
	})
	x.findPodProblems(ctx, unready)
	for _, p := range Where(unready, func(p *probe) bool { return p.problem != "" && !p.isSettled }) {
		p.step.Message += "; " + p.problem
	}
}

// findPodProblems gives each probe whose workload is not ready the problem of its pods.
func (x *Executor) findPodProblems(ctx context.Context, probes []*probe) {
	var mutex sync.Mutex
	byNamespace := map[string][]unreadyWorkload{}
	_ = x.look(ctx, probes, func(p *probe, live *unstructured.Unstructured) {
		if verdict, _ := readiness(live); live == nil || verdict == status.CurrentStatus {
			return
		}
		if failure := trueCondition(live.Object, "ReplicaFailure"); failure != nil {
			p.problem = failure.Text("message")
		} else if selector := podSelector(live); selector != nil {
			mutex.Lock()
			defer mutex.Unlock()
			byNamespace[live.GetNamespace()] = append(byNamespace[live.GetNamespace()], unreadyWorkload{p, selector})
		}
	})
	var batches [][]unreadyWorkload
	for _, workloads := range byNamespace {
		if len(workloads) > mostGets {
			batches = append(batches, workloads)
		} else {
			batches = slices.AppendSeq(batches, slices.Chunk(workloads, 1))
		}
	}
	kube.Each(batches, func(workloads []unreadyWorkload) { x.addPodProblems(ctx, workloads) })
}

// addValues gives each conflict the live value and the stream's.
func (x *Executor) addValues(s *Step, live *unstructured.Unstructured) {
	shownLive, shownDesired := masked(s.ID, live.Object), masked(s.ID, comparer{x.Options, x.Snapshot}.desired(s.Located))
	for _, entry := range live.GetManagedFields() {
		fields := x.Fields.Of(entry)
		fields.Iterate(func(path fieldpath.Path) {
			for i, conflict := range s.Conflicts {
				if conflict.Manager == entry.Manager && conflict.Field == path.String() {
					s.Conflicts[i].Live, s.Conflicts[i].Desired = ownership.ValueAt(fields, path, shownLive), ownership.ValueAt(fields, path, shownDesired)
				}
			}
		})
	}
}

func masked(id object.ID, b kube.Body) map[string]any {
	tree := node.From(map[string]any(b))
	return kube.ParseBody(node.JSON(mask.For(id, tree).Value("", tree)))
}

type unreadyWorkload struct {
	*probe
	pods labels.Selector
}

// podSelector returns nil for an object that selects no pods.
func podSelector(workload *unstructured.Unstructured) labels.Selector {
	fields, _ := kube.Body(workload.Object).Get("spec", "selector").(map[string]any)
	var typed metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &typed) != nil {
		return nil
	}
	if selector, err := metav1.LabelSelectorAsSelector(&typed); err == nil && !selector.Empty() {
		return selector
	}
	return nil
}

var podResource = kube.Resource{GroupVersionResource: corev1.SchemeGroupVersion.WithResource("pods"), Kind: "Pod", Namespaced: true}

// addPodProblems gives workloads of one namespace the problem of their newest pod that has one. It lists pods once.
func (x *Executor) addPodProblems(ctx context.Context, workloads []unreadyWorkload) {
	var opts metav1.ListOptions
	if len(workloads) == 1 {
		opts.LabelSelector = workloads[0].pods.String()
	}
	type troubledPod struct {
		labels  labels.Set
		created metav1.Time
		problem string
	}
	var pods []troubledPod
	_ = x.Client.List(ctx, podResource, workloads[0].workload().Namespace, opts, func(live *unstructured.Unstructured) {
		var pod corev1.Pod
		if runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &pod) == nil && pod.DeletionTimestamp == nil {
			if problem := podProblem(&pod.Status); problem != "" {
				pods = append(pods, troubledPod{pod.Labels, pod.CreationTimestamp, problem})
			}
		}
	})
	slices.SortStableFunc(pods, func(a, b troubledPod) int { return b.created.Compare(a.created.Time) })
	for _, w := range workloads {
		if i := slices.IndexFunc(pods, func(pod troubledPod) bool { return w.pods.Matches(pod.labels) }); i >= 0 {
			w.problem = pods[i].problem
		}
	}
}

// podProblem says why a pod is not ready, or returns "". It leaves out the pod's name, so that a fleet's reports are equal.
func podProblem(pod *corev1.PodStatus) string {
	for _, condition := range pod.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			return joinReasons("its pod is not scheduled", condition.Message)
		}
	}
	for _, container := range slices.Concat(pod.InitContainerStatuses, pod.ContainerStatuses) {
		if problem := containerProblem(&container); problem != "" {
			return "container " + container.Name + ": " + problem
		}
	}
	if pod.Phase == corev1.PodFailed {
		return joinReasons("its pod has failed", pod.Reason, pod.Message)
	}
	if i := slices.IndexFunc(pod.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.State.Running != nil && !c.Ready }); i >= 0 {
		return "container " + pod.ContainerStatuses[i].Name + " runs, but has not passed its probes"
	}
	return ""
}

func containerProblem(container *corev1.ContainerStatus) string {
	exit := func(t *corev1.ContainerStateTerminated) string {
		return joinReasons(fmt.Sprint("exit code ", t.ExitCode), t.Reason)
	}
	switch waiting, ended, last := container.State.Waiting, container.State.Terminated, container.LastTerminationState.Terminated; {
	case waiting != nil && waiting.Reason == "CrashLoopBackOff" && last != nil:
		return joinReasons(waiting.Reason, exit(last))
	case waiting != nil && waiting.Reason != "PodInitializing":
		return joinReasons(waiting.Reason, waiting.Message)
	case ended != nil && ended.ExitCode != 0:
		return exit(ended)
	}
	return ""
}

package rpp_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	rppconfig "precast.dev/precast/internal/domain/rpp"
	"precast.dev/precast/internal/shim/rpp"
	"precast.dev/precast/internal/testenv/ordered"
)

// testFallbacks goes last: it leaves pods and an Ingress, and no ConfigMap.
func testFallbacks(t *testing.T, s *site) {
	public, pod := s.proxy(t, nil), s.proxy(t, nil)
	opts := rpp.Options{SystemRoots: rootsOf(public.CA())}
	config, ingressReads := beforeRead(dialing(s.admin, map[string]string{"localhost:443": public.Addr, "127.0.0.1:4219": pod.Addr}), "ingresses", nil)
	_, err := s.api.NetworkingV1().Ingresses(rppconfig.Namespace).Create(t.Context(), &networkingv1.Ingress{
		ObjectMeta: named(rppconfig.ProxyName),
		Spec:       networkingv1.IngressSpec{Rules: []networkingv1.IngressRule{{}, {Host: "localhost"}}},
	}, metav1.CreateOptions{})
	noError(t, err)
	addPods(t, s)

	s.publish(t, s.ca.PEM, public.URL+"/", s.master.Addr)
	chooses(t, config, opts, "master published-ca chosen", "public system-roots answered", "pod system-roots failed")
	s.publish(t, s.ca.PEM, public.URL+"/unrouted", deadMaster(t))
	chooses(t, config, opts, "master published-ca failed", "public system-roots chosen", "pod system-roots failed")
	if ingressReads.Load() != 0 {
		t.Error("the Ingress was read although a public endpoint is published")
	}

	noError(t, s.api.CoreV1().ConfigMaps(rppconfig.Namespace).Delete(t.Context(), rppconfig.ConfigMapName, metav1.DeleteOptions{}))
	user := dialing(s.user, map[string]string{"localhost:443": public.Addr})
	chooses(t, user, rpp.Options{Insecure: true}, "public unverified chosen")
	opts.Insecure = true
	if report := chooses(t, config, opts, "public unverified chosen", "pod unverified answered"); report.Endpoint != "https://localhost" {
		t.Error(report.Endpoint)
	}
	noError(t, s.api.NetworkingV1().Ingresses(rppconfig.Namespace).Delete(t.Context(), rppconfig.ProxyName, metav1.DeleteOptions{}))
	_, err = discovers(t, user, opts)
	failsWith(t, err, rpp.ErrDiscovery, "registry-packages-proxy-config: not found", "from a RegistryPackagesProxy")
	if report := chooses(t, config, opts, "pod unverified chosen"); report.Endpoint != "https://127.0.0.1:4219" {
		t.Error(report.Endpoint)
	}
}

// addPods adds one pod that serves, and one for each reason not to.
func addPods(t *testing.T, s *site) {
	pods := s.api.CoreV1().Pods(rppconfig.Namespace)
	for name, change := range ordered.ByKey(map[string]func(*corev1.Pod){
		"serving": func(*corev1.Pod) {},
		"leaving": func(*corev1.Pod) {},
		"unready": func(p *corev1.Pod) { p.Status.Conditions[0].Status = corev1.ConditionFalse },
		"pending": func(p *corev1.Pod) { p.Status.Phase = corev1.PodPending },
		"no-ip":   func(p *corev1.Pod) { p.Status.PodIP = "" },
		"another": func(p *corev1.Pod) { p.Labels["app"] = "another" },
	}) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: rppconfig.Labels(), Finalizers: []string{"example.com/hold"}},
			Spec:       corev1.PodSpec{ServiceAccountName: "stranger", Containers: []corev1.Container{{Name: "proxy", Image: "proxy"}}},
			Status: corev1.PodStatus{
				Phase: corev1.PodRunning, PodIP: "127.0.0.1",
				Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
			},
		}
		change(pod)
		created, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
		noError(t, err)
		created.Status = pod.Status
		_, err = pods.UpdateStatus(t.Context(), created, metav1.UpdateOptions{})
		noError(t, err)
	}
	noError(t, pods.Delete(t.Context(), "leaving", metav1.DeleteOptions{}))
}

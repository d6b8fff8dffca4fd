// Package badge is a generator for tests, which shows that the core needs no change for a new one.
// It writes a ConfigMap with the owner of each SveltosCluster, unless the cluster has the label badge=none.
package badge

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/pipeline/generate"
	"precast.dev/precast/schemas"
)

var (
	rules   finding.Catalogue
	noOwner = rules.Define(finding.Warning, "BadgeWithoutOwner", "a cluster has no owner label, so its badge names nobody", "label the cluster with its owner")
)

// Definition is all that precast needs of the generator: append it to registry.Definitions.
var Definition = generate.Definition{
	Name:     "badge",
	Kinds:    []generate.Kind{generate.UpstreamKind[schemas.SveltosCluster](schemas.SveltosGroup, "v1beta1")},
	Rules:    rules,
	Generate: generateBadges,
}

func generateBadges(in *generate.Inputs) generate.Output {
	var out generate.Output
	for _, cluster := range in.OfKind(schemas.SveltosGroup, schemas.KindSveltosCluster) {
		if cluster.Label("badge") == "none" {
			continue
		}
		if cluster.Label("owner") == "" {
			out.Findings.Add(finding.New(noOwner, finding.At(cluster), "has no owner label"))
		}
		out.Objects = append(out.Objects, generate.New(cluster, &corev1.ConfigMap{
			TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
			ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name + "-badge"},
			Data:       map[string]string{"owner": cluster.Label("owner")},
		}))
	}
	return out
}

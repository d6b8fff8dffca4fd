package live

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/pipeline/generate/adopt"
	"precast.dev/precast/schemas"
)

const placeholder = adopt.Placeholder

// standIns returns a cluster for each that has agents and is not in the export.
func (s *install) standIns() []*object.Object {
	known := map[object.ID]bool{}
	for _, c := range s.clusters {
		known[c.ID] = true
	}
	var standIns []*object.Object
	for _, a := range s.agents {
		if id := a.identity.Cluster; !known[id] {
			known[id] = true
			standIns = append(standIns, standInCluster(id, a.Label(sveltos.LabelProvider)))
		}
	}
	return standIns
}

func standInCluster(id object.ID, provider string) *object.Object {
	kind := metav1.TypeMeta{APIVersion: id.Group + "/v1beta1", Kind: id.Kind}
	meta := metav1.ObjectMeta{Namespace: id.Namespace, Name: id.Name}
	if id.Kind == schemas.KindCluster {
		return object.New(object.TreeOf(schemas.Cluster{TypeMeta: kind, ObjectMeta: meta}))
	}
	spec := schemas.SveltosClusterSpec{WorkloadIdentity: standInIdentity(provider)}
	return object.New(object.TreeOf(schemas.SveltosCluster{TypeMeta: kind, ObjectMeta: meta, Spec: spec}))
}

func standInIdentity(provider string) *schemas.WorkloadIdentity {
	identity := &schemas.WorkloadIdentity{Endpoint: placeholder}
	switch provider {
	case "aws":
		identity.Provider, identity.AWS = schemas.ProviderAWS, &schemas.AWSIdentity{ClusterName: placeholder}
	case "azure":
		identity.Provider, identity.Azure = schemas.ProviderAzure, &schemas.AzureIdentityConfig{TenantID: placeholder, ClientID: placeholder}
	case "gcp":
		identity.Provider, identity.GCP = schemas.ProviderGCP, &schemas.GCPIdentity{ProjectID: placeholder, ClusterName: placeholder, Location: placeholder}
	case "oidc":
		identity.Provider, identity.OIDC = schemas.ProviderOIDC, &schemas.OIDCIdentity{TokenURL: placeholder, SecretRef: schemas.SecretReference{Name: placeholder}}
	default:
		return nil
	}
	return identity
}

package admission

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/schemas"
)

// custom is an object of cert-manager or the Prometheus operator, with as much of its spec as an install uses.
type custom struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	Spec any `json:"spec"`
}

type issuerSpec struct {
	SelfSigned struct{} `json:"selfSigned"`
}

type certificateSpec struct {
	SecretName string                    `json:"secretName"`
	DNSNames   []string                  `json:"dnsNames"`
	IssuerRef  *schemas.WebhookIssuerRef `json:"issuerRef"`
}

type serviceMonitorSpec struct {
	Selector  metav1.LabelSelector `json:"selector"`
	Endpoints []scrapeEndpoint     `json:"endpoints"`
}

type scrapeEndpoint struct {
	Port string `json:"port"`
}

func (i *install) custom(apiVersion, kind string, spec any) any {
	return &custom{metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}, i.meta(), spec}
}

// addCertificate renders no key: either the webhook fills the empty Secret, or cert-manager makes it.
func (i *install) addCertificate() {
	const certManager = "cert-manager.io/v1"
	if i.CertManager == nil {
		i.add(&corev1.Secret{TypeMeta: core("Secret"), ObjectMeta: i.meta()})
		return
	}
	issuer := i.CertManager.IssuerRef
	if issuer == nil {
		issuer = &schemas.WebhookIssuerRef{Name: i.name, Kind: "Issuer"}
		i.add(i.custom(certManager, "Issuer", issuerSpec{}))
	}
	host := i.name + "." + i.namespace() + ".svc"
	i.add(i.custom(certManager, "Certificate", certificateSpec{SecretName: i.name, DNSNames: []string{host}, IssuerRef: issuer}))
}

func (i *install) serviceMonitor() any {
	return i.custom("monitoring.coreos.com/v1", "ServiceMonitor", serviceMonitorSpec{
		Selector:  metav1.LabelSelector{MatchLabels: i.labels()},
		Endpoints: []scrapeEndpoint{{Port: healthPortName}},
	})
}

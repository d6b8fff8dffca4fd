package admission

import (
	"path"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	chain "precast.dev/precast/internal/domain/admission"
	"precast.dev/precast/internal/domain/admission/warmerconfig"
)

const secretsDir = "/etc/precast/secrets"

// checkSecrets refuses a webhook that would lack a credential or a file, and so never start.
func (i *install) checkSecrets() {
	for n, name := range i.Secrets {
		i.checkSecretName(name, "secrets", strconv.Itoa(n))
	}
	if i.WarmerSecret != "" {
		i.checkSecretName(i.WarmerSecret, "warmerSecret")
	} else if i.uses(chain.BuiltinCacheWarmer) {
		i.refuse(i.at("webhook", "warmerSecret"), "name a Secret with the registry's username and password", "is required by %s", chain.BuiltinCacheWarmer)
	}
	for n, entry := range i.spec.Plugins {
		i.checkMounted(entry.GRPCServerCACertFile, n, "grpcServerCaCertFile")
		i.checkMounted(entry.GRPCClientCertFile, n, "grpcClientCertFile")
		i.checkMounted(entry.GRPCClientKeyFile, n, "grpcClientKeyFile")
		if entry.Builtin == chain.BuiltinCacheWarmer {
			config, _ := warmerconfig.Read(entry.Configuration) // Loading the chain has reported any fault.
			i.checkMounted(config.CAFile, n, "configuration")
		}
	}
}

func (i *install) checkSecretName(name string, field ...string) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		i.refuse(i.at(append([]string{"webhook"}, field...)...), "name one in the webhook's namespace", "%q is not the name of a Secret", name)
	}
}

func (i *install) checkMounted(file string, entry int, field string) {
	holds := func(secret string) bool { return path.Dir(file) == path.Join(secretsDir, secret) }
	if file != "" && !slices.ContainsFunc(i.Secrets, holds) {
		i.refuse(i.entryAt(entry, field), "list its Secret under spec.webhook.secrets, and write "+secretsDir+"/SECRET/KEY",
			"the webhook's pod has no file %q", file)
	}
}

func (i *install) warmerCredentials() []corev1.EnvVar {
	if i.WarmerSecret == "" {
		return nil
	}
	from := func(key string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: i.WarmerSecret}, Key: key}}
	}
	return []corev1.EnvVar{
		{Name: warmerconfig.UserEnv, ValueFrom: from(corev1.BasicAuthUsernameKey)},
		{Name: warmerconfig.PasswordEnv, ValueFrom: from(corev1.BasicAuthPasswordKey)},
	}
}

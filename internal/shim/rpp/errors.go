package rpp

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"precast.dev/precast/internal/domain/rpp"
)

// Callers tell these failures apart with errors.Is. No error matches more than one.
var (
	ErrUnsupportedConfiguration = errors.New("unsupported configuration")
	ErrDiscovery                = errors.New("cannot find the registry-packages-proxy")
	ErrUnauthorized             = errors.New("not authenticated (401)")
	ErrForbidden                = errors.New("not allowed (403)")
	ErrNotFound                 = errors.New("not found (404)")
)

const (
	bindHint = "An administrator grants the ClusterRole " + rpp.RoleName + " with:\n" +
		"  kubectl create rolebinding NAME --namespace " + rpp.Namespace +
		" --clusterrole " + rpp.RoleName + " --user USER\n" +
		"(or --group GROUP, or --serviceaccount NAMESPACE:NAME). The proxy remembers a refusal for 30 seconds."

	credentialHint = "A kubeconfig with a client certificate works only directly on a master (port 4219), and only if the proxy\n" +
		"is recent and the cluster's CA signed the certificate. Through the public endpoint, and with an older proxy,\n" +
		"only a bearer token works."

	explicitTrustHint = "The published CA is not used with --rpp-endpoint. Save it to a file, and pass that as --rpp-ca-file:\n" +
		"  kubectl get configmap " + rpp.ConfigMapName + " --namespace " + rpp.Namespace + ` --output 'jsonpath={.data.ca\.crt}'`

	maxQuoted = 256
)

// statusError returns the error for a response other than 200, with advice for the common ones.
func statusError(address string, reply *http.Response) error {
	switch code := reply.StatusCode; {
	case code == http.StatusUnauthorized:
		return fmt.Errorf("GET %s: %w: the proxy did not accept the kubeconfig's credential, which may have expired.\n%s",
			address, ErrUnauthorized, credentialHint)
	case code == http.StatusForbidden:
		return fmt.Errorf("GET %s: %w.\n%s", address, ErrForbidden, bindHint)
	case code == http.StatusNotFound:
		return fmt.Errorf("GET %s: %w", address, ErrNotFound)
	case code/100 == 3:
		return fmt.Errorf("GET %s: status %d is a redirect, which is never followed; pass the proxy's own address as --rpp-endpoint",
			address, code)
	}
	body, _ := io.ReadAll(io.LimitReader(reply.Body, maxQuoted)) // A read error is ignored: the body only adds detail.
	if text := Printable(string(body)); text != "" {
		return fmt.Errorf("GET %s: status %d: %s", address, reply.StatusCode, text)
	}
	return fmt.Errorf("GET %s: status %d", address, reply.StatusCode)
}

// Printable puts untrusted text from a server or publisher on one line, and removes terminal control characters.
func Printable(text string) string {
	return strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}

// withoutURL drops the method and address that net/http puts before a cause.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

package rpp

import (
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"

	"precast.dev/precast/internal/model/node"
)

const pemStart = "-----BEGIN"

// caBundle validates spec.caBundle. Findings never quote it, as it may hold a private key. Expiry is ignored: output must not depend on the clock.
func (r *reader) caBundle(bundle string) {
	field := node.Path{"spec", "caBundle"}
	bundle = strings.TrimSpace(strings.ReplaceAll(bundle, "\r\n", "\n"))
	decoded, _ := base64.StdEncoding.DecodeString(bundle) // Text that is not base64 decodes to no PEM block.
	switch {
	case bundle == "":
		return
	case holdsPrivateKey(bundle), holdsPrivateKey(string(decoded)):
		r.invalid(field, "keep only the CERTIFICATE blocks, and replace the key if it was ever committed",
			"holds a private key, which the ConfigMap would publish")
	case strings.Contains(string(decoded), pemStart):
		r.invalid(field, "decode it with base64 -d", "is base64, but must be the PEM text itself")
	case !strings.Contains(bundle, pemStart):
		r.invalid(field, "paste the text that starts with -----BEGIN CERTIFICATE-----, after caBundle: |", "holds no PEM certificate")
	default:
		for _, problem := range blockProblems(bundle) {
			r.invalid(field, "keep only whole CERTIFICATE blocks, with their line breaks, after caBundle: |", "%s", problem)
		}
	}
	r.set(field, func(p *proxy) { p.ca = bundle })
}

func holdsPrivateKey(text string) bool { return strings.Contains(text, "PRIVATE KEY") }

// blockProblems decodes each PEM block separately, since pem.Decode silently skips a damaged one.
func blockProblems(bundle string) []string {
	var problems []string
	parts := strings.Split(bundle, pemStart)
	for i := 1; i < len(parts); i++ {
		startsLine := strings.HasSuffix(parts[i-1], "\n") || i == 1 && parts[0] == ""
		block, _ := pem.Decode([]byte(pemStart + parts[i]))
		switch {
		case block == nil || !startsLine:
			problems = append(problems, fmt.Sprintf("block %d is not valid PEM", i))
		case block.Type != "CERTIFICATE" || len(block.Headers) > 0:
			problems = append(problems, fmt.Sprintf("block %d is not a plain CERTIFICATE", i))
		default:
			if _, err := x509.ParseCertificate(block.Bytes); err != nil {
				problems = append(problems, fmt.Sprintf("block %d is not an X.509 certificate", i))
			}
		}
	}
	if strings.Count(bundle, "-----END") > len(parts)-1 {
		problems = append(problems, "has a block without its BEGIN line")
	}
	return problems
}

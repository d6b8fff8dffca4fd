package warmer

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"

	"sigs.k8s.io/yaml"
)

const (
	defaultJobs = 2
	maxJobs     = 256
)

type config struct {
	Jobs        int          `json:"maxNumberOfParallelJobs"`
	ProxyCaches []proxyCache `json:"proxyCaches"`
	// CAFile holds authorities to trust beside the system's.
	CAFile string `json:"caFile"`
}

type proxyCache struct {
	RegexURL        string `json:"regexURL"`
	ReplacementOCI  string `json:"replacementOCI"`
	ReplacementArch string `json:"replacementArch"`
	TargetArch      string `json:"targetArch"`
	TargetOS        string `json:"targetOS"`

	pattern *regexp.Regexp
}

// fixedHost keeps an image's name, which any user chooses, from deciding where the credentials go.
var fixedHost = regexp.MustCompile(`^https?://[^/$]+/`)

func readConfig(text string) (config, error) {
	var c config
	if err := yaml.UnmarshalStrict([]byte(text), &c); err != nil {
		return c, err
	}
	if c.Jobs < 0 || c.Jobs > maxJobs {
		return c, fmt.Errorf("maxNumberOfParallelJobs must be from 1 to %d", maxJobs)
	}
	if len(c.ProxyCaches) == 0 {
		return c, errors.New("proxyCaches needs at least one entry")
	}
	c.Jobs = cmp.Or(c.Jobs, defaultJobs)
	for i := range c.ProxyCaches {
		if err := c.ProxyCaches[i].compile(); err != nil {
			return c, fmt.Errorf("proxyCaches[%d].%w", i, err)
		}
	}
	return c, nil
}

func (p *proxyCache) compile() (err error) {
	const needsHost = "must be a URL with a fixed host, such as https://harbor.example/v2/$1/manifests/"
	switch {
	case p.RegexURL == "":
		return errors.New("regexURL is required")
	case !fixedHost.MatchString(p.ReplacementOCI):
		return errors.New("replacementOCI " + needsHost + "$2")
	case p.ReplacementArch != "" && !fixedHost.MatchString(p.ReplacementArch):
		return errors.New("replacementArch " + needsHost + digestPlaceholder)
	}
	p.TargetOS, p.TargetArch = cmp.Or(p.TargetOS, "linux"), cmp.Or(p.TargetArch, "amd64")
	if p.pattern, err = regexp.Compile(p.RegexURL); err != nil {
		return fmt.Errorf("regexURL: %w", err)
	}
	return nil
}

// url fills a replacement with the groups that regexURL finds in image.
func (p *proxyCache) url(replacement, image string) string {
	return string(p.pattern.ExpandString(nil, replacement, image, p.pattern.FindStringSubmatchIndex(image)))
}

func (c config) transport() (*http.Transport, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: fetchTimeout}
	if c.CAFile == "" {
		return transport, nil
	}
	text, err := os.ReadFile(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("caFile: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("caFile: %s holds no PEM certificate", c.CAFile)
	}
	transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	return transport, nil
}

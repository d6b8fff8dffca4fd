// Package warmerconfig reads the registry cache warmer's settings, so that a render refuses what the webhook would.
package warmerconfig

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"sigs.k8s.io/yaml"
)

// The variables that hold the registry's credentials, under veradco's names.
const (
	UserEnv     = "hUSER"
	PasswordEnv = "hPW"
)

// DigestPlaceholder stands for a platform's digest in ReplacementArch.
const DigestPlaceholder = "ARCHDIGEST"

const (
	defaultJobs = 2
	maxJobs     = 256
)

// Config is the entry's configuration.
type Config struct {
	Jobs        int          `json:"maxNumberOfParallelJobs"`
	ProxyCaches []ProxyCache `json:"proxyCaches"`
	// CAFile holds authorities to trust beside the system's.
	CAFile string `json:"caFile"`
}

// ProxyCache says where the manifests of some images are.
type ProxyCache struct {
	RegexURL        string `json:"regexURL"`
	ReplacementOCI  string `json:"replacementOCI"`
	ReplacementArch string `json:"replacementArch"`
	TargetArch      string `json:"targetArch"`
	TargetOS        string `json:"targetOS"`

	pattern *regexp.Regexp
}

// fixedHost keeps an image's name, which any user chooses, from deciding where the credentials go.
var fixedHost = regexp.MustCompile(`^https?://[^/$]+/`)

// Read checks the text, and fills in the defaults.
func Read(text string) (Config, error) {
	var c Config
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

func (p *ProxyCache) compile() (err error) {
	const needsHost = "must be a URL with a fixed host, such as https://harbor.example/v2/$1/manifests/"
	switch {
	case p.RegexURL == "":
		return errors.New("regexURL is required")
	case !fixedHost.MatchString(p.ReplacementOCI):
		return errors.New("replacementOCI " + needsHost + "$2")
	case p.ReplacementArch != "" && !fixedHost.MatchString(p.ReplacementArch):
		return errors.New("replacementArch " + needsHost + DigestPlaceholder)
	}
	p.TargetOS, p.TargetArch = cmp.Or(p.TargetOS, "linux"), cmp.Or(p.TargetArch, "amd64")
	if p.pattern, err = regexp.Compile(p.RegexURL); err != nil {
		return fmt.Errorf("regexURL: %w", err)
	}
	return nil
}

// Matches reports whether the cache serves an image.
func (p *ProxyCache) Matches(image string) bool { return p.pattern.MatchString(image) }

// URL fills a replacement with the groups that regexURL finds in image.
func (p *ProxyCache) URL(replacement, image string) string {
	return string(p.pattern.ExpandString(nil, replacement, image, p.pattern.FindStringSubmatchIndex(image)))
}

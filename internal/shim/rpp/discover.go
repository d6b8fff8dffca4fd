package rpp

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
)

// Report is what discovery found.
type Report struct {
	// Endpoint is that of the chosen candidate, if there is one.
	Endpoint   string      `json:"endpoint,omitempty"`
	Candidates []Candidate `json:"candidates"`
	Gaps       []Gap       `json:"gaps,omitempty"`
}

// finder is one run of discovery.
type finder struct {
	config   *rest.Config
	opts     Options
	verifier *verifier
	report   Report
}

// Connect finds the proxy. The client stays with the endpoint that was chosen.
func Connect(ctx context.Context, config *rest.Config, opts Options) (*Client, error) {
	f, err := runDiscovery(ctx, config, opts, choiceKnown)
	if err != nil {
		return nil, err
	}
	chosen, err := f.report.choose()
	if err != nil {
		return nil, err
	}
	return &Client{config: config, opts: opts, verifier: f.verifier, source: chosen.Source, endpoint: chosen.Endpoint}, nil
}

// Discover chooses as Connect does, but also waits for the less preferred candidates.
// When none answers, it returns both the report and the error.
func Discover(ctx context.Context, config *rest.Config, opts Options) (*Report, error) {
	f, err := runDiscovery(ctx, config, opts, allKnown)
	if err != nil {
		return nil, err
	}
	_, err = f.report.choose()
	return &f.report, err
}

func runDiscovery(ctx context.Context, config *rest.Config, opts Options, done func([]Candidate) bool) (*finder, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	v, err := newVerifier(opts)
	if err != nil {
		return nil, err
	}
	f := &finder{config: config, opts: opts, verifier: v, report: Report{Candidates: []Candidate{}}}
	if opts.Endpoint != "" {
		f.add(SourceExplicit, opts.Endpoint)
		f.report.Candidates[0].Outcome, f.report.Candidates[0].Reason = Answered, "not probed"
		return f, nil
	}
	c, err := newCluster(config)
	if err != nil {
		return nil, err
	}
	v.readCA = c.publishedCA
	if err := f.listCandidates(ctx, c); err != nil {
		return nil, err
	}
	return f, f.probeAll(ctx, done)
}

// choose marks the most preferred candidate that answered.
func (r *Report) choose() (*Candidate, error) {
	first := slices.IndexFunc(r.Candidates, func(c Candidate) bool { return c.Outcome == Answered })
	if first < 0 {
		return nil, fmt.Errorf("%w: %s", ErrDiscovery, r.failures())
	}
	chosen := &r.Candidates[first]
	chosen.Outcome, r.Endpoint = Chosen, chosen.Endpoint
	return chosen, nil
}

func (r *Report) failures() string {
	lines := []string{"no candidate answered"}
	if len(r.Candidates) == 0 {
		lines[0] = "there is no candidate"
	}
	for _, c := range r.Candidates {
		lines = append(lines, fmt.Sprintf("  %s %s: %s", c.Source, c.Endpoint, c.Reason))
	}
	for _, gap := range r.Gaps {
		lines = append(lines, "  "+GapError(gap).Error())
	}
	return strings.Join(append(lines, r.Advice()), "\n")
}

// Advice says what to do when no candidate was chosen.
func (r *Report) Advice() string {
	const manualHint = "If you know the proxy's address, pass --rpp-endpoint, and --rpp-ca-file for its CA."
	switch {
	case slices.Contains(r.Gaps, Gap{configMapRef, reasonForbidden}):
		return bindHint
	case slices.Contains(r.Gaps, Gap{configMapRef, reasonMissing}):
		return "Check that the kubeconfig names the right cluster. precast renders the ConfigMap from a RegistryPackagesProxy.\n" + manualHint
	case slices.ContainsFunc(r.Candidates, Candidate.failsCAFile):
		return "The file of --rpp-ca-file or D8_RPP_CA_FILE replaces the published CA: correct it, or leave it out."
	}
	return manualHint
}

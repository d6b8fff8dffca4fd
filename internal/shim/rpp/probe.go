package rpp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"
)

const (
	probeTimeout = 3 * time.Second
	// grace is how long to wait for the other candidates once one has answered. A slow master is still preferred
	// if it answers within this time, and an unreachable one delays discovery no longer.
	grace = time.Second
)

// probeAll probes every candidate at once and records the outcomes. It ends when done says so, or when the grace is over.
func (f *finder) probeAll(ctx context.Context, done func([]Candidate) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	type result struct {
		index int
		Candidate
	}
	candidates := f.report.Candidates
	results := make(chan result, len(candidates))
	for i, candidate := range candidates {
		candidates[i].Outcome, candidates[i].Reason = Silent, fmt.Sprintf("no answer %s after the first that answered", grace)
		go func() { results <- result{i, f.probe(ctx, candidate)} }()
	}

	var graceOver <-chan time.Time
	for !done(candidates) {
		select {
		case r := <-results:
			candidates[r.index] = r.Candidate
			if errors.Is(r.err, ErrUnauthorized) {
				return r.err
			}
			if r.Outcome == Answered && graceOver == nil {
				graceOver = time.After(grace)
			}
		case <-graceOver:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return ctx.Err()
}

// allKnown reports whether every probe has finished.
func allKnown(candidates []Candidate) bool {
	return !slices.ContainsFunc(candidates, func(c Candidate) bool { return c.Outcome == Silent })
}

// choiceKnown reports whether the choice is final: no unfinished probe is of a more preferred candidate.
func choiceKnown(candidates []Candidate) bool {
	first := slices.IndexFunc(candidates, func(c Candidate) bool { return c.Outcome != Failed })
	return first < 0 || candidates[first].Outcome == Answered
}

func (f *finder) probe(ctx context.Context, c Candidate) Candidate {
	if c.err == nil {
		c.err = f.verifier.withRotation(ctx, c.Source, func(bundle string) error {
			c.Trust = f.verifier.trust(bundle)
			return f.checkReachable(ctx, c.Endpoint, bundle)
		})
	}
	if c.Outcome = Answered; c.err != nil {
		c.Outcome, c.Reason = Failed, Printable(c.err.Error())
	}
	return c
}

// checkReachable requests /healthz without a credential. Any HTTP status counts as an answer, since the Ingress does not route that path.
func (f *finder) checkReachable(ctx context.Context, endpoint, bundle string) error {
	tlsConfig, err := f.verifier.tlsConfig(bundle)
	if err != nil {
		return err
	}
	t := anonymousTransport(f.config, tlsConfig, f.opts)
	defer t.CloseIdleConnections()

	ctx, cancel := context.WithTimeoutCause(ctx, probeTimeout, fmt.Errorf("no answer in %s", probeTimeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint+"/healthz", nil)
	if err != nil {
		return err
	}
	request.Header.Set("User-Agent", userAgent())
	reply, err := t.RoundTrip(request)
	if errors.Is(err, io.EOF) {
		return errors.New("the connection was closed without an answer")
	} else if err != nil {
		return err
	}
	reply.Body.Close()
	return nil
}

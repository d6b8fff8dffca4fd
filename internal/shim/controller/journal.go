package controller

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
)

// pass is the outcome of one reconcile.
type pass struct {
	findings finding.List
	// held are the sources that errors kept out of the render.
	held    map[object.ID]finding.List
	results []apply.Result
	// warnings are the applier's, notes are about the config, and absent are the kinds of source that are not served.
	warnings, notes, absent []string
	// modified are the sources that another client changed between being read and being patched.
	modified []object.ID
	// pruneRefused says that the limit on deletions was exceeded. annotated and wroteStatus say what was written to sources.
	pruneRefused, annotated, wroteStatus bool

	mutex sync.Mutex
	// failures are those that no result shows. Unlike findings they may be transient, and are retried.
	failures []problem
}

type problem struct{ subject, text string }

func (p *pass) fail(subject string, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failures = append(p.failures, problem{subject, err.Error()})
}

func (p *pass) addReport(report *apply.Report) {
	p.results, p.warnings, p.pruneRefused = append(p.results, report.Results...), report.Warnings, report.PruneRefused()
}

func (p *pass) failed() bool {
	return len(p.failures) > 0 || slices.ContainsFunc(p.results, func(result apply.Result) bool { return result.Action.IsFailure() })
}

// Describe returns a result's action, message and conflicts in one line.
func Describe(result apply.Result) string {
	parts := []string{string(result.Action)}
	if result.Message != "" {
		parts = append(parts, result.Message)
	}
	for _, conflict := range result.Conflicts {
		parts = append(parts, fmt.Sprintf("%s owns %s", conflict.Manager, conflict.Field))
	}
	return strings.Join(parts, ": ")
}

// journal logs every change, and each problem once for as long as it lasts.
type journal struct {
	log     *slog.Logger
	known   map[string]bool
	settled bool
}

func (j *journal) record(p *pass) {
	current := map[string]bool{}
	logOnce := func(level slog.Level, message string, attributes ...any) {
		line := fmt.Sprintln(message, attributes)
		if !current[line] && !j.known[line] {
			j.log.Log(context.Background(), level, message, attributes...)
		}
		current[line] = true
	}
	for _, f := range p.findings {
		switch attributes := []any{"finding", f.String(), "fix", f.Fix}; f.Severity {
		case finding.Error:
			logOnce(slog.LevelError, "invalid input", attributes...)
		case finding.Warning:
			logOnce(slog.LevelWarn, "doubtful input", attributes...)
		default:
			logOnce(slog.LevelInfo, "note on the inputs", attributes...)
		}
	}
	for _, kind := range p.absent {
		logOnce(slog.LevelInfo, "skipped until its CRD is installed", "kind", kind)
	}
	for _, note := range p.notes {
		logOnce(slog.LevelInfo, "note on the config", "detail", note)
	}
	for _, warning := range p.warnings {
		logOnce(slog.LevelWarn, "needs attention", "detail", warning)
	}
	j.logWrites(p)
	for _, result := range p.results {
		switch {
		case result.Action == apply.Kept || result.Action == apply.Skipped:
			logOnce(slog.LevelInfo, string(result.Action), "object", result.Object.String(), "detail", result.Message)
		case result.Action.IsFailure():
			logOnce(slog.LevelError, "failed", "subject", result.Object.String(), "detail", Describe(result))
		}
	}
	for _, failure := range p.failures {
		logOnce(slog.LevelError, "failed", "subject", failure.subject, "detail", failure.text)
	}
	if p.succeeded() && !j.settled {
		j.log.Info("in step")
	}
	j.known, j.settled = current, p.succeeded()
}

func (j *journal) logWrites(p *pass) {
	for _, result := range p.results {
		if result.Action.IsWrite() {
			j.log.Info(string(result.Action), "object", result.Object.String(), "detail", result.Message)
		}
	}
}

func (p *pass) succeeded() bool { return !p.failed() && !p.findings.Failed() }

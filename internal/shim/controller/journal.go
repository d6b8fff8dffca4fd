package controller

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/apply"
)

// pass is what one reconcile met with.
type pass struct {
	findings finding.List
	// held are the clusters and managers that errors kept out of the render.
	held     map[object.ID]finding.List
	results  []apply.Result
	warnings []string
	// notes tell of objects that the config names or leaves out.
	notes []string
	// pruneRefused says that the limit on deletions was exceeded.
	pruneRefused bool
	// absent are the kinds of input that the cluster does not serve.
	absent []string

	mutex sync.Mutex
	// failures may go away by themselves, and so are tried again. Findings do not.
	failures []failure
	// outdated says that a watch may not yet show a write, so that another pass is due.
	outdated bool
	// raced are the sources that changed between being read and being patched.
	raced        []object.ID
	annotatedAny bool
}

type problem struct{ subject, text string }

type failure struct {
	problem
	// isInResults says that one of the pass's results tells the same.
	isInResults bool
}

func (p *pass) fail(subject string, err error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.failures = append(p.failures, failure{problem: problem{subject, err.Error()}})
}

func (p *pass) lostRace(source object.ID) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.raced = append(p.raced, source)
}

func (p *pass) recheck() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.outdated = true
}

func (p *pass) annotated(cluster object.ID) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.annotatedAny = true
	p.results = append(p.results, apply.Result{Object: cluster, Action: apply.Updated, Message: "override annotations"})
}

func (p *pass) note(report *apply.Report) {
	p.results, p.warnings, p.pruneRefused = append(p.results, report.Results...), report.Warnings, report.PruneRefused()
	for _, result := range report.Results {
		if result.Action.IsFailure() {
			p.failures = append(p.failures, failure{problem{result.Object.String(), describe(result)}, true})
		}
	}
}

func describe(result apply.Result) string {
	parts := []string{string(result.Action)}
	if result.Message != "" {
		parts = append(parts, result.Message)
	}
	for _, conflict := range result.Conflicts {
		parts = append(parts, fmt.Sprintf("%s holds %s", conflict.Manager, conflict.Field))
	}
	return strings.Join(parts, ": ")
}

// journal logs every change, and each problem once for as long as it lasts.
type journal struct {
	log     *slog.Logger
	known   map[problem]bool
	settled bool
}

func (j *journal) record(p *pass) {
	current := map[problem]bool{}
	isNew := func(subject, text string) bool {
		seen := current[problem{subject, text}] || j.known[problem{subject, text}]
		current[problem{subject, text}] = true
		return !seen
	}
	for _, f := range p.findings {
		switch text := f.String(); {
		case !isNew("", text):
		case f.Severity == finding.Error:
			j.log.Error("invalid input", "finding", text, "fix", f.Fix)
		case f.Severity == finding.Warning:
			j.log.Warn("doubtful input", "finding", text, "fix", f.Fix)
		default:
			j.log.Info("note on the inputs", "finding", text, "fix", f.Fix)
		}
	}
	for _, kind := range p.absent {
		if isNew(kind, "") {
			j.log.Info("skipped until its CRD is installed", "kind", kind)
		}
	}
	for _, note := range p.notes {
		if isNew("", note) {
			j.log.Info("note on the config", "detail", note)
		}
	}
	for _, warning := range p.warnings {
		if isNew("", warning) {
			j.log.Warn("needs attention", "detail", warning)
		}
	}
	for _, result := range p.results {
		isLeft := result.Action == apply.Kept || result.Action == apply.Skipped
		if result.Action.IsWrite() || isLeft && isNew(result.Object.String(), result.Message) {
			j.log.Info(string(result.Action), "object", result.Object.String(), "detail", result.Message)
		}
	}
	for _, failure := range p.failures {
		if isNew(failure.subject, failure.text) {
			j.log.Error("failed", "subject", failure.subject, "detail", failure.text)
		}
	}
	if p.succeeded() && !j.settled {
		j.log.Info("in step")
	}
	j.known, j.settled = current, p.succeeded()
}

func (p *pass) succeeded() bool { return len(p.failures) == 0 && !p.findings.Failed() }

package finding

import (
	"cmp"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"precast.dev/precast/internal/base/version"
)

// These types are the part of SARIF 2.1.0 that precast writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               Code      `json:"id"`
		ShortDescription sarifText `json:"shortDescription"`
		FullDescription  sarifText `json:"fullDescription"`
		Help             sarifText `json:"help"`
		Configuration    struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID    Code            `json:"ruleId"`
		Level     string          `json:"level"`
		Message   sarifText       `json:"message"`
		Locations []sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

var sarifLevels = map[Severity]string{Error: "error", Warning: "warning", Info: "note"}

// escapeLinks keeps a user's [text](target) from becoming a link in a SARIF message.
var escapeLinks = strings.NewReplacer("](", `\](`).Replace

func (r Report) sarif() sarifLog {
	run := sarifRun{Invocations: []sarifInvocation{r.invocation()}, Results: []sarifResult{}}
	run.Tool.Driver = sarifDriver{Name: "precast", Version: version.String()}
	for _, m := range r.Rules {
		rule := sarifRule{ID: m.Code, ShortDescription: sarifText{string(m.Code)}, FullDescription: sarifText{m.Cause}, Help: sarifText{m.Fix}}
		rule.Configuration.Level = sarifLevels[m.Severity]
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
	}
	shown := r.mostSevere(maxSARIFResults)
	if left := len(r.Findings) - len(shown); left > 0 {
		message := fmt.Sprintf("%s left out, since GitHub takes %d; --format json has them all", Plural(left, "result"), maxSARIFResults)
		run.Invocations[0].Notifications = append(run.Invocations[0].Notifications, sarifNotification{Level: "warning", Message: sarifText{message}})
	}
	for _, i := range shown {
		f := r.Findings[i]
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Code, Level: sarifLevels[f.Severity], Message: sarifText{escapeLinks(f.described(r.Details[i]))},
			Locations: []sarifLocation{r.location(f)},
		})
	}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

// maxSARIFResults is GitHub's limit for a run. It rejects the whole file if there are more.
const maxSARIFResults = 25_000

// mostSevere returns the indices of at most so many findings, in their own order. Errors go before warnings, and those before the rest.
func (r Report) mostSevere(most int) (indices []int) {
	for _, severity := range []Severity{Error, Warning, Info} {
		for i, f := range r.Findings {
			if f.Severity == severity && len(indices) < most {
				indices = append(indices, i)
			}
		}
	}
	slices.Sort(indices)
	return indices
}

// invocation counts a refusal as a success: the analysis ran, and its results say what is wrong.
func (r Report) invocation() sarifInvocation {
	if r.Failure == "" || r.Findings.Failed() {
		return sarifInvocation{Successful: true}
	}
	return sarifInvocation{Notifications: []sarifNotification{{Level: "error", Message: sarifText{escapeLinks(r.Failure)}}}}
}

// location gives every finding a file and a line, since code scanning needs both. One that has no file is put on the working directory.
func (r Report) location(f Finding) sarifLocation {
	var location sarifLocation
	file := r.fileOf(f)
	if f.File == stdinName {
		file = "stdin"
	}
	uri := url.URL{Path: cmp.Or(file, ".")}
	if filepath.IsAbs(file) {
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(file, "/")}
	}
	location.Physical.Artifact.URI = uri.String()
	location.Physical.Region.StartLine = max(1, f.Line)
	return location
}

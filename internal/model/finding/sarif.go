package finding

import (
	"cmp"
	"net/url"
	"path/filepath"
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
			} `json:"region,omitzero"`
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
	for i, f := range r.Findings {
		run.Results = append(run.Results, sarifResult{
			RuleID: f.Code, Level: sarifLevels[f.Severity], Message: sarifText{escapeLinks(f.described(r.Details[i]))},
			Locations: []sarifLocation{r.location(f)},
		})
	}
	return sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

// invocation counts a refusal as a success: the analysis ran, and its results say what is wrong.
func (r Report) invocation() sarifInvocation {
	if r.Failure == "" || r.Findings.Failed() {
		return sarifInvocation{Successful: true}
	}
	return sarifInvocation{Notifications: []sarifNotification{{Level: "error", Message: sarifText{escapeLinks(r.Failure)}}}}
}

// location puts a finding without a file on the working directory, since code scanning needs a location for each.
func (r Report) location(f Finding) sarifLocation {
	var location sarifLocation
	file := r.fileOf(f)
	uri := url.URL{Path: cmp.Or(file, ".")}
	if filepath.IsAbs(file) {
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(file, "/")}
	}
	location.Physical.Artifact.URI = uri.String()
	if file != "" {
		location.Physical.Region.StartLine = f.Line
	}
	return location
}

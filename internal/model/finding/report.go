package finding

import (
	"encoding/json"
	"io"
	"path/filepath"

	"precast.dev/precast/internal/base/text"
	"precast.dev/precast/internal/model/object"
)

// Format is a way to write findings.
type Format string

// The formats.
const (
	Text   Format = "text"
	JSON   Format = "json"
	GitHub Format = "github"
	SARIF  Format = "sarif"
)

// IsDocument reports whether the format must have its stream to itself.
func (f Format) IsDocument() bool { return f == JSON || f == SARIF }

// Report is what a run has to say.
type Report struct {
	Findings List
	// Failure says why the run failed, if it did. Only documents hold it.
	Failure string
	// Dir is the working directory. Annotations and SARIF name the files below it by relative paths.
	Dir string
	// Rules are the meanings of codes that are not in the catalogue.
	Rules Catalogue
	// Details are more lines for annotations and SARIF results, by the index of their finding.
	Details map[int][]string
	// Summary is what else the command has to say in JSON.
	Summary any
}

// Write writes the report. Only text is painted.
func (r Report) Write(w io.Writer, format Format, palette text.Palette) error {
	switch format {
	case JSON:
		return WriteJSON(w, r.document())
	case SARIF:
		return WriteJSON(w, r.sarif())
	case GitHub:
		return r.writeAnnotations(w)
	}
	return WritePainted(w, r.Findings, palette)
}

// WriteJSON writes a document in the layout of every JSON report.
func WriteJSON(w io.Writer, document any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(document)
}

// fileOf returns the path by which a CI system knows a finding's file, or "" if it has none.
func (r Report) fileOf(f Finding) string {
	if f.File == "" || f.File == stdinName {
		return ""
	}
	file := filepath.Clean(f.File)
	if relative, err := filepath.Rel(r.Dir, file); err == nil && filepath.IsLocal(relative) {
		file = relative
	}
	return filepath.ToSlash(file)
}

// stdinName is the file of what was read from stdin.
const stdinName = "<stdin>"

type jsonReport struct {
	Findings []jsonFinding `json:"findings"`
	Error    string        `json:"error,omitempty"`
	Summary  any           `json:"summary,omitempty"`
}

type jsonFinding struct {
	Severity Severity `json:"severity"`
	Record
}

// Record is a finding as JSON reports have it, without its severity.
type Record struct {
	Code    Code      `json:"code"`
	File    string    `json:"file,omitempty"`
	Line    int       `json:"line,omitempty"`
	Object  object.ID `json:"object,omitzero"`
	Field   string    `json:"field,omitempty"`
	Message string    `json:"message"`
	Fix     string    `json:"fix"`
}

// Record returns the finding for a JSON report.
func (f Finding) Record() Record {
	return Record{Code: f.Code, File: f.File, Line: f.Line, Object: f.Object, Field: f.Field, Message: f.Message, Fix: f.Fix}
}

func (r Report) document() jsonReport {
	document := jsonReport{Findings: make([]jsonFinding, len(r.Findings)), Error: r.Failure, Summary: r.Summary}
	for i, f := range r.Findings {
		document.Findings[i] = jsonFinding{f.Severity, f.Record()}
	}
	return document
}

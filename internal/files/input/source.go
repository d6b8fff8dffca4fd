package input

import (
	"slices"
	"sync/atomic"

	"precast.dev/precast/internal/base/parallel"
	"precast.dev/precast/internal/model/finding"
	"precast.dev/precast/internal/model/node"
	"precast.dev/precast/internal/model/object"
)

// source reads the text of one file or stream.
type source struct {
	*run
	name string
	// named is false for a file that was only found in a folder, and so need not hold manifests.
	named bool
	// isFunctionInput is set if the text must be a ResourceList, whose items are kept without validation.
	isFunctionInput bool
	// unchecked keeps every document, whether or not it is a valid manifest.
	unchecked bool
	reported  atomic.Int64
}

// result is what was read from a part of the input.
type result struct {
	objects  []*object.Object
	findings finding.List
	// hasManifests is set if any document is a manifest, even a broken one.
	hasManifests bool
	// resourceLists are those of a function's input, without their items.
	resourceLists []ResourceList
}

func (r *result) add(other result) {
	r.objects = append(r.objects, other.objects...)
	r.findings = append(r.findings, other.findings...)
	r.hasManifests = r.hasManifests || other.hasManifests
	r.resourceLists = append(r.resourceLists, other.resourceLists...)
}

func join(results []result) result {
	var all result
	for _, r := range results {
		all.add(r)
	}
	return all
}

func (s *source) report(out *result, problems ...finding.Finding) {
	for _, problem := range problems {
		if problem.File == "" {
			problem.File = s.name
		}
		out.findings.Add(problem)
	}
	s.reported.Add(int64(len(problems)))
}

func (s *source) limitReached() bool {
	return s.reported.Load() >= MaxFileFindings || s.stopped.Load() != nil
}

func (s *source) read(data []byte) result {
	var out result
	text, problem := decodeText(data)
	if problem != nil {
		s.report(&out, *problem)
		return out
	}
	if batches := wholeFile(text).batches(s.batchBytes); len(batches) == 1 {
		out = s.readBatch(batches[0])
	} else {
		out = join(parallel.Map(batches, s.readBatch))
	}
	if s.limitReached() {
		out.hasManifests = out.hasManifests || looksLikeManifest(text)
		s.report(&out, *problemAt(finding.InputLimitExceeded, 0, "correct the errors so far", "stopped reading the file after %d errors", MaxFileFindings))
	}
	if !s.named && !out.hasManifests {
		return result{}
	}
	return out
}

func (s *source) readBatch(b batch) result {
	var out result
	if b.shareParser && s.Recognize == nil && !s.limitReached() {
		if roots, err := parseYAML(b.text, b.start.line); err == nil {
			s.addDocuments(&out, roots...)
			return out
		}
	}
	for document := range b.documents() {
		switch {
		case s.limitReached():
			return out
		case s.recognizes(&out, document):
		case startsLikeJSON(document):
			s.readJSON(&out, document)
		default:
			s.readYAML(&out, document)
		}
	}
	return out
}

func (s *source) recognizes(out *result, document span) bool {
	if s.Recognize == nil {
		return false
	}
	o := s.Recognize(s.name, document.start.line, document.text)
	if o != nil {
		out.objects, out.hasManifests = append(out.objects, o), true
	}
	return o != nil
}

func (s *source) readYAML(out *result, document span) {
	tooLarge := len(document.text) > MaxDocumentBytes
	if len(document.text) > s.batchBytes {
		if list, ok := splitYAMLList(document, s.batchBytes); ok && isList(list.envelope) {
			if read, parsed := s.readList(list); parsed || tooLarge {
				out.add(read)
				return
			}
		}
	}
	if tooLarge {
		s.refuse(out, document, documentTooLarge(document.start.line))
		return
	}
	roots, err := parseYAML(document.text, document.start.line)
	if err != nil {
		s.refuse(out, document, yamlProblem(document.text, document.start.line, err))
	}
	s.addDocuments(out, roots...)
}

func (s *source) readJSON(out *result, document span) {
	first := true
	for value := range jsonValues(document) {
		valid := isJSON(value)
		// Comments, bare words and trailing commas make it YAML.
		if first && len(document.text) <= MaxDocumentBytes && (!valid || hasTrailingComment(document)) {
			if roots, err := parseYAML(document.text, document.start.line); err == nil {
				s.addDocuments(out, roots...)
				return
			}
		}
		if first = false; valid {
			s.readJSONValue(out, value)
		} else {
			s.refuse(out, value, jsonProblem(value))
		}
		if s.limitReached() {
			return
		}
	}
}

func hasTrailingComment(document span) bool {
	c := openJSON(document)
	c.cut()
	c.skip(" \t\n")
	return c.peek() == '#'
}

func (s *source) readJSONValue(out *result, value span) {
	if len(value.text) > s.batchBytes {
		if list, ok := splitJSONList(value, s.batchBytes); ok && isList(list.envelope) {
			read, _ := s.readList(list)
			out.add(read)
			return
		}
	}
	if root, problem := parseJSON(value); problem != nil {
		s.refuse(out, value, problem)
	} else {
		s.addDocuments(out, root)
	}
}

// refuse reports a document that could not be parsed.
func (s *source) refuse(out *result, document span, problem *finding.Finding) {
	out.hasManifests = out.hasManifests || looksLikeManifest(document.text)
	s.report(out, *problem)
}

// readList reads the batches of a list on all cores, and says whether each could be parsed.
func (s *source) readList(list splitList) (out result, parsed bool) {
	var failed atomic.Bool
	s.addList(&out, list.envelope, func(envelope *node.Node) {
		out.add(join(parallel.Map(list.batches, func(parse itemBatch) (read result) {
			if s.limitReached() {
				return read
			}
			items, problem := parse()
			if problem != nil {
				failed.Store(true)
				s.report(&read, *problem)
			}
			s.addItems(&read, envelope, items)
			return read
		})))
	})
	return out, !failed.Load()
}

// expand returns the object that a parsed tree describes, or nil after reporting why not.
func (s *source) expand(out *result, written *node.Node) *object.Object {
	var e expander
	expanded := e.expand(written, 0).node
	if !s.chargeAliases(s.name, e.aliasValues) {
		return nil
	}
	o := s.newObject(expanded)
	if len(e.problems) > 0 {
		out.hasManifests = out.hasManifests || s.resemblesManifest(expanded)
		s.report(out, s.withObject(e.problems, o)...)
		return nil
	}
	if len(e.anchors) > 0 && !e.usesOuterAnchor {
		o.Written = written
	}
	return o
}

// withObject names the object in its problems. Line numbers in a function's input are not those of the user's file, so they are dropped.
func (s *source) withObject(problems finding.List, o *object.Object) finding.List {
	problems = slices.Clone(problems)
	for i := range problems {
		if o.Kind != "" && o.Name != "" {
			problems[i].Object, problems[i].APIVersion = o.ID, o.APIVersion
		}
		if s.isFunctionInput && o.File != "" {
			problems[i].File, problems[i].Line = o.File, 0
		}
	}
	return problems
}

func (s *source) newObject(n *node.Node) *object.Object {
	o := object.New(n)
	if !s.isFunctionInput {
		o.File, o.Lines = s.name, true
	} else if o.File = o.Annotation(object.PathAnnotation); o.File == "" {
		o.File = o.Annotation(object.LegacyPathAnnotation)
	}
	return o
}

func (s *source) keep(out *result, o *object.Object) {
	if s.Keep != nil {
		o = s.Keep(o)
	}
	if o != nil {
		out.objects = append(out.objects, o)
	}
}

package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"unicode/utf8"

	"precast.dev/precast/internal/model/finding"
)

// The limits on input. A fleet of 100,000 clusters is about 32 MiB.
const (
	// DefaultMaxBytes limits all inputs together.
	DefaultMaxBytes = 256 << 20
	// MaxDocumentBytes limits one document, or one item of a list.
	MaxDocumentBytes = 8 << 20
	// MaxDocumentSeparators limits the values of one document or item before it is parsed.
	// See countSeparators.
	MaxDocumentSeparators = 500_000
	// MaxListItems limits the items of one YAML list.
	MaxListItems = 2_000_000
	// DefaultMaxSeparators does the same for all inputs together, and so bounds a run's memory.
	// It grows in step with a MaxBytes above the default.
	DefaultMaxSeparators = 16_000_000
	// MaxDepth limits the nesting of mappings and sequences, with aliases expanded.
	MaxDepth = 200
	// MaxAliasValues limits the values that aliases add to one document or item.
	// Text counts once more for each 32 bytes.
	MaxAliasValues = 1_000_000
	// MaxRunAliasValues limits them for all inputs together.
	MaxRunAliasValues = 10_000_000
	// MaxFileFindings is the number of findings at which the rest of a file is left unread.
	MaxFileFindings = 100_000
)

const aliasBytesPerValue = 32

// run is what the files of one read share.
type run struct {
	Options
	// batchBytes is how much text one core parses at a time.
	batchBytes    int
	bytes         int64
	aliasValues   atomic.Int64
	separators    atomic.Int64
	maxSeparators int64
	// stopped is the finding for a limit on all inputs together, once one is exceeded.
	stopped atomic.Pointer[finding.Finding]
}

func newRun(opts Options) *run {
	opts.MaxBytes = cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	growth := max(1, float64(opts.MaxBytes)/DefaultMaxBytes)
	return &run{Options: opts, batchBytes: 64 << 10, maxSeparators: int64(growth * DefaultMaxSeparators)}
}

// reserve counts size bytes of a file against the limit.
func (r *run) reserve(name string, size int64) *finding.Finding {
	if r.bytes += size; r.bytes > r.MaxBytes {
		return r.tooLarge(name)
	}
	return nil
}

func (r *run) tooLarge(name string) *finding.Finding {
	return new(finding.New(finding.InputLimitExceeded, finding.Place{File: name},
		"the inputs together are larger than the limit of %s", formatBytes(r.MaxBytes)).WithFix(lessInput))
}

// readStream reads input whose size is known only at its end.
func (r *run) readStream(name string, from io.Reader) ([]byte, *finding.Finding) {
	data, err := readAtMost(from, 64<<10, r.MaxBytes-r.bytes)
	if err != nil {
		return nil, r.readFailure(name, err)
	}
	return data, r.reserve(name, int64(len(data)))
}

func (r *run) readFailure(name string, err error) *finding.Finding {
	if errors.Is(err, errTooLarge) {
		return r.tooLarge(name)
	}
	return new(unreadable(name, err))
}

// chargeAliases counts what aliases added in a file, and reports whether the run may go on.
func (r *run) chargeAliases(file string, values int) bool {
	if values > 0 && r.aliasValues.Add(int64(values)) > MaxRunAliasValues {
		r.stop(file, fewerAliases, "the aliases of all inputs together expand to more than %d values", MaxRunAliasValues)
	}
	return r.stopped.Load() == nil
}

// chargeSeparators counts a file before it is parsed, and reports whether the run may go on.
func (r *run) chargeSeparators(file string, text []byte) bool {
	if r.separators.Add(int64(countSeparators(text))) > r.maxSeparators {
		r.stop(file, lessInput, "the inputs together have too many values: more than %d commas, colons, dashes and brackets", r.maxSeparators)
	}
	return r.stopped.Load() == nil
}

func (r *run) stop(file, fix, format string, limit int64) {
	r.stopped.CompareAndSwap(nil, new(finding.New(finding.InputLimitExceeded, finding.Place{File: file}, format, limit).WithFix("%s", fix)))
}

// finalFindings returns the findings of a run. If a limit stopped the run, it returns only that finding.
func (r *run) finalFindings(findings finding.List) finding.List {
	if reason := r.stopped.Load(); reason != nil {
		return finding.List{*reason}
	}
	return findings
}

// countSeparators counts the characters that can start a value in YAML or JSON. Each brings
// two nodes at most. Those within text count too, as only a parser could tell them apart.
func countSeparators(text []byte) int {
	count := 0
	for _, c := range []byte(",:[{?") {
		count += bytes.Count(text, []byte{c})
	}
	for {
		dash := bytes.IndexByte(text, '-')
		if dash < 0 {
			return count
		}
		if text = text[dash+1:]; len(text) == 0 || isSpace(text[0]) || text[0] >= utf8.RuneSelf { // Unicode has line ends of its own.
			count++
		}
	}
}

func isTooDense(text []byte) bool {
	return len(text) > MaxDocumentSeparators && countSeparators(text) > MaxDocumentSeparators
}

var (
	errTooLarge = errors.New("too large")
	errTooDense = errors.New("too many values")
)

// readAtMost reads in chunks and joins them once, so that a refusal costs no more memory than the limit.
func readAtMost(from io.Reader, expected, limit int64) ([]byte, error) {
	var chunks [][]byte
	for size := expected; ; size = 1 << 20 {
		chunk, err := fill(from, make([]byte, min(size, limit)+1))
		if limit -= int64(len(chunk)); limit < 0 {
			return nil, errTooLarge
		}
		chunks = append(chunks, chunk)
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return nil, err
		case len(chunks) == 1:
			return chunk, nil
		default:
			return bytes.Join(chunks, nil), nil
		}
	}
}

// fill is io.ReadFull, except that a reader's own io.ErrUnexpectedEOF cannot pass for the end.
func fill(from io.Reader, buffer []byte) ([]byte, error) {
	for filled := 0; filled < len(buffer); {
		n, err := from.Read(buffer[filled:])
		if filled += n; err != nil {
			return buffer[:filled], err
		}
	}
	return buffer, nil
}

func formatBytes(size int64) string {
	if size%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", size>>20)
	}
	return fmt.Sprintf("%d bytes", size)
}

const (
	fewerAliases     = "write the values out, or use fewer aliases within anchors"
	lessInput        = "leave out what is not a manifest, split the input, or raise --max-input"
	smallerDocuments = "write the objects as separate documents, or as the block-style or JSON items of a List"
)

func documentTooLarge(line int) *finding.Finding {
	return problemAt(finding.InputLimitExceeded, line, smallerDocuments,
		"the document or item is larger than the limit of %s", formatBytes(MaxDocumentBytes))
}

func tooDense(line int) *finding.Finding {
	return problemAt(finding.InputLimitExceeded, line, smallerDocuments,
		"the document or item has too many values: more than %d commas, colons, dashes and brackets", MaxDocumentSeparators)
}

func tooDeep(line int) *finding.Finding {
	return problemAt(finding.InputLimitExceeded, line, "flatten the document", "values are nested more than %d deep", MaxDepth)
}

// problemAt returns a finding whose file is filled in by source.report. An empty fix means the code's default.
func problemAt(code finding.Rule, line int, fix, format string, args ...any) *finding.Finding {
	problem := finding.New(code, finding.Place{Line: line}, format, args...)
	problem.Fix = cmp.Or(fix, problem.Fix)
	return &problem
}

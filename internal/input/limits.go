package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"precast.dev/precast/internal/finding"
)

// The limits on input. A fleet of 100,000 clusters is about 32 MiB.
const (
	// DefaultMaxBytes limits all inputs together.
	DefaultMaxBytes = 256 << 20
	// MaxDocumentBytes limits one document, or one item of a list.
	MaxDocumentBytes = 8 << 20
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
	batchBytes  int
	bytes       int64
	aliasValues atomic.Int64
	// aliasFile is the file in which MaxRunAliasValues was passed.
	aliasFile atomic.Pointer[string]
}

func newRun(opts Options) *run {
	opts.MaxBytes = cmp.Or(opts.MaxBytes, DefaultMaxBytes)
	return &run{Options: opts, batchBytes: 64 << 10}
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
		"the inputs together are larger than the limit of %s", formatBytes(r.MaxBytes)))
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
		r.aliasFile.CompareAndSwap(nil, new(file))
	}
	return r.aliasFile.Load() == nil
}

// conclude returns the findings of a run. Of one that was cut short it gives only the reason.
func (r *run) conclude(findings finding.List) finding.List {
	if file := r.aliasFile.Load(); file != nil {
		return finding.List{finding.New(finding.InputLimitExceeded, finding.Place{File: *file},
			"the aliases of all inputs together expand to more than %d values", MaxRunAliasValues).WithFix(fewerAliases)}
	}
	return findings
}

var errTooLarge = errors.New("too large")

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

const fewerAliases = "write the values out, or use fewer aliases within anchors"

func documentTooLarge(line int) *finding.Finding {
	return problemAt(finding.InputLimitExceeded, line, "write the objects as separate documents, or as the block-style or JSON items of a List",
		"the document or item is larger than the limit of %s", formatBytes(MaxDocumentBytes))
}

func tooDeep(line int) *finding.Finding {
	return problemAt(finding.InputLimitExceeded, line, "flatten the document", "values are nested more than %d deep", MaxDepth)
}

// problemAt returns a finding that has yet to learn its file. An empty fix means the code's own.
func problemAt(code finding.Code, line int, fix, format string, args ...any) *finding.Finding {
	problem := finding.New(code, finding.Place{Line: line}, format, args...)
	problem.Fix = cmp.Or(fix, problem.Fix)
	return &problem
}

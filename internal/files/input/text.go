package input

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"precast.dev/precast/internal/model/finding"
)

const (
	byteOrderMark = "\uFEFF"
	noBreakSpace  = "\u00A0"
	saveAsUTF8    = "save the file as UTF-8 text"
)

var newline = []byte{'\n'}

// decodeText returns data as UTF-8 with plain line ends. It reads UTF-8, and UTF-16 that starts with a byte order mark.
func decodeText(data []byte) ([]byte, *finding.Finding) {
	if !utf8.Valid(data) { // Valid text needs no copy.
		decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		if cut := []byte(string(utf8.RuneError)); err != nil || bytes.HasSuffix(decoded, cut) && !bytes.HasSuffix(data, cut) {
			return nil, problemAt(finding.UnreadableInput, 0, saveAsUTF8, "the UTF-16 text ends in the middle of a character")
		}
		data = decoded
	}
	text := toNewlines(toNewlines(bytes.TrimLeft(data, byteOrderMark), "\r\n"), "\r")
	text = toNewlines(text, "\n"+byteOrderMark) // Files joined by cat keep their marks.
	return text, checkIntact(text)
}

// toNewlines makes a newline of each old, and copies text only if it has to.
func toNewlines(text []byte, old string) []byte {
	if !bytes.Contains(text, []byte(strings.TrimPrefix(old, "\n"))) { // A search is slow if its first byte is common.
		return text
	}
	return bytes.ReplaceAll(text, []byte(old), newline)
}

// checkIntact refuses a Git LFS pointer, binary data and an unfinished merge, any of which could hide manifests.
func checkIntact(text []byte) *finding.Finding {
	if hasPrefix(text, "version https://git-lfs.github.com/spec/") {
		return problemAt(finding.UnreadableInput, 1, "run `git lfs pull`, or keep manifests out of LFS", "the file is a Git LFS pointer, not its content")
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return problemAt(finding.UnreadableInput, lineAt(text, at), saveAsUTF8,
			"the file holds a zero byte, so it is binary, damaged, UTF-32, or UTF-16 without a byte order mark")
	}
	for _, marker := range []string{"<<<<<<< ", ">>>>>>> "} {
		if at := indexAtLineStart(text, marker); at >= 0 {
			return problemAt(finding.InvalidSyntax, lineAt(text, at), "finish the merge", "the file holds a Git conflict marker")
		}
	}
	return nil
}

// notUTF8 reports the first line that is in another encoding.
func notUTF8(s span) *finding.Finding {
	line := s.start.line
	for at, text := range s.lines() {
		if line = at.line; !utf8.Valid(text) {
			break
		}
	}
	return problemAt(finding.InvalidSyntax, line, saveAsUTF8, "the text is not valid UTF-8")
}

func indexAtLineStart(text []byte, prefix string) int {
	for from := 0; ; from += len(prefix) {
		at := bytes.Index(text[from:], []byte(prefix))
		if at < 0 {
			return -1
		}
		if from += at; from == 0 || text[from-1] == '\n' {
			return from
		}
	}
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], newline) }

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' }

func skipSpace(text []byte, at int) int {
	for at < len(text) && isSpace(text[at]) {
		at++
	}
	return at
}

// hasMarker reports whether a line starts with an indicator such as "---" or "-" that stands alone.
func hasMarker(line []byte, marker string) bool {
	return hasPrefix(line, marker) && (len(line) == len(marker) || isSpace(line[len(marker)]))
}

// isBlank reports whether a line holds at most a comment.
func isBlank(line []byte) bool {
	at := skipSpace(line, 0)
	return at == len(line) || line[at] == '#'
}

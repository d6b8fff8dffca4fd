package input

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"precast.dev/precast/internal/model/finding"
)

const (
	byteOrderMark = "\uFEFF"
	noBreakSpace  = "\u00A0"
	saveAsUTF8    = "save the file as UTF-8 text"
)

var newline = []byte{'\n'}

// decodeText returns data as UTF-8 with plain line ends, unless it is not the file's real text.
func decodeText(data []byte) ([]byte, *finding.Finding) {
	if wide, unit := wideEncoding(data); wide != nil {
		decoded, err := wide.NewDecoder().Bytes(data)
		if err != nil || len(data)%unit != 0 {
			return nil, problemAt(finding.UnreadableInput, 0, saveAsUTF8, "the UTF-%d text ends in the middle of a character", 8*unit)
		}
		data = decoded
	}
	text := bytes.TrimLeft(data, byteOrderMark)
	text = toNewlines(toNewlines(text, "\r\n"), "\r")
	text = toNewlines(text, "\n"+byteOrderMark) // Files joined by cat keep their marks.
	return text, damage(text)
}

// wideEncoding tells UTF-16 and UTF-32 by the mark, or by the zeros of a first ASCII character.
func wideEncoding(data []byte) (wide encoding.Encoding, unit int) {
	if len(data) < 2 {
		return nil, 0
	}
	switch head := string(data[:min(4, len(data))]); {
	case head == "\xFF\xFE\x00\x00":
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4
	case head == "\x00\x00\xFE\xFF":
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4
	case head[:2] == "\xFF\xFE" || head[0] != 0 && head[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2
	case head[:2] == "\xFE\xFF" || head[0] == 0 && head[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2
	}
	return nil, 0
}

// toNewlines makes a newline of each old, and copies text only if it has to.
func toNewlines(text []byte, old string) []byte {
	if !bytes.Contains(text, []byte(old)) {
		return text
	}
	return bytes.ReplaceAll(text, []byte(old), newline)
}

// damage finds signs that text stands where a file's content should be, whatever that was.
func damage(text []byte) *finding.Finding {
	if hasPrefix(text, "version https://git-lfs.github.com/spec/") {
		return problemAt(finding.UnreadableInput, 1, "run `git lfs pull`, or keep manifests out of LFS", "the file is a Git LFS pointer, not its content")
	}
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return problemAt(finding.UnreadableInput, lineAt(text, at), saveAsUTF8, "the file holds a zero byte, so it is binary or damaged")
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

package proxy

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readBytes is how much of a list is read at a time, unless one item is larger.
const readBytes = 64 << 10

var errTooLarge = newError(http.StatusInsufficientStorage, metav1.StatusReasonInternalError,
	"precast proxy: an object of the list is larger than 32 MiB: leave it out with a selector")

// listReader splits a list into parts as it arrives.
type listReader struct {
	body   io.ReadCloser
	buffer []byte
	unread []byte // the end of buffer's content
	eof    bool

	head     []byte // the list up to its first item
	envelope part   // what is known of the list beside its items
}

// newListReader reuses buffer, which may be nil.
func newListReader(reply *http.Response, buffer []byte) *listReader {
	if buffer == nil {
		buffer = make([]byte, readBytes)
	}
	return &listReader{body: reply.Body, buffer: buffer, envelope: part{warnings: reply.Header.Values("Warning")}}
}

// next returns items that are valid until the next call. Only the last part has the fields that follow the items.
func (r *listReader) next() (p part, last bool, err error) {
	for {
		if err := r.fill(); err != nil {
			return p, false, err
		}
		if err := r.readHead(); err != nil {
			return p, false, err
		}
		var items [][]byte
		var joined []byte
		if r.head != nil {
			items, joined, r.unread = splitItems(r.unread)
		}
		if r.eof {
			if r.head != nil && !bytes.HasPrefix(r.unread, []byte("]")) {
				return p, false, io.ErrUnexpectedEOF
			}
			if err = json.Unmarshal(slices.Concat(r.head, r.unread), &r.envelope); err == nil && (r.envelope.Kind == "" || r.envelope.Kind == "Status") {
				err = errors.New("the reply is not a list")
			}
		}
		if r.eof || len(items) > 0 {
			p = r.envelope
			p.items, p.joined = items, joined
			return p, r.eof, err
		}
	}
}

func (r *listReader) readHead() error {
	if r.head != nil {
		return nil
	}
	start, found := findItems(r.unread)
	if !found {
		return nil
	}
	r.head, r.unread = bytes.Clone(r.unread[:start]), r.unread[start:]
	return json.Unmarshal(slices.Concat(r.head, []byte("]}")), &r.envelope)
}

// fill reads until the buffer is full. It first doubles a buffer of which nothing could be used.
func (r *listReader) fill() error {
	if len(r.unread) == len(r.buffer) {
		if len(r.buffer) >= maxMessageBytes {
			return errTooLarge
		}
		r.buffer = make([]byte, 2*len(r.buffer))
	}
	filled := copy(r.buffer, r.unread)
	for filled < len(r.buffer) && !r.eof {
		n, err := r.body.Read(r.buffer[filled:])
		if filled, r.eof = filled+n, errors.Is(err, io.EOF); err != nil && !r.eof {
			return err
		}
	}
	r.unread = r.buffer[:filled]
	return nil
}

package proxy

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// maxMessageBytes is far above what etcd stores in one object.
const maxMessageBytes = 32 << 20

// event is an upstream watch event.
type event struct {
	index   int // of its namespace in the set
	kind    watch.EventType
	object  []byte
	version uint64
}

// readEvents delivers one namespace's events until deliver returns false. It returns nil if the stream ends, even in the
// middle of an event: the cursor has not advanced past that event, so the next watch receives it.
func readEvents(stream io.Reader, deliver func(event) bool) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxMessageBytes)
	lines.Split(wholeLines)
	for lines.Scan() {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		e, err := parseEvent(bytes.Clone(lines.Bytes()))
		if err != nil || !deliver(e) {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return apierrors.NewResourceExpired("an event is too large for the proxy: list again")
	}
	return nil
}

func wholeLines(data []byte, _ bool) (advance int, line []byte, err error) {
	return bufio.ScanLines(data, false)
}

func parseEvent(line []byte) (event, error) {
	e := event{kind: watch.EventType(field(line, "type")), object: field(line, "object")}
	switch e.kind {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		e.version = parseVersion(string(field(e.object, "metadata", "resourceVersion")))
		if e.version == 0 {
			return e, fmt.Errorf("the API server sent a watch event (type %q) that has no numeric resource version", e.kind)
		}
		return e, nil
	case watch.Error:
		var status metav1.Status
		if json.Unmarshal(e.object, &status) == nil {
			return e, &apierrors.StatusError{ErrStatus: status}
		}
	}
	return e, fmt.Errorf("the API server sent a watch event (type %q) that cannot be read", e.kind)
}

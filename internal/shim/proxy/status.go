package proxy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	errSetChanged      = apierrors.NewResourceExpired("the namespaces that you may read have changed: list again")
	errNotCursor       = apierrors.NewResourceExpired("a merged watch resumes only from the resource version of a list or a bookmark: list again")
	errForeignToken    = apierrors.NewResourceExpired("the continue token is not from a merged list: list again")
	errExactFromCursor = apierrors.NewResourceExpired("the resource version of a merged reply cannot be listed exactly: list again without it")
	errNoLongerMerged  = apierrors.NewResourceExpired("the request is no longer merged from namespaces: list again")
)

func newError(code int32, reason metav1.StatusReason, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{
		Status: metav1.StatusFailure, Code: code, Reason: reason, Message: message,
	}}
}

// replyError converts the API server's error response into a StatusError, from which statusOf recovers the Status.
func replyError(reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 1<<20))
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Kind != "Status" {
		retry, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
		return apierrors.NewGenericServerResponse(reply.StatusCode, http.MethodGet, schema.GroupResource{}, "", string(body), retry, true)
	}
	status.Code = int32(reply.StatusCode)
	status.Continue = "" // This continue token would be valid for one namespace only.
	return &apierrors.StatusError{ErrStatus: status}
}

func statusOf(err error) metav1.Status {
	status := metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusBadGateway,
		Message: fmt.Sprintf("precast proxy: %v", err),
	}
	if known, ok := errors.AsType[*apierrors.StatusError](err); ok {
		status = known.Status()
	}
	status.TypeMeta = metav1.TypeMeta{Kind: "Status", APIVersion: "v1"}
	return status
}

func isExpired(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err)
}

// unlessHidden drops the error for what does not exist, as far as the caller may know.
func unlessHidden(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// fail answers with an error, as the API server would.
func (p *Proxy) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return
	}
	status := statusOf(err)
	if status.Code >= http.StatusInternalServerError {
		p.log.Warn("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	p.metrics.failed(status.Code)
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(int(status.Code))
	_, _ = w.Write(append(marshal(status), '\n'))
}

// abort cuts off a response that is partly written, so that no client mistakes it for a complete one.
func (p *Proxy) abort(r *http.Request, err error) {
	if r.Context().Err() == nil {
		p.log.Warn("aborting a partly written response", "path", r.URL.Path, "error", err)
		p.metrics.failed(statusOf(err).Code)
	}
	panic(http.ErrAbortHandler)
}

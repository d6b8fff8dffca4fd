package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"precast.dev/precast/fn/plugin"
	"precast.dev/precast/internal/domain/admission"
)

// bodyTimeout is short, since a sender that stalls keeps other reviews waiting.
const bodyTimeout = 5 * time.Second

var reviewType = metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"}

func (w *Webhook) routes() http.Handler {
	mux := http.NewServeMux()
	for root, scope := range map[string]admission.Scope{"/validate": admission.Validating, "/mutate": admission.Mutating} {
		for _, sub := range []string{"", "/pods", "/deployments", "/daemonsets", "/statefulsets", "/others"} {
			mux.HandleFunc("POST "+root+sub, func(out http.ResponseWriter, r *http.Request) { w.serve(out, r, scope, root+sub) })
		}
	}
	return mux
}

func (w *Webhook) serve(out http.ResponseWriter, r *http.Request, scope admission.Scope, route string) {
	deadline := deadlineOf(r)
	release, err := w.limiter.admit(r.Context(), r.ContentLength, deadline)
	if err != nil {
		w.metrics.shed.Inc()
		turnAway(out, r, deadline)
		return
	}
	defer release()
	body, code, err := readBody(out, r, w.opts.MaxBodyBytes)
	if err != nil {
		w.refuse(out, code, err)
		return
	}
	request, err := decodeReview(body)
	if err != nil {
		w.refuse(out, http.StatusBadRequest, err)
		return
	}
	current := w.acquire()
	if current == nil {
		http.Error(out, "shutting down", http.StatusServiceUnavailable)
		return
	}
	defer current.use.RUnlock()

	request.Scope, request.Endpoint, request.Deadline = scope, route, deadline
	start := time.Now()
	verdict := current.chain.Review(r.Context(), request)
	w.metrics.reviewSeconds.WithLabelValues(route).Observe(time.Since(start).Seconds())
	w.metrics.reviews.WithLabelValues(route, strconv.FormatBool(verdict.Allowed)).Inc()
	if !verdict.Allowed {
		w.opts.Log.Info("denied", "operation", request.Operation, "kind", request.Kind,
			"namespace", request.Namespace, "name", request.Name, "user", request.User.Username, "reason", verdict.Message)
	}
	out.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(out).Encode(replyTo(request.UID, verdict)); err != nil {
		w.opts.Log.Warn("the reply was not delivered", "uid", request.UID, "error", err)
	}
}

func (w *Webhook) refuse(out http.ResponseWriter, code int, err error) {
	w.metrics.refused.WithLabelValues(strconv.Itoa(code)).Inc()
	http.Error(out, err.Error(), code)
}

// readBody returns an HTTP status with its error.
func readBody(out http.ResponseWriter, r *http.Request, limit int64) ([]byte, int, error) {
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" {
		return nil, http.StatusBadRequest, errors.New("the Content-Type must be application/json")
	}
	// Errors are ignored: a ResponseWriter without deadlines has no network client to wait for.
	control := http.NewResponseController(out)
	_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	body, err := io.ReadAll(http.MaxBytesReader(out, r.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, http.StatusRequestEntityTooLarge, fmt.Errorf("the review is over %d bytes: raise --max-body-bytes", limit)
	} else if err != nil {
		return nil, http.StatusBadRequest, fmt.Errorf("reading the review: %w", err)
	}
	_ = control.SetReadDeadline(time.Time{})
	return body, http.StatusOK, nil
}

func decodeReview(body []byte) (admission.Request, error) {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &review); err != nil {
		return admission.Request{}, fmt.Errorf("the body is not an AdmissionReview: %w", err)
	}
	r := review.Request
	switch {
	case review.TypeMeta != reviewType:
		return admission.Request{}, fmt.Errorf("the body must be an AdmissionReview of %s: set admissionReviewVersions to [v1]", reviewType.APIVersion)
	case r == nil:
		return admission.Request{}, errors.New("the review has no request")
	case r.Kind.Kind == "" || r.Operation == "": // Without these, no plugin's filter would match.
		return admission.Request{}, errors.New("the review needs request.kind.kind and request.operation")
	}
	user := plugin.UserInfo{Username: r.UserInfo.Username, UID: r.UserInfo.UID, Groups: r.UserInfo.Groups, Extra: map[string][]string{}}
	for key, values := range r.UserInfo.Extra {
		user.Extra[key] = values
	}
	details := admission.Details{
		Resource: r.Resource, RequestSubResource: r.RequestSubResource, Options: r.Options.Raw,
		RequestKind: ptr.Deref(r.RequestKind, r.Kind), RequestResource: ptr.Deref(r.RequestResource, r.Resource),
	}
	return admission.Request{Review: body, Details: details, Request: plugin.Request{
		UID: string(r.UID), Operation: string(r.Operation), User: user, DryRun: r.DryRun != nil && *r.DryRun,
		Group: r.Kind.Group, Version: r.Kind.Version, Kind: r.Kind.Kind, Resource: r.Resource.Resource, SubResource: r.SubResource,
		Namespace: r.Namespace, Name: r.Name, Object: r.Object.Raw, OldObject: r.OldObject.Raw,
	}}, nil
}

func replyTo(uid string, verdict admission.Verdict) admissionv1.AdmissionReview {
	response := &admissionv1.AdmissionResponse{UID: types.UID(uid), Allowed: verdict.Allowed, Warnings: asHeaders(verdict.Warnings)}
	switch {
	case !verdict.Allowed:
		response.Result = &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: verdict.Message}
	case verdict.Message != "":
		response.Result = &metav1.Status{Message: verdict.Message}
	}
	if verdict.Allowed && len(verdict.Patch) > 0 {
		response.Patch, response.PatchType = verdict.Patch, new(admissionv1.PatchTypeJSONPatch)
	}
	return admissionv1.AdmissionReview{TypeMeta: reviewType, Response: response}
}

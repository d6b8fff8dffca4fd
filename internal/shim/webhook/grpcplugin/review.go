package grpcplugin

import (
	"encoding/json"
	"errors"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"

	"precast.dev/precast/internal/admission"
)

// currentReview is the API server's review, with the object as earlier plugins left it.
func currentReview(request *admission.Request) ([]byte, error) {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(request.Review, &review); err != nil {
		return nil, fmt.Errorf("reading the AdmissionReview: %w", err)
	}
	if review.Request == nil {
		return nil, errors.New("the AdmissionReview has no request")
	}
	review.Request.Object.Raw = nil
	if len(request.Object) > 0 {
		review.Request.Object.Raw = request.Object
	}
	return json.Marshal(review)
}

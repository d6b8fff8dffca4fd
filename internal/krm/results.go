package krm

import (
	"strconv"

	sdk "github.com/kptdev/krm-functions-sdk/go/fn"

	"precast.dev/precast/internal/finding"
)

// This tag tells precast's results from those of other functions in a pipeline.
const producerTag, producer = "function", "precast"

// Results returns findings as the results of a ResourceList. kpt shows neither tags nor a fix, so the message has both.
func Results(findings finding.List) sdk.Results {
	var results sdk.Results
	for _, f := range findings {
		result := &sdk.Result{
			Severity: sdk.Severity(f.Severity),
			Message:  string(f.Code) + ": " + f.Message + "; fix: " + f.Fix,
			Tags:     map[string]string{"code": string(f.Code), producerTag: producer},
		}
		if f.Object.Kind != "" {
			result.ResourceRef = &sdk.ResourceRef{APIVersion: f.APIVersion, Kind: f.Object.Kind, Namespace: f.Object.Namespace, Name: f.Object.Name}
		}
		if f.Field != "" {
			result.Field = &sdk.Field{Path: f.Field}
		}
		if f.File != "" {
			result.File = &sdk.File{Path: f.File}
		}
		if f.Line > 0 {
			result.Tags["line"] = strconv.Itoa(f.Line)
		}
		results = append(results, result)
	}
	return results
}

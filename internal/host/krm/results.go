package krm

import (
	"cmp"
	"strconv"

	sdk "github.com/kptdev/krm-functions-sdk/go/fn"

	"precast.dev/precast/internal/model/object"
)

// This tag tells precast's results from those of other functions in a pipeline.
const producerTag, producer = "function", "precast"

// Results returns the findings as the results of a ResourceList. kpt shows neither tags nor a fix, so the message has both.
func (r Reply) Results() sdk.Results {
	var results sdk.Results
	indexes := indexesInFiles(r.request)
	for _, f := range r.Findings {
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
			result.File = &sdk.File{Path: f.File, Index: indexes[objectInFile{f.Object, f.File}]}
		}
		if f.Line > 0 {
			result.Tags["line"] = strconv.Itoa(f.Line)
		}
		results = append(results, result)
	}
	return results
}

type objectInFile struct {
	id   object.ID
	file string
}

// indexesInFiles returns each item's position among the documents of its file, counted from 0.
func indexesInFiles(items []*object.Object) map[objectInFile]int {
	indexes := map[objectInFile]int{}
	for _, o := range items {
		if index, err := strconv.Atoi(cmp.Or(o.Annotation(object.IndexAnnotation), o.Annotation(object.LegacyIndexAnnotation))); err == nil {
			indexes[objectInFile{o.ID, o.File}] = index
		}
	}
	return indexes
}

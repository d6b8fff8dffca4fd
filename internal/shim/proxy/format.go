package proxy

import (
	"cmp"
	"mime"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	jsonType     = "application/json"
	tableKind    = "Table"
	metadataKind = "PartialObjectMetadata"
)

// format is the JSON form of a merged reply.
type format struct {
	accept     string          // the JSON media types in the caller's Accept header
	listAccept string          // the same, for the list that starts a watch
	object     metav1.TypeMeta // the kind and apiVersion of a watch event's object
}

// negotiate selects the JSON media types of an Accept header. plain is the objects' type when the caller asks for neither Table nor metadata.
func negotiate(accept string, plain metav1.TypeMeta) (format, error) {
	var f format
	var choices, listChoices []string
	for choice := range strings.SplitSeq(cmp.Or(strings.TrimSpace(accept), jsonType), ",") {
		media, params, err := mime.ParseMediaType(choice)
		if err != nil || !slices.Contains([]string{jsonType, "application/*", "*/*"}, media) {
			continue
		}
		object, known := conversion(params, plain)
		if !known {
			continue
		}
		f.object = cmp.Or(f.object, object)
		choices = append(choices, mime.FormatMediaType(jsonType, params))
		if params["as"] == metadataKind {
			params["as"] += "List"
		}
		listChoices = append(listChoices, mime.FormatMediaType(jsonType, params))
	}
	if choices == nil {
		return f, newError(http.StatusNotAcceptable, metav1.StatusReasonNotAcceptable,
			"replies merged from namespaces are JSON: add application/json to the Accept header")
	}
	f.accept, f.listAccept = strings.Join(choices, ","), strings.Join(listChoices, ",")
	return f, nil
}

func conversion(params map[string]string, plain metav1.TypeMeta) (object metav1.TypeMeta, known bool) {
	switch as := params["as"]; as {
	case "":
		return plain, true
	case tableKind, metadataKind, metadataKind + "List":
		object = metav1.TypeMeta{Kind: strings.TrimSuffix(as, "List"), APIVersion: params["g"] + "/" + params["v"]}
		return object, params["g"] == metav1.GroupName
	}
	return object, false
}

func (f format) isTable() bool { return isTable(f.object) }

// isTable tells the server's Table from a custom kind of the same name.
func isTable(t metav1.TypeMeta) bool {
	return t.Kind == tableKind && strings.HasPrefix(t.APIVersion, metav1.GroupName+"/")
}

// emptyList is the list of a caller who may read no namespace.
func (f format) emptyList() part {
	if f.isTable() {
		return part{TypeMeta: f.object, Columns: []byte("[]")}
	}
	return part{TypeMeta: metav1.TypeMeta{Kind: f.object.Kind + "List", APIVersion: f.object.APIVersion}}
}

package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
)

// A caller's own Namespaces are those of the proxy's that it may get. A RoleBinding can grant that, but never a list.

func (p *Proxy) servesOwnNamespaces(r *request) bool {
	return p.ownNamespaces && r.resource == corev1.SchemeGroupVersion.WithResource("namespaces")
}

// namespace is a Namespace, and the same as an item or row in the caller's format.
type namespace struct {
	corev1.Namespace
	item []byte
}

// namespaceList is sorted by name.
type namespaceList struct {
	items   []namespace
	columns json.RawMessage
}

// state stands for the set in cursors and continue tokens, which so expire when a Namespace changes.
func (l namespaceList) state() set {
	var state set
	for _, n := range l.items {
		state = append(state, n.Name+"@"+n.ResourceVersion)
	}
	return state
}

func (l namespaceList) version() string {
	var newest uint64
	for _, n := range l.items {
		newest = max(newest, parseVersion(n.ResourceVersion))
	}
	state := l.state()
	return cursorAt(newest, state).encode(state)
}

// getNamespaces returns the caller's own Namespaces that match its selectors, not older than a version unless that is 0.
func (m *merge) getNamespaces(ctx context.Context, version uint64) (list namespaceList, err error) {
	names, err := m.proxy.candidates.names()
	if err != nil {
		return list, err
	}
	slices.Sort(names)
	query := url.Values{"pretty": {"false"}}
	if version > 0 {
		query.Set("resourceVersion", formatVersion(version))
	}
	get := call{query: query, accept: jsonType}
	if m.format.isTable() {
		get.accept = m.format.accept
		query.Set("includeObject", string(metav1.IncludeObject)) // Selectors need it.
	}
	replies, err := forEachNamespace(ctx, names, func(ctx context.Context, i int) (reply json.RawMessage, err error) {
		get := get
		get.path = m.root + "/namespaces/" + names[i]
		err = m.proxy.upstream.decode(ctx, m.caller, get, &reply)
		return reply, unlessHidden(err)
	})
	if err != nil {
		return list, err
	}
	list.columns = m.format.emptyList().Columns
	for i, reply := range replies {
		if reply == nil {
			continue
		}
		n, err := m.readNamespace(reply)
		if err != nil {
			return list, fmt.Errorf("read the Namespace %s: %w", names[i], err)
		}
		if list.columns = field(reply, "columnDefinitions"); m.selects(&n.Namespace) {
			list.items = append(list.items, n)
		}
	}
	return list, nil
}

func (m *merge) readNamespace(reply []byte) (n namespace, err error) {
	var row *metav1.TableRow
	if m.format.isTable() {
		var table metav1.Table
		if err := json.Unmarshal(reply, &table); err != nil || len(table.Rows) != 1 {
			return n, cmp.Or(err, errors.New("the reply is not a Table of one row"))
		}
		row, reply = &table.Rows[0], table.Rows[0].Object.Raw
	}
	// Fields stay raw, so that those of a newer server are kept.
	var raw struct {
		metav1.TypeMeta
		Metadata json.RawMessage `json:"metadata"`
		Spec     json.RawMessage `json:"spec,omitempty"`
		Status   json.RawMessage `json:"status,omitempty"`
	}
	if err := cmp.Or(json.Unmarshal(reply, &n.Namespace), json.Unmarshal(reply, &raw)); err != nil {
		return n, err
	}
	include := metav1.IncludeObjectPolicy(m.query.Get("includeObject"))
	switch {
	case row == nil && m.format.object.Kind != metadataKind:
		raw.TypeMeta = metav1.TypeMeta{} // As in the server's lists.
	case row == nil || include != metav1.IncludeObject:
		raw.Kind, raw.APIVersion, raw.Spec, raw.Status = metadataKind, m.format.object.APIVersion, nil, nil
	}
	if n.item = marshal(raw); row != nil {
		if row.Object = (runtime.RawExtension{}); include != metav1.IncludeNone {
			row.Object.Raw = n.item
		}
		n.item = marshal(row)
	}
	return n, nil
}

func namespaceFields(n *corev1.Namespace) fields.Set {
	return fields.Set{"metadata.name": n.Name, "status.phase": string(n.Status.Phase)}
}

func (m *merge) selects(n *corev1.Namespace) bool {
	byLabel, byField := m.options.LabelSelector, m.options.FieldSelector
	return (byLabel == nil || byLabel.Matches(labels.Set(n.Labels))) && (byField == nil || byField.Matches(namespaceFields(n)))
}

// requestedNamespaces returns the Namespaces with which a list or watch begins.
func (m *merge) requestedNamespaces(ctx context.Context) (namespaceList, error) {
	if m.options.FieldSelector != nil {
		for _, required := range m.options.FieldSelector.Requirements() {
			if !namespaceFields(&corev1.Namespace{}).Has(required.Field) {
				return namespaceList{}, apierrors.NewBadRequest("field label not supported: " + required.Field)
			}
		}
	}
	return m.getNamespaces(ctx, parseVersion(m.options.ResourceVersion))
}

func (m *merge) serveNamespaceList(ctx context.Context, w *deadlineWriter) error {
	if m.options.ResourceVersionMatch == metav1.ResourceVersionMatchExact {
		return apierrors.NewResourceExpired("your own Namespaces cannot be listed at an exact resource version: list again without it")
	}
	list, err := m.requestedNamespaces(ctx)
	if err != nil {
		return err
	}
	m.set = list.state()
	start, err := m.listStart()
	if err != nil {
		return err
	}
	items, metadata := list.items[start.Index:], metav1.ListMeta{ResourceVersion: list.version()}
	if limit := m.options.Limit; limit > 0 && limit < int64(len(items)) {
		items, metadata.Continue = items[:limit], position{Index: start.Index + int(limit)}.encode(m.set)
	}
	envelope := m.format.emptyList()
	envelope.Columns = list.columns
	out := startList(w, envelope, &metadata)
	for _, n := range items {
		out.add(n.item)
	}
	out.end(envelope, metadata)
	return nil
}

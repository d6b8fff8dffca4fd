package proxy

import (
	"context"
	"crypto/sha256"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// credentialID is the one attribute of a user that differs between two tokens of a pod.
const credentialID = "authentication.kubernetes.io/credential-id"

// topic is a hash of who watches what. A watch resumes only from what was sent on its own topic.
type topic [sha256.Size]byte

func (m *merge) topic(ctx context.Context) (topic, error) {
	user, err := m.user(ctx)
	return sha256.Sum256(marshal([]any{
		user, m.http.UserAgent(), m.resource, m.format.object,
		m.query["labelSelector"], m.query["fieldSelector"], m.query["shardSelector"],
	})), err
}

// user asks the API server who the caller is, so that a watch can resume after its token has been rotated.
// Where the server does not say, the credential itself stands for the user.
func (m *merge) user(ctx context.Context) (authenticationv1.UserInfo, error) {
	review := authenticationv1.SelfSubjectReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "SelfSubjectReview"}}
	err := m.proxy.upstream.decode(ctx, m.caller, call{path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", body: marshal(review)}, &review)
	user := review.Status.UserInfo
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || err == nil && user.Username == "" {
		return authenticationv1.UserInfo{UID: fmt.Sprintf("%x", m.caller.fingerprint())}, nil
	}
	delete(user.Extra, credentialID)
	user.Groups = nil // Their order may vary, and the set shows what they allow.
	return user, err
}

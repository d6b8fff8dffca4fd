package controller

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/schemas"
)

// scopesOf returns the ControllerScope that each annotated manager stands for.
// An annotation that cannot be read gets none, and the render refuses its manager.
func scopesOf(inputs []*object.Object) []*object.Object {
	var scopes []*object.Object
	for _, o := range inputs {
		if !isManager(o.ID) {
			continue
		}
		if m := rollouts.Read(o); m.Namespaces != nil && m.Unreadable == nil {
			scopes = append(scopes, object.New(object.TreeOf(&schemas.ControllerScope{
				TypeMeta:   metav1.TypeMeta{APIVersion: schemas.APIVersion, Kind: schemas.KindControllerScope},
				ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Name},
				Spec:       schemas.ControllerScopeSpec{Deployment: controllerOf(o.Namespace).Name, Namespaces: m.Namespaces},
			})))
		}
	}
	return scopes
}

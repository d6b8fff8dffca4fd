package sveltos

import (
	"precast.dev/precast/internal/domain/sveltos"
	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/controller"
)

// ControllerPolicy has `run` find agents by their labels, and leave Sveltos its fields.
var ControllerPolicy = controller.Policy{
	FieldManager: sveltos.FieldManager,
	Identify: func(id object.ID, label func(string) string) (controller.Identity, bool) {
		identity, isAgent := sveltos.IdentityOf(label)
		return controller.Identity(identity), isAgent && id.Is("apps", "Deployment")
	},
}

package rollouts

import (
	"strconv"
	"strings"

	"precast.dev/precast/internal/domain/rollouts"
	"precast.dev/precast/schemas"
)

const (
	namespacedFlag  = "--namespaced"
	leaderElectFlag = "--leader-elect"
)

func (i install) arguments() []string {
	var args []string
	if i.spec.NamespaceScoped {
		args = append(args, namespacedFlag)
	}
	if highlyAvailable(i.spec) {
		args = append(args, leaderElectFlag, "true")
	}
	return append(args, i.spec.ExtraCommandArgs...)
}

func checkArguments(at field, spec schemas.RolloutManagerSpec) {
	for i, arg := range spec.ExtraCommandArgs {
		if problem, fix := conflict(arg, spec); problem != "" {
			at.index(i).reportWithFix(rollouts.ConflictingArgument, arg+" "+problem, fix)
		}
	}
}

// conflict says how an extra argument clashes with the rest of the spec, if it does.
func conflict(arg string, spec schemas.RolloutManagerSpec) (problem, fix string) {
	flag, value, hasValue := strings.Cut(arg, "=")
	enabled, err := strconv.ParseBool(value) // The controller's flags take 0, f and FALSE too.
	on, off := !hasValue || enabled, err == nil && !enabled

	var builtInBy string
	switch {
	case flag == namespacedFlag && spec.NamespaceScoped:
		builtInBy = "namespaceScoped"
	case flag == leaderElectFlag && highlyAvailable(spec):
		builtInBy = "ha.enabled"
	case flag == namespacedFlag && on:
		return "would confine a controller that has cluster-wide rights", "remove it, and set namespaceScoped: true"
	default:
		return "", ""
	}
	switch {
	case !hasValue:
		return "is already built in by " + builtInBy, "remove it"
	case off:
		return "contradicts " + builtInBy, "remove it, or set " + builtInBy + " to false"
	}
	return "", ""
}

package apply

import (
	"context"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"precast.dev/precast/internal/model/object"
	"precast.dev/precast/internal/shim/kube"
)

// Policy holds the rules that one generator's objects need beyond the applier's own. Any hook may be nil.
// A hook without a context is pure: it sees the cluster only through the snapshot and Ask.
type Policy struct {
	// Sharing says whether several sets may hold a generated object.
	Sharing func(id object.ID, source string) Sharing
	// Locate finds the objects that are not known by their name, and names the CoManager of those that have one.
	Locate func(ctx context.Context, client *kube.Client, objects []*Located) error
	// Narrow returns what precast may apply to an object that has a CoManager.
	Narrow func(in Narrowing) Narrowed
	// Amended returns the check for an object that the cluster's platform edits after each apply, or nil.
	Amended func(id object.ID) AmendmentCheck

	// Skip gives up steps that would be pointless. Unlike Check, it also runs for a status.
	Skip func(c *ChangeSet)
	// Stale returns objects that must be deleted even without Prune.
	Stale func(c *ChangeSet) []*Removal
	// Protect keeps some of c.Deletions. It runs again, on fresh answers, before they are deleted.
	Protect func(c *ChangeSet)
	// Check sees the whole plan of an apply, and may warn, refuse steps, or abort.
	Check func(c *ChangeSet)

	// Rollout sets the Rollout of the steps that steer an operator, and may warn or refuse. It also sees the steps of Options.Annotate.
	// It runs for a status too, and again while a run waits for a dependent to be created.
	Rollout func(c *ChangeSet)
	// RestartOperator makes the operator pass its changes on to the dependents that are Deferred.
	RestartOperator func(ctx context.Context, x *Executor) error

	// BeforeWrite and AfterWrite surround each phase of writes. The context of BeforeWrite ends with the phase.
	BeforeWrite func(ctx context.Context, x *Executor, phase []*Step)
	AfterWrite  func(ctx context.Context, x *Executor, phase []*Step) error
	// NotInEffect says why a step has not taken effect although every object is ready, or returns "". A wait or a status polls it.
	NotInEffect func(ctx context.Context, x *Executor, s *Step) (reason string, err error)
	// Audit looks at the cluster when an apply or a status is over, and reports what is still wrong.
	Audit func(c *ChangeSet)
}

// AmendmentCheck tells whether the platform has added to a field that another manager owns.
type AmendmentCheck func(field fieldpath.Path, desired, live any) Amendment

// Amendment is the verdict of an AmendmentCheck.
type Amendment int

const (
	// NotAmended is a field without the platform's additions.
	NotAmended Amendment = iota
	// OnlyAmended is the desired value with the platform's additions.
	OnlyAmended
	// AmendedAndChanged is another value with the platform's additions.
	AmendedAndChanged
	// AmendedForGood is the desired value with additions that must not be gone even for a moment.
	AmendedForGood
)

// Sharing says what happens when several sets render the same object.
type Sharing int

const (
	// Exclusive refuses the object for every set but its owner.
	Exclusive Sharing = iota
	// FirstOwner leaves the object to the set that applied it first.
	FirstOwner
	// ByContent is for a ConfigMap that is named after its data, under another name in each shard. The first set
	// owns it, each other set adds a label, and the last to drop it deletes it.
	ByContent
)

func (o *Options) sharing(id object.ID, source string) (most Sharing) {
	for _, policy := range o.Policies {
		if policy.Sharing != nil {
			most = max(most, policy.Sharing(id, source))
		}
	}
	return most
}

// consult calls one planning hook of each policy that has it.
func (c *ChangeSet) consult(hookOf func(Policy) func(*ChangeSet)) {
	for _, policy := range c.Policies {
		if hook := hookOf(policy); hook != nil {
			hook(c)
		}
	}
}

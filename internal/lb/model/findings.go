package model

import "fmt"

//go:generate go test . -run TestReferenceIsCurrent -update

// A Reason classifies an Event, and is the reason of the LoadBalancerInSync condition.
// The comments on its constants are the text of docs/reference/events-and-metrics.md, so they are in Markdown.
type Reason string

// Reasons for a hold.
//
// Each of these is a Warning, and makes the condition false. The Service is held, unless the entry says otherwise.
const (
	// InvalidService means that an annotation or a field is invalid or exceeds a limit. An annotation that restricts access also
	// counts as invalid if it is misspelt, or if it is empty and that would open the load balancer. Correct the setting that the message names.
	InvalidService Reason = "InvalidService"

	// InvalidSecurityGroup means that a named security group does not exist, is ambiguous, is one that a controller made, or is not allowed.
	// Create the security group, give its ID, or name another.
	InvalidSecurityGroup Reason = "InvalidSecurityGroup"

	// InvalidSubnets means that the controller finds no subnet with enough free addresses, or cannot use the subnets or fixed addresses that
	// the Service names. Correct the annotation that the message names, or provide a subnet with room.
	InvalidSubnets Reason = "InvalidSubnets"

	// PolicyViolation means that the Service breaks a limit or a locked annotation of its namespace's [tenant policy](../guides/tenants.md).
	// Change the Service, or ask the cluster's administrator to change the tenant policy.
	PolicyViolation Reason = "PolicyViolation"

	// Paused means that an annotation on the Service, or a tag on its load balancer, [pauses](../guides/incidents.md) it. Unlike in other
	// holds, the controller also stops updating targets and narrowing access. Remove the annotation or the tag to resume.
	Paused Reason = "Paused"

	// ImmutableSetting means that the Service asks for a change that AWS cannot make in place, such as another kind of load balancer or
	// another scheme. Undo the edit, or add the line that the message gives to allow a [replacement](../guides/replacing-a-load-balancer.md).
	// A Service that loses its `target-groups` annotation also gets this reason. So does one that changes a fixed address, but that Service is
	// not held.
	ImmutableSetting Reason = "ImmutableSetting"

	// ReplacementBlocked means that the new load balancer of a replacement
	// [cannot exist beside the old one](../guides/replacing-a-load-balancer.md#limits). The old one keeps serving. Remove the obstacle that
	// the message names, or undo the edit.
	ReplacementBlocked Reason = "ReplacementBlocked"

	// InvalidTargetGroup means that a target group of yours that the Service names does not exist or
	// [cannot be used](../guides/your-own-load-balancer.md#limits). Correct the annotation or the target group.
	InvalidTargetGroup Reason = "InvalidTargetGroup"

	// TargetGroupNeedsConsent means that a target group of yours lacks the tag that allows this Service to register targets in it. Ask the
	// target group's owner to [add the tag](../guides/your-own-load-balancer.md).
	TargetGroupNeedsConsent Reason = "TargetGroupNeedsConsent"

	// NotOurs means that a load balancer has the name that belongs to this Service, but its tags do not say that it is this cluster's, or its
	// [record](../concepts/glossary.md#record) has a later format than this version reads. The controller leaves it alone. If it is this
	// cluster's, correct its tags as the message says.
	NotOurs Reason = "LoadBalancerNotOurs"

	// NameTaken means that another load balancer has the name that the `name` annotation gives. The controller does not reuse that load
	// balancer. Pick another name.
	NameTaken Reason = "NameTaken"

	// LBCRunning means that the AWS Load Balancer Controller is still renewing its lease. The controller writes nothing for the Service, and
	// does not update its targets either. [Stop the other controller](../guides/replacing-lbc.md).
	LBCRunning Reason = "LoadBalancerControllerRunning"

	// AdoptionNeedsConsent means that [adopting](../concepts/glossary.md#adoption) the load balancer would change its traffic. Review the
	// changes, and then [give your consent](../guides/migrating.md#giving-consent).
	AdoptionNeedsConsent Reason = "AdoptionNeedsConsent"

	// OpeningNeedsConsent means that a change of the cloud-config would
	// [open the load balancer to everyone](../concepts/held-services.md#opening). Restore the cloud-config, or name the sources or security
	// groups in the Service.
	OpeningNeedsConsent Reason = "OpeningNeedsConsent"

	// TagsMissing means that somebody has removed or changed one of the controller's tags. Put back the tag that the message names. Only
	// [some lost tags](../concepts/held-services.md#lost-tags) hold the Service. For the others, the condition is false only while the
	// missing tag keeps the controller from removing a security group or a listener.
	TagsMissing Reason = "TagsMissing"

	// OverlayMissing means that load balancers were set up under the [ConfigMap overlay](configuration.md#the-configmap-overlay), and the
	// ConfigMap is gone, may not be read, or is [disabled](configuration.md#disabling-the-overlay). Restore the ConfigMap and the right to
	// read it, and restart the controller.
	OverlayMissing Reason = "ConfigOverlayMissing"

	// QuotaExceeded means that a change would exceed an AWS quota. Ask for less in the Service, or raise the quota. If a new
	// [node rule](../concepts/glossary.md#node-rule) does not fit and the load balancer can keep using its old one, the Service is not held.
	QuotaExceeded Reason = "QuotaExceeded"

	// PermissionMissing means that IAM has refused an action, or Kubernetes RBAC has refused a request. Grant what the message names.
	// [IAM](iam.md) has the IAM policies.
	PermissionMissing Reason = "PermissionMissing"

	// CallFailed means that an AWS call has failed with any other error, which the message gives. The controller retries, and the hold ends
	// when a retry works.
	CallFailed Reason = "AWSCallFailed"
)

// Other reasons for a false condition.
//
// Each of these is a Warning, and makes the condition false. The controller applies the rest of the Service, unless the entry says otherwise.
const (
	// DriftDetected means that the controller has found [drift](../concepts/glossary.md#drift), and leaves it because
	// [continuous sync](../concepts/sync-policies.md#continuous-sync) is off or the Service is paused. Undo the edit in AWS, or turn
	// continuous sync on, or end the pause. If the load balancer itself is gone, the Service is held.
	DriftDetected Reason = "DriftDetected"

	// RetainedRule means that one of the controller's rules admits more clients than the Service asks for. The controller keeps the rule
	// because of the [sync policy](../concepts/sync-policies.md), because continuous sync is off, or because another Service needs it. Revoke
	// the rule by hand, unless the message says that another Service needs it.
	RetainedRule Reason = "RetainedRuleWider"

	// ListenerConflict means that a listener that the Service needs conflicts with one that is [hand-made](../concepts/glossary.md#hand-made),
	// or that the controller may not remove because of the sync policy or because continuous sync is off. The controller leaves that listener
	// as it is. Delete it in AWS, or change the Service's port. If it keeps an NLB from becoming dual-stack, the Service is held.
	ListenerConflict Reason = "ListenerConflict"

	// ListenerRefused means that AWS has refused a new listener of a Classic load balancer. The controller puts the old listener back, and
	// [tries again later](../concepts/held-services.md#refused-classic-listeners). Correct what AWS objected to, such as the certificate.
	ListenerRefused Reason = "ListenerRefused"

	// ListenerExposes means that a hand-made listener forwards to the node port of another Service, and so exposes that Service. The
	// controller does not remove the listener. Delete it in AWS.
	ListenerExposes Reason = "ListenerExposesService"

	// NodeAccessMissing means that the controller cannot add a node rule, so the load balancer may not reach its targets. Add the rule, or
	// choose the node security group, as the message says. A Node whose node security group is unclear gets the Warning too. The Service is
	// held if its new sources or health check would cut traffic without the rule. For a load balancer of your own that has no security groups,
	// the condition does not change.
	NodeAccessMissing Reason = "NodeAccessMissing"

	// GroupsNotInForce means that the Service has security groups, but its NLB was created without any, and AWS cannot add them later. The
	// controller enforces the source ranges on the nodes instead. [Replace the NLB](../guides/replacing-a-load-balancer.md) to use the
	// security groups.
	GroupsNotInForce Reason = "SecurityGroupsNotInForce"

	// BalancerFailed means that AWS could not set up the NLB. Delete it in AWS, and the controller makes it again.
	BalancerFailed Reason = "LoadBalancerFailed"

	// NoTargets means that the load balancer has no targets. Either no Node that may take traffic is running in its zones, or no pod is ready.
	// Start a Node in one of those zones, or check the Service's selector and its pods. The controller then registers them by itself.
	NoTargets Reason = "NoTargets"

	// TargetsRefused means that AWS would not register some targets, usually because they are not running. The controller registers the
	// others. Start the instances that the message lists, or delete their Nodes. For pods, check that their addresses are in the VPC.
	TargetsRefused Reason = "TargetsRefused"

	// PodsUnreachable means that AWS has [no route to a pod's address](../guides/pods.md#networks-and-rules), so that pod gets no traffic.
	// With an overlay network, use instances as targets.
	PodsUnreachable Reason = "PodsUnreachable"

	// SwitchingTargets means that a port keeps its old targets until the new ones pass their health checks. That happens during a
	// [switch between instances and pods](../guides/pods.md#switching-a-live-service), and during a move to another target group of yours. If
	// it lasts, find out why the new targets are unhealthy. While pods move to a new `targetPort`, this is a Normal Event, and the condition
	// does not change.
	SwitchingTargets Reason = "SwitchingTargets"

	// Replacing means that a [replacement](../guides/replacing-a-load-balancer.md) is waiting for the new load balancer, or is in its
	// [overlap](../concepts/glossary.md#overlap). The message gives both hostnames. Move your clients to the new one before the overlap ends.
	Replacing Reason = "Replacing"

	// CleanupBlocked means that the controller cannot delete something yet. Either a security group is still in use, or deletion protection
	// keeps the load balancer of a deleted Service or one that was replaced. Remove whatever uses the security group, or turn the protection
	// off.
	CleanupBlocked Reason = "CleanupBlocked"

	// RollbackBlocked means that the controller cannot prepare the Service for a rollback to kubernetes/cloud-provider-aws. The migration
	// guide lists [the causes](../guides/migrating.md#services-that-are-not-prepared).
	RollbackBlocked Reason = "RollbackBlocked"

	// LeftToAnother means that the Service has passed to another controller, and its old load balancer is still there. The controller does not
	// update that load balancer, or delete it with the Service. Undo the change, or delete the load balancer in AWS once its clients have
	// moved.
	LeftToAnother Reason = "LeftToAnotherController"
)

// Warnings that leave the condition alone.
//
// These do not hold the Service. They do not change the condition either, unless the entry says so.
const (
	// IgnoredSetting means that an annotation is unknown, a setting has no effect, or a health check cannot pass. Correct or remove the
	// setting. The condition is false if the source ranges or `target-node-labels` are not in force.
	IgnoredSetting Reason = "IgnoredSetting"

	// OpenedToEveryone means that an edit of the Service has opened its load balancer to everyone. If you did not mean that, restore the
	// Service's sources or security groups.
	OpenedToEveryone Reason = "OpenedToEveryone"

	// ForeignRule means that a hand-made rule admits a source that the Service does not ask for. The controller leaves the rule. Revoke it, or
	// add its source to the Service.
	ForeignRule Reason = "ForeignRuleWider"

	// GroupLacksRule means that [your security groups](../concepts/glossary.md#your-security-group) on the load balancer admit nobody on one
	// of the Service's ports, or have no outbound rule for its targets. The controller does not edit them, so add the rule yourself.
	GroupLacksRule Reason = "SecurityGroupLacksRule"

	// SourceRangesSkipped means that the controller does not apply the Service's source ranges and other sources, because your security groups
	// alone decide who can connect. Put the sources in those security groups, and remove them from the Service.
	SourceRangesSkipped Reason = "SourceRangesSkipped"

	// NodePortReused means that another load balancer had a listener that
	// [led to this Service's node port](../concepts/held-services.md#reused-node-ports). The controller removes such a listener, unless it is
	// hand-made. In that case, delete it yourself.
	NodePortReused Reason = "NodePortReused"

	// ZoneNotCovered means that some Nodes or pods get no traffic, because the load balancer has no subnet in their zone. Give it a subnet
	// there, or keep them out of that zone.
	ZoneNotCovered Reason = "ZoneNotCovered"

	// NotCopied means that the old load balancer of a replacement has hand-made rules, listeners, security groups or targets that the new one
	// will lack. Add those that you still need to the new one.
	NotCopied Reason = "NotCopied"

	// TargetsLeft means that the Service's targets stay in a target group of yours, because it has lost the tag that allowed the controller to
	// change them. Deregister them in AWS, since their ports and addresses can pass to other workloads.
	TargetsLeft Reason = "TargetsLeft"
)

// Normal Events.
//
// These say what the controller has done. You do not have to act on them.
const (
	// AccessChanged means that the controller has just added or removed the rules, security groups and listeners that the message lists.
	AccessChanged Reason = "AccessChanged"

	// DriftRepaired means that the controller has undone an edit that somebody made in AWS.
	DriftRepaired Reason = "DriftRepaired"

	// Adopted means that the controller has adopted a load balancer that another controller made.
	Adopted Reason = "Adopted"

	// ListenerReused means that a hand-made listener already serves one of the Service's ports, so the controller makes none for that port.
	ListenerReused Reason = "ListenerReused"

	// Replaced means that the controller has deleted the old load balancer of a replacement, after the overlap.
	Replaced Reason = "Replaced"

	// Retained means that the Service was deleted, and the controller has [kept its load balancer](../guides/keeping-an-address.md). AWS goes
	// on charging for it.
	Retained Reason = "Retained"

	// Reclaimed means that a new Service has been given the retained load balancer of an earlier Service of the same name.
	Reclaimed Reason = "Reclaimed"
)

// Reasons for a true condition.
//
// The condition has one of these reasons when it is true.
const (
	// InSync means that everything that the Service asks for is in place.
	InSync Reason = "InSync"

	// Prepared means that everything is in place, and the load balancer is ready for a [rollback](../guides/migrating.md#rolling-back), as
	// `PrepareRollback` asks.
	Prepared Reason = "PreparedForRollback"
)

// A Severity says how much a finding matters.
type Severity int

// The severities.
const (
	// Note is a Normal Event.
	Note Severity = iota
	// Warning is a Warning Event.
	Warning
	// OutOfSync is a Warning Event, and makes the LoadBalancerInSync condition false.
	OutOfSync
)

// A Finding is something that the Service's owner should know.
type Finding struct {
	Reason   Reason
	Severity Severity
	Message  string
	// Nodes are told as well.
	Nodes []string
	// Detailed is set if only a detailed read shows whether the finding still holds.
	Detailed bool
	// Failure is set if the finding is why the reconcile stopped.
	Failure bool
}

// Finding words a finding of this severity.
func (s Severity) Finding(reason Reason, format string, args ...any) Finding {
	return Finding{Reason: reason, Severity: s, Message: fmt.Sprintf(format, args...)}
}

// A HoldError says why a Service is held: it keeps serving, and can only get narrower.
type HoldError struct {
	Reason Reason
	Err    error
}

func (e *HoldError) Error() string { return e.Err.Error() }
func (e *HoldError) Unwrap() error { return e.Err }

// Hold returns a [HoldError].
func Hold(reason Reason, format string, args ...any) error {
	return &HoldError{Reason: reason, Err: fmt.Errorf(format, args...)}
}

// NameInUse is the hold for a name that a Service has picked, and that another load balancer has.
func NameInUse(name string) error {
	return Hold(NameTaken, "another load balancer has the name %s, and the controller never reuses it; pick another name in annotation aws-load-balancer-name", name)
}

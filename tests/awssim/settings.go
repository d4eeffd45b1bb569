package awssim

// Quotas are the account's limits.
type Quotas struct {
	RulesPerGroup      int // for each direction and address family
	GroupsPerInterface int
	GroupsPerBalancer  int
	Groups             int
	RoutesPerTable     int // for each address family
	Tags               int

	ClassicBalancers int
	ClassicListeners int
	ClassicInstances int

	NetworkBalancers   int
	NetworkListeners   int
	Certificates       int // for each balancer, not counting default certificates
	TargetGroups       int
	TargetsPerGroup    int
	TargetsPerBalancer int
	TargetsPerZone     int // of one balancer, and for the whole of it when it balances across zones
}

// DefaultQuotas returns the limits of a new account.
func DefaultQuotas() Quotas {
	return Quotas{
		RulesPerGroup: 60, GroupsPerInterface: 5, GroupsPerBalancer: 5, Groups: 2500, RoutesPerTable: 500, Tags: 50,
		ClassicBalancers: 20, ClassicListeners: 100, ClassicInstances: 1000,
		NetworkBalancers: 50, NetworkListeners: 50, Certificates: 25,
		TargetGroups: 3000, TargetsPerGroup: 1000, TargetsPerBalancer: 3000, TargetsPerZone: 500,
	}
}

// Unverified holds what no source settles. False is the likelier reading; a controller should work with either.
type Unverified struct {
	// PartialAuthorize keeps the rules of a batch that come before a duplicate.
	PartialAuthorize bool
	// PartialRevoke revokes the rules of a batch that come before an unknown rule ID.
	PartialRevoke bool
	// RuleTagsLag hides the tags of a new rule for a further Faults.Lag after the rule shows.
	RuleTagsLag bool
	// DuplicateRetags gives the tags of a refused duplicate to the existing rule.
	DuplicateRetags bool
	// OverlapIsDuplicate refuses a rule whose ports overlap those of one with the same protocol and peer.
	OverlapIsDuplicate bool
	// RuleIDsReturn gives a rule that is revoked and added again its old ID.
	RuleIDsReturn bool
	// NumericProtocolsKept reads 6 and 17 back as numbers instead of tcp and udp.
	NumericProtocolsKept bool
	// OldRulesKeepHostBits stores the CIDRs given to AddRule and AddGroup as they are written.
	OldRulesKeepHostBits bool
	// RuleTagKeyFilter lets DescribeSecurityGroupRules take the undocumented filter tag-key.
	RuleTagKeyFilter bool
	// SelfReferenceBlocksDelete makes a group's rule that names the group a dependency.
	SelfReferenceBlocksDelete bool
	// PrefixListChargesBothFamilies counts a prefix list against the IPv4 and the IPv6 rule quota.
	PrefixListChargesBothFamilies bool
	// UnknownInstanceFailsFilter makes an unknown value of the filter instance-id an error.
	UnknownInstanceFailsFilter bool
	// DescribeTagsSkipsMissing leaves unknown resources out of an ELB DescribeTags reply instead of failing it.
	DescribeTagsSkipsMissing bool
	// BackendPolicyGoesWithListener clears the policies of an instance port when its last listener is deleted.
	BackendPolicyGoesWithListener bool
	// RepeatCreateRefusesOtherTags makes a repeated ELBv2 create with other tags a duplicate. Otherwise it succeeds.
	RepeatCreateRefusesOtherTags bool
	// RepeatCreateAddsTags applies the tags of a repeated ELBv2 create that succeeds. Otherwise they are ignored.
	RepeatCreateAddsTags bool
	// DefaultCertificateRemovalIgnored lets RemoveListenerCertificates name the default certificate, which stays.
	DefaultCertificateRemovalIgnored bool
	// SetGroupsResetsPrivateLink makes a SetSecurityGroups that does not mention PrivateLink enforce the inbound rules on it.
	SetGroupsResetsPrivateLink bool
	// SharedELBAccountBucket makes both ELB APIs draw on one account-level bucket.
	SharedELBAccountBucket bool
	// MissingResourceDenied makes a tag condition of the kops policy fail for a resource that does not exist.
	MissingResourceDenied bool
}

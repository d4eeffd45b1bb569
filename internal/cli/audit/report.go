// Package audit is the report of the audit command. It reads the whole cluster from listings, and then judges it without I/O.
package audit

import (
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/quota"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A Report is the state of a whole cluster. Its JSON form is documented in docs/reference/audit.md.
type Report struct {
	output.Header
	Verdict    Verdict     `json:"verdict"`
	Summary    Summary     `json:"summary"`
	Failures   []Failure   `json:"failures"`
	Exposures  []Exposure  `json:"exposures"`
	Violations []Violation `json:"violations"`
	// Leftovers are in an order in which they can be removed.
	Leftovers []Leftover `json:"leftovers"`
	Retained  []Retained `json:"retained"`
	Paused    []Pause    `json:"paused"`
	// Quotas are those that are near.
	Quotas []Quota `json:"quotas"`
	Groups []Group `json:"groups"`
}

// A Verdict sums up an audit.
type Verdict string

// The verdicts.
const (
	Clean          Verdict = "clean"
	NeedsAttention Verdict = "needs-attention"
	// Incomplete is the verdict after any failed read, whatever else was found.
	Incomplete Verdict = "incomplete"
)

// Summary counts what was looked at, and what needs a person.
type Summary struct {
	Services   int `json:"services"`
	Rules      int `json:"rules"`
	Unasked    int `json:"unaskedExposures"`
	Violations int `json:"violations"`
	Leftovers  int `json:"leftovers"`
}

// A Failure is a read without which the rest of the audit could still be made.
type Failure struct {
	Service string `json:"service,omitempty"`
	Message string `json:"message"`
}

// An Owner says who made something.
type Owner string

// The owners.
const (
	Controller       Owner = "controller"
	CloudProviderAWS Owner = "cloud-provider-aws"
	// LBC is the AWS Load Balancer Controller.
	LBC            Owner = "load-balancer-controller"
	AnotherCluster Owner = "another-cluster"
	// UserOwned is any other group, and Foreign any other rule.
	UserOwned Owner = "user-owned"
	Foreign   Owner = "foreign"
	// AWSDefault is the outbound rule that EC2 gives to a controller's group.
	AWSDefault Owner = "aws-default"
)

// A Group is a security group that is in play.
type Group struct {
	ID            string   `json:"id"`
	Name          string   `json:"name"`
	Owner         Owner    `json:"owner"`
	OnNodes       bool     `json:"onNodes"`
	OnPods        bool     `json:"onPods"`
	LoadBalancers []string `json:"loadBalancers"`
	Rules         []Rule   `json:"rules"`
}

// Traffic is what a rule lets through.
type Traffic struct {
	ID       string      `json:"id"`
	Group    string      `json:"group"`
	Egress   bool        `json:"egress"`
	Protocol sg.Protocol `json:"protocol"`
	FromPort int32       `json:"fromPort"`
	ToPort   int32       `json:"toPort"`
	Peer     string      `json:"peer"`
	Owner    Owner       `json:"owner"`
}

// A Rule is one of a group's, with the reason for it.
type Rule struct {
	Traffic
	Description string  `json:"description"`
	Purpose     Purpose `json:"purpose"`
	// Services are those that need it.
	Services []string `json:"services"`
}

// A Purpose says why a rule exists.
type Purpose string

// The purposes.
const (
	ForClients   Purpose = "clients"
	ForTargets   Purpose = "targets"
	ForPathMTU   Purpose = "path-mtu"
	BetweenNodes Purpose = "between-nodes"
	Outbound     Purpose = "outbound"
	ForRetained  Purpose = "retained"
	ForLeftover  Purpose = "leftover"
	// Unused is a rule of the controller's that its next sweep revokes.
	Unused Purpose = "unused"
	// Bypass opens node ports to addresses, and no Service needs it.
	Bypass Purpose = "bypass"
	// NotNeeded is any other rule.
	NotNeeded Purpose = "not-needed"
)

// An ExposureKind says what is open.
type ExposureKind string

// The kinds of exposure.
const (
	OfBalancer  ExposureKind = "load-balancer"
	OfGroupless ExposureKind = "load-balancer-without-groups"
	OfNodePorts ExposureKind = "node-ports"
	// OfHosts is any other traffic to Nodes or pods.
	OfHosts ExposureKind = "hosts"
)

// An Exposure is one way in for the world.
type Exposure struct {
	Kind  ExposureKind `json:"kind"`
	Asked bool         `json:"asked"`
	// Public is set if the load balancer is internet-facing, or one of the instances has a public IPv4 address.
	Public       bool   `json:"public"`
	LoadBalancer string `json:"loadBalancer,omitempty"`
	// Rule is nil if no rule stands between the world and an NLB's targets.
	Rule *Traffic `json:"rule,omitempty"`
	// Services are those that the world reaches this way.
	Services []string `json:"services"`
}

// A Violation is one key of one policy section that a Service breaks.
type Violation struct {
	Service string `json:"service"`
	Section string `json:"section"`
	Key     string `json:"key"`
	Message string `json:"message"`
	// Live is set if the Service has a load balancer.
	Live bool `json:"live"`
}

// A Leftover is something that a controller made for this cluster, and that nothing uses.
type Leftover struct {
	Subject plan.Subject `json:"subject"`
	Name    string       `json:"name"`
	MadeBy  Owner        `json:"madeBy"`
	// Service is the one that it was made for, if anything tells.
	Service string `json:"service,omitempty"`
	Command string `json:"command"`
	// BlockedBy has the IDs of the rules that name a group, and that no command here revokes.
	BlockedBy []string `json:"blockedBy,omitempty"`
}

// A Retained is a load balancer that waits for the next Service of a name.
type Retained struct {
	Name     string `json:"name"`
	Hostname string `json:"hostname"`
	Service  string `json:"service"`
	// Commands remove it with its parts, in order.
	Commands []string `json:"commands"`
}

// A Pause is a Service for which nothing is written.
type Pause struct {
	Service string `json:"service"`
	Message string `json:"message"`
}

// A Quota is how much of one of AWS's is taken.
type Quota struct {
	Name  quota.Name `json:"name"`
	Group string     `json:"group,omitempty"`
	Used  int        `json:"used"`
	Limit int        `json:"limit"`
	// Assumed is set if Limit is AWS's default, which the account may have raised.
	Assumed bool `json:"assumed"`
}

func (s *survey) report() *Report {
	r := &Report{
		Header: output.NewHeader(s.Identity), Failures: orEmpty(s.failures), Exposures: orEmpty(s.exposures()), Violations: orEmpty(s.violations()),
		Leftovers: orEmpty(s.left.list), Retained: orEmpty(s.retainedBalancers()), Paused: []Pause{}, Quotas: orEmpty(s.quotas), Groups: orEmpty(s.groups()),
	}
	for _, c := range s.claims {
		if c.pause != nil {
			r.Paused = append(r.Paused, Pause{Service: c.name, Message: c.pause.Error()})
		}
	}
	r.Summary = Summary{Services: len(s.claims), Violations: len(r.Violations), Leftovers: len(r.Leftovers)}
	for _, group := range r.Groups {
		r.Summary.Rules += len(group.Rules)
	}
	for _, exposure := range r.Exposures {
		if !exposure.Asked {
			r.Summary.Unasked++
		}
	}
	switch {
	case len(r.Failures) > 0:
		r.Verdict = Incomplete
	case r.Summary.Unasked+r.Summary.Violations+r.Summary.Leftovers > 0:
		r.Verdict = NeedsAttention
	default:
		r.Verdict = Clean
	}
	return r
}

// orEmpty has JSON show [] and not null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

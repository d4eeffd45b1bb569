package plan

import (
	"fmt"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

// An Edit describes an operation, or a part of one, for people. Nothing is decided by its text.
type Edit struct {
	Action  Action
	Subject Subject
	Text    string
}

func (e Edit) String() string { return fmt.Sprintf("%s %s %s", e.Action, e.Subject, e.Text) }

// An Action is what an edit does.
type Action string

// The actions.
const (
	Adding   Action = "add"
	Updating Action = "update"
	Removing Action = "remove"
	Adopting Action = "adopt"
)

// A Subject is the sort of thing that an edit is about.
type Subject string

// The subjects.
const (
	LoadBalancer  Subject = "load balancer"
	SecurityGroup Subject = "security group"
	Attachment    Subject = "attached group"
	Rule          Subject = "rule"
	NodeRule      Subject = "node rule"
	Subnet        Subject = "subnet"
	Listener      Subject = "listener"
	Certificate   Subject = "certificate"
	TargetGroup   Subject = "target group"
	Target        Subject = "target"
	HealthCheck   Subject = "health check"
	Attribute     Subject = "attribute"
	Tag           Subject = "tag"
	Record        Subject = "record"
)

// EditsOf returns those of several changes.
func EditsOf(changes []Change) (edits []Edit) {
	for _, change := range changes {
		edits = append(edits, change.Op.Edits()...)
	}
	return edits
}

// Summary names the first few edits of some changes.
func Summary(changes []Change) string { return Describe(changes, 3) }

// Describe names the edits of some changes, up to a number.
func Describe(changes []Change, shown int) string {
	edits := EditsOf(changes)
	var texts []string
	for _, edit := range edits[:min(shown, len(edits))] {
		texts = append(texts, edit.String())
	}
	summary := strings.Join(texts, ", ")
	if len(edits) > shown {
		summary += fmt.Sprintf(" and %d more", len(edits)-shown)
	}
	return summary
}

func (a Action) of(subject Subject, what any) []Edit { return []Edit{{a, subject, fmt.Sprint(what)}} }

func (a Action) format(subject Subject, format string, args ...any) []Edit {
	return a.of(subject, fmt.Sprintf(format, args...))
}

func (a Action) eachTarget(targets []model.Target) []Edit {
	edits := make([]Edit, len(targets))
	for i, target := range targets {
		edits[i] = Edit{a, Target, target.String()}
	}
	return edits
}

func ruleSubject(onNodes bool) Subject {
	if onNodes {
		return NodeRule
	}
	return Rule
}

func (o CreateGroup) Edits() []Edit    { return Adding.of(SecurityGroup, o.Group.Name) }
func (o DeleteGroup) Edits() []Edit    { return Removing.of(SecurityGroup, o.Group.Name) }
func (o GrantRule) Edits() []Edit      { return Adding.of(ruleSubject(o.OnNodes), o.Rule) }
func (o RevokeRule) Edits() []Edit     { return Removing.of(ruleSubject(o.OnNodes), o.Rule) }
func (o AdoptRule) Edits() []Edit      { return Adopting.of(Rule, o.Rule) }
func (o Adopt) Edits() []Edit          { return Adopting.of(o.Subject, o.Label) }
func (o DeleteBalancer) Edits() []Edit { return Removing.of(LoadBalancer, o.Name) }
func (o AttachGroup) Edits() []Edit    { return Adding.of(Attachment, o.Label) }
func (o DetachGroup) Edits() []Edit    { return Removing.of(Attachment, o.Label) }
func (o AddSubnet) Edits() []Edit      { return Adding.of(Subnet, o.Subnet.ID) }
func (o RemoveSubnet) Edits() []Edit   { return Removing.of(Subnet, o.Subnet.ID) }
func (o SetDualStack) Edits() []Edit   { return Updating.format(Attribute, "dual-stack: %t", o.On) }
func (o WriteRecord) Edits() []Edit    { return Updating.of(Record, "of "+o.Of) }
func (o AddListener) Edits() []Edit    { return Adding.of(Listener, o.Listener) }
func (o RemoveListener) Edits() []Edit { return Removing.of(Listener, o.Listener) }
func (o Register) Edits() []Edit       { return Adding.eachTarget(o.Targets) }
func (o Deregister) Edits() []Edit     { return Removing.eachTarget(o.Targets) }
func (o SetTag) Edits() []Edit         { return Adding.of(Tag, o.Key+"="+o.Value) }
func (o RemoveTag) Edits() []Edit      { return Removing.of(Tag, o.Key+"="+o.Value) }
func (o SetAttribute) Edits() []Edit   { return Updating.of(Attribute, o.Key+"="+o.Value) }
func (o ResetAttribute) Edits() []Edit { return Removing.of(Attribute, o.Key+"="+o.From) }

func (o SetSourceNAT) Edits() []Edit { return Updating.format(Attribute, "IPv6 source NAT: %t", o.On) }
func (o SetCapacity) Edits() []Edit {
	return Updating.format(Attribute, "reserved capacity: %d units", o.Units)
}
func (o WriteLedger) Edits() []Edit {
	if o.Binding {
		return Updating.of(Record, "of the target groups in use")
	}
	return Updating.of(Record, "of the pod addresses")
}

func (o SetPrivateLinkCheck) Edits() []Edit {
	return Updating.format(Attribute, "security groups filter PrivateLink traffic: %t", o.On)
}

func (o DescribeRule) Edits() []Edit {
	return Updating.format(Rule, "%s: description %q", o.Rule, o.Description)
}

func (o ReleaseNodeRule) Edits() []Edit {
	if o.Rule == nil {
		return nil
	}
	return Removing.format(NodeRule, "%s in %s, unless another load balancer uses it", o.Rule, o.Rule.GroupID)
}

func (o CreateBalancer) Edits() []Edit {
	b := o.Balancer
	edits := Adding.format(LoadBalancer, "%s (%s, %s)", b.Name, b.Kind, model.Scheme(b.Internal))
	for _, label := range o.GroupLabels {
		edits = append(edits, Adding.of(Attachment, label)...)
	}
	for _, subnet := range b.Subnets {
		edits = append(edits, Adding.of(Subnet, subnet.ID)...)
	}
	for _, l := range b.Listeners {
		edits = append(edits, Adding.of(Listener, l)...)
	}
	return edits
}

func (o ReplaceListeners) Edits() (edits []Edit) {
	if !o.Clash {
		return ForwardListener{From: o.Old[0], To: o.New[0]}.Edits()
	}
	for _, l := range o.Old {
		if o.keepsPort(l) {
			edits = append(edits, Updating.format(Listener, "%s, to make way", l)...)
		} else {
			edits = append(edits, Removing.of(Listener, l)...)
		}
	}
	for _, l := range o.New {
		edits = append(edits, Adding.of(Listener, l)...)
	}
	return edits
}

func (o RestoreListener) Edits() (edits []Edit) {
	if o.Missing {
		edits = Adding.of(Listener, o.Listener)
	}
	if len(o.Listener.Policies) > 0 {
		edits = append(edits, Updating.format(Listener, "%d: policies %v", o.Listener.Port, o.Listener.Policies)...)
	}
	return edits
}

func (o ForwardListener) Edits() []Edit {
	return Updating.format(Listener, "%s, in place of %s", o.To, o.From)
}

func (o SetCertificate) Edits() []Edit {
	return Updating.format(Certificate, "on port %d: %s", o.Port, o.ARN)
}

func (o AddCertificate) Edits() []Edit {
	return Adding.format(Certificate, "on port %d: %s", o.Port, o.ARN)
}

func (o RemoveCertificate) Edits() []Edit {
	return Removing.format(Certificate, "on port %d: %s", o.Port, o.ARN)
}

func (o SetTLSPolicy) Edits() []Edit {
	return Updating.format(Listener, "%d: TLS policy %s", o.Port, o.Policy)
}

func (o SetALPN) Edits() []Edit {
	if o.Policy == "" {
		return Updating.format(Listener, "%d: no ALPN policy", o.Port)
	}
	return Updating.format(Listener, "%d: ALPN policy %s", o.Port, o.Policy)
}

func (o SetProxyProtocol) Edits() []Edit {
	return Updating.format(Attribute, "proxy protocol on node port %d: %t", o.NodePort, o.On)
}

func (o CreateTargetGroup) Edits() []Edit {
	return Adding.of(TargetGroup, o.Group)
}

func (o DeleteTargetGroup) Edits() []Edit {
	return Removing.of(TargetGroup, o.Group)
}

func (o SetHealthCheck) Edits() (edits []Edit) {
	if o.From.Target() != o.To.Target() {
		edits = Updating.format(HealthCheck, "target: %s", o.To.Target())
	}
	if o.To.SuccessCodes != "" && o.From.SuccessCodes != o.To.SuccessCodes {
		edits = append(edits, Updating.format(HealthCheck, "success codes: %s", o.To.SuccessCodes)...)
	}
	compare := func(name string, from, to int32) {
		if from != to {
			edits = append(edits, Updating.format(HealthCheck, "%s: %d", name, to)...)
		}
	}
	compare("interval", o.From.Interval, o.To.Interval)
	compare("timeout", o.From.Timeout, o.To.Timeout)
	compare("healthy threshold", o.From.Healthy, o.To.Healthy)
	compare("unhealthy threshold", o.From.Unhealthy, o.To.Unhealthy)
	return edits
}

// Label returns the subject as the value of a metric's label.
func (s Subject) Label() string { return strings.ReplaceAll(string(s), " ", "_") }

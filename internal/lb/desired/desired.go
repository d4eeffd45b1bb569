// Package desired works out, without I/O, the load balancer that a Service asks for in the VPC as it is.
package desired

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A Balancer is a Service's spec with its subnets, groups and rules resolved.
type Balancer struct {
	*spec.Spec
	// Gone is set if the Service wants no load balancer. All that follows is then empty.
	Gone bool

	// Placement has every subnet that the balancer should be in.
	Placement []model.Mapping
	// Ranges are those of the subnets that it has or gets.
	Ranges []netip.Prefix
	Access
	// AllTags are those of a new balancer, listener or target group.
	AllTags map[string]string
	// AccessPrint and SettingsPrint change when the Service asks for something else.
	AccessPrint, SettingsPrint string

	Findings []model.Finding
}

// Options are what a desired state depends on beside the Service.
type Options struct {
	// Choose may be nil.
	Choose sg.Chooser
	// HandAttached is how many of the balancer's slots for groups are taken by those of others.
	HandAttached int
	// ForRollback asks for the groups and rules of kubernetes/cloud-provider-aws.
	ForRollback bool
}

// Build resolves a valid spec. The error is a [model.HoldError].
func Build(asked *spec.Spec, have actual.State, options Options) (Balancer, error) {
	asked, err := withAllocationIDs(asked, have)
	if err != nil {
		return Balancer{}, err
	}
	want := Balancer{Spec: asked, AllTags: model.MergeTags(asked.Tags, have.IdentityTags(asked))}
	if want.Placement, want.Findings, err = place(asked, have); err != nil {
		return want, err
	}
	want.Ranges = rangesOf(want.Placement, asked, have)
	if want.Access, err = layOut(want, have, options); err != nil {
		return want, err
	}
	want.Findings = slices.Concat(want.Findings, notices(want, have), fixedAtCreation(want, have))
	want.AccessPrint, want.SettingsPrint = accessFingerprint(want), settingsFingerprint(want)
	return want, nil
}

// rangesOf returns those of the subnets that the balancer has or gets, in the family of its targets.
func rangesOf(placement []model.Mapping, asked *spec.Spec, have actual.State) []netip.Prefix {
	if have.Exists() {
		placement = slices.Concat(have.Balancer.Subnets, placement)
	}
	if asked.IPv6Targets {
		return model.Distinct(have.Subnets.IPv6Ranges(placement))
	}
	return model.Distinct(have.Subnets.Ranges(placement))
}

// fixedAtCreation warns of the settings that come too late for a live balancer, or that it has no groups for.
func fixedAtCreation(want Balancer, have actual.State) (findings []model.Finding) {
	warn := func(format string, args ...any) {
		findings = append(findings, model.Warning.Finding(model.IgnoredSetting, format, args...))
	}
	switch b := have.Balancer; {
	case !have.Exists():
	case hasOtherName(want.Spec, b):
		warn("Annotation aws-load-balancer-name has no effect, because AWS cannot rename load balancer %s. %s", b.Name, howToReplace(want.Spec, b))
	case want.Managed && have.Groupless():
		warn("Annotation aws-load-balancer-managed-security-group has no effect, because NLB %s was made without security groups. %s", b.Name, howToReplace(want.Spec, b))
	case want.MayReplace(b) && !NeedsReplacing(want.Spec, b):
		findings = append(findings, model.Note.Finding(model.IgnoredSetting, "Annotation aws-load-balancer-replace has no effect for now, "+
			"because load balancer %s has the kind, scheme and name that the Service asks for", b.Name))
	}
	if want.Groupless && len(want.Attach) > 0 {
		warn("Annotation aws-load-balancer-disable-nlb-sg has no effect, because the NLB already has security groups, or the Service or the cloud-config names some. Remove the annotation")
	}
	if want.PrivateLinkCheck != nil && len(want.Attach) == 0 {
		warn("Annotation aws-load-balancer-inbound-sg-rules-on-private-link-traffic has no effect, because the NLB has no security groups. Remove the annotation")
	}
	return findings
}

// Nothing is what a Service wants once it is deleted. The spec may be invalid.
func Nothing(asked *spec.Spec) Balancer { return Balancer{Spec: asked, Gone: true} }

// Sketch returns the groups and rules that a valid Service asks for, as far as that is known without AWS. Groups go by the names that it uses.
func Sketch(asked *spec.Spec) Balancer {
	want, _ := sketch(asked) // Build says what is wrong
	return want
}

func sketch(asked *spec.Spec) (want Balancer, err error) {
	want = Balancer{Spec: asked}
	request := want.Request()
	request.Room = MaxGroups
	if asked.Pods {
		request.Ports, request.HealthChecks, request.NodePorts = slices.Clone(request.Ports), nil, sg.PortRange{}
		for i, port := range request.Ports {
			request.Ports[i].NodePort = spec.PodPort(*asked.Port(port.Port))
		}
	}
	want.Layout, err = strategyForNew(asked).Layout(request)
	return want, err
}

func strategyForNew(asked *spec.Spec) sg.Strategy {
	named, _ := asked.UserGroups()
	return sg.Choose(sg.Situation{Groups: named, Extra: asked.ExtraGroups, Unmanaged: asked.Unmanaged()})
}

// AsLive is what a held Service asks of its live balancer: only who may connect. It sets aside another
// kind or address type, and extra groups that do not exist. It reports whether the rest could be resolved.
func AsLive(asked *spec.Spec, have actual.State, options Options) (want Balancer, resolved bool) {
	live := *asked
	live.Kind, live.DualStack = have.Balancer.Kind, have.Balancer.DualStack
	live.Pods, live.IPv6Targets = !have.HasNodeTargets(asked), false
	live.ExtraGroups, _ = have.Firewall.ResolveAll("", asked.ExtraGroups)
	have.OwnGroup = cmp.Or(have.OwnGroup, have.UntaggedOwnGroup(&live))

	want = Balancer{Spec: &live, Ranges: have.Subnets.Ranges(have.Balancer.Subnets)}
	var err error
	if want.Access, err = layOut(want, have, options); err != nil {
		return want, false
	}
	want.AccessPrint = accessFingerprint(want)
	return want, true
}

// TargetGroupFor returns a new target group for a listener, as creation leaves it.
func (b Balancer) TargetGroupFor(l model.Listener, have actual.State) *model.TargetGroup {
	salts := []string{"", b.UID, have.BalancerName(b.Spec)}
	if l.ToPods { // whose name must tell its port to a later Service too
		salts = slices.Delete(salts, 1, 2)
	}
	var name string
	for _, salt := range salts {
		if name = b.TargetGroupName(have.Cluster.ID, l, salt); have.AllTargetGroups[name] == nil {
			break
		}
	}
	group := &model.TargetGroup{
		Owner: sg.Ours, Name: name, OfPods: l.ToPods, IPv6: b.IPv6Targets, Protocol: l.Backend, Port: l.NodePort, Health: b.Health,
		Tags: b.AllTags, Targets: model.NewTargets(),
	}
	if l.ToPods {
		group.ServicePort, group.Port = l.Port, cmp.Or(spec.PodPort(*b.Port(l.Port)), l.Port)
	}
	group.Attributes = group.DefaultAttributes()
	return group
}

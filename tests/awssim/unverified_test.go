package awssim_test

import (
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// readings holds, for each switch, an experiment on a group that has the rule TCP(80, office), and its two outcomes.
var readings = map[string]struct {
	off, on string
	observe func(w *world, group string) string
}{
	"PartialAuthorize": {"1", "2", func(w *world, group string) string {
		w.is(duplicate, w.authorize(group, permit(79, office), permit(80, office), permit(81, office)))
		return count(w.Rules(group))
	}},
	"PartialRevoke": {"1", "0", func(w *world, group string) string {
		w.is("InvalidSecurityGroupRuleId.NotFound", w.revoke(group, w.Rules(group)[0].ID, "sgr-0"))
		return count(w.Rules(group))
	}},
	"RuleTagsLag": {"1", "0", func(w *world, group string) string {
		w.SetFaults(awssim.Faults{Lag: time.Minute})
		got(w.authorizeTagged(group, permit(81, office)))
		time.Sleep(time.Minute)
		return count(w.readRules(group)[1].Tags)
	}},
	"DuplicateRetags": {"", "us", func(w *world, group string) string {
		w.is(duplicate, code(w.authorizeTagged(group, permit(80, office))))
		return w.Rules(group)[0].Tags["owner"]
	}},
	"OverlapIsDuplicate": {success, duplicate, func(w *world, group string) string {
		p := permit(80, office)
		p.ToPort = aws.Int32(90)
		return w.authorize(group, p)
	}},
	"RuleIDsReturn": {"false", "true", func(w *world, group string) string {
		id := w.Rules(group)[0].ID
		w.is(success, w.revoke(group, id))
		return fmt.Sprint(id == w.AddRule(group, awssim.TCP(80, office)))
	}},
	"NumericProtocolsKept": {"tcp", "6", func(w *world, group string) string {
		w.AddRule(group, awssim.Rule{Protocol: "6", From: 1, To: 1, Peer: office})
		return *w.readRules(group)[1].IpProtocol
	}},
	"OldRulesKeepHostBits": {"10.1.0.0/16", "10.1.2.3/16", func(w *world, group string) string {
		w.AddRule(group, awssim.TCP(1, "10.1.2.3/16"))
		return *w.readRules(group)[1].CidrIpv4
	}},
	"RuleTagKeyFilter": {badValue, success, func(w *world, _ string) string {
		return code(w.ec2.DescribeSecurityGroupRules(w.ctx, &ec2.DescribeSecurityGroupRulesInput{Filters: filter("tag-key", "k")}))
	}},
	"SelfReferenceBlocksDelete": {success, "DependencyViolation", func(w *world, group string) string {
		w.AddRule(group, awssim.AllTraffic(group))
		return w.deleteGroup(group)
	}},
	"PrefixListChargesBothFamilies": {success, overQuota, func(w *world, group string) string {
		w.AddRule(group, awssim.TCP(1, w.AddPrefixList(awssim.PrefixList{IPv6: true, MaxEntries: 59})))
		return w.authorize(group, permit(2, office))
	}},
	"UnknownInstanceFailsFilter": {success, "InvalidInstanceID.NotFound", func(w *world, _ string) string {
		return code(w.ec2.DescribeInstances(w.ctx, &ec2.DescribeInstancesInput{Filters: filter("instance-id", "i-00000000")}))
	}},
	"DescribeTagsSkipsMissing": {"LoadBalancerNotFound", success, func(w *world, _ string) string {
		return code(w.elb.DescribeTags(w.ctx, &elb.DescribeTagsInput{LoadBalancerNames: []string{*w.addClassic(), "gone"}}))
	}},
	"BackendPolicyGoesWithListener": {"1", "0", func(w *world, _ string) string {
		name := w.addClassic()
		got(w.elb.CreateLoadBalancerPolicy(w.ctx, &elb.CreateLoadBalancerPolicyInput{LoadBalancerName: name, PolicyName: name, PolicyTypeName: new("ProxyProtocolPolicyType")}))
		got(w.elb.SetLoadBalancerPoliciesForBackendServer(w.ctx, &elb.SetLoadBalancerPoliciesForBackendServerInput{
			LoadBalancerName: name, InstancePort: aws.Int32(nodePort), PolicyNames: []string{*name},
		}))
		got(w.elb.DeleteLoadBalancerListeners(w.ctx, &elb.DeleteLoadBalancerListenersInput{LoadBalancerName: name, LoadBalancerPorts: []int32{80}}))
		return count(w.readClassic(name).BackendServerDescriptions)
	}},
	"RepeatCreateRefusesOtherTags": {success, "DuplicateLoadBalancerName", func(w *world, _ string) string {
		return w.createAgainWithTag()
	}},
	"RepeatCreateAddsTags": {"", "them", func(w *world, _ string) string {
		w.is(success, w.createAgainWithTag())
		return found(w.Balancer("web")).Tags["owner"]
	}},
	"DefaultCertificateRemovalIgnored": {"OperationNotPermitted", success, func(w *world, _ string) string {
		arn := got(w.listen(w.addNetwork("web"), w.addTargetGroup("web", "TCP"), "TLS", 443)).Listeners[0].ListenerArn
		return code(w.v2.RemoveListenerCertificates(w.ctx, &elbv2.RemoveListenerCertificatesInput{ListenerArn: arn, Certificates: certificates(certA)}))
	}},
	"SetGroupsResetsPrivateLink": {"true", "false", func(w *world, group string) string {
		in := w.networkInput("web")
		in.SecurityGroups = []string{group}
		set := &elbv2.SetSecurityGroupsInput{
			LoadBalancerArn: got(w.v2.CreateLoadBalancer(w.ctx, in)).LoadBalancers[0].LoadBalancerArn,
			SecurityGroups:  in.SecurityGroups, EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic: "off",
		}
		got(w.v2.SetSecurityGroups(w.ctx, set))
		set.EnforceSecurityGroupInboundRulesOnPrivateLinkTraffic = ""
		got(w.v2.SetSecurityGroups(w.ctx, set))
		return fmt.Sprint(w.Balancers()[0].PrivateLinkUnchecked)
	}},
	"SharedELBAccountBucket": {success, "Throttling", func(w *world, _ string) string {
		w.SetFaults(awssim.Faults{Throttle: true})
		for range 40 {
			got(w.elb.DescribeLoadBalancers(w.ctx, nil))
		}
		return code(w.v2.DescribeAccountLimits(w.ctx, nil))
	}},
	"MissingResourceDenied": {"InvalidGroup.NotFound", unauthorized, func(w *world, _ string) string {
		w.SetFaults(awssim.Faults{Kops: &awssim.KopsPolicy{Cluster: "demo"}})
		return w.deleteGroup("sg-0")
	}},
}

func count[V any](list []V) string { return fmt.Sprint(len(list)) }

func (w *world) createAgainWithTag() string {
	w.addNetwork("web")
	in := w.networkInput("web")
	in.Tags = []v2types.Tag{{Key: new("owner"), Value: new("them")}}
	return code(w.v2.CreateLoadBalancer(w.ctx, in))
}

func TestEveryUnverifiedFactHasTwoReadings(t *testing.T) {
	for field := range reflect.TypeFor[awssim.Unverified]().Fields() {
		require.Contains(t, readings, field.Name)
		reading := readings[field.Name]
		for on, want := range map[bool]string{false: reading.off, true: reading.on} {
			t.Run(fmt.Sprint(field.Name, "=", on), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					w := newWorld(t)
					reflect.ValueOf(&w.Unverified).Elem().FieldByName(field.Name).SetBool(on)
					group := w.emptyGroup()
					w.AddRule(group, awssim.TCP(80, office))
					w.is(want, reading.observe(w, group))
				})
			})
		}
	}
}

package model_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// A scene has the Classic Service "web" in sync, for the office and the partner on port 443.
type scene struct {
	*model.Oracle
	w      *world.World
	intent model.Intent
}

func newScene(w *world.World) *scene {
	model.AddUserGroups(w.Sim)
	w.Sim.AddGroup(awssim.Group{Name: "second-pool", Tags: w.Cluster.Tags()})
	s := &scene{model.Watch(w), w, model.Intent{Kind: awssim.Classic, Ports: []model.Port{model.TCP(443, 31443)}, Ranges: []string{world.Office, world.Partner}}}
	s.AddNode()
	s.Start()
	s.Create("web", s.intent)
	s.Pass(2 * model.Silence)
	s.RequireConverges()
	return s
}

// edit changes "web", and waits for the controller to finish.
func (s *scene) edit(changes ...func(*model.Intent)) {
	for _, change := range changes {
		change(&s.intent)
	}
	s.Edit("web", s.intent)
	s.Pass(time.Minute)
}

// A witness hears a world's failure in place of its test.
type witness struct {
	world.T
	failure string
}

func (w *witness) Errorf(format string, args ...any) { w.failure += fmt.Sprintf(format, args...) }
func (w *witness) FailNow()                          { runtime.Goexit() }

func (s *scene) failureOf(run func()) string {
	heard := &witness{T: s.w.T}
	s.w.T = heard
	var running sync.WaitGroup
	running.Go(run)
	running.Wait()
	s.w.T = heard.T
	return heard.failure
}

func (s *scene) groupID(name string) string {
	group, _ := s.w.Sim.Group(name)
	return group.ID
}

func (s *scene) clientRule(source string) awssim.Rule {
	rules := s.w.OwnGroup("web").Rules
	return rules[slices.IndexFunc(rules, func(r awssim.Rule) bool { return r.Peer == source && r.From == 443 })]
}

// block keeps an action of the controller's from having any effect. The oracle is not told, so it blames the controller.
func (s *scene) block(action string) {
	s.w.Sim.Before(func(call awssim.Call) (errorCode string) {
		if call.Action == action {
			return "OperationNotPermitted"
		}
		return ""
	})
}

// The writes below are made with the controller's credentials.

func (s *scene) rogueEC2() *ec2.Client { return ec2.NewFromConfig(s.w.Sim.Config()) }
func (s *scene) rogueELB() *elb.Client { return elb.NewFromConfig(s.w.Sim.Config()) }

func (s *scene) must(_ any, err error) { require.NoError(s.w.T, err) }

func (s *scene) rogueGrant(groupID string, port int32, source string) {
	s.must(s.rogueEC2().AuthorizeSecurityGroupIngress(context.Background(), &ec2.AuthorizeSecurityGroupIngressInput{
		GroupId:       &groupID,
		IpPermissions: []ec2types.IpPermission{{IpProtocol: new("tcp"), FromPort: &port, ToPort: &port, IpRanges: []ec2types.IpRange{{CidrIp: &source}}}},
	}))
}

func (s *scene) rogueRevoke(rule awssim.Rule) {
	s.must(s.rogueEC2().RevokeSecurityGroupIngress(context.Background(), &ec2.RevokeSecurityGroupIngressInput{GroupId: &rule.Group, SecurityGroupRuleIds: []string{rule.ID}}))
}

func (s *scene) rogueTag(id string) {
	s.must(s.rogueEC2().CreateTags(context.Background(), &ec2.CreateTagsInput{Resources: []string{id}, Tags: []ec2types.Tag{{Key: new("planted"), Value: new("true")}}}))
}

func (s *scene) rogueAttach(groupID string) {
	b := s.w.Balancer("web")
	s.must(s.rogueELB().ApplySecurityGroupsToLoadBalancer(context.Background(), &elb.ApplySecurityGroupsToLoadBalancerInput{
		LoadBalancerName: &b.Name, SecurityGroups: append(b.Groups, groupID),
	}))
}

func (s *scene) rogueListener(port, nodePort int32) {
	s.must(s.rogueELB().CreateLoadBalancerListeners(context.Background(), &elb.CreateLoadBalancerListenersInput{
		LoadBalancerName: new(s.w.Balancer("web").Name), Listeners: []elbtypes.Listener{{Protocol: new("TCP"), LoadBalancerPort: port, InstancePort: &nodePort}},
	}))
}

func (s *scene) rogueDeleteListener(port int32) {
	s.must(s.rogueELB().DeleteLoadBalancerListeners(context.Background(), &elb.DeleteLoadBalancerListenersInput{
		LoadBalancerName: new(s.w.Balancer("web").Name), LoadBalancerPorts: []int32{port},
	}))
}

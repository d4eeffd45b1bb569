package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/audit"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// vanish removes a Service without its clean-up.
func vanish(w *world.World, name string) {
	w.Stop()
	w.Edit(name, func(s *v1.Service) { s.Finalizers = nil })
	w.Delete(name)
	require.Nil(w.T, w.Service(name))
}

// sweep has the controller remove the shared rules and group that it no longer needs.
func sweep(w *world.World) {
	w.Start()
	w.Pass(15 * time.Minute)
}

// carryOut does what a printed command says.
func carryOut(w *world.World, command string) {
	words := strings.Fields(command)
	require.Equal(w.T, []string{"--region", awssim.Region}, words[len(words)-2:])
	switch argument := words[4]; words[1] + " " + words[2] + " " + words[3] {
	case "elb delete-load-balancer --load-balancer-name":
		require.True(w.T, w.Sim.DeleteBalancer(argument))
	case "elbv2 delete-load-balancer --load-balancer-arn":
		require.True(w.T, w.Sim.DeleteBalancer(strings.Split(argument, "/")[2]))
	case "elbv2 delete-target-group --target-group-arn":
		require.NoError(w.T, w.Sim.DeleteTargetGroup(argument))
	case "ec2 delete-security-group --group-id":
		require.NoError(w.T, w.Sim.DeleteGroup(argument))
	case "ec2 revoke-security-group-ingress --group-id":
		input := &ec2.RevokeSecurityGroupIngressInput{GroupId: &argument, SecurityGroupRuleIds: words[6:7]}
		_, err := ec2.NewFromConfig(w.Sim.OperatorConfig()).RevokeSecurityGroupIngress(context.Background(), input)
		require.NoError(w.T, err)
	default:
		require.Fail(w.T, "unknown command", command)
	}
}

func madeByCloudProviderAWS(w *world.World, name string, options ...world.Option) {
	w.Create(name, options...)
	w.Edit(name, cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster, SharedProbe: true}.Provision)
}

func TestAuditsCommandsRemoveAllThatAServiceLeftAndNothingElse(t *testing.T) {
	type maker struct {
		owner audit.Owner
		make  func(w *world.World, name string)
	}
	ours := func(kind world.Option) maker {
		return maker{audit.Controller, func(w *world.World, name string) {
			w.Start()
			w.Create(name, kind, forOffice)
			w.Stop()
		}}
	}
	theirs := func(kind world.Option) maker {
		return maker{audit.CloudProviderAWS, func(w *world.World, name string) { madeByCloudProviderAWS(w, name, kind, forOffice) }}
	}
	lbc := func(flags lbcsim.Flags) maker {
		return maker{audit.LBC, func(w *world.World, name string) {
			w.Create(name, world.LBCClass, forOffice)
			w.ProvisionByLBC(name, flags)
		}}
	}
	world.Each(t, map[string]maker{
		"our Classic": ours(world.Classic), "our NLB": ours(world.NLB), "cloud-provider-aws's Classic": theirs(world.Classic), "cloud-provider-aws's NLB": theirs(world.NLB),
		"LBC's": lbc(lbcsim.Flags{}), "LBC's without groups": lbc(lbcsim.Flags{Groupless: true}), "LBC's without a shared group": lbc(lbcsim.Flags{NoBackendGroup: true}),
	}, func(w *world.World, m maker) {
		w.AddNode()
		empty := w.Sim.Inventory()
		m.make(w, "first") // whose name is on the rules that the two share
		m.make(w, "second")
		address := w.Service("second").Status.LoadBalancer.Ingress[0].Hostname
		in(w).expect(auditStrictly, 0)

		removeLeftoversOf := func(name string) {
			vanish(w, name)
			in(w).expect(auditStrictly, 2, fmt.Sprintf("made by %s for default/%s", m.owner, name))
			for _, left := range audited(w).Leftovers {
				assert.Equal(w.T, m.owner, left.MadeBy)
				carryOut(w, left.Command)
			}
			in(w).expect(auditStrictly, 0)
		}
		removeLeftoversOf("first")
		require.Len(w.T, w.Sim.Balancers(), 1)
		require.NoError(w.T, w.Sim.Reaches(address, awssim.Flow{From: world.InOffice, Port: 443}).Err())
		require.NoError(w.T, w.Sim.HealthChecks(address).Err())

		removeLeftoversOf("second")
		sweep(w)
		assert.Equal(w.T, empty, w.Sim.Inventory())
	})
}

func TestAuditOffersToRemoveNothingThatIsInUse(t *testing.T) {
	type use struct {
		// arrange gets the Classic load balancer that kubernetes/cloud-provider-aws has left, and left is what is then still listed.
		arrange func(w *world.World, old awssim.Balancer)
		left    []string
	}
	onlyBalancer := []string{"load balancer"}
	world.Each(t, map[string]use{
		"nothing": {func(*world.World, awssim.Balancer) {}, []string{"load balancer", "node rule", "security group"}},
		"a restored Service has its address": {arrange: func(w *world.World, old awssim.Balancer) {
			w.Create("restored")
			w.Edit("restored", func(s *v1.Service) { s.Status.LoadBalancer.Ingress = []v1.LoadBalancerIngress{{Hostname: old.DNSName}} })
		}},
		"another cluster has tagged it too": {arrange: func(w *world.World, old awssim.Balancer) {
			w.Sim.Tag(old.Name, awssim.Tags{"kubernetes.io/cluster/neighbour": "owned"})
		}},
		"a Service names its group": {func(w *world.World, old awssim.Balancer) { w.Create("new", world.Groups(old.Groups[0])) }, onlyBalancer},
		"an instance has its group": {func(w *world.World, old awssim.Balancer) {
			w.Sim.AddInstance(awssim.InstanceSpec{Subnet: w.Cluster.PrivateSubnets[0], Groups: old.Groups})
		}, onlyBalancer},
		"a Classic load balancer of the user's has its group": {func(w *world.World, old awssim.Balancer) {
			old.Name, old.DNSName, old.Tags = "mine", "mine.us-east-1.elb.amazonaws.com", nil
			w.Sim.AddBalancer(old)
		}, onlyBalancer},
	}, func(w *world.World, c use) {
		w.AddNode()
		madeByCloudProviderAWS(w, "gone", forOffice)
		old := w.Balancer("gone")
		vanish(w, "gone")
		c.arrange(w, old)
		var left []string
		for _, each := range audited(w).Leftovers {
			left = append(left, string(each.Subject))
		}
		assert.Equal(w.T, c.left, left)
	})
}

func TestAuditListsLBCsSharedGroupOnlyOnceNoIngressUsesIt(t *testing.T) {
	world.Run(t, func(w *world.World) {
		made := leaveToLBC(w)
		w.Start()
		w.Lend("none", awssim.Application, 80, awssim.TargetGroup{Name: "ingress", Protocol: "HTTP", TargetType: "ip"}, made.BackendGroup)
		in(w).expect(auditStrictly, 0)

		w.Sim.DeleteBalancer("ingress")
		blocker := w.Sim.AddRule(w.Sim.AddGroup(awssim.Group{Name: "database"}), awssim.TCP(5432, made.BackendGroup))
		in(w).expect(auditStrictly, 2, "--security-group-rule-ids "+w.LBCRules()[0].ID,
			"these rules name it: "+blocker+" aws ec2 delete-security-group --group-id "+made.BackendGroup, "2 leftovers")
	})
}

func TestAuditPassesOverAnotherClustersLBC(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Create("web", world.LBCClass)
		w.ProvisionByLBC("web", lbcsim.Flags{ClusterName: "neighbour"})
		vanish(w, "web")
		assert.Empty(w.T, audited(w).Leftovers)
	})
}

func TestAuditSparesAServiceMadeMeanwhile(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		serve(w, kind, forOffice)
		hideServices(w, 1)
		assert.Empty(w.T, audited(w).Leftovers)
	})
}

func TestAuditListsWhatIsRetainedApart(t *testing.T) {
	world.Each(t, map[string]world.Option{"Classic": world.Classic, "NLB": world.NLB, "no groups": nlbWithoutGroups}, func(w *world.World, kind world.Option) {
		w.AddNode()
		empty := w.Sim.Inventory()
		retain := world.Annotate("deletion-policy", "retain")
		w.Start()
		w.Create("web", kind, retain)
		w.Delete("web")
		in(w).expect(auditStrictly, 0, "Retained", "for default/web")
		retained := audited(w).Retained
		require.Len(w.T, retained, 1)

		w.Create("web", kind, retain)
		assert.Empty(w.T, audited(w).Retained, "it is about to be reclaimed")
		vanish(w, "web")
		for _, command := range retained[0].Commands {
			carryOut(w, command)
		}
		sweep(w)
		assert.Equal(w.T, empty, w.Sim.Inventory())
	})
}

func TestAuditPrintsTagsAsText(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, forOffice)
		name := w.Balancer("web").Name
		vanish(w, "web")
		w.Sim.Tag(name, awssim.Tags{"kubernetes.io/service-name": "a/b\n    aws ec2 other\u009b2J"})
		text := in(w).expect("audit", 0, "aws elb delete-load-balancer --load-balancer-name "+name+" --region us-east-1")
		assert.NotContains(w.T, text, "\u009b")
		assert.NotContains(w.T, text, "\n    aws ec2 other")
	})
}

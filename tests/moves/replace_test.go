package moves

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	v2types "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// published returns the load balancer whose address the Service web has.
func published(w *world.World) awssim.Balancer {
	w.T.Helper()
	i := slices.IndexFunc(w.Sim.Balancers(), func(b awssim.Balancer) bool { return slices.Contains(address(w, "web"), strings.ToLower(b.DNSName)) })
	require.GreaterOrEqual(w.T, i, 0, "Events: %v", w.Events("web"))
	return w.Sim.Balancers()[i]
}

// serving starts the Service web, for the office alone, and returns its load balancer.
func serving(w *world.World, options ...world.Option) awssim.Balancer {
	started(w)
	w.Create("web", officeOnly, world.With(options...))
	w.RequireServes("web", world.InOffice)
	return w.Balancer("web")
}

// overlapping takes a Classic balancer to the start of its overlap with an NLB.
func overlapping(w *world.World, options ...world.Option) (old, next awssim.Balancer) {
	old = serving(w, options...)
	w.Edit("web", world.NLB, set("replace", old.Name))
	w.Pass(time.Minute)
	next = other(w, old)
	requireAddress(w, next)
	return old, next
}

type move struct{ from, to world.Option }

var (
	groupless = world.With(world.NLB, set("disable-nlb-sg", "true"))
	moves     = map[string]move{
		"Classic to NLB":             {world.Classic, world.NLB},
		"NLB to Classic":             {world.NLB, world.Classic},
		"Classic to internal":        {world.Classic, internal},
		"NLB to internal":            {world.NLB, internal},
		"internal to public":         {world.With(world.NLB, internal), unset("internal")},
		"a name":                     {world.NLB, set("name", "shop")},
		"another name":               {world.With(world.NLB, set("name", "shop")), set("name", "store")},
		"groups for an NLB":          {groupless, world.Groups("office")},
		"no groups, to internal":     {groupless, internal},
		"pods to internal":           {toPods, internal},
		"Classic to pods":            {world.Classic, toPods},
		"pods to Classic":            {toPods, world.With(world.Classic, unset("nlb-target-type"))},
		"with continuous sync off":   {set("continuous-sync", "false"), world.NLB},
		"under upsert-only":          {world.With(world.NLB, set("sync-policy", "upsert-only")), internal},
		"your groups to internal":    {world.With(world.NLB, world.Groups("office")), internal},
		"a managed group for an NLB": {groupless, unset("disable-nlb-sg")},
	}
)

func TestReplacementGoesNewBeforeOld(t *testing.T) {
	world.Each(t, moves, func(w *world.World, m move) {
		w.Config.ResyncPeriod = 20 * time.Minute
		w.UserGroup("office", world.Office)
		started(w)
		before := w.Sim.Inventory()
		w.Create("web", officeOnly, m.from)
		old := w.Balancer("web")
		w.Sim.SetFaults(slowHealth)
		stopServing, stopRefusing := w.KeepServing("web", world.InOffice), w.KeepRefusing("web", world.Stranger)

		w.Edit("web", m.to)
		require.Len(w.T, w.Sim.Balancers(), 1)
		w.Edit("web", set("replace", old.Name))
		next := other(w, old)
		require.NotEqual(w.T, old.Name, next.Name)
		requireAddress(w, old)
		w.RequireWarning("web", "first health check", strings.ToLower(old.DNSName), strings.ToLower(next.DNSName))

		w.Pass(untilHealthy)
		requireAddress(w, next)
		require.True(w.T, reaches(w, next, world.InOffice))
		require.False(w.T, reaches(w, next, world.Stranger))
		w.Pass(50 * time.Minute)
		stopServing()
		stopRefusing()
		require.True(w.T, reaches(w, old, world.InOffice))

		stopServing = w.AfterEachWrite(func() error { return w.Sim.Reaches(next.Name, fromOffice).Err() })
		w.Pass(15 * time.Minute)
		stopServing()
		require.False(w.T, exists(w, old))
		requireInSync(w)
		require.Contains(w.T, reasons(w, "web"), "Replaced")
		require.NotContains(w.T, reasons(w, "web"), "DriftRepaired")
		for _, group := range w.Sim.TargetGroups() {
			require.Equal(w.T, next.ARN, group.Balancer, "target group %s is left", group.Name)
		}
		w.RequireNoWrite(func() { w.Start(); w.Resync() })
		requireNothingLeft(w, before)
	})
}

func TestTheWarningGivesTheLineToAdd(t *testing.T) {
	for _, name := range []string{"Classic to NLB", "NLB to internal", "a name", "groups for an NLB"} {
		t.Run(name, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				w.UserGroup("office", world.Office)
				old := serving(w, moves[name].from)
				w.Edit("web", moves[name].to)
				w.RequireWarning("web", fmt.Sprintf("service.beta.kubernetes.io/aws-load-balancer-replace: %q", old.Name))
			})
		})
	}
}

func TestConsentIsGoodForOneReplacement(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old, next := overlapping(w)
		w.Pass(2 * time.Hour)
		w.Edit("web", internal)
		w.RequireHeld("web", next.Name)
		require.Len(w.T, w.Sim.Balancers(), 1)

		// Nor does one that is made again get the name that the consent has.
		w.Edit("web", unset("internal"))
		w.Sim.DeleteBalancer(next.Name)
		w.Resync()
		w.Resync()
		require.NotEqual(w.T, old.Name, published(w).Name)
	})
}

func TestConsentAloneReplacesNothing(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		old := serving(w, kind)
		w.RequireNoWrite(func() { w.Edit("web", set("replace", old.Name)) })
		requireInSync(w)
	})
}

func TestTheAddressWaitsForAsManyHealthyTargets(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old := serving(w)
		sick := w.AddNode()
		port := w.Service("web").Spec.Ports[0].NodePort
		w.Sim.SetServing(sick.ID, 10256, false)
		w.Edit("web", world.NLB, set("replace", old.Name), set("healthcheck-port", "10256"))
		w.Pass(3 * time.Hour)
		requireAddress(w, old)
		w.RequireWarning("web", "1 healthy targets, and needs 2")

		w.Sim.SetServing(sick.ID, port, false) // so that it fails on the old one too
		w.Pass(time.Minute)
		requireAddress(w, other(w, old))
	})
}

func TestTheOldOneFollowsAndNarrowsButNeverWidens(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old, next := overlapping(w, world.Ranges(world.Office, world.Partner))
		w.RequireWarning("web", "In the overlap", strings.ToLower(old.DNSName), strings.ToLower(next.DNSName), "1h0m", "is public")

		w.AddNode(w.Sim.AddGroup(awssim.Group{Name: "new-nodes", Tags: w.Cluster.Tags()}))
		for _, b := range []awssim.Balancer{old, next} {
			require.Equal(w.T, 2, targetCount(w, b))
			require.True(w.T, reaches(w, b, world.InPartner))
		}
		w.Edit("web", officeOnly)
		require.False(w.T, reaches(w, old, world.InPartner))
		w.Edit("web", world.Ranges())
		require.True(w.T, reaches(w, next, world.Stranger))
		require.False(w.T, reaches(w, old, world.Stranger))
	})
}

func TestAnInternalNLBWithoutGroupsDoesNotOpenThePublicOne(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old := serving(w, groupless)
		defer w.KeepRefusing("web", world.Stranger)()
		w.Edit("web", internal, world.Ranges(), set("replace", old.Name))
		w.RequireHeld("web", "neither", "security groups")
	})
}

func TestAHoldThatWaitsForTheOldOneToGoDoesNotKeepIt(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old := serving(w, groupless)
		w.Edit("web", internal, set("replace", old.Name))
		next := other(w, old)
		requireAddress(w, next)
		w.Edit("web", world.Ranges(world.Office, world.Partner))
		w.Pass(50 * time.Minute)
		require.True(w.T, reaches(w, old, world.InOffice))
		stop := w.AfterEachWrite(func() error {
			if reaches(w, old, world.InPartner) {
				return fmt.Errorf("the partner gets in through %s", old.Name)
			}
			return nil
		})
		w.Pass(20 * time.Minute)
		stop()
		require.False(w.T, exists(w, old))
		require.True(w.T, reaches(w, next, world.InPartner))
		requireInSync(w)
	})
}

func TestARestartNeitherSkipsNorRestartsTheOverlap(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old, _ := overlapping(w)
		for range 5 {
			w.Pass(10 * time.Minute)
			w.Start()
			require.True(w.T, exists(w, old))
		}
		w.Pass(10 * time.Minute)
		require.False(w.T, exists(w, old))
	})
}

func TestUndoingGoesBack(t *testing.T) {
	undos := map[string]world.Option{"all of the edit": world.With(world.Classic, unset("replace")), "but for the consent": world.Classic}
	world.Each(t, undos, func(w *world.World, undo world.Option) {
		old, next := overlapping(w)
		w.Pass(50 * time.Minute)
		w.Edit("web", undo)
		requireAddress(w, old)
		w.Pass(50 * time.Minute)
		require.True(w.T, reaches(w, next, world.InOffice))
		w.Pass(15 * time.Minute)
		require.False(w.T, exists(w, next))
		require.Empty(w.T, w.Sim.TargetGroups())
		requireInSync(w)

		w.Edit("web", world.NLB, set("replace", old.Name))
		require.NotEqual(w.T, next.Name, other(w, old).Name)
		w.Pass(55 * time.Minute)
		require.True(w.T, exists(w, old), "its first overlap still counts")
	})
}

func TestRemovingTheConsentInTheOverlapChangesNothing(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old, next := overlapping(w)
		w.Edit("web", unset("replace"))
		w.Pass(time.Hour)
		requireAddress(w, next)
		require.False(w.T, exists(w, old))
	})
}

func TestAMistakeInTheOverlapDeletesNothing(t *testing.T) {
	mistakes := map[string]world.Option{"the type": set("type", "nbl"), "the overlap": set("replace-overlap", "60"), "a negative one": set("replace-overlap", "-1h")}
	world.Each(t, mistakes, func(w *world.World, mistake world.Option) {
		old, next := overlapping(w)
		w.Edit("web", mistake)
		w.Pass(3 * time.Hour)
		requireAddress(w, next)
		require.True(w.T, reaches(w, old, world.InOffice))
		w.Edit("web", world.NLB, unset("replace-overlap"))
		require.False(w.T, exists(w, old))
	})
}

func TestThereAreNeverThree(t *testing.T) {
	world.Run(t, func(w *world.World) {
		_, next := overlapping(w)
		w.Edit("web", internal, set("replace", next.Name))
		w.RequireHeld("web", "once the Service's other load balancer has been deleted")
		require.Len(w.T, w.Sim.Balancers(), 2)
		w.Pass(90 * time.Minute)
		require.Equal(w.T, "internal", published(w).Scheme)
	})
}

func TestTheOldOneServesAgainIfTheNewIsDeletedByHand(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old, next := overlapping(w)
		w.Pass(58 * time.Minute)
		w.Sim.SetFaults(awssim.Faults{Deny: []string{"elasticloadbalancing:CreateLoadBalancer"}})
		w.Sim.DeleteBalancer(next.Name)
		w.Pass(time.Hour)
		requireAddress(w, old)
		require.True(w.T, reaches(w, old, world.InOffice))
	})
}

func TestDeletingTheServiceRemovesBoth(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.AddNode()
		before := w.Sim.Inventory()
		w.Start()
		w.Create("web", world.NLB)
		w.Edit("web", internal, set("replace", w.Balancer("web").Name))
		require.Len(w.T, w.Sim.Balancers(), 2)
		requireNothingLeft(w, before)
	})
}

func TestDeletionProtectionIsNeverLifted(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old := serving(w, world.NLB, set("attributes", "deletion_protection.enabled=true"))
		w.Edit("web", internal, set("replace", old.Name), set("attributes", "deletion_protection.enabled=false"))
		w.Pass(2 * time.Hour)
		w.RequireWarning("web", "deletion protection", old.Name, "is public")
		require.True(w.T, reaches(w, old, world.InOffice))

		_, err := v2.NewFromConfig(w.Sim.OperatorConfig()).ModifyLoadBalancerAttributes(context.Background(), &v2.ModifyLoadBalancerAttributesInput{
			LoadBalancerArn: &old.ARN, Attributes: []v2types.LoadBalancerAttribute{{Key: new("deletion_protection.enabled"), Value: new("false")}},
		})
		require.NoError(w.T, err)
		w.Resync()
		require.False(w.T, exists(w, old))
	})
}

func TestWhatIsHandMadeIsListedFirstAndNotCopied(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		old := serving(w, kind)
		rule := w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(443, world.Partner))
		w.ByHand("web").AddListener(9000, 31999)
		w.Edit("web", internal)
		w.RequireHeld("web", rule, "listener TCP 9000")

		defer w.Sim.Before(func(call awssim.Call) string {
			if call.Write {
				assert.Contains(w.T, reasons(w, "web"), "NotCopied", "before %s", call)
			}
			return ""
		})()
		w.Edit("web", set("replace", old.Name))
		next := other(w, old)
		require.Len(w.T, next.Listeners, 1)
		require.False(w.T, reaches(w, next, world.InPartner))
		require.True(w.T, reaches(w, old, world.InPartner))
	})
}

func TestWhatRulesOutAnOverlapHolds(t *testing.T) {
	type obstacle struct {
		arrange func(*world.World) (old awssim.Balancer, edit world.Option)
		word    string
	}
	obstacles := map[string]obstacle{
		"an unchanged name": {func(w *world.World) (awssim.Balancer, world.Option) {
			return serving(w, world.NLB, set("name", "shop")), internal
		}, "aws-load-balancer-name"},
		"a name that is taken": {func(w *world.World) (awssim.Balancer, world.Option) {
			old := serving(w, world.NLB)
			w.Create("other", world.NLB, set("name", "shop"))
			return old, set("name", "shop")
		}, "another load balancer has the name"},
		"an Elastic IP": {func(w *world.World) (awssim.Balancer, world.Option) {
			w.Sim.AddNamedElasticIP("front")
			return serving(w, world.NLB, set("subnets", w.Cluster.PublicSubnets[0]), set("eip-allocations", "front")), set("name", "shop")
		}, "fixed addresses"},
		"an endpoint service": {func(w *world.World) (awssim.Balancer, world.Option) {
			old := serving(w, world.NLB)
			w.Sim.AddEndpointService(old.Name)
			return old, internal
		}, "endpoint service"},
	}
	world.Each(t, obstacles, func(w *world.World, o obstacle) {
		old, edit := o.arrange(w)
		w.RequireNoWrite(func() { w.Edit("web", edit, set("replace", old.Name)) })
		w.RequireHeld("web", o.word, "keeps serving")
		w.AddNode()
		require.Equal(w.T, 2, targetCount(w, old))
		requireAddress(w, old)
	})
}

func TestAnInheritedLoadBalancerCanBeReplacedAtOnce(t *testing.T) {
	world.Each(t, map[string]move{"Classic": {world.Classic, world.NLB}, "NLB": {world.NLB, world.With()}}, func(w *world.World, m move) {
		w.AddNode()
		before := w.Sim.Inventory()
		w.Create("web", officeOnly, m.from)
		w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
		old := w.Balancer("web")
		w.Edit("web", m.to, set("replace", old.Name))
		stop := w.KeepServing("web", world.InOffice)
		w.Start()
		w.Pass(55 * time.Minute)
		stop()
		w.Pass(time.Hour)
		require.False(w.T, exists(w, old))
		require.NotEmpty(w.T, published(w).Groups)
		require.NotContains(w.T, reasons(w, "web"), "NotCopied")
		w.RequireServes("web", world.InOffice)
		requireNothingLeft(w, before)
	})
}

func TestAPodPassesItsGateOnlyWhenBothLoadBalancersFindItHealthy(t *testing.T) {
	world.Run(t, func(w *world.World) {
		old := serving(w, toPods, set("healthcheck-port", "9090"))
		w.Edit("web", internal, set("replace", old.Name), unset("healthcheck-port"))
		w.Pass(time.Minute)
		w.Sim.SetFaults(slowHealth)
		pod := w.AddPod("web", "web-1", world.On(w.AddNode()).Gated())
		w.Sim.SetServing(pod, 9090, false)
		w.Pass(untilHealthy)
		require.False(w.T, w.PodReady("web-1"))
		w.Sim.SetServing(pod, 9090, true)
		w.Pass(untilHealthy)
		require.True(w.T, w.PodReady("web-1"))
	})
}

func TestASuccessorThatLosesATagIsNotMadeTwice(t *testing.T) {
	world.Each(t, map[string]string{"its Service": "aws-ccm/service-uid", "its options": "aws-ccm/options"}, func(w *world.World, key string) {
		old, next := overlapping(w)
		w.Sim.Untag(next.Name, key)
		w.Start()
		w.Pass(2 * time.Hour)
		requireAddress(w, next)
		require.False(w.T, exists(w, old))
		require.Len(w.T, w.Sim.Balancers(), 1)
	})
}

func TestAHeldServiceLosesNeitherLoadBalancer(t *testing.T) {
	world.Run(t, func(w *world.World) {
		started(w)
		w.Create("web")
		old := w.Balancer("web")
		w.Edit("web", world.NLB, set("replace", old.Name))
		w.Pass(time.Minute)
		w.Edit("web", world.Groups("nonesuch"))
		w.RequireHeld("web")
		w.Pass(2 * time.Hour)
		require.True(w.T, exists(w, old))
	})
}

func TestTheAddressDoesNotMoveToADeadOne(t *testing.T) {
	world.Each(t, map[string]world.Option{"same port": world.Ports(443), "another port": func(s *v1.Service) { s.Spec.Ports[0].Port = 8443 }}, func(w *world.World, port world.Option) {
		started(w)
		w.Create("web")
		old := w.Balancer("web")
		keep := nodePort(w.Service("web").Spec.Ports[0].NodePort)
		w.Edit("web", world.NLB, set("replace", old.Name), port, keep, world.Groups(w.UserGroup("office", world.Office)), set("manage-backend-security-group-rules", "false"))
		w.Pass(10 * time.Minute)
		require.Error(w.T, w.Sim.HealthChecks(other(w, old).Name).Err())
		requireAddress(w, old)
	})
}

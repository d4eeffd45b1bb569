package lbc

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

// lapse is enough for LBC's lease to run out, and for that to be seen.
const lapse = 30 * time.Second

var forbidden = apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("RBAC"))

// refuse fails a verb on a resource until allow is called.
func refuse(api *clienttesting.Fake, verb, resource string, err error) (allow func()) {
	allowed := make(chan struct{})
	api.PrependReactor(verb, resource, func(clienttesting.Action) (bool, runtime.Object, error) {
		select {
		case <-allowed:
			return false, nil, nil
		default:
			return true, nil, err
		}
	})
	return func() { close(allowed) }
}

func TestNothingIsWrittenWhileLBCRuns(t *testing.T) {
	world.Each(t, map[string]world.Option{"pods": toPods, "instances": toInstances}, func(w *world.World, targets world.Option) {
		c := newCluster(w)
		c.inherit(targets)
		c.Create("leaving", targets)
		c.ProvisionByLBC("leaving", c.flags)
		stop := c.RenewLBCLease()

		c.RequireNoWrite(func() {
			c.Start()
			c.Create("new", targets)
			c.Delete("leaving")
			c.addPod("web-2")
			c.RemovePod("web-1")
			c.AddNode()
			c.Resync()
		})
		c.RequireWarning("web", "kube-system/aws-load-balancer-controller-leader", "adopt")
		require.Equal(w.T, []string{lbcsim.Finalizer}, c.Service("web").Finalizers)
		require.Empty(w.T, c.Service("new").Finalizers)
		require.Len(w.T, c.Bindings(), 2)

		stop()
		c.Pass(2 * lapse)
		c.requireAdopted()
		c.RequireServes("web", world.InOffice)
		require.Nil(w.T, c.Service("leaving"))
		require.Len(w.T, c.Sim.Balancers(), 2)
	})
}

func TestChangeOfLBCsLeaderIsNoEndOfIt(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		stop := c.RenewLBCLease()
		stop()
		c.Pass(16 * time.Second)
		c.RequireNoWrite(func() {
			c.Start()
			c.RenewLBCLease()
			c.Pass(lapse)
		})
	})
}

func TestConsentOverridesTheLeaseForOneService(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Create("other", toInstances)
		other := c.ProvisionByLBC("other", c.flags)
		c.Create("ordinary", world.NLB)
		c.RenewLBCLease()
		c.Start()

		c.Edit("web", consent)

		c.requireAdopted()
		c.RequireServes("ordinary", world.Stranger)
		require.NotContains(w.T, c.Balancer("other").Tags, world.OwnerTag)
		require.Equal(w.T, []string{other.TargetGroups[443]}, c.Bindings())
	})
}

func TestUnreadableLeaseCountsAsRenewed(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		allow := refuse(&c.Kube.Fake, "list", "leases", forbidden)

		c.RequireNoWrite(c.Start)
		c.RequireWarning("web", "list the leases", "RBAC")

		allow()
		c.Pass(lapse)
		c.requireAdopted()
	})
}

func TestOnlyTheServicesOwnBindingsAreReleased(t *testing.T) {
	world.Each(t, map[string][]string{"with LBC's finalizer": {lbcsim.Finalizer}, "without": nil}, func(w *world.World, finalizers []string) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Edit("web", func(s *v1.Service) { s.Finalizers = finalizers })
		c.AddBinding("by-hand", "")
		c.AddBinding("of-another", "api")

		c.Start()

		c.requireAdopted()
		require.Equal(w.T, []string{"by-hand", "of-another"}, c.Bindings())
	})
}

func TestBindingIsDeletedOnlyAsItWasWithoutItsFinalizer(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Metadata.PrependReactor("patch", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return true, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: c.web.TargetGroups[443], UID: "first", ResourceVersion: "2"}}, nil
		})
		allow := refuse(&c.Metadata.Fake, "delete", "*", apierrors.NewConflict(schema.GroupResource{}, "", errors.New("its finalizer is back")))

		c.Start()
		require.Contains(w.T, c.Service("web").Finalizers, lbcsim.Finalizer)
		allow()
		c.Pass(lapse)

		c.requireAdopted()
		for _, action := range c.Metadata.Actions() {
			if deletion, is := action.(clienttesting.DeleteAction); is {
				require.Equal(w.T, "2", *deletion.GetDeleteOptions().Preconditions.ResourceVersion)
			}
		}
	})
}

func TestBindingsThatCannotBeReleasedAreReported(t *testing.T) {
	world.Each(t, map[string]error{"RBAC": forbidden, "webhook": apierrors.NewInternalError(errors.New("failed calling webhook"))}, func(w *world.World, err error) {
		c := newCluster(w)
		c.inherit(toPods)
		allow := refuse(&c.Metadata.Fake, "patch", "*", err)

		c.Start()
		c.RequireWarning("web", "patch and delete targetgroupbindings")
		require.Equal(w.T, metav1.ConditionFalse, c.Condition("web").Status)
		successor := c.addPod("web-2")
		require.Contains(w.T, c.targets(), successor)

		allow()
		c.Resync()
		c.requireAdopted()
	})
}

func TestOwnFinalizerOutlastsLBCsThoughTheCacheIsBehind(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Kube.PrependWatchReactor("services", clienttesting.DefaultWatchReactor(watch.NewFake(), nil))

		c.Start()

		c.requireAdopted()
	})
}

func TestAdoptionNeedsNoCRD(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		refuse(&c.Metadata.Fake, "*", "*", apierrors.NewNotFound(schema.GroupResource{}, ""))

		c.Start()
		require.Equal(w.T, []string{ownFinalizer}, c.Service("web").Finalizers)
		c.Delete("web")
		require.Nil(w.T, c.Service("web"))
	})
}

func TestLBCsGateOpensOnceThePodIsHealthy(t *testing.T) {
	world.Each(t, map[string]world.Option{"taken over": world.With(), "held": set("healthcheck-interval", "30")}, func(w *world.World, edit world.Option) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Edit("web", edit)
		address := c.addPod("gated", c.web.Gate(443))
		c.Sim.SetServing(address, 8080, false)

		c.Start()
		c.Pass(time.Minute)
		require.False(w.T, c.PodReady("gated"))

		c.Sim.SetServing(address, 8080, true)
		c.Pass(time.Minute)
		require.True(w.T, c.PodReady("gated"))
	})
}

func TestGatesThatAreStillLBCsAreLeftToIt(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.AddBinding("of-an-ingress", "")
		c.addPod("behind-the-service", c.web.Gate(443))
		c.addPod("behind-the-ingress", "target-health.elbv2.k8s.aws/of-an-ingress")
		c.addPod("behind-nothing", "target-health.elbv2.k8s.aws/long-gone")
		c.RenewLBCLease()

		c.Start()
		c.Pass(time.Minute)
		require.False(w.T, c.PodReady("behind-the-service"))

		c.Edit("web", consent)
		c.Pass(time.Minute)
		require.True(w.T, c.PodReady("behind-the-service"))
		require.True(w.T, c.PodReady("behind-nothing"))
		require.False(w.T, c.PodReady("behind-the-ingress"))
	})
}

func TestNoPodPassesItsGateWhileNobodyRegistersIt(t *testing.T) {
	world.Each(t, only("pods", "pods by flag"), func(w *world.World, layout layout) {
		c := newCluster(w)
		c.inherit(layout(c))
		c.Start()
		c.RenewLBCLease() // back for Ingresses, and nobody has set adopt
		c.Pass(lapse)

		c.RequireNoWrite(func() {
			c.addPod("web-2", world.Gate)
			c.Pass(time.Minute)
		})
		require.False(w.T, c.PodReady("web-2"))

		c.Edit("web", consent)
		c.Pass(time.Minute)
		require.True(w.T, c.PodReady("web-2"))
	})
}

func TestKeyThatIsSwitchedOffAgainCutsNoTraffic(t *testing.T) {
	world.Each(t, only("pods", "type external", "NodePort", "no groups, instances"), func(w *world.World, layout layout) {
		c := newCluster(w)
		c.inherit(layout(c))
		c.Start()

		c.Config.ReplaceLoadBalancerController = false
		c.RequireNoWrite(func() {
			c.Start()
			c.Resync()
			c.Resync()
		})
		c.RequireWarning("web", "left to another controller", c.web.Balancer, "run that controller again")

		c.Config.ReplaceLoadBalancerController = true
		c.requireUnnoticed(c.Start)
		c.requireAdopted()
	})
}

func TestServiceThatIsDeletedAfterGoingBackClaimsNoDeletion(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Start()
		c.Config.ReplaceLoadBalancerController = false
		c.Start()

		c.RequireNoWrite(func() { c.Delete("web") })
		require.Nil(c.T, c.Service("web"))
		for _, event := range c.SyncEvents("web") {
			require.NotEqual(c.T, "DeletedLoadBalancer", event.Reason)
		}
	})
}

func TestLoadBalancerThatLBCHasTakenBackIsAdoptedAgain(t *testing.T) {
	world.Run(t, func(w *world.World) {
		c := newCluster(w)
		c.inherit(toPods)
		c.Start()
		stop := c.RenewLBCLease()
		c.Pass(lapse)
		c.takeBack()
		c.Resync()

		stop()
		c.requireUnnoticed(func() { c.Pass(2 * lapse) })

		c.requireAdopted()
	})
}

// takeBack does what LBC does when it starts again: it attaches its groups, and removes every tag but its own.
func (c *cluster) takeBack() {
	b := c.balancer()
	c.ByHand("web").SetGroups(c.web.FrontGroup, c.web.BackendGroup)
	front, _ := c.Sim.Group(c.web.FrontGroup)
	group := c.targetGroup()
	for id, tags := range map[string]awssim.Tags{b.ARN: b.Tags, b.Listeners[0].ARN: b.Listeners[0].Tags, group.ARN: group.Tags, front.ID: front.Tags} {
		for key := range tags {
			if !strings.Contains(key, ".k8s.aws/") {
				c.Sim.Untag(id, key)
			}
		}
	}
	c.AddBinding(group.Name, "web")
	c.Edit("web", func(s *v1.Service) { s.Finalizers = append(s.Finalizers, lbcsim.Finalizer) })
}

package promises

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestRefusedRevokeKeepsOnlyItsOwnServiceWaiting(t *testing.T) {
	t.Parallel()
	world.Each(t, allLayouts, func(w *world.World, l layout) {
		first, locked := l(w), newPool(w, "locked")
		label(w, w.AddNode(), "a")
		label(w, w.AddNode(locked), "b")
		clean := w.Sim.Inventory()
		w.Start()
		w.Create("first", first, set("target-node-labels", "pool=b"))
		allow := refuse(w, "UnauthorizedOperation", func(call awssim.Call) bool { return call.Write && call.Params.Get("GroupId") == locked })
		w.Delete("first")
		w.RequireWarning("first", "RevokeSecurityGroupIngress")
		require.NotNil(w.T, w.Service("first"))

		w.Create("web", set("target-node-labels", "pool=a"))
		w.Edit("web", set("extra-security-groups", "default"))
		w.Edit("web", unset("extra-security-groups"))
		requireReason(w, "InSync")
		w.Delete("web")
		require.Nil(w.T, w.Service("web"), "Events: %v", w.Events("web"))

		allow()
		w.Resync()
		require.Nil(w.T, w.Service("first"))
		require.Equal(w.T, clean, w.Sim.Inventory())
	})
}

func TestRefusedRevokeOfOneRuleBlocksNoOtherDeletion(t *testing.T) {
	t.Parallel()
	world.Run(t, func(w *world.World) {
		office := w.UserGroup("office", world.Office)
		serve(w)
		w.Create("first", world.Groups(office))
		rules := w.Sim.Rules(w.Cluster.NodeSecurityGroup)
		stuck := rules[slices.IndexFunc(rules, func(r awssim.Rule) bool { return r.Peer == office })].ID
		refuse(w, "UnauthorizedOperation", func(call awssim.Call) bool { return call.Write && call.Mentions(stuck) })
		w.Delete("first")
		w.Delete("web")
		w.Resync()
		require.Nil(w.T, w.Service("web"), "Events: %v", w.Events("web"))
		require.NotNil(w.T, w.Service("first"))
	})
}

func TestServicePastTheLimitsIsRefusedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	sources := func(count int) world.Option {
		cidrs := make([]string, count)
		for i := range cidrs {
			cidrs[i] = fmt.Sprintf("10.%d.%d.0/24", i/256, i%256)
		}
		return world.Ranges(cidrs...)
	}
	for name, huge := range map[string]world.Option{"sources": sources(2001), "rules": world.With(sources(1000), world.Ports(1, 2, 3))} {
		t.Run(name, func(t *testing.T) {
			world.Each(t, ranged, func(w *world.World, l layout) {
				options := l(w)
				w.AddNode()
				w.Start()
				w.RequireNoWrite(func() { w.Create("web", options, huge) })
				w.RequireWarning("web", name, "2,000")
			})
		})
	}
}

func TestTagsAreSwappedAtTheQuota(t *testing.T) {
	t.Parallel()
	forEach(t, managed, manyTags("a", 30), func(w *world.World) {
		w.Edit("web", manyTags("b", 30))
		requireReason(w, "InSync")
		require.Contains(w.T, w.Balancer("web").Tags, "b29")
		require.NotContains(w.T, w.OwnGroup("web").Tags, "a29")
	})
}

func TestInheritedBalancerWithNoRoomForOurTagsIsDeleted(t *testing.T) {
	t.Parallel()
	for _, count := range []int{42, 47} {
		t.Run(fmt.Sprint(count, " tags"), func(t *testing.T) {
			world.RunOnBoth(t, func(w *world.World, kind world.Option) {
				w.AddNode()
				clean := w.Sim.Inventory()
				w.Create("web", kind, manyTags("a", count))
				w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster, ManagedNLBGroups: true}.Provision)
				w.Delete("web")
				w.Start()
				require.Nil(w.T, w.Service("web"), "Events: %v", w.Events("web"))
				require.Equal(w.T, clean, w.Sim.Inventory())
			})
		})
	}
}

package plan

import (
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
)

func diffSubnets(want desired.Balancer, have actual.State) (changes []Change) {
	on := OnBalancer(want.Spec, have)
	for _, subnet := range want.Placement {
		if !model.HasSubnet(have.Balancer.Subnets, subnet.ID) {
			changes = append(changes, ours(Settings, on, AddSubnet{subnet}))
		}
	}
	for _, subnet := range have.Balancer.Subnets {
		if !model.HasSubnet(want.Placement, subnet.ID) {
			changes = append(changes, Change{Op: RemoveSubnet{subnet}, On: on, Owner: have.OwnerOf(record.Subnets, subnet.ID), Cause: Settings})
		}
	}
	return changes
}

// rivalOf returns the balancer's subnet in the zone of another, if it has one.
func rivalOf(subnet model.Mapping, have actual.State) (rival model.Mapping, found bool) {
	for _, live := range have.Balancer.Subnets {
		if have.Subnets.ZoneOf(live) == have.Subnets.ZoneOf(subnet) {
			return live, true
		}
	}
	return rival, false
}

// subnetSteps add new zones, then swap subnets one zone at a time, and only then leave zones.
// A step that AWS is not ready for stops the plan, and the next plan takes up from there.
func subnetSteps(changes []Change, have actual.State) []Step {
	var enter []Change
	var swaps [][]Change
	leave := model.Where(changes, Is[RemoveSubnet])
	for _, addition := range model.Where(changes, Is[AddSubnet]) {
		rival, _ := rivalOf(addition.Op.(AddSubnet).Subnet, have)
		if i := slices.Index(OpsOf[RemoveSubnet](leave), RemoveSubnet{rival}); i >= 0 {
			swaps = append(swaps, []Change{leave[i]}, []Change{addition})
			leave = slices.Delete(leave, i, i+1)
		} else {
			enter = append(enter, addition)
		}
	}
	var steps []Step
	for _, stage := range slices.Concat([][]Change{enter}, swaps, [][]Change{leave}) {
		if len(stage) > 0 {
			steps = append(steps, Step{Phase: Finish, changes: stage})
		}
	}
	return steps
}

// checkSubnets catches what AWS would refuse only once an old subnet has gone.
func checkSubnets(d draft) error {
	additions, removals := OpsOf[AddSubnet](d.allowed.changes), OpsOf[RemoveSubnet](d.allowed.changes)
	for _, addition := range additions {
		old, swapped := rivalOf(addition.Subnet, d.have)
		subnet, _ := d.have.Subnets.Get(addition.Subnet.ID)
		const stays = "subnet %s cannot replace %s, which therefore stays: %s"
		switch {
		case !swapped:
		case !slices.Contains(removals, RemoveSubnet{old}):
			return model.Hold(model.InvalidSubnets, "subnet %s cannot be attached: %s, which the controller did not attach, is in the same zone; "+
				"detach that one, or list it instead", subnet.ID, old.ID)
		case subnet.Full:
			return model.Hold(model.InvalidSubnets, stays, subnet.ID, old.ID, "it has too few free addresses for a load balancer; free some, or list another subnet")
		case d.after.Balancer.DualStack && !subnet.IPv6.IsValid():
			return model.Hold(model.InvalidSubnets, stays, subnet.ID, old.ID, "it has no IPv6 range, and the load balancer is dual-stack; give it one, or list another subnet")
		case len(d.have.Balancer.Subnets) == 1 && len(additions) == 1:
			return model.Hold(model.InvalidSubnets, "subnet %s cannot replace %s, the load balancer's only one; "+
				"list a subnet of another zone as well until the swap is done", subnet.ID, old.ID)
		}
	}
	return nil
}

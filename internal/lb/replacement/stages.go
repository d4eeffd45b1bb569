package replacement

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// Awaited says why the Service's address cannot move to the next load balancer yet, or is empty. The health of both must be fresh.
func Awaited(asked *spec.Spec, serving, next actual.State) string {
	for _, l := range asked.Listeners {
		old, oldPods := targetsOn(l.Port, asked, serving)
		targets, pods := targetsOn(l.Port, asked, next)
		needed := old.Count(model.Healthy)
		switch { // Nodes and pods cannot be counted against each other
		case pods && !oldPods:
			needed = min(needed, max(1, targets.Count()))
		case oldPods && !pods:
			needed = min(needed, 1)
		}
		if targets.Any(model.Initial, "") {
			return fmt.Sprintf("not every target of port %d has had its first health check", l.Port)
		}
		if healthy := targets.Count(model.Healthy); healthy < needed {
			return fmt.Sprintf("port %d has %d healthy targets, and needs %d to match the old load balancer", l.Port, healthy, needed)
		}
	}
	if anyHealthy(asked, serving) && !anyHealthy(asked, next) { // the two may have no port in common
		return "none of its targets is healthy"
	}
	return ""
}

func anyHealthy(asked *spec.Spec, have actual.State) bool {
	return have.Balancer.Targets.Any(model.Healthy) || slices.ContainsFunc(have.Followed(asked), func(g *model.TargetGroup) bool { return g.Targets.Any(model.Healthy) })
}

// NotSetUp is Awaited for the load balancer itself, which must have been read afresh.
func NotSetUp(next *model.Balancer) string {
	if next.Provisioning || next.Failed {
		return "AWS has not finished setting it up"
	}
	return ""
}

// targetsOn returns those that serve one of the Service's ports.
func targetsOn(number int32, asked *spec.Spec, have actual.State) (_ model.Targets, pods bool) {
	port := asked.Port(number)
	serves := func(l model.Listener) bool { return l.Port == number || l.NodePort == port.NodePort }
	if have.Balancer.Kind == model.Classic && slices.ContainsFunc(have.Balancer.Listeners, serves) {
		return have.Balancer.Targets, false
	}
	for _, group := range have.Followed(asked) {
		if group.ServicePort == number || !group.OfPods && group.Port == port.NodePort {
			return group.Targets, group.OfPods
		}
	}
	return nil, false
}

func label(b *model.Balancer) string {
	return fmt.Sprintf("%s (%s)", b.Name, strings.ToLower(b.Hostname))
}

// stillPublic is for those who replace a load balancer in order to take it off the internet.
func stillPublic(b *model.Balancer) string {
	if b.Internal {
		return ""
	}
	return fmt.Sprintf(". Load balancer %s is public, and is still up", b.Name)
}

// Waiting tells of the stage in which the next load balancer is not ready.
func Waiting(serving, next *model.Balancer, awaited string) model.Finding {
	return model.OutOfSync.Finding(model.Replacing, "Waiting for the new load balancer, %s: %s. Until it is ready, the Service keeps the address of %s%s",
		label(next), awaited, label(serving), stillPublic(serving))
}

// Overlapping tells of the stage in which both serve.
func Overlapping(serving, outgoing *model.Balancer, end, now time.Time) model.Finding {
	left := max(0, end.Sub(now)).Round(time.Second)
	if left > 2*time.Minute {
		left = left.Round(time.Minute)
	}
	return model.OutOfSync.Finding(model.Replacing, "In the overlap: the Service has the address of %s. The old load balancer %s keeps serving for another %s, and is then deleted. "+
		"Move your clients to the new address before then%s",
		label(serving), label(outgoing), left, stillPublic(outgoing))
}

// Overdue tells of a load balancer that stays beyond its overlap.
func Overdue(serving, outgoing *model.Balancer, reason model.Reason, cause error) model.Finding {
	return model.OutOfSync.Finding(reason, "The Service has the address of %s, and the overlap is over, but load balancer %s has not been deleted, because %s%s",
		label(serving), label(outgoing), cause, stillPublic(outgoing))
}

// OverdueWhileHeld is Overdue for a Service with a mistake, which may be why it does not ask for the load balancer.
func OverdueWhileHeld(serving, outgoing *model.Balancer) model.Finding {
	return Overdue(serving, outgoing, model.Replacing, errors.New("the Service is held"))
}

// Done tells of the end.
func Done(serving, deleted *model.Balancer) model.Finding {
	return model.Note.Finding(model.Replaced, "Deleted load balancer %s after its overlap. The Service has the address of %s", label(deleted), label(serving))
}

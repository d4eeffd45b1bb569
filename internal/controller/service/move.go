package service

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	servicehelpers "k8s.io/cloud-provider/service/helpers"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// cacheLag is how long the cache is taken to be behind our own patch, at most.
const cacheLag = 30 * time.Second

// A move is our last change of a Service's address. A reconcile that missed it would empty the load balancer that has the address.
type move struct {
	from, to v1.LoadBalancerStatus
	at       time.Time
}

// note takes a Service as it was before a patch, and the address that it has now.
func (m *move) note(service *v1.Service, address v1.LoadBalancerStatus) {
	if was := service.Status.LoadBalancer; spec.Published(service) && !servicehelpers.LoadBalancerStatusEqual(&was, &address) {
		*m = move{from: was, to: address, at: time.Now()}
	}
}

// appliedTo returns a cached Service with the address that it has in truth.
func (m *move) appliedTo(cached *v1.Service) *v1.Service {
	if time.Since(m.at) > cacheLag || !servicehelpers.LoadBalancerStatusEqual(&cached.Status.LoadBalancer, &m.from) {
		return cached
	}
	service := cached.DeepCopy()
	service.Status.LoadBalancer.Ingress = slices.Clone(m.to.Ingress)
	return service
}

// isStaleMove reports whether a reconcile would move the address of a Service that has been edited meanwhile.
// The new load balancer may not serve what the Service asks now, and the consent may be gone. A first address has no clients to lose.
func (b *Balancers) isStaleMove(reconciled *v1.Service, to *model.Balancer) bool {
	if to == nil || !spec.Published(reconciled) || actual.Publishes(reconciled, to) {
		return false
	}
	now := b.observer.Services.Get(reconciled.UID)
	return now == nil || isEdited(reconciled, now)
}

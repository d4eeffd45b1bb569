// Package observer reads Kubernetes and AWS, and returns the plain values that plans are made from. It writes nothing.
package observer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/cache"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awsclient"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/elb"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/firewall"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/instances"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/interfaces"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/prefixlists"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/subnets"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/kube/lbc"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/kube/ledger"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/kube/pods"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/garbage"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

// Dependencies are what an Observer reads.
type Dependencies struct {
	Config    config.Config
	Cluster   cluster.Identity
	AWS       *awsclient.Clients
	Instances *instances.View
	// Services and Nodes are an informer's cache, or filled once by a command.
	Services, Nodes cache.Indexer
	// Kube and Metadata are asked only for the Services that have pod targets, or are served in the place of LBC.
	Kube     kubernetes.Interface
	Metadata metadata.Interface
	// Pods, if set, is read in place of the watches.
	Pods PodSource
}

// An Observer shares its listings among all Services. It is safe for concurrent use.
type Observer struct {
	Config    config.Config
	Cluster   cluster.Identity
	Remit     spec.Remit
	Services  Services
	Pods      *pods.Watcher
	Ledgers   *ledger.Store
	LBC       *lbc.Client
	Firewall  *firewall.Firewall
	Inventory *elb.Inventory

	aws         *awsclient.Clients
	podSource   PodSource
	subnets     *subnets.Catalog
	fleets      *fleets
	interfaces  *interfaces.Directory
	elasticIPs  *snapshot.Table[string, []string]
	prefixLists *prefixlists.Catalog
	admissions  admissions
	// routeReads limits how often a pod with no route has the routes read again.
	routeReads *rate.Limiter
	startedAt  time.Time
	// unchanged has, by UID, the [spec.RecentAnnotations] that a Service had when this process first read it, and that have not been in force since.
	unchanged sync.Map
	// refreshFailedAt is the [snapshot.Moment] when Refresh last failed. Older listings show nothing to be in sync.
	refreshFailedAt atomic.Uint64
	// neverHadOverlay is set once no balancer is found to record a config overlay.
	neverHadOverlay atomic.Bool
}

// New makes no call. The watches that it starts when they are needed end with ctx.
func New(ctx context.Context, deps Dependencies) (*Observer, error) {
	services, err := indexServices(deps.Services)
	o := &Observer{
		Config: deps.Config, Cluster: deps.Cluster, Remit: spec.RemitOf(deps.Config), Services: services, startedAt: time.Now(),
		Pods: pods.NewWatcher(ctx, deps.Kube), Ledgers: ledger.NewStore(deps.Kube), LBC: lbc.NewClient(deps.Kube, deps.Metadata),
		Firewall:    firewall.New(deps.AWS.EC2, deps.Cluster),
		Inventory:   elb.NewInventory(deps.AWS.ELB, deps.AWS.ELBv2, deps.Cluster.VPC),
		aws:         deps.AWS,
		subnets:     subnets.NewCatalog(deps.AWS.EC2, deps.Cluster),
		elasticIPs:  subnets.NewElasticIPs(deps.AWS.EC2),
		prefixLists: prefixlists.NewCatalog(deps.AWS.EC2),
		routeReads:  rate.NewLimiter(rate.Every(routeReadInterval), 1),
		fleets:      &fleets{nodes: corelisters.NewNodeLister(deps.Nodes), instances: deps.Instances},
	}
	if o.podSource = deps.Pods; deps.Pods == nil {
		o.podSource = o.Pods
	}
	o.interfaces = interfaces.NewDirectory(deps.AWS.EC2, deps.Cluster.VPC, o.allPods)
	return o, err
}

// Forget drops all memory of a Service.
func (o *Observer) Forget(service types.UID) {
	o.unchanged.Delete(service)
	o.Withdraw(service)
}

// Refresh reads all listings anew.
func (o *Observer) Refresh(ctx context.Context) error {
	now := snapshot.Now()
	err := together(
		func() error { return o.RefreshShared(ctx, now) },
		func() error { return errorOf(o.fleets.read(ctx, now)) },
		func() error { return errorOf(o.subnets.Read(ctx, now)) },
	)
	if err != nil {
		o.refreshFailedAt.Store(uint64(snapshot.Now()))
	}
	o.Ledgers.Expire()
	o.prefixLists.Expire()
	failure.Log(ctx, o.refreshPauses(ctx), "Cannot tell which Services have been paused")
	// What only some Services need must not stop the checks of the others.
	failure.Log(ctx, o.interfaces.Refresh(ctx, now), "Cannot read the network interfaces of pods again")
	if o.elasticIPs.Version() > 0 {
		failure.Log(ctx, o.elasticIPs.Refresh(ctx, now), "Cannot read the Elastic IPs again")
	}
	return err
}

// RefreshShared returns once all that tells garbage from what is in use is from after a moment.
func (o *Observer) RefreshShared(ctx context.Context, asOf snapshot.Moment) error {
	return together(
		func() error { return o.Inventory.Refresh(ctx, asOf) },
		func() error { return errorOf(o.Firewall.Read(ctx, asOf)) },
	)
}

// RefreshInstances returns once the instances are from after a moment.
func (o *Observer) RefreshInstances(ctx context.Context, asOf snapshot.Moment) error {
	return errorOf(o.fleets.instances.All(ctx, asOf))
}

// Shared returns the whole cluster as the listings show it, with no call.
func (o *Observer) Shared() garbage.Cluster {
	c := garbage.Cluster{
		Identity: o.Cluster, Config: o.Config, Firewall: o.Firewall.View(), Subnets: o.subnets.View(),
		Balancers: o.Inventory.Balancers(), ALBs: o.Inventory.ALBs(), TargetGroups: o.Inventory.TargetGroups(), Services: o.Services.All(),
	}
	if o.JustStarted() {
		c.Restarted = o.startedAt
	}
	return c
}

// JustStarted reports whether reads may still miss the last writes of an earlier process.
func (o *Observer) JustStarted() bool { return time.Since(o.startedAt) <= snapshot.MaxLag }

// NodeSecurityGroups returns the groups of the cluster's machines and of the pods that are targets, or nil if that is not certain.
func (o *Observer) NodeSecurityGroups(ctx context.Context) sets.Set[string] {
	machines, err := o.fleets.read(ctx, snapshot.Cached)
	if failure.Log(ctx, err, "Cannot tell which security groups the Nodes have"); err != nil {
		return nil
	}
	groups := machines.groupsInUse(o.Cluster.Region)
	if groups == nil {
		return nil
	}
	return groups.Union(o.interfaces.Groups())
}

// MayTargetPods also covers a Service that does not ask for pods, and whose listed target groups have them.
func (o *Observer) MayTargetPods(service *v1.Service) bool {
	ofPods := func(g *model.TargetGroup) bool { return g.OfPods }
	return spec.MayTargetPods(service) || slices.ContainsFunc(o.targetGroupsFor(service), ofPods)
}

// targetGroupsFor returns the listed ones that are tagged for a Service, or that let a bound one in.
func (o *Observer) targetGroupsFor(service *v1.Service) []*model.TargetGroup {
	if spec.Binds(service) {
		return append(o.accepting(service), o.Inventory.TargetGroupsOf(nil, string(service.UID))...)
	}
	return o.Inventory.TargetGroupsOf(nil, string(service.UID))
}

// Rival holds a Service that is served in LBC's place while LBC is running, unless its owner has said that it is ours now.
func (o *Observer) Rival(ctx context.Context, service *v1.Service) error {
	if !o.Remit.Inherits(service) || spec.Consents(service, o.Config) {
		return nil
	}
	lease, err := o.LBC.RenewedLease(ctx)
	if err != nil || lease == "" {
		return err
	}
	return model.Hold(model.LBCRunning, "the AWS Load Balancer Controller is renewing its lease %s, so nothing is written for this Service, not even targets. "+
		"Stop that controller; if it stays for Ingresses alone, first turn its Service controller off, and then set aws-load-balancer-adopt to \"true\"", lease)
}

func errorOf[T any](_ T, err error) error { return err }

// together runs reads side by side, and returns every failure.
func together(reads ...func() error) error {
	errs := make([]error, len(reads))
	var running sync.WaitGroup
	for i, read := range reads {
		running.Go(func() { errs[i] = read() })
	}
	running.Wait()
	return errors.Join(errs...)
}

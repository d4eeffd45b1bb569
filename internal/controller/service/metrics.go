package service

import (
	"slices"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
)

const (
	balancerSubsystem = "cloudprovider_aws_loadbalancer"
	// controllerSubsystem has the metrics of the service controller of k8s.io/cloud-provider, which dashboards know.
	controllerSubsystem = "service_controller"
)

// No label of these names a Service or a resource, so the number of series is fixed.
var (
	repairsTotal = metrics.NewCounterVec(&metrics.CounterOpts{
		Subsystem: balancerSubsystem, Name: "drift_repairs_total", Help: "Edits that the controller has made to undo drift, by the kind of thing that it repaired.",
	}, []string{"subject"})
	servicesGauge = metrics.NewGaugeVec(&metrics.GaugeOpts{
		Subsystem: balancerSubsystem, Name: "services", Help: "Services, by the reason of their LoadBalancerInSync condition.",
	}, []string{"reason"})
	driftedGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: balancerSubsystem, Name: "drifted_services", Help: "Services whose drift is not repaired, because continuous sync is off or they are paused.",
	})
	foreignRulesGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: balancerSubsystem, Name: "foreign_rules", Help: "Hand-made rules in managed security groups that the Service does not ask for.",
	})
	widerRulesGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: balancerSubsystem, Name: "wider_rules", Help: "Rules that admit more than a Service asks for, and that are hand-made or that the controller may not remove. Each counts once per Service.",
	})
	oldestCheckGauge = metrics.NewGauge(&metrics.GaugeOpts{
		Subsystem: balancerSubsystem, Name: "oldest_drift_check_age_seconds", Help: "The longest time since any load balancer had its last full check. It grows while reads of AWS fail.",
	})

	syncsTotal = metrics.NewCounter(&metrics.CounterOpts{
		Subsystem: controllerSubsystem, Name: "loadbalancer_sync_total", Help: "Syncs of a load balancer after a change to its Service or to the Nodes.",
	})
	updateErrorsTotal = metrics.NewCounter(&metrics.CounterOpts{
		Subsystem: controllerSubsystem, Name: "nodesync_error_total", Help: "Failed syncs of a load balancer after a change to the Nodes.",
	})
	updateSeconds = metrics.NewHistogram(&metrics.HistogramOpts{
		Subsystem: controllerSubsystem, Name: "update_loadbalancer_host_latency_seconds", Buckets: metrics.ExponentialBuckets(1, 2, 15),
		Help: "Time to sync one load balancer after a change to the Nodes.",
	})
	nodeSyncSeconds = metrics.NewHistogram(&metrics.HistogramOpts{
		Subsystem: controllerSubsystem, Name: "nodesync_latency_seconds", Buckets: metrics.ExponentialBuckets(1, 2, 15),
		Help: "Time to queue every load balancer after a change to the Nodes.",
	})
)

var (
	registerBalancerMetrics = sync.OnceFunc(func() {
		legacyregistry.MustRegister(repairsTotal, servicesGauge, driftedGauge, foreignRulesGauge, widerRulesGauge, oldestCheckGauge)
		legacyregistry.CustomMustRegister(&troubles)
	})
	registerControllerMetrics = sync.OnceFunc(func() {
		legacyregistry.MustRegister(syncsTotal, updateErrorsTotal, updateSeconds, nodeSyncSeconds)
	})
)

// gauges are one Service's share of the totals, and what its own series say.
type gauges struct {
	reason                  string
	drifted, foreign, wider int
	outOfSync               bool
	exposures               []model.Reason
}

// measure keeps the last counts if there is no plan to take new ones from.
func measure(p *plan.Plan, findings []model.Finding, condition metav1.Condition, last gauges) gauges {
	g := last
	g.outOfSync = condition.Status == metav1.ConditionFalse
	if g.reason = condition.Reason; g.reason == string(model.DriftDetected) {
		g.drifted = 1
	}
	count := func(reasons ...model.Reason) int {
		return len(model.Where(findings, func(f model.Finding) bool { return slices.Contains(reasons, f.Reason) }))
	}
	if g.reason == string(model.Paused) { // nothing was planned, but the findings are current
		g.drifted, g.exposures = min(1, count(model.DriftDetected)), exposuresIn(findings)
	}
	if p == nil {
		return g
	}
	g.drifted, g.wider = min(1, count(model.DriftDetected)), count(model.ForeignRule, model.RetainedRule)
	g.exposures = exposuresIn(findings)
	g.foreign = len(model.Where(plan.OpsOf[plan.RevokeRule](p.Left), func(op plan.RevokeRule) bool { return !op.Rule.IsOurs() }))
	return g
}

func (g *gauges) replace(next gauges) {
	if g.reason != "" {
		servicesGauge.WithLabelValues(g.reason).Dec()
	}
	if next.reason != "" {
		servicesGauge.WithLabelValues(next.reason).Inc()
	}
	driftedGauge.Add(float64(next.drifted - g.drifted))
	foreignRulesGauge.Add(float64(next.foreign - g.foreign))
	widerRulesGauge.Add(float64(next.wider - g.wider))
	*g = next
}

func (b *Balancers) measureOldestCheck() {
	var oldest time.Duration
	for _, c := range b.allChecks() {
		oldest = max(oldest, time.Since(c.checkedAt))
	}
	oldestCheckGauge.Set(oldest.Seconds())
}

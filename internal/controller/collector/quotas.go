package collector

import (
	"sync/atomic"

	"k8s.io/component-base/metrics"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/quota"
)

var (
	quotaUsedDesc = metrics.NewDesc("cloudprovider_aws_loadbalancer_quota_used",
		"How much of an AWS quota is in use in the VPC. For rules, the fullest security group has a series, and so has each that is near the default quota.",
		[]string{"quota", "security_group"}, nil, metrics.ALPHA, "")
	quotaLimitDesc = metrics.NewDesc("cloudprovider_aws_loadbalancer_quota_default_limit",
		"AWS's default for a quota. The account's quota may be higher.", []string{"quota"}, nil, metrics.ALPHA, "")
)

// quotaGauges are replaced all at once, so that no scrape misses a series that stays.
type quotaGauges struct {
	metrics.BaseStableCollector
	latest atomic.Pointer[[]quota.Usage]
}

var quotas quotaGauges

func (*quotaGauges) DescribeWithStability(ch chan<- *metrics.Desc) {
	ch <- quotaUsedDesc
	ch <- quotaLimitDesc
}

func (g *quotaGauges) CollectWithStability(ch chan<- metrics.Metric) {
	usages := g.latest.Load()
	if usages == nil {
		return
	}
	seen := map[quota.Name]bool{}
	for _, u := range *usages {
		first := !seen[u.Quota]
		seen[u.Quota] = true
		if first {
			ch <- metrics.NewLazyConstMetric(quotaLimitDesc, metrics.GaugeValue, float64(u.Limit), string(u.Quota))
		}
		if first || u.Near() {
			ch <- metrics.NewLazyConstMetric(quotaUsedDesc, metrics.GaugeValue, float64(u.Used), string(u.Quota), u.Group)
		}
	}
}

func (c *Controller) reportQuotas() {
	shared := c.keeper.observer.Shared()
	quotas.latest.Store(new(quota.Measure(shared.Firewall, shared.Balancers, len(shared.TargetGroups))))
}

package adoption

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

func TestAdoptTakesOnlyTheRulesThatCloudProviderAWSMade(t *testing.T) {
	const name = "a0123abcd00000000000000000000000"
	id, clusterTag := cluster.Identity{ID: "prod"}, map[string]string{"kubernetes.io/cluster/prod": "owned"}
	tcp := func(port int32, cidr string) sg.Rule { return model.PortRule(sg.TCP, port, model.Range(cidr)) }
	for title, c := range map[string]struct {
		kind    model.Kind
		rule    sg.LiveRule
		adopted bool
	}{
		"a client rule":                {model.Classic, sg.LiveRule{GroupID: "sg-elb", Rule: tcp(443, "192.0.2.0/24")}, true},
		"one for another source":       {model.Classic, sg.LiveRule{GroupID: "sg-elb", Rule: tcp(443, "10.0.0.0/8")}, false},
		"the node rule":                {model.Classic, sg.LiveRule{GroupID: "sg-nodes", Rule: model.AllTrafficFrom("sg-elb")}, true},
		"the same in a database group": {model.Classic, sg.LiveRule{GroupID: "sg-db", Rule: model.AllTrafficFrom("sg-elb")}, false},
		"an NLB's described node rule": {model.Network, sg.LiveRule{GroupID: "sg-nodes", Rule: tcp(31443, "192.0.2.0/24"), Description: model.CloudProviderAWSClientPrefix + name}, true},
		"the same, not described":      {model.Network, sg.LiveRule{GroupID: "sg-nodes", Rule: tcp(31443, "192.0.2.0/24")}, false},
	} {
		t.Run(title, func(t *testing.T) {
			asked, err := spec.Parse(&v1.Service{
				ObjectMeta: metav1.ObjectMeta{UID: "0123abcd-0000-0000-0000-000000000000"},
				Spec:       v1.ServiceSpec{Ports: []v1.ServicePort{{Port: 443, NodePort: 31443}}, LoadBalancerSourceRanges: []string{"192.0.2.0/24"}},
			}, config.Default())
			require.NoError(t, err)
			c.rule.ID = "sgr-1"
			groups := []*model.Group{{ID: "sg-elb", Name: "k8s-elb-" + name, Tags: clusterTag}, {ID: "sg-nodes", Tags: clusterTag}, {ID: "sg-db"}}
			have := actual.Classify(asked, actual.State{
				Cluster: id, Firewall: model.NewFirewall(id, groups, []*sg.LiveRule{&c.rule}, nil),
				Balancer: &model.Balancer{Kind: c.kind, Name: name, Tags: clusterTag, Detailed: true},
			})

			adopted, changes, err := Adopt(asked, have)
			require.NoError(t, err)
			require.Equal(t, actual.Adopting, adopted.Standing)
			require.Equal(t, c.adopted, slices.ContainsFunc(changes, plan.Is[plan.AdoptRule]))
			require.Equal(t, c.adopted, adopted.Firewall.Rules(c.rule.GroupID)[0].IsOurs())
		})
	}
}

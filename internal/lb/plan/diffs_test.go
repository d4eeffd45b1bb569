package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/actual"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

func tcp(port int32, cidr string) sg.Rule { return model.PortRule(sg.TCP, port, model.Range(cidr)) }

func listener(port, nodePort int32) model.Listener {
	return model.Listener{Port: port, NodePort: nodePort, Protocol: model.TCP, Backend: model.TCP}
}

func stateOf(b model.Balancer, entries ...record.Entry) actual.State {
	stored := record.New()
	stored.Entries.Insert(entries...)
	return actual.State{Balancer: &b, Standing: actual.Owned, Record: stored, Firewall: model.NewFirewall(cluster.Identity{}, nil, nil, nil)}
}

// textsOf marks the changes to what is not ours.
func textsOf(changes []Change) (texts []string) {
	for _, change := range changes {
		text := Summary([]Change{change})
		if change.Owner != sg.Ours {
			text += " (foreign)"
		}
		texts = append(texts, text)
	}
	return texts
}

// A diff proposes all that would close the gap, and says whose each thing is.
func TestDiffs(t *testing.T) {
	for name, c := range map[string]struct {
		diff   func(desired.Balancer, actual.State) []Change
		asked  spec.Spec
		want   desired.Balancer
		have   model.Balancer
		record []record.Entry
		texts  []string
	}{
		"groups": {
			diff: diffAttachments, want: desired.Balancer{Access: desired.Access{Attach: []string{"sg-new"}}},
			have: model.Balancer{Groups: []string{"sg-old", "sg-by-hand"}}, record: []record.Entry{{List: record.Groups, Value: "sg-old"}},
			texts: []string{"add attached group sg-new", "remove attached group sg-old", "remove attached group sg-by-hand (foreign)"},
		},
		"subnets": {
			diff: diffSubnets, want: desired.Balancer{Placement: []model.Mapping{{ID: "subnet-a"}, {ID: "subnet-b"}}},
			have:  model.Balancer{Subnets: []model.Mapping{{ID: "subnet-b"}, {ID: "subnet-c"}}},
			texts: []string{"add subnet subnet-a", "remove subnet subnet-c (foreign)"},
		},
		"tags": {
			diff: diffTags, asked: spec.Spec{Tags: map[string]string{"team": "red"}},
			have: model.Balancer{Tags: map[string]string{
				"team": "blue", "old": "1", "audit": "yes", "aws:cloudformation:stack-name": "x",
				cluster.OwnerTag: "x", cluster.ServiceUIDTag: "", cluster.ServiceNameTag: "x", cluster.TagPrefix: "x",
			}},
			record: []record.Entry{{List: record.TagKeys, Value: "old"}},
			texts:  []string{"add tag team=red", "remove tag audit=yes (foreign)", "remove tag old=1"},
		},
		"a dropped attribute goes back to what it was": {
			diff: diffAttributes, asked: spec.Spec{Kind: model.Classic},
			have:   model.Balancer{Detailed: true, Attributes: model.Attributes{model.IdleTimeout: "300", model.CrossZone: "true"}},
			record: []record.Entry{{List: record.Attributes, Value: model.IdleTimeout + "=90"}},
			texts:  []string{"remove attribute idle_timeout.timeout_seconds=300", "remove attribute load_balancing.cross_zone.enabled=true (foreign)"},
		},
		"somebody's deletion protection is never lifted": {
			diff: diffAttributes, asked: spec.Spec{Kind: model.Network},
			have: model.Balancer{Detailed: true, Attributes: model.Attributes{model.DeletionProtection: "true"}},
		},
		"a new listener": {
			diff: diffNewListeners, asked: spec.Spec{Kind: model.Classic, Listeners: []model.Listener{listener(80, 31080), listener(443, 31443)}},
			have:  model.Balancer{Kind: model.Classic, Listeners: asOurs(listener(80, 31080))},
			texts: []string{"add listener TCP 443 to TCP 31443"},
		},
		"unwanted listeners": {
			diff: diffUnwantedListeners, asked: spec.Spec{Kind: model.Classic},
			have:  model.Balancer{Kind: model.Classic, Listeners: append(asOurs(listener(80, 31080)), listener(22, 22))},
			texts: []string{"remove listener TCP 80 to TCP 31080", "remove listener TCP 22 to TCP 22 (foreign)"},
		},
		"a Classic listener with another node port": {
			diff: diffReplacements, asked: spec.Spec{Kind: model.Classic, Listeners: []model.Listener{listener(80, 32080)}},
			have:  model.Balancer{Kind: model.Classic, Listeners: asOurs(listener(80, 31080))},
			texts: []string{"update listener TCP 80 to TCP 32080, in place of TCP 80 to TCP 31080"},
		},
		"dual-stack that somebody turned on": {
			diff: diffDualStack, have: model.Balancer{DualStack: true}, texts: []string{"update attribute dual-stack: false (foreign)"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c.want.Spec = &c.asked
			require.Equal(t, c.texts, textsOf(c.diff(c.want, stateOf(c.have, c.record...))))
		})
	}
}

func TestDiffTargets(t *testing.T) {
	fleet := model.NewFleet(model.Node{InstanceID: "i-node", Running: true}, model.Node{InstanceID: "i-stopped"})
	fleet.Members = sets.New("i-node", "i-stopped", "i-former")
	for name, c := range map[string]struct{ registered, texts []string }{
		"a running Node joins":    {nil, []string{"add target i-node"}},
		"a stopped one stays":     {[]string{"i-node", "i-stopped"}, nil},
		"a former one leaves":     {[]string{"i-node", "i-former"}, []string{"remove target i-former"}},
		"any other is somebody's": {[]string{"i-node", "i-by-hand"}, []string{"remove target i-by-hand (foreign)"}},
	} {
		t.Run(name, func(t *testing.T) {
			require.Equal(t, c.texts, textsOf(diffTargetList(Resource{}, model.NewTargets(model.Instances(c.registered...)...), fleet)))
		})
	}
}

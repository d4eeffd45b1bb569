package released

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var officeOnly = world.Ranges(world.Office)

// causes says how the Service "web" comes by each type and reason of Event, given a Node and a running controller.
var causes = map[string]func(*world.World){
	"Warning InvalidService":       func(w *world.World) { w.Create("web", set("sync-policy", "never")) },
	"Warning InvalidSecurityGroup": func(w *world.World) { w.Create("web", world.Groups("nowhere")) },
	"Warning InvalidSubnets":       func(w *world.World) { w.Create("web", set("subnets", "nowhere")) },
	"Warning IgnoredSetting":       func(w *world.World) { w.Create("web", set("colour", "blue")) },
	"Warning NoTargets":            func(w *world.World) { w.Create("web", set("target-node-labels", "pool=none")) },
	"Warning ZoneNotCovered": func(w *world.World) {
		w.Create("web", world.NLB, set("subnets", w.Cluster.PublicSubnets[1]), set("eip-allocations", w.Sim.AddElasticIP()))
		w.Edit("web", world.Unannotate("subnets"), world.Unannotate("eip-allocations"))
	},
	"Warning SourceRangesSkipped": func(w *world.World) {
		w.Create("web", officeOnly, world.Groups(w.UserGroup("office", world.Office)))
	},
	"Warning NodeAccessMissing": func(w *world.World) {
		w.Create("web", world.Groups(w.UserGroup("office", world.Office)), set("healthcheck-port", "22"))
	},
	"Warning ImmutableSetting": func(w *world.World) {
		w.Create("web")
		w.Edit("web", world.NLB)
	},
	"Warning LoadBalancerNotOurs": func(w *world.World) {
		w.Create("web")
		w.Sim.Tag(w.Balancer("web").Name, awssim.Tags{"aws-ccm/format": "99"})
		w.Start()
	},
	"Warning ConfigOverlayMissing": func(w *world.World) {
		absent := w.Config.Overlay
		w.Config.Overlay = config.OverlayInForce
		w.Start()
		w.Create("web")
		w.Config.Overlay = absent
		w.Start()
	},
	"Warning QuotaExceeded": func(w *world.World) {
		w.Sim.Adjust(func() { w.Sim.Quotas.ClassicBalancers = 0 })
		w.Create("web")
	},
	"Warning PermissionMissing": func(w *world.World) {
		w.Sim.SetFaults(awssim.Faults{Deny: []string{"elasticloadbalancing:CreateLoadBalancer"}})
		w.Create("web")
	},
	"Warning AWSCallFailed": func(w *world.World) {
		refuse(w, "CreateLoadBalancer", "ValidationError")
		w.Create("web")
	},
	"Warning TargetsRefused": func(w *world.World) {
		refuse(w, "RegisterTargets", "InvalidTarget")
		w.Create("web", world.NLB)
	},
	"Warning SecurityGroupsNotInForce": func(w *world.World) {
		w.Config.NLBSecurityGroupMode = config.NLBGroupsNone
		w.Start()
		w.Create("web", world.NLB, officeOnly)
		w.Edit("web", world.Groups(w.UserGroup("office", world.Office)))
	},
	"Warning RetainedRuleWider": func(w *world.World) {
		w.Create("web", set("sync-policy", "upsert-only"))
		w.Edit("web", officeOnly)
	},
	"Warning ForeignRuleWider": func(w *world.World) {
		w.Create("web", officeOnly)
		w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(443, world.Partner))
	},
	"Warning DriftDetected": func(w *world.World) {
		w.Create("web", set("continuous-sync", "false"))
		w.ByHand("web").RemoveListener(443)
	},
	"Normal DriftRepaired": func(w *world.World) {
		w.Create("web")
		w.ByHand("web").RemoveListener(443)
	},
	"Warning ListenerConflict": func(w *world.World) {
		w.Create("web")
		w.ByHand("web").AddListener(80, 31080)
		w.Edit("web", world.AddPort(v1.ProtocolTCP, 80, 31081))
	},
	"Normal ListenerReused": func(w *world.World) {
		w.Create("web", world.NLB)
		w.ByHand("web").AddListener(80, 31080)
		w.Edit("web", world.AddPort(v1.ProtocolTCP, 80, 31080))
	},
	"Warning ListenerExposesService": func(w *world.World) {
		w.Create("web")
		w.Create("other")
		w.ByHand("web").AddListener(80, w.Service("other").Spec.Ports[0].NodePort)
	},
	"Warning CleanupBlocked": func(w *world.World) {
		w.Create("web", world.NLB, set("attributes", "deletion_protection.enabled=true"))
		w.Delete("web")
	},
	"Normal Adopted": func(w *world.World) {
		inherit(w)
		w.Start()
	},
	"Warning AdoptionNeedsConsent": func(w *world.World) {
		inherit(w)
		w.Config.DefaultSecurityGroups = []string{w.UserGroup("office", world.Office)}
		w.Start()
	},
}

func refuse(w *world.World, action, code string) {
	w.Sim.Before(func(call awssim.Call) string {
		if call.Action == action {
			return code
		}
		return ""
	})
}

func inherit(w *world.World) {
	w.Stop()
	w.Create("web")
	w.Edit("web", cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster}.Provision)
}

func TestEventReasons(t *testing.T) {
	t.Parallel()
	for want, cause := range causes {
		t.Run(want, func(t *testing.T) {
			world.Run(t, func(w *world.World) {
				w.AddNode()
				w.Start()
				cause(w)
				w.Resync()
				var emitted []string
				for _, event := range w.Events("web") {
					emitted = append(emitted, event.Type+" "+event.Reason)
				}
				require.Contains(w.T, emitted, want)
			})
		})
	}
}

// A world cannot cause these: its NLBs never fail, and it runs no controller of Nodes.
func TestOtherEventReasonsAreInTheSource(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for _, dir := range []string{"../../internal", "../../pkg"} {
		require.NoError(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			source.Write(text)
			return err
		}))
	}
	for _, reason := range []string{
		"LoadBalancerFailed",
		"InstanceNotFound", "InstanceLookupDenied", "TopologyLabelsDelayed", "InstanceTagsRestored", "InstanceTaggingFailed",
		"ClusterSecurityGroupAttached", "ClusterSecurityGroupDetached", "ClusterSecurityGroupHeld",
		"ClusterSecurityGroupDoesNotFit", "ClusterSecurityGroupInvalid", "ClusterSecurityGroupFailed",
	} {
		found := strings.Contains(source.String(), strconv.Quote(reason)) // assert.Contains would print all of the source
		assert.True(t, found, "%s is gone", reason)
	}
}

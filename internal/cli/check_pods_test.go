package cli_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/check"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestCheckPassesSoundPodTargets(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.AddNode()
		assert.NotRegexp(t, "RBAC|Pods|Load Balancer Controller", in(w).expect("check", 0))
		nodes, _ := servePods(w)
		own := clusterGroup(w, "pods")
		w.AddPod("web", "guarded", withOwnGroups(nodes[0], own))
		in(w).expect("check", 0, "0 warnings, 0 failed", "AWS can reach 3 ready pods of 1 Service", own+" (pods) gets the node rules for 1 pod",
			"RevokeSecurityGroupIngress on "+own, "RBAC gives the right to list, watch pods", "3 of 1000 pod targets in a target group", "2 of 500 pod targets in one zone")
	})
}

func TestCheckFindsEachProblemOfPodTargets(t *testing.T) {
	type problem struct {
		harm   func(*world.World)
		code   int
		phrase string
	}
	lacking := func(verb, resource string) func(*world.World) {
		return func(w *world.World) { forbid(w, verb, resource) }
	}
	world.Each(t, map[string]problem{
		"pods":       {lacking("watch", "pods"), 1, "does not give the right to watch pods in all namespaces"},
		"slices":     {lacking("list", "endpointslices"), 1, "does not give the right to list endpointslices"},
		"ledger":     {lacking("patch", "configmaps"), 1, "does not give the right to patch the ConfigMaps aws-ccm-targets-0 to -f"},
		"gates":      {lacking("patch", "pods/status"), 0, "a pod with a readiness gate never becomes ready"},
		"interfaces": {deny("ec2:DescribeNetworkInterfaces"), 1, "failed IAM does not allow ec2:DescribeNetworkInterfaces"},
		"overlay":    {func(w *world.World) { w.AddPod("web", "lost", onOverlay(w.AddNode())) }, 0, "no route leads there: lost (192.168.7.7)"},
		"only an overlay": {func(w *world.World) {
			w.AddPod("web", "lost", onOverlay(w.AddNode()))
			w.RemovePod("web-0")
			w.RemovePod("web-1")
		}, 1, "failed default/web: AWS cannot reach these pods"},
		"groups": {func(w *world.World) {
			w.AddPod("web", "guarded", withOwnGroups(w.AddNode(), w.UserGroup("a", world.Office), w.UserGroup("b", world.Office)))
		}, 1, "to these pods: default/guarded"},
		"a full group": {func(w *world.World) { w.Sim.Quotas.TargetsPerGroup = 2 }, 0, "warning 2 of 2 pod targets in a target group, for default/web"},
		"cross-zone": {func(w *world.World) {
			w.Sim.Quotas.TargetsPerZone = 2
			w.Edit("web", world.Annotate("cross-zone-load-balancing-enabled", "true"))
		}, 0, "warning 2 of 2 pod targets in one zone"},
	}, func(w *world.World, p problem) {
		servePods(w)
		p.harm(w)
		in(w).expect("check", p.code, p.phrase)
	})
}

func installLBCWebhooks(w *world.World) {
	on := func(resource string) []admissionv1.RuleWithOperations {
		return []admissionv1.RuleWithOperations{{Rule: admissionv1.Rule{Resources: []string{resource}}}}
	}
	named := metav1.ObjectMeta{Name: "aws-load-balancer-webhook"}
	require.NoError(w.T, w.Kube.Tracker().Add(&admissionv1.MutatingWebhookConfiguration{ObjectMeta: named, Webhooks: []admissionv1.MutatingWebhook{
		{Name: "mservice.elbv2.k8s.aws", Rules: on("services")},
		{Name: "mpod.elbv2.k8s.aws", Rules: on("pods"), FailurePolicy: new(admissionv1.Ignore)},
		{Name: "policy.example.com", Rules: on("services")},
	}}))
	require.NoError(w.T, w.Kube.Tracker().Add(&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named, Webhooks: []admissionv1.ValidatingWebhook{
		{Name: "vtargetgroupbinding.elbv2.k8s.aws", Rules: on("targetgroupbindings")},
		{Name: "vingress.elbv2.k8s.aws", Rules: on("ingresses")},
	}}))
}

func TestCheckNamesWhatStandsInTheWayOfReplacingLBC(t *testing.T) {
	world.Run(t, func(w *world.World) {
		leaveToLBC(w)
		in(w).expect("check", 0, "0 warnings, 0 failed", "is not renewing a lease", "no mutatingwebhookconfiguration of the AWS Load Balancer Controller would block")

		installLBCWebhooks(w)
		stop := w.RenewLBCLease()
		text := in(w).expect("check", 0, "renewing its lease kube-system/aws-load-balancer-controller-leader",
			"warning webhook mservice.elbv2.k8s.aws", "kubectl delete mutatingwebhookconfiguration aws-load-balancer-webhook",
			"warning webhook vtargetgroupbinding.elbv2.k8s.aws", "kubectl delete validatingwebhookconfiguration aws-load-balancer-webhook")
		assert.NotRegexp(t, "mpod|example.com|vingress", text)

		stop()
		w.Pass(time.Minute)
		in(w).expect("check", 1, "failed webhook mservice.elbv2.k8s.aws")

		forbid(w, "list", "mutatingwebhookconfigurations")
		forbid(w, "delete", "targetgroupbindings")
		in(w).expect("check", 1, "needs the right to list mutatingwebhookconfigurations", "does not give the right to delete targetgroupbindings")

		w.Config.ReplaceLoadBalancerController = false
		in(w).expect("check", 0, "unless ReplaceLoadBalancerController is set: default/web", "0 warnings, 0 failed")
	})
}

func TestCheckPassesOverWhatIsAnotherControllerManagersJob(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w)
		w.Config.RequireLoadBalancerClass, w.Sim.Quotas.ClassicBalancers = true, 1
		w.Edit("web", world.Groups("nowhere"))
		w.Create("ours", world.Class("aws-ccm/nlb"))
		deny("ec2:CreateRoute", "ec2:DeleteRoute", "ec2:DescribeInstanceTopology", "ec2:Modify*")(w)
		assert.NotContains(t, in(w).expect("check", 0, "0 warnings, 0 failed", "the annotations of 1 Service are valid"), "Classic")
	})
}

func TestTheCommandsKnowOfPodsThatWereLBCsDefault(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Config.ReplaceLoadBalancerController = true
		pod := w.AddPod("web", "web-0", world.On(w.AddNode()))
		w.Create("web", world.LBCClass)
		w.ProvisionByLBC("web", lbcsim.Flags{ToPods: true})
		in(w).expect("check", 0, "AWS can reach 1 ready pod", "the right to list, watch pods")
		const moved = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {type: LoadBalancer, selector: {app: web}, ports: [{port: 443, targetPort: 8443}]}"
		shell{World: w, stdin: moved}.expect("plan -f -", 0, "+ target "+pod+":8443")
	})
}

func TestCheckAsksWhetherIAMAllowsAnAdoptionFromLBC(t *testing.T) {
	world.Each(t, map[string]string{"without": "load-balancers", "with": "replace-lbc"}, func(w *world.World, feature string) {
		made := leaveToLBC(w)
		policy, _ := printedPolicy(w.T, "--cluster-id="+world.ClusterID, "--features=commands,"+feature)
		w.Sim.Enforce(awssim.Role{policy})
		results := decode[check.Report](w, "check").Results
		i := slices.IndexFunc(results, func(r check.Result) bool { return strings.Contains(r.Message, "CreateTags on "+made.FrontGroup) })
		require.GreaterOrEqual(w.T, i, 0, "%+v", results)
		if feature == "replace-lbc" {
			assert.Equal(w.T, check.OK, results[i].Status)
		} else {
			assert.Contains(w.T, results[i].Fix, "--features replace-lbc")
		}
	})
}

func TestCheckHasNoWarningForAnLBCThatStaysForIngresses(t *testing.T) {
	world.Run(t, func(w *world.World) {
		leaveToLBC(w)
		defer w.RenewLBCLease()()
		in(w).expect("check", 0, "1 warning, 0 failed", "left alone")

		w.Edit("web", world.Annotate("adopt", "true"))
		in(w).expect("check", 0, "0 warnings, 0 failed", "unchecked whether the Service controller of the AWS Load Balancer Controller is off")
	})
}

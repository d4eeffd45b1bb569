package cli_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/preview"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestPlanShowsPodsAndTheirRules(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := w.AddNode()
		first := w.AddPod("web", "first", world.On(node))
		w.Create("web", onPort8080)
		text := in(w).expect("plan --detailed-exitcode", 2, "+ node rule tcp 8080 from <backend>", "+ target "+first+":8080 (first)",
			"+ listener TCP 443 to TCP on pods", "record of the pod addresses")
		assert.NotContains(t, text, "30000")

		w.Start()
		in(w).expect("plan --detailed-exitcode", 0, "No changes")

		own := clusterGroup(w, "pods")
		second := w.AddPod("web", "second", withOwnGroups(node, own))
		w.AddPod("web", "lost", onOverlay(node))
		w.RemovePod("first")
		w.Pass(time.Minute)
		in(w).expect("plan --detailed-exitcode", 2, own+" (pods) + node rule tcp 8080", "+ target "+second+":8080 (second)",
			"- target "+first+":8080", "AWS cannot reach pod lost at 192.168.7.7")
	})
}

func TestPlanLeavesAHandMadeAddress(t *testing.T) {
	world.Run(t, func(w *world.World) {
		nodes, _ := servePods(w)
		w.ByHand("web").Register(nodes[0].PrivateIP)
		in(w).expect("plan --detailed-exitcode", 0, "= target "+nodes[0].PrivateIP+":8080 # foreign")
	})
}

func TestPlanShowsBothHalvesOfASwitch(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Sim.SetFaults(awssim.Faults{HealthDelays: true})
		pod := w.AddPod("web", "web-0", world.On(serve(w, world.NLB)[0]))
		w.Edit("web", onPort8080)
		text := in(w).expect("plan", 0, "+ listener TCP 65535 to TCP on pods # temporary", "+ target "+pod, "Port 443 keeps its old targets", "the listener moves to them")
		assert.NotContains(t, text, "- target group")

		w.Start()
		in(w).expect("explain web", 0, "TCP 65535 temporary, so that AWS checks the targets that port 443 switches to", "(web-0) us-east-1a initial")
		w.Pass(10 * time.Minute)
		in(w).expect("plan", 0, "~ listener TCP 443 to TCP on pods, in place of TCP 443 to TCP 30001", "- listener TCP 65535 to TCP on pods # temporary", "- target group TCP 30001")
	})
}

func TestPlanShowsTheFurtherSettingsOfAnNLB(t *testing.T) {
	world.Run(t, func(w *world.World) {
		servePods(w)
		w.Edit("web", world.Annotate("adopt", "true"), world.Annotate("inbound-sg-rules-on-private-link-traffic", "off"),
			world.Annotate("minimum-load-balancer-capacity", "CapacityUnits=9000"), world.Annotate("listener-attributes.TCP-443", "tcp.idle_timeout.seconds=400"))
		in(w).expect("plan", 0, "filter PrivateLink traffic: false", "reserved capacity: 9000 units", "tcp.idle_timeout.seconds=400")
	})
}

func TestAMissingRightFailsOnlyTheServicesThatNeedIt(t *testing.T) {
	world.Each(t, map[string][3]string{
		"pods":   {"list", "pods", "list pods in all namespaces"},
		"slices": {"list", "endpointslices", "list endpointslices in all namespaces"},
		"ledger": {"get", "configmaps", "get the ConfigMaps aws-ccm-targets-0 to -f in kube-system"},
	}, func(w *world.World, right [3]string) {
		servePods(w)
		w.Create("plain", world.NLB)
		forbid(w, right[0], right[1])
		complaint := "this command needs the right to " + right[2]
		in(w).expect("plan", 1, "default/web could not be read", complaint, "default/plain gets a load balancer", "1 to create, 1 failed")
		assert.Empty(w.T, decode[preview.Report](w, "plan").Sweep, "the rules of the Service that could not be read are in use")
		in(w).expect("plan plain", 0)
		in(w).expect("explain web", 1, complaint)
	})
}

func podManifest(annotation, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: web, annotations: {%stype: %s}}\nspec: {selector: {app: web}, %s}",
		world.Prefix, annotation, spec)
}

const toPods = "nlb, " + world.Prefix + "nlb-target-type: ip"

func TestPlanOfAManifestForANewServiceWithPods(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := w.AddNode()
		named := world.On(node)
		named.Ports = map[string]int32{"https": 8443}
		address := w.AddPod("web", "named", named)
		w.AddPod("other", "unselected", world.On(node))
		named.Starting = true
		w.AddPod("web", "unready", named)
		const ports = "ports: [{port: 443, targetPort: https}]"
		expectPod := func(stdin string, phrases ...string) {
			text := shell{World: w, stdin: stdin}.expect("plan -f -", 0, append(phrases, "+ target "+address+":8443 (named)", "tcp 8443 from", "that its selector matches")...)
			assert.NotRegexp(t, "unselected|unready|node port|3000", text)
		}
		expectPod(podManifest(toPods, "type: LoadBalancer, "+ports), "internet-facing", "IP family IPv4")
		expectPod(podManifest(toPods, "type: LoadBalancer, allocateLoadBalancerNodePorts: false, "+ports))

		clusterIP := podManifest("nlb-ip", ports)
		shell{World: w, stdin: clusterIP}.expect("plan -f -", 0, "is skipped", "ReplaceLoadBalancerController")
		w.Config.ReplaceLoadBalancerController = true
		expectPod(clusterIP, "(NLB, internal)")
	})
}

func TestPlanOfAManifestForALiveServiceWithPods(t *testing.T) {
	world.Run(t, func(w *world.World) {
		_, pods := servePods(w)
		const command, spec = "plan -f - --detailed-exitcode", "type: LoadBalancer, ports: [{name: tcp-443, port: 443, targetPort: %d}]"
		text := shell{World: w, stdin: podManifest(toPods, fmt.Sprintf(spec, 8080))}.expect(command, 0, "needs no change")
		assert.NotContains(t, text, "assumed")
		shell{World: w, stdin: podManifest(toPods, fmt.Sprintf(spec, 9090))}.expect(command, 2, "that its selector matches",
			"+ node rule tcp 9090", "+ 2 targets "+pods[0]+":9090 (web-0)", "stays a target on port 8080 until", "0 to remove")
	})
}

func TestPlanOfAManifestKeepsTheClassThatAWebhookSet(t *testing.T) {
	world.Run(t, func(w *world.World) {
		leaveToLBC(w)
		const spec = "type: LoadBalancer, ports: [{name: tcp-443, port: 443, targetPort: 8080}]"
		shell{World: w, stdin: podManifest(toPods, spec)}.expect("plan -f -", 0, "will be adopted", "keeps its loadBalancerClass, service.k8s.aws/nlb")
		shell{World: w, stdin: podManifest(toPods, "loadBalancerClass: aws-ccm/nlb, "+spec)}.expect("plan -f -", 0, "refuses a manifest that changes it")
	})
}

func TestPlanPreviewsAnAdoptionFromLBC(t *testing.T) {
	world.Run(t, func(w *world.World) {
		made := leaveToLBC(w)
		rule := w.LBCRules()[0].ID
		adoption := []string{
			"> load balancer " + made.Balancer, "> security group " + made.FrontGroup, "- attached group " + made.BackendGroup,
			"- binding TargetGroupBinding " + made.TargetGroups[443], "- finalizer " + lbcsim.Finalizer, "stay because other load balancers may use them",
		}
		stop := w.RenewLBCLease()
		in(w).expect("plan --detailed-exitcode", 1, append(adoption, "is held", "renewing its lease", "Once that controller has stopped, it would do this:")...)
		assert.Empty(t, decode[preview.Report](w, "plan").Services[0].Changes)
		in(w).expect("explain web", 0, rule+" foreign", "inherited", "(web-0)")

		stop()
		w.Pass(time.Minute)
		in(w).expect("plan --detailed-exitcode", 2, append(adoption, "will be adopted")...)

		w.Start()
		w.Resync()
		in(w).expect("plan --detailed-exitcode", 0, "No changes", "Left by the AWS Load Balancer Controller",
			"--security-group-rule-ids "+rule, "delete-security-group --group-id "+made.BackendGroup)
	})
}

func TestPlanGivesNoCommandForLBCsSharedGroupWhileAnALBUsesIt(t *testing.T) {
	world.Run(t, func(w *world.World) {
		made := leaveToLBC(w)
		w.Start()
		w.Lend("none", awssim.Application, 80, awssim.TargetGroup{Name: "ingress", Protocol: "HTTP", TargetType: "ip"}, made.BackendGroup)
		in(w).expect("plan", 0, "Keep it, because these load balancers use it: ingress")
		left := decode[preview.Report](w, "plan").LeftByLBC
		assert.Len(t, left, 2, "the rule and the security group")
		for _, remnant := range left {
			assert.Empty(t, remnant.Command, remnant.Name)
			assert.Equal(t, []string{"ingress"}, remnant.UsedBy)
		}

		w.Sim.DeleteBalancer("ingress")
		in(w).expect("plan", 0, "--security-group-rule-ids "+w.LBCRules()[0].ID, "delete-security-group --group-id "+made.BackendGroup)
	})
}

func TestPlanShowsWhatElseHoldsAServiceOfARunningLBC(t *testing.T) {
	world.Run(t, func(w *world.World) {
		leaveToLBC(w)
		w.RenewLBCLease()
		w.Edit("web", world.Ports(443, 80))
		in(w).expect("plan", 0, "renewing its lease", "would change its traffic", "With consent, it would do this:", "+ listener TCP 80")

		w.Edit("web", world.Annotate("sync-policy", "never"))
		assert.NotContains(t, in(w).expect("plan", 0, "renewing its lease", "sync-policy"), "it would do this")

		forbid(w, "list", "leases")
		in(w).expect("plan", 1, "could not be read", "this command needs the right to list leases")
	})
}

package cli_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/audit"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/quota"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

const auditStrictly = "audit --detailed-exitcode"

var (
	forOffice        = world.Ranges(world.Office)
	nlbWithoutGroups = world.With(world.NLB, world.Annotate("disable-nlb-sg", "true"))
	nlbToPods        = world.With(world.ToPods, world.TargetPort("8080"))
)

func audited(w *world.World) audit.Report { return decode[audit.Report](w, "audit") }

func auditedRules(report audit.Report) map[string]audit.Rule {
	rules := map[string]audit.Rule{}
	for _, group := range report.Groups {
		for _, rule := range group.Rules {
			rules[rule.ID] = rule
		}
	}
	return rules
}

// exposuresOf sums up those that are asked for, or those that are not.
func exposuresOf(report audit.Report, asked bool) (kinds []audit.ExposureKind) {
	for _, e := range report.Exposures {
		if e.Asked == asked {
			kinds = append(kinds, e.Kind)
		}
	}
	return kinds
}

func TestAuditGivesEachRuleItsOwnerPurposeAndServices(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		office := w.UserGroup("office", world.Office)
		serve(w, kind, forOffice)
		w.Start()
		w.Create("shop", kind, forOffice)
		w.Create("admin", kind, world.Groups("office"))
		w.Stop()
		partner := w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(443, world.Partner).Described("ticket 7"))
		direct := w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(30001, world.Partner))
		unrelated := w.UserGroup("database", world.Everyone)

		report := audited(w)
		rules := auditedRules(report)
		describe := func(id string) (texts []string) {
			group, _ := w.Sim.Group(id)
			for _, rule := range slices.Concat(group.Rules, group.Egress) {
				texts = append(texts, fmt.Sprint(rules[rule.ID].Owner, " ", rules[rule.ID].Purpose, " ", rules[rule.ID].Services))
			}
			return slices.Compact(texts) // there is an outbound rule for each family
		}
		assert.ElementsMatch(w.T, []string{
			"foreign between-nodes []", "controller targets [default/shop default/web]", "controller targets [default/admin]", "foreign bypass []", "foreign outbound []",
		}, describe(w.Cluster.NodeSecurityGroup))
		assert.ElementsMatch(w.T, []string{
			"controller clients [default/web]", "controller path-mtu [default/web]", "foreign not-needed []", "aws-default outbound [default/web]",
		}, describe(w.OwnGroup("web").ID))
		assert.ElementsMatch(w.T, []string{"foreign clients [default/admin]", "foreign outbound [default/admin]"}, describe(office))
		assert.Empty(w.T, report.Exposures)
		assert.NotContains(w.T, in(w).expect(auditStrictly, 0, partner, direct, `"ticket 7"`, "nothing needs attention"), unrelated)
	})
}

func TestAuditTellsExposuresThatAreAskedForFromTheRest(t *testing.T) {
	type kinds = []audit.ExposureKind
	onNodes := func(rules ...awssim.Rule) func(*world.World) {
		return func(w *world.World) {
			for _, rule := range rules {
				w.Sim.AddRule(w.Cluster.NodeSecurityGroup, rule)
			}
		}
	}
	inFront := func(rule awssim.Rule) func(*world.World) {
		return func(w *world.World) { w.Sim.AddRule(w.OwnGroup("web").ID, rule) }
	}
	nodePorts := func(peer string) awssim.Rule { return awssim.TCP(30000, peer).Through(32767) }
	type exposureCase struct {
		service        world.Option
		byHand         func(*world.World)
		asked, unasked kinds
	}
	world.Each(t, map[string]exposureCase{
		"a public Service":             {service: world.NLB, asked: kinds{audit.OfBalancer}},
		"a Service that names halves":  {service: world.Ranges("0.0.0.0/1", "128.0.0.0/1"), asked: kinds{audit.OfBalancer, audit.OfBalancer}},
		"an open group that it names":  {service: world.Groups("open"), asked: kinds{audit.OfBalancer}},
		"an open group beside a range": {service: world.With(forOffice, world.Annotate("extra-security-groups", "open")), unasked: kinds{audit.OfBalancer}},
		"an NLB without groups":        {service: nlbWithoutGroups, asked: kinds{audit.OfNodePorts, audit.OfGroupless}},
		"such an NLB with a range":     {service: world.With(nlbWithoutGroups, forOffice)},
		"such an NLB to pods":          {service: world.With(nlbWithoutGroups, nlbToPods), asked: kinds{audit.OfGroupless}},
		"such an NLB, opened on the nodes": {
			service: world.With(nlbWithoutGroups, forOffice), byHand: onNodes(nodePorts(world.Everyone)), unasked: kinds{audit.OfNodePorts, audit.OfGroupless},
		},
		"the node port of a public Service": {
			service: world.Classic, byHand: onNodes(awssim.TCP(30001, world.Everyone)), asked: kinds{audit.OfBalancer}, unasked: kinds{audit.OfNodePorts},
		},
		"node ports over IPv6": {service: forOffice, byHand: onNodes(nodePorts("::/0")), unasked: kinds{audit.OfNodePorts}},
		"all traffic":          {service: forOffice, byHand: onNodes(awssim.AllTraffic("128.0.0.0/1")), unasked: kinds{audit.OfNodePorts}},
		"pieces that add up": {
			service: forOffice, byHand: onNodes(nodePorts("3.0.0.0/8"), nodePorts("4.0.0.0/8")), unasked: kinds{audit.OfNodePorts, audit.OfNodePorts},
		},
		"a private range":     {service: forOffice, byHand: onNodes(nodePorts("10.0.0.0/8"))},
		"SSH":                 {service: forOffice, byHand: onNodes(awssim.TCP(22, world.Everyone)), unasked: kinds{audit.OfHosts}},
		"a rule in its group": {service: forOffice, byHand: inFront(awssim.TCP(443, world.Everyone)), unasked: kinds{audit.OfBalancer}},
		"another port": {
			service: world.NLB, byHand: inFront(awssim.TCP(8443, world.Everyone)), asked: kinds{audit.OfBalancer}, unasked: kinds{audit.OfBalancer},
		},
		"a prefix list": {service: forOffice, unasked: kinds{audit.OfBalancer}, byHand: func(w *world.World) {
			inFront(awssim.TCP(443, w.Sim.AddPrefixList(awssim.PrefixList{Name: "partners", CIDRs: []string{world.Partner, "0.0.0.0/1"}})))(w)
		}},
		"a group attached by hand": {service: forOffice, unasked: kinds{audit.OfBalancer}, byHand: func(w *world.World) {
			w.ByHand("web").Attach(w.UserGroup("late", world.Everyone))
		}},
		"a Node's second interface": {service: forOffice, unasked: kinds{audit.OfNodePorts}, byHand: func(w *world.World) {
			group := w.Sim.AddGroup(awssim.Group{Name: "second", Rules: []awssim.Rule{nodePorts(world.Everyone)}})
			w.Sim.AttachInterface(w.AddNode().ID, awssim.InterfaceSpec{Groups: []string{group}})
		}},
		"a pod's own group": {service: world.With(nlbToPods, forOffice), unasked: kinds{audit.OfHosts}, byHand: func(w *world.World) {
			w.AddPod("web", "web-0", withOwnGroups(w.AddNode(), w.UserGroup("pods", world.Everyone)))
		}},
		"a mistyped range": {service: world.Classic, unasked: kinds{audit.OfBalancer}, byHand: func(w *world.World) {
			w.Edit("web", world.Ranges("198.51.100.0/244"))
		}},
	}, func(w *world.World, c exposureCase) {
		w.Sim.AddRule(w.UserGroup("open", world.Everyone), awssim.TCP(80, world.Everyone)) // which reaches no listener
		serve(w, c.service)
		if c.byHand != nil {
			c.byHand(w)
		}
		report := audited(w)
		assert.Equal(w.T, c.asked, exposuresOf(report, true))
		assert.Equal(w.T, c.unasked, exposuresOf(report, false))
		assert.Equal(w.T, len(c.unasked) > 0, report.Verdict == audit.NeedsAttention)
	})
}

func TestAuditNamesWhatOpenNodePortsReach(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, forOffice)
		rule := w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(30000, world.Everyone).Through(32767))
		in(w).expect(auditStrictly, 2, "node ports, with no load balancer in between; reaches default/web "+rule, "1 exposure that no Service asks for")
		in(w).expect("audit", 0, rule)
	})
}

func TestAuditCoversALoadBalancerOfTheUsers(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Lend("web", awssim.Network, 443, awssim.TargetGroup{Name: "edge", TargetType: "instance"}, w.UserGroup("edge", world.Everyone))
		serve(w, world.Annotate("target-groups", "443=edge"))
		report := audited(w)
		assert.Equal(w.T, audit.Clean, report.Verdict)
		assert.Equal(w.T, []audit.ExposureKind{audit.OfBalancer}, exposuresOf(report, true))
		for _, rule := range w.Sim.Rules(w.Cluster.NodeSecurityGroup) {
			assert.Equal(w.T, rule.Tags[world.OwnerTag] != "", slices.Contains(auditedRules(report)[rule.ID].Services, "default/web"), rule)
		}
		limitNamespace(w, "AllowPublic = false")
		in(w).expect(auditStrictly, 2, "default/web violates AllowPublic")
	})
}

func limitNamespace(w *world.World, lines string) {
	cfg, err := config.Parse("cloud.conf", []byte("[Policy \"tenants\"]\nNamespaces = default\n"+lines))
	require.NoError(w.T, err)
	w.Config.Policies = cfg.Policies
}

func TestAuditFindsViolationsInWhatIsAskedAndInWhatIsLive(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		internal := world.Annotate("internal", "true")
		serve(w, kind)
		w.Start()
		w.Create("good", kind, internal, forOffice)
		w.Create("edited", kind, forOffice)
		w.Create("widened", kind, internal, forOffice)
		w.Stop()
		w.Edit("edited", internal)
		w.Create("new", kind, forOffice)
		w.Sim.AddRule(w.OwnGroup("widened").ID, awssim.TCP(443, world.Partner))
		limitNamespace(w, "AllowPublic = false\nAllowedSourceRanges = "+world.Office)

		var found []string
		for _, v := range audited(w).Violations {
			found = append(found, fmt.Sprint(v.Service, " ", v.Section, " ", v.Key, " ", v.Live))
		}
		assert.Equal(w.T, []string{
			"default/edited tenants AllowPublic true", "default/new tenants AllowPublic false", "default/web tenants AllowPublic true",
			"default/web tenants AllowedSourceRanges true", "default/widened tenants AllowedSourceRanges true",
		}, found)
		in(w).expect(auditStrictly, 2, `default/new violates AllowPublic of the tenant policy [Policy "tenants"], and has no load balancer`)
	})
}

func TestAuditListsPausesAndQuotasWithoutAskingForAPerson(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, forOffice)
		w.Sim.Tag(w.Balancer("web").Name, awssim.Tags{"aws-ccm/paused": "true"})
		w.Sim.Quotas.ClassicBalancers = 1
		for port := range int32(46) {
			w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(1000+port, "10.0.0.0/8"))
		}
		assert.Equal(w.T, []audit.Quota{
			{Name: quota.ClassicBalancers, Used: 1, Limit: 1},
			{Name: quota.RulesPerGroup, Group: w.Cluster.NodeSecurityGroup, Used: 48, Limit: 60, Assumed: true},
		}, audited(w).Quotas)
		in(w).expect(auditStrictly, 0, "Paused default/web: load balancer", "classic load balancers: 1 of 1")
	})
}

func TestAuditIsNeverCleanAfterAFailedRead(t *testing.T) {
	world.Run(t, func(w *world.World) {
		list := w.Sim.AddPrefixList(awssim.PrefixList{Name: "office", CIDRs: []string{world.Office}})
		w.Sim.AddRule(w.Cluster.NodeSecurityGroup, awssim.TCP(22, list))
		servePods(w, world.ToPods, forOffice)
		w.Sim.ResetCalls()
		in(w).expect(auditStrictly, 0)

		for i, call := range w.Sim.Calls() {
			seen := 0
			same := func(other awssim.Call) bool { return other.Operation() == call.Operation() }
			before := len(slices.DeleteFunc(w.Sim.Calls()[:i], func(other awssim.Call) bool { return !same(other) }))
			remove := w.Sim.Before(func(other awssim.Call) string {
				if same(other) {
					if seen++; seen > before {
						return "AccessDenied"
					}
				}
				return ""
			})
			result := in(w).run("audit")
			assert.Equal(w.T, 1, result.code, "%s:\n%s", call, result.text)
			assert.NotContains(w.T, result.text, "nothing needs attention")
			remove()
		}
		forbid(w, "list", "pods")
		in(w).expect(auditStrictly, 1, "INCOMPLETE", "default/web: for pod targets, this command needs the right to list pods")
	})
}

func TestAuditMakesNoCallForEachService(t *testing.T) {
	world.Run(t, func(w *world.World) {
		node := w.AddNode()
		callsAfter := func(first, last int) awssim.Counts {
			w.Start()
			w.Together(func() {
				for i := first; i <= last; i++ {
					name := func(kind string) string { return fmt.Sprint(kind, i) }
					w.Create(name("classic"), world.Groups(w.UserGroup(name("own"), world.Office)))
					w.Create(name("nlb"), world.NLB)
					w.AddPod(name("pods"), name("pod"), world.On(node))
					w.Create(name("pods"), nlbToPods)
					w.Lend(name("bound"), awssim.Network, 443, awssim.TargetGroup{Name: name("edge"), TargetType: "instance"}, w.UserGroup(name("edge"), world.Office))
					w.Create(name("bound"), world.Annotate("target-groups", "443="+name("edge")))
				}
			})
			w.Stop()
			w.Sim.ResetCalls()
			in(w).expect(auditStrictly, 0, fmt.Sprintf("Audit of %d Services", 4*last))
			return w.Sim.Counts()
		}
		few := callsAfter(1, 1)
		assert.Equal(w.T, few, callsAfter(2, 6))
	})
}

func TestAuditKnowsTheNodeRulesOfARollback(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Config.PrepareRollback = true
		serve(w, world.NLB)
		report := audited(w)
		assert.Contains(w.T, exposuresOf(report, true), audit.OfNodePorts)
		assert.Equal(w.T, audit.Clean, report.Verdict)
	})
}

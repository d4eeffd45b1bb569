package audit

import (
	"fmt"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// Render puts the long list of rules first, so that what needs a person stays on the screen.
func (r *Report) Render(page *output.Page) {
	page.Line(page.Paint(output.Faint, r.Cluster.String()))
	section(page, "Security groups", r.Groups)
	section(page, "Open to the world, as Services ask", model.Where(r.Exposures, func(e Exposure) bool { return e.Asked }))
	section(page, "Retained for the next Service of their name. To give up an address for good, run its commands in order", r.Retained)
	section(page, "Paused", r.Paused)
	section(page, "Quotas that are nearly full", r.Quotas)
	section(page, "Open to the world, and no Service asks for it", model.Where(r.Exposures, func(e Exposure) bool { return !e.Asked }))
	section(page, "Policy violations", r.Violations)
	section(page, "Left over. Make sure that no client uses them, and run the commands in order", r.Leftovers)
	section(page, "Could not be read", r.Failures)
	page.Line()
	page.Wrap("", output.Bold, r.conclusion())
}

type entry interface{ render(*output.Page) }

func section[Entry entry](page *output.Page, title string, entries []Entry) {
	if len(entries) == 0 {
		return
	}
	page.Line()
	page.Line(page.Paint(output.Bold, title))
	for _, each := range entries {
		each.render(page)
	}
}

func (r *Report) conclusion() string {
	s := r.Summary
	scope := fmt.Sprintf("Audit of %s and %s", output.Count(s.Services, "Service"), output.Count(s.Rules, "rule"))
	found := fmt.Sprintf("%s that no Service asks for, %s, %s",
		output.Count(s.Unasked, "exposure"), output.Count(s.Violations, "violation"), output.Count(s.Leftovers, "leftover"))
	switch r.Verdict {
	case Clean:
		return scope + ": nothing needs attention."
	case Incomplete:
		return fmt.Sprintf("%s is INCOMPLETE, because %s failed. The rest shows %s.", scope, output.Count(len(r.Failures), "read"), found)
	default:
		return fmt.Sprintf("%s: %s.", scope, found)
	}
}

func (g Group) render(page *output.Page) {
	var on []string
	if g.OnNodes {
		on = append(on, "Nodes")
	}
	if g.OnPods {
		on = append(on, "pods")
	}
	if len(g.LoadBalancers) == 1 {
		on = append(on, "load balancer "+g.LoadBalancers[0])
	} else if len(g.LoadBalancers) > 1 {
		on = append(on, output.Count(len(g.LoadBalancers), "load balancer"))
	}
	place := "on no Node or load balancer"
	if len(on) > 0 {
		place = "on " + strings.Join(on, " and ")
	}
	page.Wrap("  ", output.Cyan, fmt.Sprintf("%s (%s), %s, %s", g.ID, g.Name, g.Owner, place))
	for _, rule := range g.Rules {
		page.Line("    ", page.Paint(output.Plain, fmt.Sprintf("%s  %s  %s", rule.ID, output.Pad(rule.words(), trafficWidth), rule.Owner)))
		page.Wrap("      ", output.Faint, rule.why())
	}
}

// trafficWidth fits a port range from a group.
const trafficWidth = 41

func (t Traffic) words() string {
	ports := sg.Rule{Protocol: t.Protocol, From: t.FromPort, To: t.ToPort}.String()
	ports, _, _ = strings.Cut(ports, " from ")
	if t.Egress {
		return ports + " to " + t.Peer
	}
	return ports + " from " + t.Peer
}

var purposes = map[Purpose]string{
	ForClients:   "lets clients in",
	ForTargets:   "lets load balancers reach their targets",
	ForPathMTU:   "lets path MTU discovery work",
	BetweenNodes: "lets the cluster's Nodes and pods reach each other",
	Outbound:     "lets traffic out",
	ForRetained:  "is there for a retained load balancer",
	ForLeftover:  "is left over, and no Service needs it",
	Unused:       "is no longer needed, and the controller's garbage collector will revoke it",
	Bypass:       "opens node ports without a load balancer, and no Service needs it",
	NotNeeded:    "is needed by no Service",
}

func (r Rule) why() string {
	text := purposes[r.Purpose]
	if len(r.Services) > 0 {
		text += ", for " + strings.Join(r.Services, ", ")
	}
	if r.Description != "" && r.Owner == Foreign {
		text += fmt.Sprintf("; described as %q", r.Description)
	}
	return text
}

func (e Exposure) render(page *output.Page) {
	balancer := fmt.Sprintf("%s load balancer %s", model.Scheme(!e.Public), e.LoadBalancer)
	text := map[ExposureKind]string{
		OfBalancer:  balancer,
		OfGroupless: balancer + ", which has no security groups",
		OfNodePorts: "node ports, with no load balancer in between",
		OfHosts:     "Nodes or pods, with no load balancer in between",
	}[e.Kind]
	if len(e.Services) > 0 {
		text += "; reaches " + output.Some(e.Services)
	}
	style := output.Red
	if e.Asked {
		style = output.Plain
	}
	page.Wrap("  ", style, text)
	if e.Rule == nil {
		page.Wrap("    ", output.Plain, "its targets do not see the clients' addresses, so no rule keeps anyone out")
		return
	}
	page.Wrap("    ", output.Plain, fmt.Sprintf("%s (%s) in %s, %s", e.Rule.ID, e.Rule.words(), e.Rule.Group, e.Rule.Owner))
}

func (v Violation) render(page *output.Page) {
	state := "has no load balancer"
	if v.Live {
		state = "has a load balancer"
	}
	page.Wrap("  ", output.Red, fmt.Sprintf("%s violates %s of the tenant policy [Policy %q], and %s", v.Service, v.Key, v.Section, state))
	page.Wrap("    ", output.Plain, v.Message)
}

func (l Leftover) render(page *output.Page) {
	text := fmt.Sprintf("%s %s, made by %s", l.Subject, l.Name, l.MadeBy)
	if l.Service != "" {
		text += " for " + l.Service
	}
	page.Wrap("  ", output.Yellow, text)
	if len(l.BlockedBy) > 0 {
		page.Wrap("    ", output.Plain, "AWS refuses to delete it while these rules name it: "+strings.Join(l.BlockedBy, ", "))
	}
	page.Line("    ", page.Paint(output.Plain, l.Command))
}

func (r Retained) render(page *output.Page) {
	page.Wrap("  ", output.Plain, fmt.Sprintf("load balancer %s (%s) for %s", r.Name, r.Hostname, r.Service))
	for _, command := range r.Commands {
		page.Line("    ", page.Paint(output.Plain, command))
	}
}

func (p Pause) render(page *output.Page) { page.Wrap("  ", output.Plain, p.Service+": "+p.Message) }

func (q Quota) render(page *output.Page) {
	text := fmt.Sprintf("%s: %d of %d", strings.ReplaceAll(string(q.Name), "_", " "), q.Used, q.Limit)
	if q.Group != "" {
		text += " in " + q.Group
	}
	if q.Assumed {
		text += ", by AWS's default"
	}
	page.Wrap("  ", output.Yellow, text)
}

func (f Failure) render(page *output.Page) {
	page.Wrap("  ", output.Red, strings.TrimPrefix(f.Service+": "+f.Message, ": "))
}

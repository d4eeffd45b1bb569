package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/subnets"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// withFix reports an error of the controller's, whose text ends with the way out after a semicolon.
func (c *checker) withFix(status Status, about string, err error) {
	message, fix, _ := strings.Cut(err.Error(), "; ")
	c.problem(status, about+": "+message, fix)
}

func (c *checker) checkSubnets(ctx context.Context) {
	view, err := subnets.NewCatalog(c.AWS.EC2, c.Cluster).Read(ctx, snapshot.Cached)
	if err != nil {
		c.readFailed(err)
		return
	}
	c.subnets = &view
	// A private cluster does without public subnets.
	c.checkDiscovery("internet-facing load balancers", false, Warning)
	c.checkDiscovery("internal load balancers", true, c.ifNoBalancer())
}

func (c *checker) checkDiscovery(kind string, internal bool, ifNone Status) {
	found, err := c.subnets.Discover(internal)
	if err != nil {
		c.withFix(ifNone, kind, err)
		return
	}
	uncovered := sets.New[string]()
	_, machines := c.machines()
	for _, machine := range machines {
		uncovered.Insert(machine.Zone)
	}
	var ids []string
	for _, subnet := range found {
		ids = append(ids, subnet.ID)
		uncovered.Delete(subnet.Zone)
	}
	c.note(OK, "%s go in %s", kind, strings.Join(ids, ", "))
	for _, zone := range sets.List(uncovered) {
		why, fix := c.subnets.WhyNone(zone, internal)
		c.problem(Warning, fmt.Sprintf("%s get no subnet in %s, so the Nodes there get no traffic: %s", kind, zone, why), fix)
	}
}

func (c *checker) checkNodeSecurityGroups(ctx context.Context) {
	names, machines := c.machines()
	var attached []string
	for _, machine := range machines {
		attached = append(attached, machine.Groups...)
	}
	var err error
	if c.firewall, err = c.groups.Read(ctx, snapshot.Cached, attached...); err != nil {
		c.readFailed(err)
		return
	}
	switch picker, err := c.firewall.NodeSecurityGroupPicker(c.Config); {
	case c.Config.DisableSecurityGroupIngress:
		c.note(Unchecked, "DisableSecurityGroupIngress is set, so you must add the node rules yourself")
	case err != nil:
		c.note(Unchecked, "NodeSecurityGroup does not name a usable security group")
	case len(machines) == 0:
		c.note(Unchecked, "no Node has an instance")
	default:
		byGroup := map[string][]string{}
		for i, machine := range machines {
			best := append(picker.Candidates(machine.Groups), "")[0]
			byGroup[best] = append(byGroup[best], names[i])
		}
		c.reportNodeSecurityGroups(byGroup)
	}
}

// reportNodeSecurityGroups takes the Nodes by the group that gets their rules, which is "" if none does.
func (c *checker) reportNodeSecurityGroups(byGroup map[string][]string) {
	ifUnclear := Failed
	if c.Config.RequireLoadBalancerClass && len(c.nodeServices()) == 0 {
		ifUnclear = Warning // the Nodes may never be this controller's targets
	}
	for _, id := range slices.Sorted(maps.Keys(byGroup)) {
		if id == "" {
			c.problem(ifUnclear, "it is not clear which security group should admit load balancers to these Nodes: "+output.Some(byGroup[id]),
				"tag one of their security groups "+cluster.TagPrefix+c.Cluster.ID+", or set NodeSecurityGroup in the cloud-config")
			continue
		}
		c.nodeSecurityGroups = append(c.nodeSecurityGroups, id)
		c.note(OK, "%s gets the node rules for %s", c.firewall.Group(id), output.Count(len(byGroup[id]), "Node"))
	}
}

// nodeServices returns those whose targets are instances.
func (c *checker) nodeServices() []*v1.Service {
	return model.Where(c.Services, func(s *v1.Service) bool { return c.nodePortsInUse(s) > 0 })
}

func (c *checker) namesClusterGroup() bool {
	return !slices.Contains([]string{"", config.ClusterGroupAuto, config.ClusterGroupNone}, c.Config.ClusterSecurityGroup)
}

func (c *checker) checkNamedGroups(context.Context) {
	named := map[string][]string{
		"DefaultSecurityGroups": c.Config.DefaultSecurityGroups, "ElbSecurityGroup": {c.Config.ElbSecurityGroup}, "NodeSecurityGroup": {c.Config.NodeSecurityGroup},
	}
	if c.namesClusterGroup() {
		named["ClusterSecurityGroup"] = []string{c.Config.ClusterSecurityGroup}
	}
	maps.DeleteFunc(named, func(_ string, references []string) bool { return len(references) == 0 || references[0] == "" })
	if len(named) == 0 {
		c.note(OK, "the cloud-config names no security groups")
	} else if c.firewall == nil {
		c.note(Unchecked, "the security groups could not be read")
		return
	}
	for _, key := range slices.Sorted(maps.Keys(named)) {
		for _, reference := range named[key] {
			if group, err := c.firewall.Resolve(reference); err != nil {
				c.withFix(Failed, key, err)
			} else {
				c.note(OK, "%s: %s", key, group)
			}
		}
	}
}

func (c *checker) checkServices(context.Context) {
	before := len(c.report.Results)
	for _, service := range c.Services {
		c.checkService(service)
	}
	switch {
	case len(c.Services) == 0:
		c.note(OK, "no Service asks for a load balancer yet")
	case c.firewall == nil || c.subnets == nil:
		c.note(Unchecked, "the security groups and subnets that Services name could not be read")
	case len(c.report.Results) == before:
		c.note(OK, "the annotations of %s are valid, and the security groups and subnets that they name exist", output.Count(len(c.Services), "Service"))
	}
}

func (c *checker) checkService(service *v1.Service) {
	asked, err := spec.Parse(service, c.Config)
	name := asked.ServiceName()
	if err != nil {
		c.problem(Failed, name+": "+err.Error(), "correct the Service, which is held until then")
	}
	for _, warning := range asked.Warnings {
		c.problem(Warning, name+": "+warning, "correct the Service; docs/reference/annotations.md lists the annotations")
	}
	if c.firewall == nil || c.subnets == nil {
		return
	}
	groups := slices.Concat(asked.Groups, asked.ExtraGroups)
	for _, source := range asked.Sources {
		if source.Group != "" {
			groups = append(groups, source.Group)
		}
	}
	for _, group := range groups {
		if _, err := c.firewall.Resolve(string(group)); err != nil {
			c.withFix(Failed, name, err)
		}
	}
	if _, err := c.subnets.Resolve(asked.Subnets); err != nil {
		c.withFix(Failed, name, err)
	}
	if c.Config.RequireDefaultSecurityGroups {
		c.checkOnlyDefaults(name, slices.Concat(asked.Groups, asked.ExtraGroups))
	}
}

// checkOnlyDefaults passes over groups that cannot be resolved, which are reported already.
func (c *checker) checkOnlyDefaults(service string, named []sg.Group) {
	allowed := sets.New[string]()
	for _, reference := range c.Config.DefaultSecurityGroups {
		group, err := c.firewall.Resolve(reference)
		if err != nil {
			return
		}
		allowed.Insert(group.ID)
	}
	for _, reference := range named {
		if group, err := c.firewall.Resolve(string(reference)); err == nil && !allowed.Has(group.ID) {
			c.problem(Failed, fmt.Sprintf("%s: security group %s is not among the DefaultSecurityGroups, and RequireDefaultSecurityGroups allows no other", service, group),
				"remove it from the Service's annotations; the Service is held until then")
		}
	}
}

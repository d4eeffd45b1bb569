package rollback

import (
	"fmt"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/cloudprovideraws"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var (
	set        = world.Annotate
	officeOnly = world.Ranges(world.Office)
)

// A cluster is a world that either controller can run.
type cluster struct {
	*world.World
	old cloudprovideraws.Controller
}

// newCluster has two Nodes.
func newCluster(w *world.World) *cluster {
	w.AddNode()
	w.AddNode()
	return &cluster{w, cloudprovideraws.Controller{T: w.T, Sim: w.Sim, Cluster: w.Cluster, ManagedNLBGroups: true}}
}

// A layout sets up both controllers, and returns the options of a Service that only the office can reach.
type layout func(*cluster) world.Option

func classic(*cluster) world.Option    { return officeOnly }
func managedNLB(*cluster) world.Option { return world.With(world.NLB, officeOnly) }

func bareNLB(c *cluster) world.Option {
	c.Config.NLBSecurityGroupMode, c.old.ManagedNLBGroups = config.NLBGroupsNone, false
	return managedNLB(c)
}

func userClassic(c *cluster) world.Option { return world.Groups(c.officeGroup()) }
func userNLB(c *cluster) world.Option     { return world.With(managedNLB(c), userClassic(c)) }

func elbSecurityGroup(c *cluster) world.Option {
	c.Config.ElbSecurityGroup, c.old.ElbSecurityGroup = c.officeGroup(), c.officeGroup()
	return world.Classic
}

func (c *cluster) officeGroup() string {
	if group, exists := c.Sim.Group("office"); exists {
		return group.ID
	}
	return c.Sim.AddGroup(awssim.Group{Name: "office", Rules: []awssim.Rule{awssim.TCP(80, world.Office).Through(443)}})
}

func (l layout) with(options ...world.Option) layout {
	return func(c *cluster) world.Option { return world.With(l(c), world.With(options...)) }
}

func (l layout) configured(change func(*cluster)) layout {
	return func(c *cluster) world.Option {
		change(c)
		return l(c)
	}
}

func sharedProbe(c *cluster) { c.Config.SharedHealthProbe, c.old.SharedProbe = true, true }
func unshared(c *cluster)    { c.Config.SharedBackendSecurityGroup = false }

var (
	generated = map[string]layout{"Classic": classic, "NLB with a managed group": managedNLB, "NLB without groups": bareNLB}
	layouts   = map[string]layout{
		"Classic": classic, "NLB with a managed group": managedNLB, "NLB without groups": bareNLB,
		"Classic with a user's group": userClassic, "NLB with a user's group": userNLB, "Classic with ElbSecurityGroup": elbSecurityGroup,
	}
)

// serve starts the controller as usual, and gives it the Service "web".
func (c *cluster) serve(l layout) {
	option := l(c)
	c.Start()
	c.Create("web", option)
}

// restart sets the key, and lets the controller converge.
func (c *cluster) restart(prepare bool) {
	c.Config.PrepareRollback = prepare
	c.Start()
	c.Resync()
}

// guard keeps a Service open to the office and closed to strangers, on its node ports too, after every write.
func (c *cluster) guard(name string) (stop func()) {
	ports, node := c.Service(name).Spec.Ports, c.ByHand(name).Targets()[0]
	serving, refusing := c.KeepServing(name, world.InOffice), c.KeepRefusing(name, world.Stranger)
	direct := c.AfterEachWrite(func() error {
		for _, port := range ports {
			if c.Sim.ReachesDirectly(node, awssim.Flow{From: world.Stranger, Port: port.NodePort, Protocol: string(port.Protocol)}).OK() {
				return fmt.Errorf("a stranger reaches node port %d", port.NodePort)
			}
		}
		return nil
	})
	return func() { serving(); refusing(); direct() }
}

// firewall lists every group, rule, description and attachment, by name, so that two accounts can be compared.
func (c *cluster) firewall() (lines []string) {
	var names []string
	for _, group := range c.Sim.Groups() {
		names = append(names, group.ID, group.Name)
	}
	byName := strings.NewReplacer(names...)
	for _, group := range c.Sim.Groups() {
		lines = append(lines, fmt.Sprintf("group %s %q", group.Name, group.Description))
		for _, rule := range group.Rules {
			lines = append(lines, fmt.Sprintf("%s: %s %q", group.Name, byName.Replace(rule.String()), rule.Description))
		}
	}
	for _, b := range c.Sim.Balancers() {
		lines = append(lines, b.Name+" has "+byName.Replace(strings.Join(b.Groups, " ")))
	}
	return slices.Sorted(slices.Values(lines))
}

// requireAsCloudProviderAWSMakesIt has cloud-provider-aws provision the Services in a fresh account, and compares the two.
func (c *cluster) requireAsCloudProviderAWSMakesIt(names ...string) {
	c.T.Helper()
	sim := awssim.ForTest(c.T)
	twin := &cluster{World: &world.World{Sim: sim}, old: c.old}
	twin.old.Sim, twin.old.Cluster = sim, sim.AddKopsCluster(world.ClusterID)
	twin.old.Cluster.AddNode()
	if _, exists := c.Sim.Group("office"); exists {
		twin.officeGroup()
	}
	if c.old.ElbSecurityGroup != "" {
		twin.old.ElbSecurityGroup = twin.officeGroup()
	}
	if _, exists := c.Sim.Group("pool"); exists {
		twin.old.Cluster.AddNode(twin.addPoolGroup())
	}
	for _, name := range names {
		c.requireInSync(name)
		service := c.Service(name)
		if service.Annotations[world.Prefix+"security-groups"] != "" {
			world.Groups(twin.officeGroup())(service)
		}
		twin.old.Provision(service)
	}
	require.Equal(c.T, twin.firewall(), c.firewall())
}

func (c *cluster) addPoolGroup() string {
	return c.Sim.AddGroup(awssim.Group{Name: "pool", Tags: c.old.Cluster.Tags()})
}

func (c *cluster) requireInSync(name string) {
	c.T.Helper()
	reason := "InSync"
	if c.Config.PrepareRollback {
		reason = "PreparedForRollback"
	}
	require.Equal(c.T, reason, c.Condition(name).Reason, "Events: %v", c.Events(name))
}

// deleteUnderCloudProviderAWS deletes the Service "web". It returns why the deletion would hang, if it would.
func (c *cluster) deleteUnderCloudProviderAWS() (err error) {
	c.Edit("web", func(s *v1.Service) {
		s.DeletionTimestamp = new(metav1.Now())
		err = c.old.Delete(s)
	})
	return err
}

// killAfter kills the controller at one of the writes to come, and reports whether it got that far.
func (c *cluster) killAfter(write int, run func()) (killed bool) {
	last := c.Sim.WriteCount() + write
	defer c.Sim.After(func(call awssim.Call) {
		if call.Write && c.Sim.WriteCount() >= last {
			c.Kill()
		}
	})()
	run()
	return c.Sim.WriteCount() >= last
}

package cli_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	k8stesting "k8s.io/client-go/testing"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/preview"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestPlanShowsAPendingBalancerAndThenNoChanges(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		node, office := w.AddNode(), w.UserGroup("office", world.Office)
		w.Create("web", kind, world.Groups("office"))
		text := in(w).expect("plan --detailed-exitcode", 2, "default/web gets a load balancer", "Strategy user-owned", "+ attached group "+office, "+ target "+node.ID)
		assert.NotContains(w.T, text, "\x1b", "colour is for terminals")
		in(w).expect("plan web", 0, "1 to create")

		w.Start()
		in(w).expect("plan --detailed-exitcode", 0, "No changes. Services: 1 unchanged.")
	})
}

func TestPlanCountsSharedChangesOnce(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.AddNode()
		w.Create("a")
		alone := decode[preview.Report](w, "plan").Summary.Add
		w.Create("b")
		const backendGroupAndNodeRule = 2
		assert.Equal(t, 2*alone-backendGroupAndNodeRule, decode[preview.Report](w, "plan").Summary.Add)
		in(w).expect("plan", 0, "from <backend> # shared with default/a")
	})
}

func TestPlanTellsDriftFromWhatIsForeign(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, world.Ranges(world.Office))
		manual := w.Sim.AddRule(w.OwnGroup("web").ID, awssim.TCP(443, world.Partner))
		in(w).expect("plan --detailed-exitcode", 0, "= rule "+manual+" (tcp 443 from 192.0.2.0/24) # foreign", "warning:")

		revokeOurs(w, w.OwnGroup("web").ID)
		in(w).expect("plan --detailed-exitcode", 2, "+ rule tcp 443 from 198.51.100.0/24 # repairs drift")

		w.Edit("web", world.Annotate("sync-policy", "strict"))
		in(w).expect("plan", 0, "- rule "+manual, "foreign, under the strict policy")
	})
}

func TestPlanCorrectsTheHabitsOfKubectl(t *testing.T) {
	world.Run(t, func(w *world.World) {
		in(w).expect("plan -n team-a", 0, "the plan covers every namespace")
		in(w).expect("plan web.yaml", 1, "with -f")
	})
}

func TestPlanPreviewsAnAdoption(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, world.Ranges(world.Office))
		group := w.OwnGroup("web")
		disown(w, "web")
		in(w).expect("plan --detailed-exitcode", 2, "default/web will be adopted", "> security group "+group.ID, "> rule "+group.Rules[0].ID)
		in(w).expect("explain web", 0, group.Rules[0].ID+" inherited")

		office := w.UserGroup("office", world.Office)
		w.Config.DefaultSecurityGroups = []string{office}
		in(w).expect("plan --detailed-exitcode", 1, "is held", "With consent, it would do this:", "+ attached group "+office)
	})
}

func TestPlanOfAHeldServiceIsNoSuccess(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w)
		w.Edit("web", world.Groups("nowhere"))
		in(w).expect("plan --detailed-exitcode", 1, "default/web is held", `"nowhere" does not exist`, "The plan is incomplete.")

		node := w.AddNode()
		in(w).expect("plan", 0, "+ target "+node.ID)
		assert.Equal(t, "InvalidSecurityGroup", decode[preview.Report](w, "plan").Services[0].Findings[0].Reason)
	})
}

func TestPlanShowsWhatALeavingServiceLoses(t *testing.T) {
	for _, leave := range []func(*world.World){
		func(w *world.World) { w.Delete("web") },
		func(w *world.World) { w.Edit("web", func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeNodePort }) },
	} {
		world.RunOnBoth(t, func(w *world.World, kind world.Option) {
			serve(w, kind)
			leave(w)
			in(w).expect("plan --detailed-exitcode", 2, "loses its load balancer", "- load balancer "+w.Balancer("web").Name, "- security group "+w.OwnGroup("web").Name)
		})
	}
}

func TestPlanSkipsWhatIsNotTheControllers(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Create("classy", func(s *v1.Service) { s.Spec.LoadBalancerClass = new("example.com/lb") })
		w.Create("external", world.Annotate("type", "external"))
		w.Create("plain", func(s *v1.Service) { s.Spec.Type = v1.ServiceTypeClusterIP })
		assert.NotContains(t, in(w).expect("plan --detailed-exitcode", 0, "example.com/lb, leaves it to another controller", "2 skipped"), "plain")
		in(w).expect("plan plain", 0, "of type ClusterIP")
		in(w).expect("explain external", 1, "another controller")
	})
}

// hideServices empties the next few listings of Services.
func hideServices(w *world.World, times int) {
	w.Kube.PrependReactor("list", "services", func(k8stesting.Action) (bool, runtime.Object, error) {
		times--
		return times >= 0, &v1.ServiceList{}, nil
	})
}

func TestPlanListsOrphansButNotThoseOfAServiceMadeMeanwhile(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w)
		hideServices(w, 2)
		in(w).expect("plan --detailed-exitcode", 0, "Orphans", "aws elb delete-load-balancer --load-balancer-name "+w.Balancer("web").Name)
		hideServices(w, 1)
		assert.Empty(t, decode[preview.Report](w, "plan").Orphans)
	})
}

func TestPlanShowsTheSweep(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w)
		w.Sim.DeleteBalancer(w.Balancer("web").Name)
		assert.Empty(t, decode[preview.Report](w, "plan").Sweep, "the new balancer will use it all")
		hideServices(w, 2)
		in(w).expect("plan --detailed-exitcode", 2, "No longer used", "- node rule", "- security group k8s-backend-test")
	})
}

func TestPlanNamesAMissingPermission(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w)
		for _, action := range []string{"ec2:DescribeSecurityGroupRules", "ec2:DescribeInstances", "elasticloadbalancing:DescribeTags"} {
			w.Sim.SetFaults(awssim.Faults{Deny: []string{action}})
			assert.NotContains(t, in(w).expect("plan", 1, "IAM does not allow "+action), "No changes")
		}
		w.Kube.PrependReactor("list", "nodes", func(k8stesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("forbidden") })
		in(w).expect("plan", 1, "listing Nodes: forbidden")
	})
}

func manifest(name, spec string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Service\nmetadata: {name: %s}\nspec: {type: LoadBalancer, ports: [{port: 443}], %s}\n", name, spec)
}

func TestPlanOfAManifestForALiveService(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, world.Ranges(world.Office), world.Local)
		const command, local = "plan -f - --detailed-exitcode", "externalTrafficPolicy: Local, "
		shell{World: w, stdin: manifest("web", local+"loadBalancerSourceRanges: [198.51.100.0/24]")}.expect(command, 0, "needs no change")
		shell{World: w, stdin: manifest("web", local)}.expect(command, 2,
			"+ rule tcp 443 from 0.0.0.0/0", "(tcp 443 from 198.51.100.0/24)", "drops spec.loadBalancerSourceRanges")
	})
}

func TestPlanOfNewManifests(t *testing.T) {
	world.Run(t, func(w *world.World) {
		serve(w, world.Ports(), world.AddPort(v1.ProtocolTCP, 443, 30000))
		stdin := strings.Join([]string{
			"# only a comment\n", "apiVersion: apps/v1\nkind: Deployment\n", manifest("one", ""),
			`{"kind": "List", "items": [{"apiVersion": "v1", "kind": "Service", "metadata": {"name": "two", "namespace": "own"}, "spec": {"type": "LoadBalancer", "ports": [{"port": 80}]}}]}`,
		}, "---\n")
		text := shell{World: w, stdin: stdin}.expect("plan -f - -n shop --detailed-exitcode", 2,
			"shop/one gets a load balancer", "30001 stands for that of port 443", "own/two gets a load balancer", "TCP 80 to TCP 30002")
		assert.NotContains(t, text, "default/web")
	})
}

func TestPlanOfAFolder(t *testing.T) {
	folder := func(files map[string]string) string {
		root := t.TempDir()
		for name, text := range files {
			path := filepath.Join(root, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		}
		return root
	}
	one := manifest("one", "")
	world.Run(t, func(w *world.World) {
		w.AddNode()
		root := folder(map[string]string{
			"one.yaml": one, "deep/two.yml": manifest("two", ""), ".git/hidden.yaml": manifest("hidden", ""),
			"README.md": "a: b: c", "patch.json": `[{"op": "remove", "path": "/spec"}]`,
		})
		in(w).expect("plan --detailed-exitcode -f "+root+" -f "+filepath.Join(root, "one.yaml"), 2,
			"default/one gets a load balancer", "default/two gets a load balancer", "2 to create")

		for complaint, files := range map[string]map[string]string{
			"the folder has no .yaml":                    {"README.md": ""},
			"there is no Service in":                     {"map.yaml": "kind: ConfigMap"},
			"b.yaml: Service default/one is given twice": {"a.yaml": one, "b.yaml": one},
			"looks like a template":                      {"a.yaml": one, "b.yaml": "{{- if .Values.on }}\nkind: Service\n{{- end }}\n"},
			"kubectl kustomize":                          {"a.yaml": one, "kustomization.yaml": "namespace: shop"},
		} {
			in(w).expect("plan -f "+folder(files), 1, complaint)
		}
	})
}

func TestBadInputIsNamed(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Create("website")
		for stdin, complaint := range map[string]string{
			manifest("web", "loadBalancerSourceRange: []"): `unknown field "spec.loadBalancerSourceRange"`,
			manifest(`""`, ""): "has no name",
			strings.Repeat(manifest("web", "")+"---\n", 2): "given twice",
			"kind: ConfigMap": "there is no Service in -",
			"just words":      "document 1: the document is not a Kubernetes object",
		} {
			shell{World: w, stdin: stdin}.expect("plan -f -", 1, complaint)
		}
		for line, complaint := range map[string]string{
			"plan -f /no/such/file":               "no such file",
			"plan websit":                         "did you mean default/website?",
			"plan shop/website":                   "did you mean default/website?",
			"plan a/b/c":                          "give namespace/name",
			"plan -o yaml":                        "text and json",
			"explain":                             "takes one Service",
			"explain website --from example.com":  "is not an IP address",
			"explain website --from=":             "is not an IP address",
			"explain website --from sg-0123":      "is not in vpc-",
			"explain website --detailed-exitcode": "needs --from",
		} {
			in(w).expect(line, 1, complaint)
		}
	})
}

type brokenWriter struct{ err error }

func (w brokenWriter) Write([]byte) (int, error) { return 0, w.err }

func TestAClosedPipeIsNoFailureButAFullDiskIs(t *testing.T) {
	world.Run(t, func(w *world.World) {
		w.Create("web")
		require.Equal(t, outcome{code: 2}, shell{World: w, stdout: brokenWriter{syscall.EPIPE}}.run("plan --detailed-exitcode"))
		shell{World: w, stdout: brokenWriter{syscall.ENOSPC}}.expect("plan -o json", 1, "no space left")
	})
}

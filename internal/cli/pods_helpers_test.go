package cli_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	k8stesting "k8s.io/client-go/testing"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/lbcsim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

var onPort8080 = world.With(world.ToPods, world.TargetPort("8080"))

// servePods gives the world two Nodes with a pod each, and a Service named web that has them as its targets.
func servePods(w *world.World, options ...world.Option) (nodes []awssim.Instance, addresses []string) {
	for i := range 2 {
		nodes = append(nodes, w.AddNode())
		addresses = append(addresses, w.AddPod("web", fmt.Sprintf("web-%d", i), world.On(nodes[i])))
	}
	start(w, options...)
	return nodes, addresses
}

// start has the controller set up web for the pods that there are.
func start(w *world.World, options ...world.Option) {
	w.Start()
	w.Create("web", onPort8080, world.With(options...))
	w.Stop()
}

func clusterGroup(w *world.World, name string) string {
	return w.Sim.AddGroup(awssim.Group{Name: name, Tags: awssim.Tags{"kubernetes.io/cluster/" + world.ClusterID: "owned"}})
}

func withOwnGroups(node awssim.Instance, groups ...string) world.Pod {
	return world.Pod{PodSpec: awssim.PodSpec{Network: awssim.BranchInterface, Instance: node.ID, Groups: groups}}
}

func onOverlay(node awssim.Instance) world.Pod {
	return world.Pod{PodSpec: awssim.PodSpec{Instance: node.ID}, Overlay: "192.168.7.7"}
}

// forbid has RBAC refuse one verb on a resource, and say so when it is asked.
func forbid(w *world.World, verb, resource string) {
	w.Kube.PrependReactor(verb, resource, func(action k8stesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no rule allows it"))
	})
	w.Kube.PrependReactor("create", reviews, func(action k8stesting.Action) (bool, runtime.Object, error) {
		review := action.(k8stesting.CreateAction).GetObject().(*authorizationv1.SelfSubjectAccessReview)
		asked := review.Spec.ResourceAttributes
		return asked.Verb == verb && strings.TrimSuffix(asked.Resource+"/"+asked.Subresource, "/") == resource, review, nil
	})
}

const reviews = "selfsubjectaccessreviews"

// allowTheRest answers the reviews that forbid does not, ahead of the fake's own reactor, which would store them.
func allowTheRest(w *world.World) {
	allow := &k8stesting.SimpleReactor{Verb: "create", Resource: reviews, Reaction: func(k8stesting.Action) (bool, runtime.Object, error) {
		return true, &authorizationv1.SelfSubjectAccessReview{Status: authorizationv1.SubjectAccessReviewStatus{Allowed: true}}, nil
	}}
	w.Kube.ReactionChain = slices.Insert(w.Kube.ReactionChain, len(w.Kube.ReactionChain)-1, k8stesting.Reactor(allow))
}

// leaveToLBC gives the world a Service named web with one pod, as the AWS Load Balancer Controller has set it up.
func leaveToLBC(w *world.World) lbcsim.Made {
	w.Config.ReplaceLoadBalancerController = true
	w.AddPod("web", "web-0", world.On(w.AddNode()))
	w.Create("web", world.LBCClass, world.Annotate("nlb-target-type", "ip"), world.TargetPort("8080"))
	return w.ProvisionByLBC("web", lbcsim.Flags{})
}

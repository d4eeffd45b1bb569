// Package readiness answers the readiness gates of pods, once their load balancers find them healthy.
package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/endpoints"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/failure"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/observer"
)

const (
	workers = 4
	// poll costs no call: it looks at what the Services' reconciles have found.
	poll = time.Second
	// grace lets a Service that is applied just after its pods still have them wait.
	grace = 10 * time.Second
	// bindingPoll is how often a gate is looked at whose TargetGroupBinding is still there.
	bindingPoll = 10 * time.Second
)

// A Verdict is what one Service says of a pod.
type Verdict int

// The verdicts, each of which wins over those before it.
const (
	NotWanted Verdict = iota
	Healthy
	Waiting
)

// Balancers say how the Services' load balancers stand to a pod.
type Balancers interface {
	Verdict(service *v1.Service, pod types.UID) Verdict
}

// A Controller patches the status of pods, and of nothing else.
type Controller struct {
	kube      kubernetes.Interface
	observer  *observer.Observer
	balancers Balancers
	queue     workqueue.TypedRateLimitingInterface[cache.ObjectName]
}

// New returns a controller that must be run.
func New(kube kubernetes.Interface, o *observer.Observer, balancers Balancers) *Controller {
	return &Controller{kube: kube, observer: o, balancers: balancers, queue: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[cache.ObjectName](poll, time.Minute),
		workqueue.TypedRateLimitingQueueConfig[cache.ObjectName]{Name: "readiness-gates"},
	)}
}

// Check asks for a look at a pod's gates.
func (c *Controller) Check(pod *endpoints.Pod) { c.queue.Add(cache.MetaObjectToName(pod)) }

// Run works until ctx ends. Only the leader may run it.
func (c *Controller) Run(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.ShutDown)
	_ = c.observer.Pods.AwaitPods(ctx) // any pod may have a gate; the watch tells of a missing right, and keeps trying
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for c.next(ctx) {
			}
		})
	}
	running.Wait()
}

func (c *Controller) next(ctx context.Context) bool {
	key, shutDown := c.queue.Get()
	if shutDown || ctx.Err() != nil {
		return false
	}
	defer c.queue.Done(key)
	again, err := c.sync(ctx, key)
	if err != nil {
		failure.Log(klog.NewContext(ctx, klog.FromContext(ctx).WithValues("pod", key.String())), err, "Cannot answer the pod's readiness gate")
		c.queue.AddRateLimited(key)
		return true
	}
	if c.queue.Forget(key); again > 0 {
		c.queue.AddAfter(key, again)
	}
	return true
}

func (c *Controller) sync(ctx context.Context, key cache.ObjectName) (again time.Duration, _ error) {
	if err := c.observer.Pods.AwaitPods(ctx); err != nil {
		return 0, err
	}
	pod := c.observer.Pods.Pod(key.Namespace, key.Name)
	if pod == nil || !pod.ContainersReady || !pod.StoppingSince.IsZero() {
		return 0, nil
	}
	answer := c.answerFor(pod)
	for _, gate := range pod.PendingGates() {
		ours, err := c.isOurs(ctx, pod, gate)
		if ours && answer.Status != pod.Gates[gate] && answer.Reason != "" {
			answer.Type = gate
			err = c.setCondition(ctx, pod, answer)
		}
		switch {
		case err != nil:
			return 0, err
		case ours && answer.Status != v1.ConditionTrue:
			again = poll
		case !ours && c.observer.Config.ReplaceLoadBalancerController:
			again = cmp.Or(again, bindingPoll)
		}
	}
	return again, nil
}

// answerFor returns an empty condition while it is too early to say.
func (c *Controller) answerFor(pod *endpoints.Pod) v1.PodCondition {
	verdict, decidedBy := NotWanted, ""
	listing := c.observer.Pods.ServicesOf(pod)
	for _, service := range c.observer.Services.In(pod.Namespace) {
		selects := len(service.Spec.Selector) > 0 && labels.ValidatedSetSelector(service.Spec.Selector).Matches(labels.Set(pod.Labels))
		if !selects && !slices.Contains(listing, service.Name) {
			continue
		}
		if its := c.balancers.Verdict(service, pod.UID); its > verdict {
			verdict, decidedBy = its, service.Name
		}
	}
	switch {
	case verdict == Waiting:
		return v1.PodCondition{Status: v1.ConditionFalse, Reason: "AwaitingHealthCheck", Message: "The load balancer of Service " + decidedBy + " has not found the pod healthy yet. " +
			"If this lasts, check that the pod answers the load balancer's health check"}
	case verdict == Healthy:
		return v1.PodCondition{Status: v1.ConditionTrue, Reason: "Healthy", Message: "The pod is healthy in every target group that it belongs in"}
	case time.Since(pod.ReadySince) < grace:
		return v1.PodCondition{}
	default:
		return v1.PodCondition{Status: v1.ConditionTrue, Reason: "NotATarget", Message: "The pod does not belong in any target group, so there is no health check to wait for"}
	}
}

// isOurs includes a gate of the AWS Load Balancer Controller's whose target group we keep in its place, or whose binding is gone.
func (c *Controller) isOurs(ctx context.Context, pod *endpoints.Pod, gate v1.PodConditionType) (bool, error) {
	binding, ofLBC := strings.CutPrefix(string(gate), endpoints.LBCGatePrefix)
	if !ofLBC || !c.observer.Config.ReplaceLoadBalancerController {
		return !ofLBC, nil
	}
	if group := c.observer.Inventory.TargetGroup(binding); group != nil {
		namespace, name, _ := strings.Cut(group.Tags[model.LBCStackTag], "/")
		service := c.observer.Services.Named(namespace, name)
		if service != nil && c.observer.Remit.Wants(service) && c.observer.Rival(ctx, service) == nil {
			return true, nil
		}
	}
	bound, err := c.observer.LBC.HasBinding(ctx, pod.Namespace, binding)
	return !bound, err
}

func (c *Controller) setCondition(ctx context.Context, pod *endpoints.Pod, condition v1.PodCondition) error {
	condition.LastTransitionTime = metav1.Now()
	var edit struct {
		Metadata struct {
			UID types.UID `json:"uid"` // which keeps the patch off a new pod of the same name
		} `json:"metadata"`
		Status v1.PodStatus `json:"status"`
	}
	edit.Metadata.UID, edit.Status.Conditions = pod.UID, []v1.PodCondition{condition}
	body, err := json.Marshal(edit)
	if err != nil {
		return err
	}
	_, err = c.kube.CoreV1().Pods(pod.Namespace).Patch(ctx, pod.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, "status")
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("readiness gates need the right to patch pods/status: %w", err)
	default:
		return err
	}
}

package tagging

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awsclient"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
)

// Reasons of the Events on a Node.
const (
	reasonRestored = "InstanceTagsRestored"
	reasonFailed   = "InstanceTaggingFailed"
)

const maxRetries = 9

// A job is the work on one instance. Once err is set, the remaining steps skip it.
type job struct {
	instance string
	nodes    []*v1.Node // none if the Node was deleted
	departed *v1.Node
	drifted  bool

	remove tagSet
	add    bool
	err    error
}

// sync takes a batch through each step together. The annotation
// changes after the old tags go and before the new ones come, so it never forgets one.
func (c *Controller) sync(ctx context.Context, batch []string) {
	var jobs, additions []*job
	removals := map[string][]*job{}
	for _, instance := range batch {
		j := c.plan(instance)
		jobs = append(jobs, j)
		if len(j.remove) > 0 { // with no tags, DeleteTags deletes them all
			removals[j.remove.String()] = append(removals[j.remove.String()], j)
		}
	}
	for _, alike := range removals {
		c.call(ctx, alike, c.remover(alike[0].remove))
	}
	for _, j := range jobs {
		c.annotate(ctx, j)
		if j.add && j.err == nil {
			additions = append(additions, j)
		}
	}
	c.call(ctx, additions, c.addTags)
	for _, j := range jobs {
		c.label(ctx, j)
		c.finish(ctx, j)
	}
}

func (c *Controller) plan(instance string) *job {
	c.mu.Lock()
	j := &job{instance: instance, departed: c.departed[instance], drifted: c.drifted[instance], remove: tagSet{}}
	delete(c.departed, instance)
	delete(c.drifted, instance)
	delete(c.abandoned, instance)
	c.mu.Unlock()

	if j.departed != nil {
		maps.Copy(j.remove, appliedTo(j.departed))
		maps.Copy(j.remove, c.tags.without(j.remove))
	}
	objects, _ := c.nodes.GetIndexer().ByIndex(instanceIndex, instance) // fails only for an unknown index
	for _, object := range objects {
		node, _ := nodeAndInstance(object)
		j.nodes = append(j.nodes, node)
		j.add = j.add || j.drifted || !c.labelled(node)
		maps.Copy(j.remove, appliedTo(node))
		j.remove = j.remove.without(c.tags)
	}
	return j
}

// call makes one call for all the jobs. One bad instance fails such a call, so then each is tried alone.
func (c *Controller) call(ctx context.Context, jobs []*job, send func(ctx context.Context, instances []string) error) {
	if len(jobs) == 0 {
		return
	}
	ids := make([]string, len(jobs))
	for n, j := range jobs {
		ids[n] = j.instance
	}
	err := c.limiter.Wait(ctx)
	if err == nil {
		err = send(ctx, ids)
	}
	for _, j := range jobs {
		if len(jobs) > 1 && (missing(err) || awserr.IsQuota(err) || awserr.IsDenied(err)) {
			c.call(ctx, []*job{j}, send)
		} else {
			j.err = err
		}
	}
}

func missing(err error) bool {
	return awserr.IsNotFound(err) || awserr.Is(err, "InvalidID", "InvalidInstanceID.Malformed")
}

func (c *Controller) addTags(ctx context.Context, instances []string) error {
	ctx = awsclient.Explain(ctx, awsclient.Write{
		Change: "add tags " + c.tags.String(), Resource: "instances " + strings.Join(instances, ", "), Why: "--tags asks for them on every Node",
	})
	_, err := c.deps.EC2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: instances, Tags: c.tags.forEC2()})
	return err
}

func (c *Controller) remover(tags tagSet) func(context.Context, []string) error {
	return func(ctx context.Context, instances []string) error {
		ctx = awsclient.Explain(ctx, awsclient.Write{
			Change: "remove tags " + tags.String(), Resource: "instances " + strings.Join(instances, ", "), Why: "the Node was deleted, or --tags no longer has them",
		})
		_, err := c.deps.EC2.DeleteTags(ctx, &ec2.DeleteTagsInput{Resources: instances, Tags: tags.forEC2()})
		return err
	}
}

func (c *Controller) annotate(ctx context.Context, j *job) {
	for _, node := range j.nodes {
		if j.err == nil && node.Annotations[appliedAnnotation] != c.tags.String() {
			j.err = c.patch(ctx, node, metav1.ObjectMeta{Annotations: map[string]string{appliedAnnotation: c.tags.String()}})
		}
	}
}

func (c *Controller) label(ctx context.Context, j *job) {
	for _, node := range j.nodes {
		switch {
		case j.err != nil:
		case !c.labelled(node):
			j.err = c.patch(ctx, node, metav1.ObjectMeta{Labels: map[string]string{digestLabel: c.tags.digest()}})
			if j.err == nil && node.Labels[digestLabel] == "" {
				firstTagDelay.Observe(time.Since(node.CreationTimestamp.Time).Seconds())
			}
		case j.drifted:
			c.deps.Events.Eventf(node, v1.EventTypeNormal, reasonRestored, "Put the tags of --tags back on instance %s", j.instance)
		}
	}
}

func (c *Controller) patch(ctx context.Context, node *v1.Node, change metav1.ObjectMeta) error {
	change.UID = node.UID // keeps the change off a new Node of the same name
	patch, err := json.Marshal(metav1.PartialObjectMetadata{ObjectMeta: change})
	if err == nil {
		_, err = c.deps.Kube.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("recording the tags on Node %s: %w", node.Name, err)
	}
	return nil
}

// finish retries a failed job, or reports that it is given up.
func (c *Controller) finish(ctx context.Context, j *job) {
	defer c.queue.Done(j.instance)
	if j.err == nil || ctx.Err() != nil {
		c.queue.Forget(j.instance)
		return
	}
	gone := missing(j.err) && !j.mayLag()
	if !gone {
		countError(anyError)
		klog.FromContext(ctx).Error(j.err, "Could not change the tags of an instance", "instance", j.instance)
	}
	retries := c.queue.NumRequeues(j.instance)
	exhausted := !gone && retries >= maxRetries
	if exhausted {
		countError(exhaustedError)
	}
	if exhausted || retries == 0 && (awserr.IsDenied(j.err) || awserr.IsQuota(j.err)) {
		for _, node := range j.nodes {
			c.deps.Events.Eventf(node, v1.EventTypeWarning, reasonFailed, "The controller could not tag instance %s: %s", j.instance, awserr.Describe(j.err))
		}
	}
	if gone || exhausted {
		c.abandon(j)
	} else {
		c.retry(j)
	}
}

// mayLag reports whether the instance may be too new for EC2 to know.
func (j *job) mayLag() bool {
	return len(j.nodes) > 0 && time.Since(j.nodes[0].CreationTimestamp.Time) < snapshot.MaxLag
}

func (c *Controller) retry(j *job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if j.departed != nil && c.departed[j.instance] == nil {
		c.departed[j.instance] = j.departed
	}
	if j.drifted {
		c.drifted[j.instance] = true
	}
	c.queue.AddRateLimited(j.instance)
}

func (c *Controller) abandon(j *job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(j.nodes) > 0 {
		c.abandoned[j.instance] = true
	}
	c.queue.Forget(j.instance)
}

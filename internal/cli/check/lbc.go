package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/inspect"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/kube/lbc"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
)

const theLBC = "the AWS Load Balancer Controller"

// checkLBC says what stands in the way of replacing the AWS Load Balancer Controller, LBC for short.
func (c *checker) checkLBC(ctx context.Context) {
	if !c.Config.ReplaceLoadBalancerController {
		if len(c.ForLBC) > 0 {
			c.note(Unchecked, "only %s serves these Services, unless ReplaceLoadBalancerController is set: %s", theLBC, output.Some(c.ForLBC))
		}
		return
	}
	// While LBC runs, its webhooks answer.
	ifBlocking := Warning
	switch lease, err := lbc.NewClient(c.Kube, nil).RenewedLease(ctx); {
	case err != nil:
		c.note(Unchecked, "whether %s is running: its lease could not be listed", theLBC)
	case lease != "":
		c.reportLease(lease)
	default:
		ifBlocking = Failed
		c.note(OK, "%s is not renewing a lease", theLBC)
	}
	c.checkWebhooks(ctx, "mutatingwebhookconfiguration", c.mutatingWebhooks, ifBlocking)
	c.checkWebhooks(ctx, "validatingwebhookconfiguration", c.validatingWebhooks, ifBlocking)
}

// reportLease has no warning for an LBC that stays for Ingresses, once each of its Services has consent.
func (c *checker) reportLease(lease string) {
	inherited := model.Where(c.Services, spec.RemitOf(c.Config).Inherits)
	waits := func(service *v1.Service) bool { return !spec.Consents(service, c.Config) }
	if len(inherited) > 0 && !slices.ContainsFunc(inherited, waits) {
		c.note(Unchecked, "whether the Service controller of %s is off; it must be, because that controller is renewing its lease %s, "+
			"and its Services have aws-load-balancer-adopt", theLBC, lease)
		return
	}
	c.problem(Warning, fmt.Sprintf("%s is renewing its lease %s, so its Services are left alone unless they have aws-load-balancer-adopt", theLBC, lease),
		`stop it, and wait about 20 seconds; if it stays for Ingresses alone, turn its Service controller off and set aws-load-balancer-adopt to "true" on each Service`)
}

// A webhook is what the two kinds have in common.
type webhook struct {
	configuration, name string
	client              admissionv1.WebhookClientConfig
	rules               []admissionv1.RuleWithOperations
	onFailure           *admissionv1.FailurePolicyType
}

func (c *checker) mutatingWebhooks(ctx context.Context) (all []webhook, _ error) {
	list, err := c.Kube.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, configuration := range list.Items {
		for _, w := range configuration.Webhooks {
			all = append(all, webhook{configuration.Name, w.Name, w.ClientConfig, w.Rules, w.FailurePolicy})
		}
	}
	return all, nil
}

func (c *checker) validatingWebhooks(ctx context.Context) (all []webhook, _ error) {
	list, err := c.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, configuration := range list.Items {
		for _, w := range configuration.Webhooks {
			all = append(all, webhook{configuration.Name, w.Name, w.ClientConfig, w.Rules, w.FailurePolicy})
		}
	}
	return all, nil
}

// blocks returns which of the resources that matter here a webhook of LBC's refuses when nothing answers it.
func (w webhook) blocks() []string {
	ofLBC := strings.HasSuffix(w.name, ".elbv2.k8s.aws") || w.client.Service != nil && w.client.Service.Name == "aws-load-balancer-webhook-service"
	if !ofLBC || ptr.Deref(w.onFailure, admissionv1.Fail) != admissionv1.Fail {
		return nil
	}
	return model.Where([]string{"services", lbc.Bindings.Resource, "pods"}, func(resource string) bool {
		return slices.ContainsFunc(w.rules, func(r admissionv1.RuleWithOperations) bool { return slices.Contains(r.Resources, resource) })
	})
}

func (c *checker) checkWebhooks(ctx context.Context, kind string, list func(context.Context) ([]webhook, error), ifBlocking Status) {
	all, err := list(ctx)
	if apierrors.IsForbidden(err) {
		err = inspect.NoRight("list "+kind+"s", "this check")
	}
	if err != nil {
		c.note(Unchecked, "the webhooks of %s: %s", theLBC, err)
		return
	}
	blocking := model.Where(all, func(w webhook) bool { return len(w.blocks()) > 0 })
	for _, w := range blocking {
		refused := strings.Join(w.blocks(), " and ")
		c.problem(ifBlocking, fmt.Sprintf("webhook %s of %s %s refuses writes of %s while %s is not running", w.name, kind, w.configuration, refused, theLBC),
			fmt.Sprintf("unless you keep that controller for Ingresses, run: kubectl delete %s %s", kind, w.configuration))
	}
	if len(blocking) == 0 {
		c.note(OK, "no %s of %s would block Services, TargetGroupBindings or pods", kind, theLBC)
	}
}

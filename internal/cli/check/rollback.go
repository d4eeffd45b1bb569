package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/preview"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

const (
	cloudProviderAWS = "kubernetes/cloud-provider-aws"
	awaitFix         = "restart the controller with PrepareRollback, wait, and check again; 'plan' shows the remaining changes, and the Service's Events say what blocks them"
)

// checkRollback says whether kubernetes/cloud-provider-aws can take over again.
func (c *checker) checkRollback(ctx context.Context) {
	if !c.Config.PrepareRollback {
		c.checkKeyNotForgotten()
		return
	}
	failedBefore := c.report.Summary.Failed
	c.checkConfigSurvives()
	for _, service := range c.boundServices() {
		c.problem(Failed, fmt.Sprintf("%s/%s: %s ignores aws-load-balancer-target-groups, so it would make a load balancer and give the Service that address", service.Namespace, service.Name, cloudProviderAWS),
			"move its clients to a Service without the annotation, and delete this one")
	}
	if planned, err := c.Plan(ctx); err != nil {
		c.problem(Failed, awserr.Describe(err), "try again")
	} else {
		c.checkPrepared(planned)
	}
	if c.report.Summary.Failed > failedBefore {
		c.problem(Failed, "it is not safe to swap back to "+cloudProviderAWS, "fix the failures above, and check again")
	} else {
		c.note(OK, "it is safe to swap back to %s: it will find the security groups and rules that it expects for %s", cloudProviderAWS, output.Count(len(c.Services), "Service"))
	}
}

// checkKeyNotForgotten keeps a report without failures from being taken for leave to swap back.
func (c *checker) checkKeyNotForgotten() {
	inRollback := func(service *v1.Service) bool {
		condition := spec.Condition(service)
		return condition != nil && (condition.Reason == string(model.Prepared) || condition.Reason == string(model.RollbackBlocked))
	}
	if slices.ContainsFunc(c.Services, inRollback) {
		c.problem(Warning, "the controller last ran with PrepareRollback, but this cloud-config lacks that key, so the rollback was not checked",
			"if you are rolling back, add PrepareRollback = true to this cloud-config, and check again")
	}
}

func (c *checker) checkConfigSurvives() {
	if lost := c.Config.LostWithOverlay; len(lost) > 0 {
		c.problem(Failed, fmt.Sprintf("%s does not read the ConfigMap overlay, which sets %s", cloudProviderAWS, strings.Join(lost, ", ")),
			"move those settings to the cloud-config file")
	}
	if c.Config.NLBSecurityGroupMode == config.NLBGroupsNone {
		c.problem(Failed, cloudProviderAWS+" fails every NLB while NLBSecurityGroupMode is None", "remove the key, or set it to Managed")
	}
	if len(c.Config.DefaultSecurityGroups) > 0 {
		c.problem(Warning, cloudProviderAWS+" ignores DefaultSecurityGroups, so it will open a new Service that names no security groups or ranges to everyone",
			"name the security groups in each new Service's annotations")
	}
}

func (c *checker) checkPrepared(planned *preview.Report) {
	var pending []string
	for _, service := range planned.Services {
		inTheWay := slices.IndexFunc(service.Findings, func(f output.Finding) bool {
			return f.Severity == "held" || f.Severity == "out-of-sync" && f.Reason != string(model.NoTargets)
		})
		switch {
		case service.State == preview.Failed:
			c.problem(Failed, service.Name+": "+service.Message, "try again")
		case inTheWay >= 0:
			c.problem(Failed, service.Name+": "+service.Findings[inTheWay].Message, "remove the cause; docs/guides/migrating.md says what to use instead")
		case service.State != preview.Unchanged && service.State != preview.Skipped:
			pending = append(pending, service.Name)
		}
	}
	if len(pending) > 0 {
		c.problem(Failed, "the controller still has changes to make for "+output.Some(pending), awaitFix)
	}
	if planned.Error != "" {
		c.problem(Failed, planned.Error, "try again")
	}
	if len(planned.Sweep) > 0 {
		c.problem(Failed, "the controller has yet to remove shared rules or security groups that nothing uses, such as "+planned.Sweep[0].Detail, awaitFix)
	}
	c.checkNLBGroupsMaintained(planned)
}

func (c *checker) checkNLBGroupsMaintained(planned *preview.Report) {
	var unmaintained []string
	for _, service := range c.Services {
		s, _ := spec.Parse(service, c.Config)
		hasGroups := func(p preview.Service) bool {
			return p.Name == s.ServiceName() && p.Strategy != "" && p.Strategy != (sg.NoGroup{}).Name()
		}
		if s.Kind == model.Network && slices.ContainsFunc(planned.Services, hasGroups) {
			unmaintained = append(unmaintained, s.ServiceName())
		}
	}
	if len(unmaintained) > 0 && c.Config.NLBSecurityGroupMode != config.NLBGroupsManaged {
		c.problem(Failed, cloudProviderAWS+" would stop maintaining the security groups of the NLBs of "+output.Some(unmaintained),
			"set NLBSecurityGroupMode = Managed in the cloud-config file")
	}
}

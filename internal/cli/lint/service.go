package lint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/manifest"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/desired"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/limits"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/plan"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

// A review gathers the findings of one Service.
type review struct {
	*linter
	manifest.Entry
}

func (r review) name() string { return r.Service.Namespace + "/" + r.Service.Name }

func (r review) say(line int, severity Severity, code Code, message string) {
	r.findings = append(r.findings, Finding{Line: line, Severity: severity, Code: code, Service: r.name(), Message: message})
}

// relay passes on what the controller would say, at the line of what that names.
func (r review) relay(severity Severity, reason model.Reason, message string) {
	r.say(r.lineAbout(message), severity, Code(reason), message)
}

func (r review) lineAbout(message string) int {
	subject := spec.SubjectOf(message, r.Service)
	if subject.Field != "" {
		return r.Line(subject.Field)
	}
	line, _ := r.AnnotationLine(subject.Annotation)
	return line
}

func (l *linter) checkService(entry manifest.Entry, f manifest.File) {
	r, service := review{l, entry}, entry.Service
	l.report.Summary.Services++
	namespaceGuessed := service.Namespace == "" && l.Namespace == ""
	service.Namespace = cmp.Or(service.Namespace, l.Namespace, v1.NamespaceDefault)
	complete(service, l.Config.NodePortRange.From)
	wanted := spec.RemitOf(l.Config).Wants(service)
	if wanted {
		l.report.Summary.LoadBalancers++
	}
	for _, problem := range entry.Problems {
		r.say(problem.Line, Error, faultCodes[problem.Fault], problem.Message)
	}
	if entry.Garbled || !r.checkAsAPIServer() {
		return
	}
	if !wanted {
		r.checkPassedOver()
		return
	}

	if earlier, seen := l.seen[r.name()]; seen {
		r.say(r.Line("metadata.name"), Warning, DuplicateService, "the Service is also defined at "+earlier+", and the manifest that is applied last wins; remove or rename one of them")
	}
	l.seen[r.name()] = fmt.Sprintf("%s:%d", f.Path, r.Line(""))
	if namespaceGuessed && len(l.Config.Policies) > 0 {
		r.say(r.Line("metadata"), Warning, NoNamespace,
			"the manifest gives no namespace, so lint applies the tenant policies of the namespace default; give its namespace with --namespace")
	}
	r.checkAsController()
}

// complete makes a manifest the new Service that the controller would see.
func complete(service *v1.Service, firstNodePort int32) {
	service.Status, service.Finalizers, service.DeletionTimestamp = v1.ServiceStatus{}, nil, nil
	manifest.SetDefaults(service)
	manifest.NewNodePortPicker(firstNodePort, []*v1.Service{service}).Fill(service)
	if ptr.Deref(service.Spec.IPFamilyPolicy, "") == v1.IPFamilyPolicyRequireDualStack && len(service.Spec.IPFamilies) < 2 {
		service.Spec.IPFamilies = model.Distinct(append(service.Spec.IPFamilies, v1.IPv4Protocol, v1.IPv6Protocol))
	}
}

// checkPassedOver says why a Service gets nothing from this controller, if its author may expect otherwise.
func (r review) checkPassedOver() {
	service := r.Service
	why := spec.RemitOf(r.Config).WhyNotOurs(service)
	unchecked := "the Service is not checked, because " + why
	class := ptr.Deref(service.Spec.LoadBalancerClass, "")
	_, nearOurs := suggest.Nearest(class, []string{spec.Class})
	switch annotations := spec.KnownAnnotations(service); {
	case nearOurs:
		r.say(r.Line("spec.loadBalancerClass"), Warning, OtherController, unchecked+"; did you mean "+spec.Class+"?")
	case class != "":
		r.say(r.Line("spec.loadBalancerClass"), Note, OtherController, unchecked)
	case service.Spec.Type == v1.ServiceTypeLoadBalancer, spec.ClaimedByLBC(service) && !r.Config.ReplaceLoadBalancerController:
		r.say(r.lineAbout(why), Note, OtherController, unchecked)
	case len(annotations) > 0:
		line, _ := r.AnnotationLine(annotations[0])
		r.say(line, Warning, NoLoadBalancer, "the Service's load balancer annotations have no effect, because "+why+"; set spec.type to LoadBalancer, or remove them")
	}
}

func (r review) checkAsController() {
	asked, err := spec.Parse(r.Service, r.Config)
	r.relayWarnings(asked)
	if invalid, ok := errors.AsType[*spec.InvalidError](err); ok {
		for _, problem := range invalid.Problems {
			r.relay(Error, model.InvalidService, problem)
		}
		return
	}
	if asked.Bound {
		r.relayVerdict(limits.JudgeBound(asked, nil, r.namespaceSoFar()))
		return
	}

	want, holds := desired.Offline(asked)
	for _, finding := range want.Findings {
		r.relay(Warning, finding.Reason, finding.Message)
	}
	for _, err := range append(holds, plan.CheckOffline(want)) {
		if hold, held := errors.AsType[*model.HoldError](err); held {
			r.relay(Error, hold.Reason, hold.Err.Error())
		}
	}
	verdict := limits.Judge(want, r.namespaceSoFar())
	r.relayVerdict(verdict)
	if names := r.admitted[asked.Namespace]; len(verdict.Violations) == 0 && !slices.Contains(names, asked.Name) {
		r.admitted[asked.Namespace] = append(names, asked.Name)
	}
}

func (r review) relayWarnings(asked *spec.Spec) {
	for _, warning := range asked.Warnings {
		r.relay(Warning, model.IgnoredSetting, warning)
	}
	for _, name := range asked.Blank {
		r.say(r.lineAbout(name), Warning, EmptyAnnotation, "annotation "+name+" is empty, so it restricts nothing; give it a value, or remove it")
	}
	if asked.NodeLabelsGarbled {
		r.relay(Warning, model.IgnoredSetting, "annotation aws-load-balancer-target-node-labels cannot be read in full; write each item as key=value")
	}
	if spec.AnnotationPauses(r.Service, r.Config) {
		r.relay(Note, model.Paused, "annotation aws-load-balancer-paused stops every write for the Service; remove it when the controller should resume")
	}
}

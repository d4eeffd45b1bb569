// Package lint judges the Services of manifests as the controller would, with no cluster and no AWS.
package lint

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"slices"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/manifest"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/output"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

// Options are what a run depends on beside the manifests.
type Options struct {
	// Config must have passed spec.CheckPolicies.
	Config config.Config
	// Namespace is for the Services that give none. It may be empty.
	Namespace string
	// Stdin is read for the path "-".
	Stdin io.Reader
}

// A linter remembers what the Services so far mean for the next.
type linter struct {
	Options
	report *Report
	// findings are those of the file that is being read.
	findings []Finding
	// seen has the file and line of each namespace/name.
	seen map[string]string
	// admitted has the names of the Services that get a load balancer, by namespace.
	admitted map[string][]string
}

// Run checks files and folders. One that cannot be read is a finding, and the rest go on.
func Run(paths []string, options Options) *Report {
	report := &Report{Header: output.NewHeader(cluster.Identity{}), Findings: []Finding{}, Unchecked: []string{}}
	l := linter{Options: options, report: report, seen: map[string]string{}, admitted: map[string][]string{}}
	for _, f := range manifest.FilesAt(paths) {
		l.findings = nil
		l.checkFile(f)
		slices.SortStableFunc(l.findings, func(a, b Finding) int { return cmp.Compare(a.Line, b.Line) })
		for _, finding := range l.findings {
			finding.File = f.Path
			report.add(finding)
		}
	}
	if report.Summary.LoadBalancers > 0 {
		report.Unchecked = append(report.Unchecked,
			"What AWS has: the security groups, subnets, certificates, addresses and target groups that are named, and the account's quotas.",
			"What the cluster has: each Service is taken to be new. The plan command compares it with a live load balancer.")
	}
	return report
}

func (l *linter) checkFile(f manifest.File) {
	documents, err := f.Read(l.Stdin)
	if err != nil {
		if withPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = withPath.Err
		}
		l.findings = append(l.findings, Finding{Severity: Error, Code: Unreadable, Message: err.Error()})
		return
	}
	l.report.Summary.Files++
	if f.IsKustomization() {
		l.findings = append(l.findings, Finding{Severity: Warning, Code: NotRendered,
			Message: "lint does not apply a kustomization's namespace, annotations and patches; give it the output of kubectl kustomize instead"})
	}
	for _, document := range documents {
		for _, problem := range document.Problems {
			l.addProblem(problem, f)
		}
		for _, entry := range document.Entries {
			l.checkService(entry, f)
		}
	}
}

var faultCodes = map[manifest.Fault]Code{
	manifest.Syntax: InvalidSyntax, manifest.Template: NotRendered, manifest.NotAnObject: NotAnObject,
	manifest.DuplicateKey: DuplicateKey, manifest.UnknownField: UnknownField, manifest.BadValue: InvalidField,
}

// addProblem is milder with a template that was only found in a folder.
func (l *linter) addProblem(problem manifest.Problem, f manifest.File) {
	finding := Finding{Line: problem.Line, Severity: Error, Code: faultCodes[problem.Fault], Message: problem.Message}
	if !f.Named && problem.Fault == manifest.Template {
		finding.Severity = Warning
	}
	l.findings = append(l.findings, finding)
}

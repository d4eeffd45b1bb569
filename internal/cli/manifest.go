package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cli/manifest"
)

// readManifests returns the Services in some files and folders, and passes over other objects.
func readManifests(paths []string, stdin io.Reader, namespace string) ([]*v1.Service, error) {
	var services []*v1.Service
	for _, file := range manifest.FilesAt(paths) {
		found, err := readManifest(file, stdin)
		if err != nil {
			return nil, fmt.Errorf("reading manifest %s: %w", file.Path, err)
		}
		for _, service := range found {
			service.Namespace = cmp.Or(service.Namespace, namespace)
			if slices.ContainsFunc(services, func(other *v1.Service) bool { return nameOf(other) == nameOf(service) }) {
				return nil, fmt.Errorf("reading manifest %s: Service %s is given twice", file.Path, nameOf(service))
			}
			services = append(services, service)
		}
	}
	if len(paths) > 0 && len(services) == 0 {
		return nil, fmt.Errorf("there is no Service in %s", strings.Join(paths, ", "))
	}
	return services, nil
}

// readManifest stops at the first problem.
func readManifest(file manifest.File, stdin io.Reader) (services []*v1.Service, _ error) {
	if !file.Named && file.IsKustomization() { // the folder's Services would be planned without their namespace and patches
		return nil, errors.New("plan does not apply a kustomization; pipe the output of kubectl kustomize to plan -f - instead")
	}
	documents, err := file.Read(stdin)
	if err != nil {
		return nil, err
	}
	for i, document := range documents {
		problems := document.Problems
		for _, entry := range document.Entries {
			services, problems = append(services, entry.Service), append(problems, entry.Problems...)
		}
		if len(problems) > 0 {
			return nil, fmt.Errorf("document %d: %s (line %d)", i+1, problems[0].Message, problems[0].Line)
		}
	}
	return services, nil
}

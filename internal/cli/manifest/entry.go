package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	strictjson "sigs.k8s.io/json"
)

// An Entry is one Service of a file.
type Entry struct {
	Service  *v1.Service
	Problems []Problem
	// Garbled is set if a value could not be read, so that Service is not what its author meant.
	Garbled bool

	at place
}

// Line returns that of a field such as spec.ports[0].name, or of the nearest one around it that the file has.
func (e Entry) Line(field string) int { return e.at.lineOf(steps(field)) }

// AnnotationLine returns that of an annotation. It reports false, with the Service's line, if the Service lacks it.
func (e Entry) AnnotationLine(key string) (line int, written bool) {
	if _, written := e.Service.Annotations[key]; !written {
		return e.at.line(), false
	}
	return e.at.lineOf([]string{"metadata", "annotations", key}), true
}

func (e *Entry) badValue(line int, format string, args ...any) {
	e.Problems = append(e.Problems, Problem{BadValue, line, fmt.Sprintf(format, args...)})
	e.Garbled = true
}

// decode refuses unknown fields, as kubectl does: a misspelt one may have been meant to restrict access.
func decode(object []byte, at place, given metav1.TypeMeta) Entry {
	e := Entry{Service: &v1.Service{TypeMeta: given}, Problems: at.duplicates(), at: at}
	unknown, err := strictjson.UnmarshalStrict(object, e.Service)
	for _, problem := range unknown {
		if field, ok := errors.AsType[strictjson.FieldError](problem); ok {
			e.Problems = append(e.Problems, Problem{UnknownField, e.Line(field.FieldPath()), problem.Error() + "; check its spelling and its indentation"})
		}
	}
	if err != nil {
		e.reportWrongTypes(object, err)
	} else {
		e.validate()
	}
	return e
}

// reportWrongTypes names each unquoted annotation, where the decoder's error names none.
func (e *Entry) reportWrongTypes(object []byte, err error) {
	var loose struct {
		Metadata struct{ Annotations map[string]json.RawMessage }
	}
	_ = json.Unmarshal(object, &loose) // err says what is wrong with any other shape
	for _, key := range slices.Sorted(maps.Keys(loose.Metadata.Annotations)) {
		if json.Unmarshal(loose.Metadata.Annotations[key], new(string)) != nil {
			line := e.at.lineOf([]string{"metadata", "annotations", key})
			e.badValue(line, "the value of annotation %s is not a string; put it in quotes", key)
		}
	}
	switch mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); {
	case e.Garbled:
	case ok:
		e.badValue(e.Line(mismatch.Field), "%s has a value of the wrong type: it is %s, and must be %s", mismatch.Field, mismatch.Value, mismatch.Type)
	default:
		e.badValue(e.Line(""), "%v", err)
	}
}

// validate covers what the controller relies on the API server to have checked.
func (e *Entry) validate() {
	types := []v1.ServiceType{"", v1.ServiceTypeClusterIP, v1.ServiceTypeNodePort, v1.ServiceTypeLoadBalancer, v1.ServiceTypeExternalName}
	policies := []v1.ServiceExternalTrafficPolicy{"", v1.ServiceExternalTrafficPolicyCluster, v1.ServiceExternalTrafficPolicyLocal}
	service := e.Service
	if service.Kind != "Service" {
		e.badValue(e.Line("kind"), "kind is %q, and must be Service", service.Kind)
	}
	if service.APIVersion != "" && service.APIVersion != "v1" {
		e.badValue(e.Line("apiVersion"), "apiVersion is %q, and must be v1", service.APIVersion)
	}
	if service.Name == "" {
		e.badValue(e.Line("metadata.name"), "the Service has no name; set metadata.name")
	}
	if !slices.Contains(types, service.Spec.Type) {
		e.badValue(e.Line("spec.type"), "spec.type is %q, and must be one of %v", service.Spec.Type, types[1:])
	}
	if policy := service.Spec.ExternalTrafficPolicy; !slices.Contains(policies, policy) {
		e.badValue(e.Line("spec.externalTrafficPolicy"), "spec.externalTrafficPolicy is %q, and must be one of %v", policy, policies[1:])
	}
	for i, port := range service.Spec.Ports {
		if problems := validation.IsValidPortNum(int(port.Port)); len(problems) > 0 {
			e.badValue(e.Line(fmt.Sprintf("spec.ports[%d].port", i)), "port %d %s", port.Port, problems[0])
		}
	}
}

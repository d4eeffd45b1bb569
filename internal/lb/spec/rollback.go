package spec

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	v1 "k8s.io/api/core/v1"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// LostInRollback names what kubernetes/cloud-provider-aws would ignore, misread or refuse in a valid Service.
func LostInRollback(service *v1.Service, cfg config.Config) []string {
	s, _ := Parse(service, cfg)
	inherited, _, _ := AsInherited(service, cfg, s.Kind)
	var lost []string
	for a := range setOn(service) {
		written, short := service.Annotations[a.key], strings.TrimPrefix(a.key, Prefix)
		switch {
		case short == refusedOn[s.Kind]:
			lost = append(lost, fmt.Sprintf("that controller refuses annotation %s on this kind of load balancer", a.name()))
		case !a.kinds.has(s.Kind):
		case plainForms[short] != nil && !plainForms[short](written), short == "type" && s.Kind == model.Network && written != "nlb":
			lost = append(lost, fmt.Sprintf("that controller cannot read annotation %s as it is written (%s)", a.name(), quote(written)))
		case !slices.Contains(keptOnceApplied, short) && matters(service, cfg, a.key, inherited.Annotations[a.key]):
			lost = append(lost, fmt.Sprintf("that controller does not apply annotation %s as this controller does", a.name()))
		}
	}
	return append(lost, s.beyondCloudProviderAWS()...)
}

func (s *Spec) beyondCloudProviderAWS() (lost []string) {
	if FinalizerFor(s.Service) == OwnFinalizer {
		lost = append(lost, "that controller does not serve a Service that has a loadBalancerClass or is the AWS Load Balancer Controller's")
	}
	if names := s.Presets(); len(names) > 0 {
		lost = append(lost, "that controller does not read tenant policies, one of which gives the Service "+strings.Join(names, ", "))
	}
	if s.Retains() {
		lost = append(lost, "that controller would delete the load balancer that the deletion policy retains")
	}
	if s.NamesElasticIPs() {
		lost = append(lost, "that controller needs the IDs of Elastic IPs")
	}
	if slices.ContainsFunc(s.Ports, func(p sg.Port) bool { return p.Protocol != s.Ports[0].Protocol }) {
		lost = append(lost, "that controller refuses TCP and UDP ports together")
	}
	if slices.ContainsFunc(s.Sources, func(source sg.Source) bool { return source.CIDR.Addr().Is6() }) {
		lost = append(lost, "that controller fails on IPv6 source ranges")
	}
	if s.Policy == config.UpsertOnly {
		lost = append(lost, "that controller would remove what the sync policy upsert-only keeps")
	}
	if !s.ContinuousSync {
		lost = append(lost, "that controller would undo the manual edits that last while continuous sync is off")
	}
	return lost
}

// matters reports whether the Service would ask for something else if one annotation had another value.
func matters(service *v1.Service, cfg config.Config, key, value string) bool {
	if service.Annotations[key] == value {
		return false
	}
	asks := func(service *v1.Service) Spec {
		s, _ := Parse(service, cfg)
		s.Replace, s.Overlap = "", 0
		return s.effect()
	}
	other := *service
	other.Annotations = maps.Clone(service.Annotations)
	other.Annotations[key] = value
	return !reflect.DeepEqual(asks(service), asks(&other))
}

var refusedOn = map[model.Kind]string{model.Network: "extra-security-groups", model.Classic: "target-group-attributes"}

// keptOnceApplied are the annotations that it does not apply to a live NLB, and does not undo either.
var keptOnceApplied = []string{"subnets", "eip-allocations", "private-ipv4-addresses", "healthcheck-timeout", "healthcheck-unhealthy-threshold"}

// plainForms say how a value must be written for it, where this controller forgives more.
var plainForms = map[string]func(string) bool{
	"subnets":                           func(text string) bool { return text != "" && plainList(text) },
	"eip-allocations":                   unspaced,
	"private-ipv4-addresses":            unspaced,
	"target-node-labels":                plainList,
	"security-groups":                   eachItem(func(item string) bool { return item == "" || IsGroupID(item) }),
	"extra-security-groups":             eachItem(func(item string) bool { return item == "" || IsGroupID(item) }),
	sourceRangesKey:                     orEmpty(eachItem(cidr)),
	"ssl-cert":                          unspaced,
	"ssl-negotiation-policy":            unspaced,
	"proxy-protocol":                    unspaced,
	"healthcheck-protocol":              oneWord,
	"healthcheck-port":                  func(text string) bool { return text == "traffic-port" || plainNumber(text) },
	"healthcheck-path":                  oneWord,
	"healthcheck-interval":              plainNumber,
	"healthcheck-timeout":               plainNumber,
	"healthcheck-healthy-threshold":     plainNumber,
	"healthcheck-unhealthy-threshold":   plainNumber,
	"cross-zone-load-balancing-enabled": orEmpty(plainBool),
	"access-log-enabled":                orEmpty(plainBool),
	"access-log-s3-bucket-name":         unspaced,
	"access-log-emit-interval":          orEmpty(plainNumber),
	"connection-draining-enabled":       orEmpty(plainBool),
	"connection-draining-timeout":       orEmpty(plainNumber),
	"connection-idle-timeout":           orEmpty(plainNumber),
	"target-group-attributes":           plainList,
	"additional-resource-tags":          plainList,
}

// IsGroupID reports whether a reference to a security group is an ID, and not a name.
func IsGroupID(reference string) bool { return groupID(reference) }

var (
	groupID     = withID("sg")
	unspaced    = regexp.MustCompile(`^\S*$`).MatchString
	oneWord     = regexp.MustCompile(`^\S+$`).MatchString
	plainNumber = regexp.MustCompile(`^[+-]?\d+$`).MatchString
	looseItem   = regexp.MustCompile(`[\r\n]|\s=|=\s`).MatchString
	plainList   = eachItem(func(item string) bool { return !looseItem(item) })
)

func plainBool(text string) bool {
	_, err := strconv.ParseBool(text)
	return err == nil
}

func orEmpty(plain func(string) bool) func(string) bool {
	return func(text string) bool { return text == "" || plain(text) }
}

// eachItem splits at commas alone, and trims.
func eachItem(plain func(string) bool) func(string) bool {
	return func(text string) bool {
		return !slices.ContainsFunc(strings.Split(text, ","), func(item string) bool { return !plain(strings.TrimSpace(item)) })
	}
}

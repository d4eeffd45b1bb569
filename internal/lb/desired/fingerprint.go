package desired

import (
	"fmt"

	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// All text in this file is a stored format. Where continuous sync is off, a
// changed fingerprint undoes manual edits, so an upgrade must not change one:
// never reword a fact, and add one only for a value other than its default.

func accessFingerprint(want Balancer) string {
	// Choosing upsert-only is no wish to have anything added.
	facts := []string{fmt.Sprintf("strict %t", want.Policy == config.Strict)}
	for _, group := range want.Layout.Attach {
		// Whether the backend group fits depends on groups attached by hand, which must not count as a change.
		if group != sg.BackendGroup {
			facts = append(facts, "attach "+string(group))
		}
	}
	if want.Attaches(sg.OwnGroup) && !want.Config.SharedBackendSecurityGroup {
		facts = append(facts, "unshared")
	}
	if want.ForRollback {
		facts = append(facts, "rollback")
	}
	if check := want.PrivateLinkCheck; check != nil {
		facts = append(facts, fmt.Sprintf("private-link %t", *check))
	}
	for _, rule := range want.Layout.ClientRules {
		facts = append(facts, "client "+record.RuleFact(rule))
	}
	for _, need := range want.Layout.NodeNeeds {
		if want.AdmitsClients(need.Rule) {
			facts = append(facts, "node "+record.RuleFact(need.Rule))
		}
	}
	return record.Fingerprint(facts)
}

func settingsFingerprint(want Balancer) string {
	h := want.Health
	facts := []string{
		"policy " + string(want.Policy),
		fmt.Sprintf("dualstack %t proxy %t", want.DualStack, want.ProxyProtocol),
		fmt.Sprintf("health %s %d %q %d %d %d %d", h.Protocol, h.Port, h.Path, h.Interval, h.Timeout, h.Healthy, h.Unhealthy),
	}
	for _, l := range want.Listeners {
		facts = append(facts, fmt.Sprintf("listener %d %s %d %s %q %q %q", l.Port, l.Protocol, l.NodePort, l.Backend, l.Certificates, l.TLSPolicy, l.ALPN))
	}
	if want.NamesSubnets() {
		for _, subnet := range want.Placement {
			facts = append(facts, "subnet "+subnet.ID)
		}
	}
	for name, pairs := range map[string]map[string]string{"tag": want.Tags, "attribute": want.Attributes, "target-attribute": want.TargetAttributes} {
		for key, value := range pairs {
			facts = append(facts, name+" "+key+"="+value)
		}
	}
	return record.Fingerprint(append(facts, laterFacts(want)...))
}

// laterFacts are those of the settings that the first release did not have.
func laterFacts(want Balancer) (facts []string) {
	note := func(applies bool, format string, args ...any) {
		if applies {
			facts = append(facts, fmt.Sprintf(format, args...))
		}
	}
	note(want.Pods, "pods")
	note(want.SharedTargetGroups, "shared-target-groups")
	note(want.IPv6Targets, "ipv6-targets")
	note(want.Health.SuccessCodes != "", "success-codes %s", want.Health.SuccessCodes)
	note(want.SourceNAT != nil, "source-nat %t", want.WantsSourceNAT())
	note(want.Capacity != nil, "capacity %d", ptr.Deref(want.Capacity, 0))
	for _, l := range want.Listeners {
		for key, value := range l.Attributes {
			note(true, "listener-attribute %d %s=%s", l.Port, key, value)
		}
		for key, value := range want.PortAttributes[l.Port] {
			note(true, "target-attribute %d %s=%s", l.Port, key, value)
		}
	}
	return facts
}

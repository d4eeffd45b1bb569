package config

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

// A policyKey is one setting of a [Policy] section. lines has the values that the current layer has given it so far.
type policyKey struct {
	name, fallback, doc string
	// repeats is set if further lines add to it, and continues if they may do so without the key.
	repeats, continues bool
	set                func(policy *Policy, lines []policyLine) error
}

type policyLine struct{ text, at string }

var policyKeys = []policyKey{
	policyList(KeyNamespaces, "required", "The namespaces that the section applies to. In a name, `*` matches any text, and `?` matches one character.",
		parseNamespaces, func(p *Policy) *[]string { return &p.Namespaces }),
	policyScalar(KeyAllowPublic, "`true`", "With `false`, every load balancer of these namespaces must be internal.",
		parseBool, func(p *Policy) *bool { return &p.AllowPublic }),
	policyList(KeyAllowedSourceRanges, "any", "A list of address ranges. Every client that a Service admits must be in one of them, however the Service admits it.",
		parseRanges, func(p *Policy) *[]netip.Prefix { return &p.AllowedSourceRanges }),
	policyList(KeyAllowedSecurityGroups, "any", "The only security groups that a Service may name, each by ID, name or `Name` tag. With `none`, a Service may name no security "+
		"group.",
		parseAllowedGroups, func(p *Policy) *[]string { return &p.AllowedSecurityGroups }),
	policyScalar(KeyAllowNodePortsOutsideRange, "`true`", "With `false`, a Service may not make the controller open a port outside `NodePortRange` on the Nodes.",
		parseBool, func(p *Policy) *bool { return &p.AllowNodePortsOutsideRange }),
	policyScalar(KeyMaxLoadBalancers, "any number", "How many load balancers each of the namespaces may have. [Retained](../concepts/glossary.md#retained) load balancers count too.",
		parseCount, func(p *Policy) **int { return &p.MaxLoadBalancers }),
	policyAnnotations(KeyDefaultAnnotation, "An annotation, written as `name=value`, that applies to each Service that does not set it. Repeat the key for each further "+
		"annotation.",
		func(p *Policy) *[]PolicyAnnotation { return &p.Defaults }),
	policyAnnotations(KeyLockedAnnotation, "Like `DefaultAnnotation`, but a Service may not contradict the value. With nothing after the `=`, a Service may not set the "+
		"annotation at all.",
		func(p *Policy) *[]PolicyAnnotation { return &p.Locks }),
}

var policyKeyNames = func() (names []string) {
	for _, k := range policyKeys {
		names = append(names, k.name)
	}
	return names
}()

func policyScalar[T any](name, fallback, doc string, parse func(string) (T, error), field func(*Policy) *T) policyKey {
	return policyKey{name: name, fallback: fallback, doc: doc, set: func(policy *Policy, lines []policyLine) (err error) {
		*field(policy), err = parse(lines[0].text)
		return err
	}}
}

func policyList[T any](name, fallback, doc string, parse func(string) ([]T, error), field func(*Policy) *[]T) policyKey {
	return policyKey{name: name, fallback: fallback, doc: doc, repeats: true, continues: true, set: func(policy *Policy, lines []policyLine) (err error) {
		var text string
		for _, line := range lines {
			text += "," + line.text
		}
		*field(policy), err = parse(text)
		return err
	}}
}

func policyAnnotations(name, doc string, field func(*Policy) *[]PolicyAnnotation) policyKey {
	return policyKey{name: name, fallback: "none", doc: doc, repeats: true, set: func(policy *Policy, lines []policyLine) error {
		*field(policy) = nil
		for _, line := range lines {
			key, value, paired := strings.Cut(line.text, "=")
			if !paired {
				return fmt.Errorf("%q is not name=value, such as internal=true", brief(line.text))
			}
			*field(policy) = append(*field(policy), PolicyAnnotation{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value), At: line.at})
		}
		return nil
	}}
}

// A policyDraft is a section as it is being read.
type policyDraft struct {
	Policy
	at string
	// lines are the current layer's, by key. They are nil until that layer has the section.
	lines map[string][]policyLine
}

// enterPolicy lets the overlay change keys of one of the file's sections. Within one text, a second of a name is a slip.
func (p *parser) enterPolicy(name string) {
	i := slices.IndexFunc(p.policies, func(d *policyDraft) bool { return d.Name == name })
	switch {
	case name == "":
		p.problem(p.at, `[Policy] needs a name, as in [Policy "tenants"]`)
		return
	case i < 0:
		i, p.policies = len(p.policies), append(p.policies, &policyDraft{Policy: Policy{Name: name, AllowPublic: true, AllowNodePortsOutsideRange: true}})
	case p.policies[i].lines != nil:
		p.problem(p.at, "[Policy %q] is at %s already; give this one another name", brief(name), p.policies[i].at)
		return
	}
	p.section, p.policy = policySection, p.policies[i]
	p.policy.at, p.policy.lines = p.at, map[string][]policyLine{}
	p.settings++
}

// setPolicy ignores nothing, since a limit that is passed over is no limit.
func (p *parser) setPolicy(s statement) {
	name, near := suggest.Nearest(s.name, policyKeyNames)
	switch {
	case near && !strings.EqualFold(s.name, name):
		p.problem(p.at, "unknown key %s; did you mean %s?", brief(s.name), name)
	case near:
		if err := p.setPolicyKey(policyKeys[slices.Index(policyKeyNames, name)], s); err != nil {
			p.problem(p.at, "%s: %v", name, err)
		}
	case !p.misplaced(s):
		p.problem(p.at, "unknown key %s; a policy has %s", brief(s.name), strings.Join(policyKeyNames, ", "))
	}
}

func (p *parser) setPolicyKey(k policyKey, s statement) error {
	earlier := p.policy.lines[k.name]
	if k.continues {
		p.openList = k.name
	}
	switch {
	case len(items(s.value)) == 0:
		return fmt.Errorf("%w; to do without it, remove the line", errNoValue)
	case len(earlier) > 0 && !k.repeats:
		return fmt.Errorf("it is set at %s already", earlier[0].at)
	}
	lines := slices.Concat(earlier, []policyLine{{s.value, p.at}})
	if err := k.set(&p.policy.Policy, lines); err != nil {
		p.policy.lines[k.name] = append([]policyLine{}, earlier...) // so that later lines do not repeat the problem
		return err
	}
	p.policy.lines[k.name] = lines
	p.setAt[fmt.Sprintf("%s %q %s", policySection, p.policy.Name, k.name)] = p.at
	return nil
}

// strayPolicyKey reports a limit that stands outside a policy, where it would limit nothing.
func (p *parser) strayPolicyKey(s statement) bool {
	name, near := suggest.Nearest(s.name, policyKeyNames)
	if near = near && name != KeyNamespaces; near {
		p.problem(p.at, `%s has no effect in this section; put a line such as [Policy "tenants"] above it`, name)
	}
	return near
}

func (p *parser) finishPolicies() (policies []Policy) {
	for _, d := range p.policies {
		if _, tried := d.lines[KeyNamespaces]; len(d.Namespaces) == 0 && !tried {
			p.problem(d.at, "[Policy %q] lacks %s; write %[2]s = * for all", brief(d.Name), KeyNamespaces)
		}
		policies = append(policies, d.Policy)
	}
	return policies
}

// items splits a list whose items have no spaces in them.
func items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
}

var namespacePattern = regexp.MustCompile(`^[a-z0-9*?-]{1,63}$`).MatchString

func parseNamespaces(text string) ([]string, error) {
	for _, item := range items(text) {
		if !namespacePattern(item) {
			return nil, fmt.Errorf("%q matches no namespace; use lower-case letters, digits, hyphens, * and ?", brief(item))
		}
	}
	return items(text), nil
}

func parseRanges(text string) (ranges []netip.Prefix, _ error) {
	for _, item := range items(text) {
		prefix, err := netip.ParsePrefix(item)
		if err != nil || prefix.Addr().Is4In6() {
			return nil, fmt.Errorf("%q is not a range such as 10.0.0.0/8", brief(item))
		}
		if prefix != prefix.Masked() { // 10.1.2.3/3, for /32, would allow an eighth of the internet
			return nil, fmt.Errorf("%q is not the start of its range; write %s if you mean that range", item, prefix.Masked())
		}
		ranges = append(ranges, prefix)
	}
	return ranges, nil
}

func parseAllowedGroups(text string) ([]string, error) {
	groups := splitList(text)
	switch none := slices.ContainsFunc(groups, func(group string) bool { return strings.EqualFold(group, "none") }); {
	case none && len(groups) > 1:
		return nil, errors.New("none cannot be combined with a security group; give one or the other")
	case none:
		return []string{}, nil
	default:
		return groups, nil
	}
}

func parseCount(text string) (*int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 0 {
		return nil, fmt.Errorf("%q is not a number from 0 up", brief(text))
	}
	return &count, nil
}

// checkSemicolon refuses "team-*; sandbox", whose second item would be a comment, and so would get no limits.
func (p *parser) checkSemicolon(line string, s statement) {
	if _, comment, _ := strings.Cut(line, s.value+";"); s.value != "" && strings.TrimSpace(comment) != "" {
		p.problem(p.at, "the semicolon makes %q a comment; separate items with commas, or put a space before a semicolon that starts a comment",
			brief(strings.TrimSpace(comment)))
	}
}

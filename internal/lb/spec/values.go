package spec

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A value reads one sort of annotation value, which it gets trimmed and never empty.
type value struct {
	// accepts is for the manual and for error messages, in Markdown.
	accepts string
	set     func(p *parser, text string) error
}

// errNotAccepted needs no more words than the list of what is accepted.
var errNotAccepted = errors.New("not accepted")

func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

func protocolOf(word string) model.Protocol { return model.Protocol(strings.ToUpper(word)) }

func oneOf(set func(*parser, string), words ...string) value {
	return value{"`" + strings.Join(words, "`, `") + "`", func(p *parser, text string) error {
		i := slices.IndexFunc(words, func(word string) bool { return strings.EqualFold(word, text) })
		if i < 0 {
			return errNotAccepted
		}
		set(p, words[i])
		return nil
	}}
}

func boolean(set func(*parser, bool)) value {
	return value{"`true`, `false`", func(p *parser, text string) error {
		on, err := strconv.ParseBool(keyword(text))
		if err != nil {
			return errNotAccepted
		}
		set(p, on)
		return nil
	}}
}

func onOff(set func(*parser, bool)) value {
	return oneOf(func(p *parser, word string) { set(p, word == "on") }, "on", "off")
}

func number(least, most int32, set func(*parser, int32)) value {
	return value{fmt.Sprintf("%d-%d", least, most), func(p *parser, text string) error {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || int32(n) < least || int32(n) > most {
			return errNotAccepted
		}
		set(p, int32(n))
		return nil
	}}
}

func seconds(most int32) func(func(*parser, int32)) value {
	return func(set func(*parser, int32)) value { return number(1, most, set) }
}

// orZero takes 0, which charts write for a number that nobody chose, as unset.
func orZero(v value) value {
	return value{v.accepts, func(p *parser, text string) error {
		if text != "0" {
			return v.set(p, text)
		}
		p.warn("Annotation %s is 0, so the default applies. Give another value, or remove the annotation", p.reading)
		return nil
	}}
}

func text(accepts string, valid func(string) bool, set func(*parser, string)) value {
	return value{accepts, func(p *parser, text string) error {
		if !valid(text) {
			return errNotAccepted
		}
		set(p, text)
		return nil
	}}
}

// unsupported holds the Service, since serving it without the feature would send its traffic elsewhere.
func unsupported(feature string) value {
	return value{"none", func(p *parser, _ string) error {
		p.problem("annotation %s asks for %s, which this controller does not support; remove it", quote(p.reading), feature)
		return nil
	}}
}

func freeText(set func(*parser, string)) value { return text("text", anyText, set) }

// attribute stores a value of some sort as a load balancer attribute.
func attribute[T bool | int32 | string](key string, sort func(func(*parser, T)) value) value {
	return sort(func(p *parser, parsed T) { p.Attributes[key] = fmt.Sprint(parsed) })
}

// items splits a list at commas and line breaks, and drops blanks and repeats.
func items(text string) []string {
	var list []string
	seen := map[string]bool{"": true}
	for item := range strings.FieldsFuncSeq(text, isSeparator) {
		if item = strings.TrimSpace(item); !seen[item] {
			list, seen[item] = append(list, item), true
		}
	}
	return list
}

func isSeparator(r rune) bool { return r == ',' || r == '\n' || r == '\r' }

// listOf also splits an item at spaces if that makes it valid, as a folded YAML block needs.
func listOf(what string, valid func(string) bool, set func(*parser, []string)) value {
	return value{"a list of " + what, func(p *parser, text string) error {
		var list, bad []string
		for _, item := range items(text) {
			switch words := strings.Fields(item); {
			case valid(item):
				list = append(list, item)
			case !slices.ContainsFunc(words, func(word string) bool { return !valid(word) }):
				list = append(list, words...)
			default:
				bad = append(bad, quote(item))
			}
		}
		if len(bad) > 0 {
			return fmt.Errorf("cannot read %s", strings.Join(bad[:min(len(bad), 5)], ", "))
		}
		set(p, items(strings.Join(list, ",")))
		return nil
	}}
}

const listOfPairs = "a list of `key=value`"

func (v value) isPairs() bool { return v.accepts == listOfPairs }

func pairs(set func(*parser, map[string]string) error) value {
	return value{listOfPairs, func(p *parser, text string) error {
		found := map[string]string{}
		for item := range strings.FieldsFuncSeq(text, isSeparator) {
			key, val, _ := strings.Cut(item, "=")
			if key = strings.TrimSpace(key); key != "" {
				found[key] = strings.TrimSpace(val)
			} else if strings.TrimSpace(item) != "" {
				p.warn("Item %s in %s has no key, and is left out. Write it as key=value", quote(item), p.reading)
			}
		}
		return set(p, found)
	}}
}

// upToEquals ends a tag's or a label's value where kubernetes/cloud-provider-aws does.
func (p *parser) upToEquals(key, written string) string {
	value, rest, cut := strings.Cut(written, "=")
	if cut {
		p.warn("Item %s in %s ends at its second \"=\", so %s is left out. Remove that part", quote(key), p.reading, quote("="+rest))
	}
	return value
}

// quote keeps a hostile value from filling an Event.
func quote(text string) string {
	const longest = 80
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strconv.Quote(text)
}

var (
	policyName = regexp.MustCompile(`^[a-zA-Z0-9-]+$`).MatchString
	arn        = regexp.MustCompile(`^arn:[!-~]+$`).MatchString
	urlPath    = regexp.MustCompile(`^/[!-~]*$`).MatchString
)

func withID(prefix string) func(string) bool {
	return regexp.MustCompile(`^` + prefix + `-[0-9a-zA-Z]+$`).MatchString
}

func anyText(text string) bool { return !strings.ContainsFunc(text, unicode.IsControl) }

var severalGroupIDs = regexp.MustCompile(`^sg-\w+(\s+sg-\w+)+$`).MatchString

// userGroup keeps a Service from naming the controller's own groups by their placeholders.
func userGroup(text string) bool {
	group := sg.Group(text)
	return anyText(text) && group != sg.OwnGroup && group != sg.BackendGroup && !severalGroupIDs(text)
}

func groups(references []string) []sg.Group {
	list := make([]sg.Group, len(references))
	for i, reference := range references {
		list[i] = sg.Group(reference)
	}
	return list
}

func cidr(text string) bool {
	prefix, err := netip.ParsePrefix(text)
	return err == nil && !prefix.Addr().Is4In6()
}

func ipv4Address(text string) bool {
	address, err := netip.ParseAddr(text)
	return err == nil && address.Is4()
}

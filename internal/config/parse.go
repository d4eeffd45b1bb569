package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

const (
	maxSize       = 1 << 20
	maxStatements = 2000 // bounds the work on a file that is something else
	maxMessages   = 20   // of each kind, so that the wrong file does not flood the log

	globalSection   = "Global"
	overrideSection = "ServiceOverride"
	policySection   = "Policy"
	unknownSection  = "unknown"
	brokenSection   = "broken" // its header has been reported, so its keys are not
)

// Parse reads one cloud-config. The error lists every problem, each with the name, the line and the cause.
func Parse(name string, data []byte) (Config, error) {
	p := newParser()
	p.read(name, data)
	return p.finish()
}

// A parser applies one or more layers of text to the defaults.
type parser struct {
	config    Config
	overrides []*override
	policies  []*policyDraft
	setAt     map[string]string // where each key was last set
	written   written
	problems  []string
	// origin is that of the text which is read next.
	origin origin

	layer
}

type origin struct {
	source Source
	file   string
}

// layer is the state that starts afresh with each text.
type layer struct {
	at         string // the place of the current line, as messages give it
	line       int
	section    string
	override   *override           // the current section, if it is one
	policy     *policyDraft        // the same
	lists      map[string][]string // the items so far, by key
	openList   string              // the list that the next line may continue
	statements int                 // lines that are not blank or comments
	settings   int                 // statements that set a known key
}

func newParser() *parser {
	return &parser{config: Default(), setAt: map[string]string{}, written: written{}}
}

// read applies a layer, and reports whether it set anything.
func (p *parser) read(name string, data []byte) bool {
	p.layer = layer{at: name, lists: map[string][]string{}}
	for _, policy := range p.policies {
		policy.lines = nil
	}
	if len(data) > maxSize {
		p.problem(p.at, "is larger than 1 MiB, which no cloud-config is; check the path")
		return false
	}
	text, err := decode(data)
	if err != nil {
		p.problem(p.at, "%v", err)
		return false
	}
	if strings.Contains("\n"+text, "\nkind: ConfigMap") {
		p.problem(p.at, "is the manifest of a ConfigMap; give a file with only the text of its key %s", OverlayKey)
		return false
	}
	for number, line := range lines(text) {
		p.at, p.line = fmt.Sprintf("%s, line %d", name, number), number
		p.readLine(line)
		if p.statements > maxStatements {
			p.problem(name, "has more than %d settings, which no cloud-config has; check the path", maxStatements)
			break
		}
	}
	return p.settings > 0
}

func (p *parser) readLine(line string) {
	if p.openList != "" && isListItem(line) {
		line = p.openList + "=" + line
	}
	s, err := parseLine(line)
	if err == nil && s.form == blank {
		return
	}
	p.statements++
	p.openList = ""
	switch {
	case err != nil:
		p.syntaxError(line, err)
	case s.form == header:
		p.enter(s)
	case p.section == globalSection:
		p.setGlobal(s)
	case p.section == overrideSection:
		p.setOverride(s)
	case p.section == policySection:
		p.checkSemicolon(line, s)
		p.setPolicy(s)
		p.notePolicy(s)
	case p.section == unknownSection:
		_ = p.misplaced(s) || p.strayPolicyKey(s)
	case p.section == "":
		p.problem(p.at, "%s comes before any section; put the line [Global] above it", brief(s.name))
		p.section = globalSection
	}
}

// isListItem reports whether a line after a list can only be more of that list.
func isListItem(line string) bool {
	content, _, _ := strings.Cut(strings.ReplaceAll(line, ";", "#"), "#")
	if strings.TrimSpace(content) == "" || strings.ContainsAny(content, "=:[]") {
		return false
	}
	_, isKey := suggest.Nearest(firstWord(content), slices.Concat(globalNames, policyKeyNames))
	return !isKey
}

func firstWord(line string) string {
	for word := range strings.FieldsFuncSeq(line, func(r rune) bool { return unicode.IsSpace(r) || r == '=' || r == ':' }) {
		return word
	}
	return ""
}

func (p *parser) syntaxError(line string, err error) {
	line = strings.TrimSpace(line)
	if strings.HasPrefix(line, "[") {
		p.section = brokenSection
	}
	hint := ""
	if name, near := suggest.Nearest(firstWord(line), slices.Concat(globalNames, policyKeyNames)); near {
		hint = "; write " + name + " = value"
	}
	p.problem(p.at, "cannot read %q: %v%s", brief(line), err, hint)
}

func (p *parser) enter(s statement) {
	name, near := suggest.Nearest(s.name, []string{globalSection, overrideSection, policySection})
	p.section = brokenSection
	switch {
	case !near:
		p.section = unknownSection
		p.ignore(p.at, "unknown section [%s]", brief(s.name))
	case !strings.EqualFold(s.name, name):
		p.problem(p.at, "unknown section [%s]; did you mean [%s]?", brief(s.name), name)
	case name == overrideSection:
		p.section, p.override = name, p.overrideLabelled(s.value)
	case name == policySection:
		p.enterPolicy(s.value)
	case s.value != "":
		p.problem(p.at, "[Global] takes no label")
	default:
		p.section = name
	}
}

// known returns the proper spelling of a key, if it is one of names. A near miss is a problem,
// because running without the setting that was meant could open every Service.
func (p *parser) known(s statement, names []string) (string, bool) {
	name, near := suggest.Nearest(s.name, names)
	switch {
	case strings.EqualFold(s.name, name):
		if name != rollbackKey { // an overlay that was made for this key alone may be deleted again
			p.settings++
		}
		return name, true
	case near:
		p.problem(p.at, "unknown key %s; did you mean %s?", brief(s.name), name)
	case p.strayPolicyKey(s):
	case p.section == globalSection || !p.misplaced(s):
		p.ignore(p.at, "unknown key %s", brief(s.name))
	}
	return "", false
}

// misplaced reports a key of [Global] that stands in another section.
func (p *parser) misplaced(s statement) bool {
	name, near := suggest.Nearest(s.name, globalNames)
	if near {
		p.problem(p.at, "%s has no effect in this section; put the line [Global] above it", name)
	}
	return near
}

func (p *parser) setGlobal(s statement) {
	name, ok := p.known(s, globalNames)
	if !ok {
		return
	}
	p.setAt[name] = p.at
	var err error
	switch k := globalKeys[name]; {
	case k.value.kind == listKind:
		err = p.setList(k, s)
	case s.form == bareKey && k.value.kind == booleanKind:
		err = k.value.set(&p.config, "true")
	case s.form == bareKey:
		err = errNoValue
	case s.value == "":
		k.reset(&p.config)
	default:
		err = k.value.set(&p.config, s.value)
	}
	if err != nil {
		p.problem(p.at, "%s: %v", name, err)
	}
	p.noteGlobal(globalKeys[name], s)
}

var errNoValue = errors.New("needs = and a value")

// setList adds a line's items to those of this layer, which replace those of the layer below.
func (p *parser) setList(k key, s statement) error {
	p.openList = k.name
	text := ""
	if s.form == assignment {
		text = strings.Join(p.lists[k.name], ",") + "," + s.value
	}
	items := splitList(text)
	if len(items) == 0 {
		k.reset(&p.config)
	} else if err := k.value.set(&p.config, text); err != nil {
		return err
	}
	p.lists[k.name] = items
	return nil
}

// finish checks what involves several keys, once all layers are in.
func (p *parser) finish() (Config, error) {
	c := &p.config
	p.noteOverruledKeys()
	if c.Zone != "" {
		c.Region = regionOf(c.Zone)
	}
	if id, tag := c.KubernetesClusterID, c.KubernetesClusterTag; id != "" && tag != "" && id != tag {
		p.problem(p.setAt["KubernetesClusterTag"], "KubernetesClusterTag %q differs from KubernetesClusterID %q; both give the cluster ID", tag, id)
	}
	if c.RequireDefaultSecurityGroups && len(c.DefaultSecurityGroups) == 0 {
		p.problem(p.setAt["RequireDefaultSecurityGroups"], "RequireDefaultSecurityGroups is on, but DefaultSecurityGroups names no group")
	}
	c.ServiceOverrides, c.Policies = p.finishOverrides(), p.finishPolicies()
	if len(p.problems) > 0 {
		return Config{}, fmt.Errorf("invalid cloud-config:\n  %s", strings.Join(capped(p.problems), "\n  "))
	}
	c.Ignored = capped(c.Ignored)
	return *c, nil
}

func (p *parser) problem(at, format string, args ...any) {
	p.problems = append(p.problems, at+": "+fmt.Sprintf(format, args...))
}

func (p *parser) ignore(at, format string, args ...any) {
	p.config.Ignored = append(p.config.Ignored, at+": "+fmt.Sprintf(format, args...))
}

func capped(messages []string) []string {
	if len(messages) <= maxMessages {
		return messages
	}
	return append(messages[:maxMessages:maxMessages], fmt.Sprintf("and %d more", len(messages)-maxMessages))
}

func brief(text string) string {
	const longest = 80
	if runes := []rune(text); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return text
}

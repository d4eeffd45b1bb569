package spec

import (
	"maps"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

// checkUnknownAnnotations catches typos. An ignored restriction would leave the Service open, so that is a problem.
func (p *parser) checkUnknownAnnotations() {
	for _, key := range slices.Sorted(maps.Keys(p.Service.Annotations)) {
		if isDeclared(key) || !mayBeMeantForUs(key) {
			continue
		}
		switch meant, found := meantAnnotation(key); {
		case found && meant.restricts:
			p.problem("annotation %s is unknown, and looks like a misspelling of %s, which restricts access; correct or remove it", quote(key), meant.key)
			p.ClientsUnclear = p.ClientsUnclear || meant.decidesClients
		case found && meant.key == deletionPolicyKey:
			p.problem("annotation %s is unknown, and looks like a misspelling of %s; correct or remove it", quote(key), meant.key)
		case underOurPrefix(key) && listsClients(key, p.Service.Annotations[key]):
			p.problem("annotation %s is unknown, and its addresses look like a restriction that would not be enforced; remove it, and list "+
				"the clients that may connect in spec.loadBalancerSourceRanges or aws-load-balancer-security-group-prefix-lists", quote(key))
			p.ClientsUnclear = true
		case found:
			p.warn("Annotation %s is unknown and has no effect. Correct or remove it; the nearest known one is %s", quote(key), meant.key)
		case underOurPrefix(key):
			p.warn("Annotation %s is unknown and has no effect. Correct or remove it", quote(key))
		}
	}
}

func isDeclared(key string) bool {
	for a := range declared() {
		if a.matches(key) {
			return true
		}
	}
	return false
}

// mayBeMeantForUs passes over unrelated annotations, and those of other clouds, which portable charts set too.
func mayBeMeantForUs(key string) bool {
	key = strings.ToLower(key)
	if cloud, _, named := strings.Cut(path.Base(key), "-load"); named {
		_, ours := suggest.Nearest(cloud, []string{"aws"})
		return ours
	}
	return strings.HasPrefix(key, "service") || strings.Contains(key, "balanc")
}

// underOurPrefix takes both prefixes, and slips in the longer one.
func underOurPrefix(key string) bool {
	key = strings.ToLower(key)
	_, ours := cutPrefixLoosely(key)
	return strings.HasPrefix(key, domain+"aws") || strings.HasPrefix(key, domain+"load-balancer-") ||
		ours && strings.HasPrefix(path.Base(key), "aws")
}

var (
	addressLike    = regexp.MustCompile(`(\d+(\.\d+){3}|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*)(/\d+|\s*-\s*\d+\.)?`)
	hasPrefixList  = regexp.MustCompile(`\bpl-[0-9a-f]+\b`).MatchString
	speaksOfAccess = regexp.MustCompile(`(?i)allow|white|black|deny|block|trust|restrict|source|client|inbound|ingress|cidr|range|permit|acl|firewall|authori|\bips\b`).MatchString
)

// listsClients reports whether a value has an address range in it, however the list is written.
// A single address may be the load balancer's own, so it counts only under a name that speaks of access.
func listsClients(key, text string) bool {
	return hasPrefixList(text) || slices.ContainsFunc(addressLike.FindAllString(text, -1), func(word string) bool {
		end := strings.IndexAny(word+"/", "/- ")
		_, err := netip.ParseAddr(word[:end])
		isRange := end < len(word)
		return err == nil && (isRange || speaksOfAccess(key))
	})
}

// meantAnnotation compares the endings, because the long shared prefix would make all keys look alike.
func meantAnnotation(key string) (meant annotation, found bool) {
	byEnding := map[string]annotation{}
	var endings, keys []string
	for a := range declared() {
		ending, _ := cutPrefixLoosely(a.key)
		byEnding[ending], byEnding[a.key] = a, a
		endings, keys = append(endings, ending), append(keys, a.key)
	}
	ending, ours := cutPrefixLoosely(key)
	if !ours {
		nearest, nearMiss := suggest.Nearest(key, keys)
		return byEnding[nearest], nearMiss
	}
	if nearest, nearMiss := suggest.Nearest(ending, endings); nearMiss {
		return byEnding[nearest], true
	}
	full, found := suggest.Completion(ending, endings)
	return byEnding[full], found
}

// cutPrefixLoosely removes either of the two prefixes, which people mix up, under any Kubernetes domain or none.
func cutPrefixLoosely(key string) (ending string, ours bool) {
	name := strings.ToLower(key)
	if host, rest, qualified := strings.Cut(name, "/"); qualified {
		if !strings.HasSuffix(host, "kubernetes.io") || strings.Contains(host, "ingress") {
			return key, false
		}
		name = rest
	}
	return strings.CutPrefix(strings.TrimPrefix(name, "aws-"), "load-balancer-")
}

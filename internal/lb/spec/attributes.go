package spec

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
)

var (
	attributeKey = regexp.MustCompile(`^[a-z0-9_]+(\.[a-z0-9_]+)+$`).MatchString
	// ELB is stricter about tags than EC2.
	tagCharacters = regexp.MustCompile(`^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`).MatchString
)

// addAttributes checks only the form: AWS adds keys often, and judges them itself.
func addAttributes(to model.Attributes, attributes map[string]string) error {
	for _, written := range slices.Sorted(maps.Keys(attributes)) {
		key, value := keyword(written), attributes[written]
		if !attributeKey(key) || !anyText(value) {
			return fmt.Errorf("%s is not an attribute", quote(written+"="+value))
		}
		if strings.HasSuffix(key, ".enabled") && value != "use_load_balancer_configuration" {
			on, err := strconv.ParseBool(keyword(value))
			if err != nil {
				return fmt.Errorf("%s is %s, and must be true or false", key, quote(value))
			}
			value = strconv.FormatBool(on)
		}
		if other, set := to[key]; set && other != value {
			return fmt.Errorf("%s is %s here, and %s by its own annotation", key, quote(value), quote(other))
		}
		to[key] = value
	}
	return nil
}

func (p *parser) buildAttributes() {
	p.reportDormantAttributes()
	maps.DeleteFunc(p.Attributes, func(key, _ string) bool { return p.Attributes.Dormant(key) })
	if p.Attributes[model.AccessLogs] == "true" && p.Attributes[model.AccessLogsBucket] == "" {
		p.problem("access logs are on, but aws-load-balancer-access-log-s3-bucket-name names no bucket; name one, or turn access logs off")
	}
}

func (p *parser) setTags(tags map[string]string) error {
	p.Tags = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		value := p.upToEquals(key, tags[key])
		switch {
		case ReservedTag(key):
			p.warn("Tag %s in aws-load-balancer-additional-resource-tags is ignored: that key belongs to AWS, the cluster or the controller. Remove the tag, or give it another key", quote(key))
			continue
		case !tagCharacters(key+value) || utf8.RuneCountInString(key) > 127 || utf8.RuneCountInString(value) > 255:
			return fmt.Errorf("AWS does not allow the tag %s: keys have up to 127 and values up to 255 letters, digits, spaces and _.:/+-@", quote(key+"="+value))
		}
		p.Tags[key] = value
	}
	return nil
}

// ReservedTag reports whether a tag is never a Service's to set or remove.
func ReservedTag(key string) bool {
	key = strings.ToLower(key) // as IAM conditions compare keys
	return key == "kubernetescluster" || key == cluster.ServiceNameTag ||
		slices.ContainsFunc([]string{"aws:", record.Prefix, "kubernetes.io/cluster/"}, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

package tagging

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// EC2's limits on tags.
const maxTags, maxKeyLength, maxValueLength = 50, 128, 256

// Options hold the controller's flags, which are those of kubernetes/cloud-provider-aws.
type Options struct {
	Tags      map[string]string
	Resources []string
	RateLimit float64
	Burst     int
	Workers   int
	Batching  bool
}

// AddFlags registers the flags and sets the options to their defaults.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringToStringVar(&o.Tags, "tags", nil,
		"The tags that the tagging controller keeps on each Node's instance, as key=value,key=value.")
	flags.StringSliceVar(&o.Resources, "resources", nil,
		"The kinds of resource that the tagging controller tags. The only kind is instance.")
	flags.Float64Var(&o.RateLimit, "tagging-controller-rate-limit", 0,
		"The most calls a second that the tagging controller makes. The limit applies only if --tagging-controller-burst-limit is above 0 too. 0 means no limit.")
	flags.IntVar(&o.Burst, "tagging-controller-burst-limit", 0,
		"The number of calls that the tagging controller may make in a burst before its rate limit applies.")
	flags.IntVar(&o.Workers, "tagging-controller-concurrent-node-syncs", 1,
		"The number of Nodes, or batches of Nodes, that the tagging controller tags at the same time.")
	flags.BoolVar(&o.Batching, "tagging-controller-enable-batching", false,
		"Tag up to 50 instances in one call.")
}

// Validate reports every problem with the flags. Call it only if the controller is to run.
func (o *Options) Validate() error {
	problems := tagSet(o.Tags).problems()
	if len(o.Resources) == 0 {
		problems = append(problems, errors.New("--resources is required; give --resources=instance"))
	}
	for _, resource := range o.Resources {
		if kind := strings.TrimSpace(resource); !strings.EqualFold(kind, "instance") {
			problems = append(problems, fmt.Errorf("--resources: %q cannot be tagged; the only kind is instance", resource))
		}
	}
	if o.RateLimit < 0 || math.IsNaN(o.RateLimit) {
		problems = append(problems, errors.New("--tagging-controller-rate-limit must be 0 or more"))
	}
	if o.Burst < 0 {
		problems = append(problems, errors.New("--tagging-controller-burst-limit must be 0 or more"))
	}
	if o.Workers < 1 {
		problems = append(problems, errors.New("--tagging-controller-concurrent-node-syncs must be 1 or more"))
	}
	return errors.Join(problems...)
}

func (t tagSet) problems() (problems []error) {
	if len(t) == 0 || len(t) > maxTags {
		problems = append(problems, fmt.Errorf("--tags must have 1 to %d tags, as key=value,key=value; it has %d", maxTags, len(t)))
	}
	for _, key := range slices.Sorted(maps.Keys(t)) {
		switch {
		case strings.TrimSpace(key) == "" || utf8.RuneCountInString(key) > maxKeyLength:
			problems = append(problems, fmt.Errorf("--tags: key %q must have 1 to %d characters", key, maxKeyLength))
		case strings.HasPrefix(strings.ToLower(key), "aws:"):
			problems = append(problems, fmt.Errorf("--tags: key %q starts with aws:, which AWS reserves", key))
		case utf8.RuneCountInString(t[key]) > maxValueLength:
			problems = append(problems, fmt.Errorf("--tags: the value of %q is longer than %d characters", key, maxValueLength))
		}
	}
	return problems
}

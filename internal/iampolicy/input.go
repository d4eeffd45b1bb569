package iampolicy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

// Names returns the names of features.
func Names(features []*Feature) (names []string) {
	for _, feature := range features {
		names = append(names, feature.Name)
	}
	return names
}

// Named returns the features that have these names. There must be at least one.
func Named(names []string) (features []*Feature, _ error) {
	known := Names(Features)
	var problems []string
	for _, name := range names {
		name = strings.TrimSpace(name)
		if i := slices.Index(known, name); i >= 0 {
			features = append(features, Features[i])
		} else if nearest, nearMiss := suggest.Nearest(name, known); nearMiss {
			problems = append(problems, fmt.Sprintf("unknown feature %q (did you mean %s?)", name, nearest))
		} else if name != "" {
			problems = append(problems, fmt.Sprintf("unknown feature %q", name))
		}
	}
	if len(features)+len(problems) == 0 {
		problems = []string{"no feature is named"}
	}
	if len(problems) > 0 {
		return nil, fmt.Errorf("%s; the features are %s", strings.Join(problems, ", "), strings.Join(known, ", "))
	}
	return features, nil
}

// The ID ends the key of a tag, which has at most 128 characters.
const maxClusterID = 128 - len(cluster.TagPrefix)

var (
	policySyntax = regexp.MustCompile(`[*?${}]`)
	// ELB's tags take no other punctuation, and IAM's policies few other letters.
	notInTags = regexp.MustCompile(`[^A-Za-z0-9 _.:/=+@-]`)
	tagValue  = regexp.MustCompile(`=(owned|shared)$`)
)

// CheckClusterID says why a policy cannot be bound to an ID, if it cannot.
func CheckClusterID(id string) error {
	switch {
	case id == "":
		return errors.New("the ID is empty")
	case len(id) > maxClusterID:
		return fmt.Errorf("the ID is longer than %d characters, so it cannot end the tag key %s<id>", maxClusterID, cluster.TagPrefix)
	case policySyntax.MatchString(id):
		return fmt.Errorf("%q has %q, which IAM uses for wildcards and policy variables; give the exact ID of one cluster", id, policySyntax.FindString(id))
	case notInTags.MatchString(id):
		return fmt.Errorf("%q has %q; an ID can have ASCII letters, digits, spaces and _.:/=+-@", id, notInTags.FindString(id))
	case strings.TrimSpace(id) != id:
		return fmt.Errorf("%q starts or ends with a space", id)
	case strings.HasPrefix(id, cluster.TagPrefix):
		return fmt.Errorf("%q is the key of the cluster's tag; give only what follows %s", id, cluster.TagPrefix)
	case tagValue.MatchString(id):
		return fmt.Errorf("%q ends with the value of the cluster's tag; give the ID without %s", id, tagValue.FindString(id))
	case strings.HasPrefix(id, "arn:"):
		return fmt.Errorf("%q is an ARN; give the cluster's name alone", id)
	case strings.HasPrefix(id, "--"): // what an unset shell variable leaves in the ID's place
		return fmt.Errorf("the ID is missing, and %q came next", id)
	}
	return nil
}

package actual

import (
	"maps"
	"slices"
	"strings"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// A tag can be missing because somebody removed it, or because reads lag. Either way it proves nothing.
// What bears other signs of being ours is neither replaced nor tagged again: its Service is held.

// TagsLost is the hold for a resource that lacks tags.
func TagsLost(resource string, tags map[string]string) error {
	return model.Hold(model.TagsMissing, "%s has lost tags that mark it as this Service's; put back %s", resource, model.ListTags(tags))
}

// CheckStanding holds a Service unless its balancer is absent, ours or ours to adopt, with a record that can be read.
func (s State) CheckStanding(asked *spec.Spec) error {
	b := s.Balancer
	switch s.Standing {
	case Absent:
		return nil
	case Unreadable:
		return &model.HoldError{Reason: model.PermissionMissing, Err: b.TagsErr}
	case Anothers:
		if b.Name != asked.BalancerName() {
			return model.Hold(model.NotOurs, "the tags of load balancer %s do not say that it is this Service's, so it is left alone; "+
				"if it is, put back the tags that were changed", b.Name)
		}
		return model.Hold(model.NotOurs, "load balancer %s has this Service's name, but it is not tagged for cluster %s, so it is left alone; "+
			"if it is this cluster's, tag it kubernetes.io/cluster/%[2]s=owned and remove any %s tag", b.Name, s.Cluster.ID, cluster.OwnerTag)
	case OwnerTagLost:
		lost := TagsLost("load balancer "+b.Name, s.IdentityTags(asked))
		if !Adoptable(asked, s.Cluster, b) || MadeByLBC(asked, s.Cluster, b) {
			return lost
		}
		return model.Hold(model.TagsMissing, "%w. If kubernetes/cloud-provider-aws has managed the load balancer since then, set aws-load-balancer-adopt to \"true\" instead", lost)
	}
	if _, err := record.Read(b.Tags); err != nil {
		return model.Hold(model.NotOurs, "load balancer %s: %w", b.Name, err)
	}
	return nil
}

// CheckParts holds a Service if a part of its own balancer has lost the tags that prove it ours.
func (s State) CheckParts(asked *spec.Spec) error {
	if s.Standing != Owned {
		return nil
	}
	if group := s.UntaggedOwnGroup(asked); group != nil {
		return TagsLost("security group "+group.String(), s.OwnerTags(asked))
	}
	for _, id := range s.Balancer.Groups {
		if group := s.Firewall.Group(id); group != nil && group.IsBackend() && !group.IsOurs() && s.Record.Has(record.Groups, id) {
			return TagsLost("the backend security group "+group.String(), map[string]string{cluster.OwnerTag: s.Cluster.ID})
		}
	}
	for _, group := range s.TargetGroups {
		if s.UntaggedTargetGroup(asked, group) {
			return TagsLost("target group "+group.Name, s.IdentityTags(asked))
		}
	}
	for _, l := range s.Balancer.Listeners {
		if s.partlyTagged(asked, l.Tags) && !s.taggedAsOurs(asked, l.Tags) {
			return TagsLost("listener "+l.ARN, s.IdentityTags(asked))
		}
	}
	return nil
}

// UntaggedOwnGroup returns the attached group that was made for the Service, if its tags no longer say so.
func (s State) UntaggedOwnGroup(asked *spec.Spec) *model.Group {
	if !s.Exists() || s.Inherited() || s.OwnGroup != nil {
		return nil
	}
	names, users := s.GroupNames(asked), s.Firewall.IDsOf(asked.NamedGroups())
	for _, id := range s.Balancer.Groups {
		group := s.Firewall.Group(id)
		if group == nil || slices.Contains(users, id) {
			continue
		}
		if names.Exact(group) || names.Plausible(group) && s.Record.Has(record.Groups, id) {
			return group
		}
	}
	return nil
}

// UntaggedTargetGroup reports whether a target group serves one of the Service's ports and was plainly made for it, but is not proved ours.
func (s State) UntaggedTargetGroup(asked *spec.Spec, g *model.TargetGroup) bool {
	if g.Owner == sg.Ours || g.TagsErr != nil || !s.Balancer.Uses(g) || !ServesPortOf(asked, g) {
		return false
	}
	return strings.HasPrefix(g.Name, spec.NamePrefix(asked.Namespace, asked.Name)) || s.partlyTagged(asked, g.Tags)
}

// ServesPortOf reports whether a target group leads to one of a Service's ports.
func ServesPortOf(asked *spec.Spec, g *model.TargetGroup) bool {
	return asked.HasNodePort(g.NodePort()) || g.OfPods && asked.Port(g.ServicePort) != nil
}

func (s State) partlyTagged(asked *spec.Spec, tags map[string]string) bool {
	return s.Cluster.Owns(tags) || tags[cluster.ServiceUIDTag] == asked.UID
}

// LostClusterTags reports the tags that prove nothing, but that IAM policies go by.
func (s State) LostClusterTags(asked *spec.Spec) (findings []model.Finding) {
	if s.Standing != Owned {
		return nil
	}
	compare := func(resource string, want, have map[string]string, detailed bool) {
		if lost := model.MissingTags(want, have); len(lost) > 0 {
			finding := model.Warning.Finding(model.TagsMissing, "%s lacks tags that IAM policies and cluster teardown rely on. The controller does not restore them, so put back %s", resource, model.ListTags(lost))
			finding.Detailed = detailed
			findings = append(findings, finding)
		}
	}
	want := s.ClusterTags(asked)
	// The balancer gets back those that are gone. One that has another value may be meant.
	present := maps.Clone(want)
	maps.DeleteFunc(present, func(key, _ string) bool { return s.Balancer.Tags[key] == "" })
	compare("Load balancer "+s.Balancer.Name, present, s.Balancer.Tags, false)
	if s.OwnGroup != nil {
		compare("Security group "+s.OwnGroup.String(), s.Cluster.Tags(), s.OwnGroup.Tags, false)
	}
	if backend := s.Firewall.Backend(); backend != nil && s.Attached(backend.ID) {
		compare("The backend security group "+backend.String(), s.Cluster.Tags(), backend.Tags, false)
	}
	for _, group := range s.TargetGroups {
		switch {
		case !s.Balancer.Uses(group):
		case group.Owner == sg.Ours:
			compare("Target group "+group.Name, want, group.Tags, false)
		case s.partlyTagged(asked, group.Tags) && strings.HasPrefix(group.Name, spec.NamePrefix(asked.Namespace, asked.Name)):
			compare("Target group "+group.Name, s.IdentityTags(asked), group.Tags, false) // of a retained listener, so it holds nothing up
		}
	}
	for _, l := range s.Balancer.Listeners {
		// Older releases of kubernetes/cloud-provider-aws gave a listener no tag at all.
		if s.taggedAsOurs(asked, l.Tags) && (s.Cluster.Tagged(l.Tags) || l.Tags[cluster.ServiceNameTag] != "") {
			compare("Listener "+l.ARN, want, l.Tags, true)
		}
	}
	return findings
}

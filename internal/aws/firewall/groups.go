package firewall

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/awserr"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/aws/snapshot"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/cluster"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// CreateGroup makes a group, unless there is one of that name by now.
func (f *Firewall) CreateGroup(ctx context.Context, group model.NewGroup) error {
	unlock, err := f.locks.Lock(ctx, group.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if f.View().NameTaken(group.Name) {
		return nil
	}

	tags := f.cluster.Tags()
	maps.Copy(tags, group.Tags)
	maps.Copy(tags, f.ownerTags(group.ServiceUID))
	created, err := f.ec2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		GroupName: &group.Name, Description: &group.Description, VpcId: &f.cluster.VPC,
		TagSpecifications: []ec2types.TagSpecification{{ResourceType: ec2types.ResourceTypeSecurityGroup, Tags: ec2Tags(tags)}},
	})
	if err != nil {
		return f.recoverCreation(ctx, group, err)
	}
	id := aws.ToString(created.GroupId)
	f.groups.Put(id, &model.Group{ID: id, Name: group.Name, Description: group.Description, Tags: tags, Owner: sg.Ours})
	return nil
}

// recoverCreation allows for a call that worked although it failed: ours with a lost reply, or an earlier process's.
func (f *Firewall) recoverCreation(ctx context.Context, group model.NewGroup, cause error) error {
	duplicate := awserr.Is(cause, "InvalidGroup.Duplicate")
	if duplicate || !awserr.IsRefusal(cause) {
		f.Unsettle(group.ServiceUID)
	}
	if !duplicate {
		return fmt.Errorf("creating security group %s: %w", group.Name, cause)
	}
	view, err := f.Read(ctx, snapshot.Now())
	if err == nil && !view.NameTaken(group.Name) {
		return fmt.Errorf("security group %s exists, but EC2 does not list it yet", group.Name)
	}
	return err
}

// Unsettle notes that a Service may have a group that EC2 does not list yet.
func (f *Firewall) Unsettle(serviceUID string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unsettled[serviceUID] = time.Now().Add(snapshot.MaxLag)
}

// doubt forgets a new group that a write denies as well. Creating it again tells whether it is gone or only late.
func (f *Firewall) doubt(id string) {
	if group, known := f.groups.Get(id); known && f.groups.Doubtful(id) {
		f.Unsettle(group.ServiceUID())
		f.groups.Forget(id)
	}
}

// Unsettled reports whether a Service may have a group that EC2 does not list yet.
func (f *Firewall) Unsettled(serviceUID string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.unsettled, func(_ string, until time.Time) bool { return time.Now().After(until) })
	_, unsettled := f.unsettled[serviceUID]
	return unsettled
}

func (f *Firewall) ownerTags(serviceUID string) map[string]string {
	tags := map[string]string{cluster.OwnerTag: f.cluster.ID}
	if serviceUID != "" {
		tags[cluster.ServiceUIDTag] = serviceUID
	}
	return tags
}

// An InUseError says why a group cannot be deleted yet.
type InUseError struct {
	Group *model.Group
	// Rules are other groups' rules that name it. With none, a network interface holds it.
	Rules []*sg.LiveRule
}

func (e *InUseError) Error() string {
	if len(e.Rules) == 0 {
		return fmt.Sprintf("security group %s is still attached to a network interface; AWS takes a few minutes to release those of a load balancer. "+
			"If this lasts, detach the security group from whatever else uses it", e.Group)
	}
	var blockers []string
	for _, rule := range e.Rules {
		blockers = append(blockers, fmt.Sprintf("rule %s of security group %s", rule, rule.GroupID))
	}
	return fmt.Sprintf("security group %s cannot be deleted while %s names it; the controller does not remove that, so revoke it to let the clean-up finish",
		e.Group, strings.Join(blockers, " and "))
}

// DeleteGroup deletes an owned group.
func (f *Firewall) DeleteGroup(ctx context.Context, id string) error {
	unlock, err := f.locks.Lock(ctx, id)
	if err != nil {
		return err
	}
	defer unlock()
	group, exists := f.groups.Get(id)
	if !exists || !group.IsOurs() {
		return nil
	}

	_, err = f.ec2.DeleteSecurityGroup(ctx, &ec2.DeleteSecurityGroupInput{GroupId: &id})
	switch {
	case awserr.Is(err, "DependencyViolation", "InvalidGroup.InUse"):
		return f.explainInUse(ctx, group)
	case awserr.IsNotFound(err) && f.groups.Doubtful(id):
		return fmt.Errorf("security group %s is too new for EC2 to delete it yet", group)
	case err != nil && !awserr.IsNotFound(err):
		return fmt.Errorf("deleting security group %s: %w", group, err)
	}
	f.groups.Delete(id)
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.unsettled, group.ServiceUID())
	return nil
}

func (f *Firewall) explainInUse(ctx context.Context, group *model.Group) error {
	var referrers []string
	for id, other := range f.groups.Rows() {
		if id != group.ID && slices.Contains(other.References, group.ID) {
			referrers = append(referrers, id)
		}
	}
	rules, err := f.RulesOf(ctx, referrers...)
	rules = slices.DeleteFunc(rules, func(r *sg.LiveRule) bool { return string(r.Source.Group) != group.ID })
	return errors.Join(&InUseError{Group: group, Rules: rules}, err)
}

// TagGroup removes and sets tags on an owned group.
func (f *Firewall) TagGroup(ctx context.Context, id string, set map[string]string, remove []string) error {
	group, exists := f.groups.Get(id)
	if !exists || !group.IsOurs() {
		return fmt.Errorf("refusing to tag security group %s, which is not ours", id)
	}
	return f.editTags(ctx, group, set, remove)
}

// AdoptGroup marks a group that another controller generated for a Service as ours. It first removes the tags that are in the way.
func (f *Firewall) AdoptGroup(ctx context.Context, id string, tags map[string]string, inTheWay []string) error {
	group, exists := f.groups.Get(id)
	if !exists {
		return fmt.Errorf("security group %s is gone", id)
	}
	return f.editTags(ctx, group, tags, inTheWay)
}

// editTags removes first, so that a swap fits the quota.
func (f *Firewall) editTags(ctx context.Context, group *model.Group, set map[string]string, remove []string) error {
	edited := *group
	edited.Tags = maps.Clone(group.Tags)
	if len(remove) > 0 { // with no keys, DeleteTags removes every tag
		input := &ec2.DeleteTagsInput{Resources: []string{group.ID}}
		for _, key := range remove {
			input.Tags = append(input.Tags, ec2types.Tag{Key: &key})
			delete(edited.Tags, key)
		}
		if _, err := f.ec2.DeleteTags(ctx, input); err != nil {
			return fmt.Errorf("removing tags from security group %s: %w", group, err)
		}
	}
	if len(set) > 0 {
		if _, err := f.ec2.CreateTags(ctx, &ec2.CreateTagsInput{Resources: []string{group.ID}, Tags: ec2Tags(set)}); err != nil {
			return fmt.Errorf("tagging security group %s: %w", group, err)
		}
		maps.Copy(edited.Tags, set)
	}
	f.retagged.Note(group.ID, group.Tags, edited.Tags)
	edited.Owner = sg.OwnerOf(f.cluster.ID, edited.Tags)
	f.groups.Put(group.ID, &edited)
	return nil
}

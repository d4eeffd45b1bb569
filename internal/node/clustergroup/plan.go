package clustergroup

import (
	"fmt"
	"maps"
	"slices"
)

// A goal is what the setting asks of every worker's primary interface.
type goal struct {
	group         string // empty for none, and when auto finds nothing
	origin        origin
	clusterTagged bool
	overlayAbsent bool
}

// An attachment is the state of one interface.
type attachment struct {
	groups []string // sorted
	marks  marks
}

func (a attachment) equal(other attachment) bool {
	return slices.Equal(a.groups, other.groups) && maps.Equal(a.marks, other.marks)
}

// A warningError is a reason that the goal is not met, worded for the cluster's operator.
type warningError struct{ reason, message string }

func (w *warningError) Error() string { return w.message }

func warn(reason, format string, arguments ...any) *warningError {
	return &warningError{reason: reason, message: fmt.Sprintf(format, arguments...)}
}

// apply returns the state that an interface should have, or why it must stay as it is.
// tagged says which of its groups are cluster-tagged.
func (g goal) apply(now attachment, tagged map[string]bool) (attachment, *warningError) {
	next := attachment{marks: marks{}}
	for _, group := range now.groups {
		from, ours := now.marks[group]
		switch {
		case !ours:
		case from == fromOverlay && g.overlayAbsent && group != g.group:
			return now, warn(reasonHeld, "Security group %s stays attached: ClusterSecurityGroup was set in the ConfigMap "+
				"kube-system/aws-cloud-controller-manager, which is now missing, forbidden or disabled. Restore it, or make it empty, and restart. "+
				"With --disable-config-overlay, set ClusterSecurityGroup = %[1]s in the cloud-config file, or detach the group yourself.", group)
		case group == g.group:
			next.marks[group] = g.origin
		case from == fromAuto && g.origin == fromAuto && g.group == "":
			next.marks[group] = from // the setting is unchanged, and a read that missed the group detaches nothing
		default:
			continue
		}
		next.groups = append(next.groups, group)
	}
	if g.group != "" && !slices.Contains(next.groups, g.group) {
		if held := g.holdsBack(next.groups, tagged); held != nil {
			return now, held
		}
		next.groups = append(next.groups, g.group)
		slices.Sort(next.groups)
		next.marks[g.group] = g.origin
	}
	if len(next.groups) == 0 && len(now.groups) > 0 {
		return now, warn(reasonHeld, "Security group %s is no longer the ClusterSecurityGroup, "+
			"but stays attached because the interface has no other. Attach another security group, and the controller detaches this one.", now.groups[0])
	}
	return next, nil
}

// holdsBack keeps auto from giving an interface a second cluster-tagged group.
func (g goal) holdsBack(groups []string, tagged map[string]bool) *warningError {
	n := slices.IndexFunc(groups, func(group string) bool { return tagged[group] })
	if !g.wary() || n < 0 {
		return nil
	}
	return warn(reasonHeld, "The cluster security group %s is not attached: the Node already has the cluster-tagged security group %s, "+
		"and some controllers fail on two. Set ClusterSecurityGroup = %[1]s to attach it anyway, or ClusterSecurityGroup = none.",
		g.group, groups[n])
}

// wary reports whether the tags of an interface's other groups matter.
func (g goal) wary() bool { return g.origin == fromAuto && g.clusterTagged }

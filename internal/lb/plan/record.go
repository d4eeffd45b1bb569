package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/spec"
	sg "github.com/aws-ccm/aws-cloud-controller-manager/pkg/securitygroups"
)

// New entries are written before the changes, and old ones dropped after them.
// Whenever the controller stops, the record then covers all that it made.

// recordsOf returns the records to store ahead of the changes, and once they are made.
func recordsOf(d draft, conflicts []conflict, nodes nodeSurvey) (ahead, next record.Record, _ error) {
	next = nextRecord(d, conflicts, nodes)
	if d.have.Exists() && len(d.allowed.changes) == 0 && d.have.Record.Equal(next) {
		return next, next, nil
	}
	if d.want.Kind == model.Network && (!onlyTargets(d.allowed.changes) || !d.have.Record.Equal(next)) {
		next.Add(record.Options, record.Vocabulary) // which alone is worth no write
	}
	if tagsNeeded(d, recordAhead(d, next), next) > model.MaxTags {
		dropNewSafeguards(next, d)
	}
	ahead = recordAhead(d, next)
	if count := tagsNeeded(d, ahead, next); count > model.MaxTags {
		return ahead, next, model.Hold(model.QuotaExceeded, "the load balancer would have %d tags, the controller's own included, "+
			"and AWS's quota of tags per resource is %d; drop some from aws-load-balancer-additional-resource-tags", count, model.MaxTags)
	}
	return ahead, next, nil
}

// dropNewSafeguards lets a balancer that has no room for them do without the entries that only guard against later mistakes.
func dropNewSafeguards(next record.Record, d draft) {
	want, have := d.want, d.have
	mayBeSetAside := want.HasLaterSettings() && spec.FinalizerFor(want.Service) == spec.CleanupFinalizer // by the next process
	if len(have.Record.Values(record.Options)) == 0 && !mayBeSetAside {
		next.Remove(record.Options, record.Vocabulary)
		next.SetIgnored(nil)
	}
	if !have.Exists() {
		return
	}
	if len(have.Record.Values(record.Options)) == 0 {
		next.SetConfig("")
	}
	if len(have.Record.Values(record.NodeLabels)) == 0 {
		next.SetSelector(nil)
	}
}

func tagsNeeded(d draft, ahead, next record.Record) int {
	live := d.after.Balancer.Tags
	kept := maps.Clone(live)
	for _, change := range d.allowed.changes {
		if op, ok := change.Op.(RemoveTag); ok && change.On.Type == LoadBalancer {
			delete(kept, op.Key)
		}
	}
	return max(model.CountTags(live, ahead.Tags()), model.CountTags(kept, d.want.AllTags, ahead.Tags(), next.Tags()))
}

// storeRecords adds the writes of both to a draft. A new balancer gets the first in the call that makes it.
func (d *draft) storeRecords(ahead, next record.Record) {
	write := func(op WriteRecord) { d.propose([]Change{ours(Bookkeeping, OnBalancer(d.want.Spec, d.have), op)}) }
	stored, changes := d.have.Record, d.allowed.changes
	if i := slices.IndexFunc(changes, Is[CreateBalancer]); i >= 0 {
		create := changes[i].Op.(CreateBalancer)
		create.Balancer.Tags = model.MergeTags(create.Balancer.Tags, ahead.Tags())
		changes[i].Op, stored = create, ahead
	}
	afterPreparing := model.Where(changes, func(c Change) bool { return c.Cause != Adoption && c.Cause != Retention && !Is[CreateGroup](c) })
	damaged := len(lostFingerprints(d.want, d.have)) > 0
	mayBeRefused := slices.ContainsFunc(changes, Is[ReplaceListeners]) // which only a record that is intact, and can be written, can note
	if !onlyTargets(afterPreparing) && !stored.Equal(ahead) || mayBeRefused {
		write(WriteRecord{Record: ahead, Of: "the changes to come", Ahead: true})
		stored = ahead
	}
	if !stored.Equal(next) || damaged {
		write(WriteRecord{Record: next, Of: "what is applied"})
	}
}

func nextRecord(d draft, conflicts []conflict, nodes nodeSurvey) record.Record {
	want, have := d.want, d.have
	next := have.Record.Clone()
	shareAttributeEntries(next, want)
	for _, change := range d.allowed.changes {
		enter(next, change, want.Kind)
	}
	shareAttributeEntries(next, want)
	if !accessFrozen(want, have) {
		next.KeepOnly(record.Groups, d.after.Balancer.Groups)
	}
	if !settingsFrozen(want, have) {
		pruneSettings(next, d)
	}
	setOptions(next, d)
	setLifecycle(next, d)
	have.Selection.StoreIn(next)
	if want.Attaches(sg.OwnGroup) {
		next.Set(record.OwedPorts, owedPorts(want, have, conflicts))
	}
	if !nodes.skipped {
		next.Set(record.NodeRules, reliedOnAfter(d))
		next.Set(record.Granted, historyAfter(d, nodes))
	}

	if have.Vacant() && len(inheritedClientRules(d, next)) == 0 {
		next.Remove(record.Options, record.Vacant)
	}
	next.Set(record.Replacing, nil)
	refusals := standingRefusals(want, have)
	for _, refusal := range refusals {
		next.Add(record.Replacing, refusal.Entry)
	}
	next.Overlay = want.Config.Overlay == config.OverlayInForce
	next.Access, next.Settings = want.AccessPrint, want.SettingsPrint
	stillToMake := len(conflicts)+len(refusals)+len(switches(want, have)) > 0 || awaitsAWS(d)
	if stillToMake && !settingsApplied(want, have) {
		next.Settings = record.Pending
	}
	if len(nodes.full) > 0 && !accessApplied(want, have) { // or the old rules that stay would look like manual edits
		next.Access = record.Pending
	}
	return next
}

// enter notes what a change adds or removes that cannot carry a tag of its own.
func enter(r record.Record, c Change, kind model.Kind) {
	switch op := c.Op.(type) {
	case CreateBalancer:
		r.Add(record.Groups, op.Balancer.Groups...)
		r.Add(record.Subnets, model.SubnetIDs(op.Balancer.Subnets)...)
		r.Add(record.TagKeys, slices.DeleteFunc(slices.Collect(maps.Keys(op.Balancer.Tags)), spec.ReservedTag)...)
		r.Add(record.Listeners, listenerEntries(op.Balancer.Listeners...)...)
	case AttachGroup:
		r.Add(record.Groups, op.ID)
	case AddSubnet:
		r.Add(record.Subnets, op.Subnet.ID)
	case RemoveSubnet:
		r.Remove(record.Subnets, op.Subnet.ID)
	case SetTag:
		if c.On.Type == LoadBalancer && !spec.ReservedTag(op.Key) {
			r.Add(record.TagKeys, op.Key)
		}
	case SetAttribute:
		list := record.Attributes
		if c.On.Type == TargetGroup {
			list = record.TargetAttributes
		}
		if key, _, _ := strings.Cut(op.Entry, "="); key != "" && r.AttributeEntries(list)[key] == "" {
			r.Add(list, op.Entry)
		}
	default:
		enterListener(r, op, kind)
	}
}

func enterListener(r record.Record, op Op, kind model.Kind) {
	switch op := op.(type) {
	case AddListener:
		if kind == model.Classic {
			r.Add(record.Listeners, record.ListenerEntry(op.Listener))
		} else if op.Listener.ALPN != "" {
			r.Add(record.TLS, op.Listener.ALPN)
		}
	case RemoveListener:
		r.Remove(record.Listeners, record.ListenerEntry(op.Listener))
	case ReplaceListeners:
		r.Add(record.Listeners, listenerEntries(op.New...)...)
	case SetALPN:
		if op.Policy != "" {
			r.Add(record.TLS, op.Policy)
		}
	case AddCertificate:
		r.Add(record.TLS, record.Digest(op.ARN))
	}
}

func listenerEntries(listeners ...model.Listener) (entries []string) {
	for _, l := range listeners {
		entries = append(entries, record.ListenerEntry(l))
	}
	return entries
}

// pruneSettings drops the entries for what is no longer there, so that none covers a later, hand-made one.
func pruneSettings(next record.Record, d draft) {
	want, b := d.want, d.after.Balancer
	next.KeepOnly(record.Listeners, listenerEntries(b.Listeners...))

	tagKeys := slices.Collect(maps.Keys(want.Tags))
	for _, op := range OpsOf[RemoveTag](d.left) {
		tagKeys = append(tagKeys, op.Key)
	}
	next.KeepOnly(record.TagKeys, model.Where(tagKeys, func(key string) bool {
		_, wanted := want.Tags[key]
		_, present := b.Tags[key]
		return wanted || present
	}))
	for key := range want.Tags {
		if !next.Has(record.TagKeys, key) {
			next.Add(record.CopiedTagKeys, key)
		}
	}
	if !b.Detailed {
		return
	}
	next.KeepOnly(record.CopiedTagKeys, tagKeys)

	for list, wanted := range wantedAttributeKeys(want) {
		for key, entry := range next.AttributeEntries(list) {
			if !wanted.Has(key) {
				next.Remove(list, entry)
			}
		}
	}
	var tls []string
	for _, l := range b.Listeners {
		tls = append(tls, l.ALPN)
		for _, arn := range l.Certificates {
			tls = append(tls, record.Digest(arn))
		}
	}
	next.KeepOnly(record.TLS, tls)
}

func setOptions(next record.Record, d draft) {
	set := func(option string, on bool) {
		if next.Remove(record.Options, option); on {
			next.Add(record.Options, option)
		}
	}
	want := d.want
	madeDualStack := !d.have.Exists() || slices.ContainsFunc(d.allowed.changes, Is[SetDualStack])
	staysDualStack := want.DualStack || usesIPv6Targets(d.have)
	set(record.DualStack, want.DualStack && madeDualStack || staysDualStack && next.Has(record.Options, record.DualStack))
	set(record.Rollback, want.ForRollback)
	if len(wantedTargetGroups(want, d.after)) > 0 {
		set(record.HealthTimeout, want.HealthTimeoutAnnotated)
		set(record.SuccessCodes, want.Health.SuccessCodes != "")
	}
	set(record.PrivateLink, !ptr.Deref(want.PrivateLinkCheck, true))
	stillReserved := next.Has(record.Options, record.Capacity) && awaitsCapacity(want, d.have)
	set(record.Capacity, want.Capacity != nil && !want.AsLBC || stillReserved)
	next.SetIgnored(want.Ignored)
	next.SetConfig(configEntry(want))
}

func setLifecycle(next record.Record, d draft) {
	if next.Remove(record.Options, record.Retain); d.want.Retains() {
		next.Add(record.Options, record.Retain)
	}
	if follows := d.want.Successor.Follows; follows != "" {
		next.SetFollows(follows)
	}
	next.ClearOutgoing()
}

func recordAhead(d draft, next record.Record) record.Record {
	stored := d.have.Record
	ahead := stored.Clone()
	ahead.Entries, ahead.Overlay = stored.Entries.Union(next.Entries), stored.Overlay || next.Overlay
	ahead.SetConfig(next.Config())
	// These two say what is done, not what may be.
	ahead.Set(record.Granted, historyAhead(d, next))
	if d.have.Exists() {
		ahead.CopySelector(stored)
	}

	// A displaced listener must not come back once it has a successor, or its port is dropped.
	for _, old := range stored.Displaced() {
		if l := d.have.Balancer.Listener(old.Port); !d.want.WantsPort(old.Port) || l != nil && !l.Forwards(old) {
			ahead.Remove(record.Replacing, record.DisplacedEntry(old))
		}
	}
	for _, op := range OpsOf[ReplaceListeners](d.allowed.changes) {
		for _, old := range op.Old {
			ahead.Add(record.Replacing, record.DisplacedEntry(old))
		}
	}

	if !accessApplied(d.want, d.have) {
		ahead.Access = record.Pending
	}
	if !settingsApplied(d.want, d.have) {
		ahead.Settings = record.Pending
	}
	return ahead
}

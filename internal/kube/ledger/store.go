// Package ledger keeps, in ConfigMaps, the pod addresses that the controller has registered.
//
// There is a fixed set of them, so that RBAC can name each, and each has a key for every Service that falls to it.
// They are a stored format, described in docs/reference/stored-format.md.
package ledger

import (
	"context"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/keylock"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/record"
)

const (
	shards       = 16
	fieldManager = "aws-cloud-controller-manager"
)

// Names returns those of the ConfigMaps.
func Names() (names []string) {
	for n := range shards {
		names = append(names, fmt.Sprintf("aws-ccm-targets-%x", n))
	}
	return names
}

// NameFor returns the one that has a Service's ledger.
func NameFor(serviceUID string) string {
	hash := fnv.New32a()
	hash.Write([]byte(serviceUID))
	return Names()[hash.Sum32()%shards]
}

// A Store reads each ConfigMap when it is first needed. Only the leader writes them. It is safe for concurrent use.
type Store struct {
	kube  kubernetes.Interface
	locks keylock.Locks[string] // by ConfigMap

	mu sync.Mutex
	// loaded has, by ConfigMap, the ledgers by Service UID.
	loaded map[string]map[string]record.Ledger
}

// NewStore makes no call.
func NewStore(kube kubernetes.Interface) *Store {
	return &Store{kube: kube, loaded: map[string]map[string]record.Ledger{}}
}

// Of returns a Service's ledger, which the caller must not change.
func (s *Store) Of(ctx context.Context, serviceUID string) (found record.Ledger, err error) {
	err = s.with(ctx, NameFor(serviceUID), func(ledgers map[string]record.Ledger) error {
		found = ledgers[serviceUID]
		return nil
	})
	return found, err
}

// Write replaces the list of one of a Service's target groups.
func (s *Store) Write(ctx context.Context, serviceUID, targetGroup string, targets []model.Target) error {
	return s.edit(ctx, serviceUID, func(old record.Ledger) record.Ledger { return old.With(targetGroup, targets) })
}

// Drop removes a Service's ledger, if it has one.
func (s *Store) Drop(ctx context.Context, serviceUID string) error {
	return s.edit(ctx, serviceUID, func(record.Ledger) record.Ledger { return nil })
}

// Prune removes the lists of the target groups that are gone. It asks while no other write can come between.
func (s *Store) Prune(ctx context.Context, serviceUID string, gone func(targetGroup string) bool) error {
	return s.edit(ctx, serviceUID, func(old record.Ledger) record.Ledger {
		next := maps.Clone(old)
		maps.DeleteFunc(next, func(name string, _ []model.Target) bool { return gone(name) })
		return next
	})
}

// Services returns the UIDs of those that have a ledger.
func (s *Store) Services(ctx context.Context) (uids []string, _ error) {
	for _, name := range Names() {
		err := s.with(ctx, name, func(ledgers map[string]record.Ledger) error {
			uids = slices.AppendSeq(uids, maps.Keys(ledgers))
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return uids, nil
}

// Expire has the ConfigMaps read again, so that one that somebody has deleted is filled anew.
func (s *Store) Expire() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.loaded)
}

func (s *Store) edit(ctx context.Context, serviceUID string, change func(record.Ledger) record.Ledger) error {
	name := NameFor(serviceUID)
	return s.with(ctx, name, func(ledgers map[string]record.Ledger) error {
		next := change(ledgers[serviceUID])
		if next.Text() == ledgers[serviceUID].Text() {
			return nil
		}
		if err := s.patch(ctx, name, serviceUID, next.Text()); err != nil {
			s.Expire() // it may have worked all the same
			return explain(err, name)
		}
		if ledgers[serviceUID] = next; len(next) == 0 {
			delete(ledgers, serviceUID)
		}
		return nil
	})
}

// with holds a ConfigMap's lock while something uses its ledgers.
func (s *Store) with(ctx context.Context, name string, use func(map[string]record.Ledger) error) error {
	unlock, err := s.locks.Lock(ctx, name)
	if err != nil {
		return err
	}
	defer unlock()
	s.mu.Lock()
	ledgers := s.loaded[name]
	s.mu.Unlock()
	if ledgers == nil {
		if ledgers, err = s.load(ctx, name); err != nil {
			return explain(err, name)
		}
		s.mu.Lock()
		s.loaded[name] = ledgers
		s.mu.Unlock()
	}
	return use(ledgers)
}

func (s *Store) load(ctx context.Context, name string) (map[string]record.Ledger, error) {
	ledgers := map[string]record.Ledger{}
	stored, err := s.kube.CoreV1().ConfigMaps(config.OverlayNamespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return ledgers, nil
	} else if err != nil {
		return nil, err
	}
	for uid, text := range stored.Data {
		ledgers[uid] = record.ReadLedger(text)
	}
	return ledgers, nil
}

// patch makes a missing ConfigMap by an apply, which RBAC can limit to a name as it cannot a create.
func (s *Store) patch(ctx context.Context, name, key, text string) error {
	var value *string // null removes the key
	if text != "" {
		value = &text
	}
	body, err := json.Marshal(struct {
		Data map[string]*string `json:"data"`
	}{map[string]*string{key: value}})
	if err != nil {
		return err
	}
	api := s.kube.CoreV1().ConfigMaps(config.OverlayNamespace)
	if _, err = api.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{}); !apierrors.IsNotFound(err) {
		return err
	}
	empty := applycorev1.ConfigMap(name, config.OverlayNamespace).WithLabels(map[string]string{"app.kubernetes.io/managed-by": fieldManager})
	if _, err = api.Apply(ctx, empty, metav1.ApplyOptions{FieldManager: fieldManager}); err == nil {
		_, err = api.Patch(ctx, name, types.MergePatchType, body, metav1.PatchOptions{})
	}
	return err
}

func explain(err error, name string) error {
	if apierrors.IsForbidden(err) {
		return model.Hold(model.PermissionMissing, "pod targets and aws-load-balancer-target-groups need the right to get, create and patch the ConfigMaps aws-ccm-targets-0 to -f in %s, "+
			"which RBAC does not give the controller; add it to the controller's Role there", config.OverlayNamespace)
	}
	return fmt.Errorf("keeping the pod addresses in ConfigMap %s/%s: %w", config.OverlayNamespace, name, err)
}

package pods

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/lb/model"
)

// retryInterval is how soon a right that has been granted is noticed.
const retryInterval = time.Minute

// A watch is an informer that starts when it is first needed, and says so while RBAC forbids it.
type watch struct {
	resource    string
	newInformer func() (cache.SharedIndexInformer, error)
	start       func()

	// settled is closed once there is a cache or an error.
	settled chan struct{}
	settle  func()
	state   atomic.Pointer[watchState]
}

type watchState struct {
	cache cache.Indexer
	err   error
}

func newWatch(ctx context.Context, resource string, newInformer func() (cache.SharedIndexInformer, error)) *watch {
	w := &watch{resource: resource, newInformer: newInformer, settled: make(chan struct{})}
	w.settle = sync.OnceFunc(func() { close(w.settled) })
	w.start = sync.OnceFunc(func() { go wait.UntilWithContext(ctx, w.serve, retryInterval) })
	w.state.Store(&watchState{})
	return w
}

// await returns once the cache is full, or why it cannot be.
func (w *watch) await(ctx context.Context) error {
	w.start()
	select {
	case <-w.settled:
		return w.state.Load().err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// serve runs an informer until the API server forbids it.
func (w *watch) serve(parent context.Context) {
	ctx, stop := context.WithCancelCause(parent)
	defer stop(nil)
	informer, err := w.newInformer()
	if err == nil {
		err = informer.SetWatchErrorHandlerWithContext(func(ctx context.Context, r *cache.Reflector, err error) {
			switch last := w.state.Load(); {
			case apierrors.IsForbidden(err):
				stop(model.Hold(model.PermissionMissing,
					"pod targets need the right to list and watch %s in all namespaces, which RBAC does not give the controller; add it to the controller's ClusterRole", w.resource))
			case last.cache == nil: // nobody waits for the next try, since a Service may have to be narrowed meanwhile
				klog.FromContext(ctx).Error(err, "Cannot list "+w.resource)
				w.state.CompareAndSwap(last, &watchState{err: fmt.Errorf("listing %s: %w", w.resource, err)})
				w.settle()
			default:
				cache.DefaultWatchErrorHandler(ctx, r, err)
			}
		})
	}
	if err != nil {
		stop(err)
	} else {
		go informer.RunWithContext(ctx)
		if cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
			w.state.Store(&watchState{cache: informer.GetIndexer()})
			w.settle()
		}
	}
	<-ctx.Done()
	// The last cache stays, so that nobody who has been told that it is full finds it empty.
	last := w.state.Swap(&watchState{cache: w.state.Load().cache, err: context.Cause(ctx)})
	w.settle()
	if last.err == nil && parent.Err() == nil {
		klog.FromContext(parent).Info("Not watching "+w.resource+" for now", "reason", context.Cause(ctx))
	}
}

// lookUp returns nothing until the cache is full.
func lookUp[T any](w *watch, index, key string) (found []T) {
	if indexer := w.state.Load().cache; indexer != nil {
		objects, _ := indexer.ByIndex(index, key) // fails only for an unknown index
		for _, object := range objects {
			found = append(found, object.(T))
		}
	}
	return found
}

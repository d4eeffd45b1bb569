package app

import (
	"context"
	"os"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/component-base/metrics"
	"k8s.io/component-base/metrics/legacyregistry"
	"k8s.io/klog/v2"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/config"
)

const (
	configPoll = time.Minute
	// forbiddenPoll keeps refusals rare in the API server's audit log. The right may come later, with the overlay itself.
	forbiddenPoll = 15 * time.Minute
)

// The states of a cloud-config that is not in force. One that is has none.
const (
	configChanged = "changed"
	configInvalid = "invalid"
)

var pendingGauge = metrics.NewGaugeVec(&metrics.GaugeOpts{
	Name: "cloudprovider_aws_config_pending",
	Help: "1 if the settings in the cloud-config or its overlay have changed since this process started, or have become invalid.",
}, []string{"state"})

var registerPendingGauge = sync.OnceFunc(func() { legacyregistry.MustRegister(pendingGauge) })

// A configWatch tells when the cloud-config is no longer what the process runs with. It applies nothing.
type configWatch struct {
	running config.Config
	layers  config.Layers
	overlay overlayReader
	state   string
}

// watchConfig works until ctx ends. It polls, because the only right to the overlay is get.
func watchConfig(ctx context.Context, running config.Config, layers config.Layers, configMaps config.OverlaySource) {
	if file, err := os.Stat(layers.File); err == nil && !file.Mode().IsRegular() && layers.File != os.DevNull {
		return // a pipe can be read only once
	}
	registerPendingGauge()
	w := configWatch{running: running, layers: layers, overlay: overlayReader{source: configMaps}}
	wait.UntilWithContext(ctx, w.check, min(configPoll, running.ResyncPeriod))
}

func (w *configWatch) check(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, configPoll)
	defer cancel()
	w.overlay.unanswered = false
	current, err := config.Load(ctx, w.layers, &w.overlay)

	logger, was := klog.FromContext(ctx), w.state
	switch {
	case w.overlay.unanswered: // what was last known stands
	case err != nil:
		if w.state = configInvalid; w.state != was {
			logger.Error(err, "The cloud-config has become invalid, and would stop the next start")
		}
	case current.ChangedFrom(w.running):
		if w.state = configChanged; w.state != was {
			logger.Info("The cloud-config has changed; restart the controller to put it in force")
		}
	default:
		w.state = ""
	}
	for _, state := range []string{configChanged, configInvalid} {
		var value float64
		if state == w.state {
			value = 1
		}
		pendingGauge.WithLabelValues(state).Set(value)
	}
}

// An overlayReader remembers a refusal for a while, and notes a read that told nothing.
type overlayReader struct {
	source     config.OverlaySource
	unanswered bool

	refusal   error
	refusedAt time.Time
}

func (r *overlayReader) Get(ctx context.Context, name string, options metav1.GetOptions) (*v1.ConfigMap, error) {
	if r.refusal != nil && time.Since(r.refusedAt) < forbiddenPoll {
		return nil, r.refusal
	}
	overlay, err := r.source.Get(ctx, name, options)
	if apierrors.IsForbidden(err) {
		r.refusal, r.refusedAt = err, time.Now()
	} else {
		r.unanswered = err != nil && !apierrors.IsNotFound(err)
	}
	return overlay, err
}

package model

import (
	"testing/synctest"
	"time"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
)

// process is what the oracle knows of the controller's life.
type process struct {
	down      bool
	killIn    int
	killedKey string
}

// Start starts a controller with an empty memory and the world's config, in place of any that runs.
// It first waits until reads show all tag edits and deletions, which a new process cannot know to be missing.
func (o *Oracle) Start() {
	o.Stop()
	o.w.Pass(time.Until(o.staleUntil))
	o.locked(func() {
		o.config, o.down = o.w.Config, false
		o.note("start")
		o.disturb()
		o.noticeRestart()
		for _, s := range o.services {
			next := s.current()
			next.config = o.config
			o.addVersion(s, next)
		}
		o.retire()
	})
	o.w.Start()
}

// Stop kills the controller now.
func (o *Oracle) Stop() {
	synctest.Wait()
	o.w.Stop()
	defer o.lock()()
	if !o.down {
		o.note("stop")
	}
	o.down = true
}

// KillAfter kills the controller once its nth write from now has taken effect, before it gets the reply. Zero calls that off.
func (o *Oracle) KillAfter(n int) { o.locked(func() { o.killIn = n }) }

func (o *Oracle) countDown(call awssim.Call) {
	if o.killIn--; o.killIn == 0 {
		o.note("killed")
		o.killedKey, o.down = call.AccessKey, true
		o.w.Kill()
	}
}

// Down reports whether no controller runs.
func (o *Oracle) Down() bool {
	defer o.lock()()
	return o.down
}

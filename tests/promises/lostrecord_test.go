package promises

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/awssim"
	"github.com/aws-ccm/aws-cloud-controller-manager/tests/world"
)

func TestGroupThatStaysForALostRecordIsNotInSync(t *testing.T) {
	world.RunOnBoth(t, func(w *world.World, kind world.Option) {
		office, open := w.UserGroup("office", world.Office), w.UserGroup("open", world.Everyone)
		serve(w, kind, world.Groups(office, open))
		b := w.Balancer("web")
		w.Sim.Untag(b.Name, "aws-ccm/groups")
		w.Edit("web", world.Groups(office))
		w.Resync()
		require.Contains(w.T, w.Balancer("web").Groups, open)
		requireReason(w, "TagsMissing")

		w.Sim.Tag(b.Name, awssim.Tags{"aws-ccm/groups": b.Tags["aws-ccm/groups"]})
		w.Resync()
		requireOfficeOnly(w)
		requireReason(w, "InSync")
	})
}

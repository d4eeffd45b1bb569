package shapes

import "testing"

// EmptyTheTable leaves every shape unproven for the rest of a test.
func EmptyTheTable(t *testing.T) {
	whole := table
	table = nil
	t.Cleanup(func() { table = whole })
}

package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhyNoneNamesOnlyTheFullSubnetsThatWouldDo(t *testing.T) {
	view := Subnets{ByID: map[string]Subnet{
		"subnet-1": {ID: "subnet-1", Zone: "a", Full: true, Public: true},
		"subnet-2": {ID: "subnet-2", Zone: "a", Full: true},
		"subnet-3": {ID: "subnet-3", Zone: "b", Full: true},
	}}
	why, remedy := view.WhyNone("a", false)
	assert.Regexp(t, "fewer in subnet-1$", why)
	assert.Equal(t, makeRoom, remedy)
	why, _ = view.WhyNone("a", true)
	assert.Regexp(t, "fewer in subnet-1, subnet-2$", why)
	why, remedy = view.WhyNone("b", false)
	assert.Equal(t, "none can be discovered", why)
	assert.Contains(t, remedy, "give that zone a subnet")
}

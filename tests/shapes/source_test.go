package shapes

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/aws-ccm/aws-cloud-controller-manager/tests/sdkcalls"
)

func callsInProduct(t *testing.T) []sdkcalls.Call {
	calls, err := sdkcalls.Find(os.DirFS("../.."))
	require.NoError(t, err)
	return calls
}

func TestEveryCallInTheSourceHasARow(t *testing.T) {
	for _, c := range callsInProduct(t) {
		fits := func(r row) bool { return r.fits(c) }
		assert.True(t, slices.ContainsFunc(table, fits), "%s:%d: no row has %s with the fields %v", c.File, c.Line, c.Operation, c.Fields)
	}
}

func TestEveryRowsOperationIsInTheSource(t *testing.T) {
	calls := callsInProduct(t)
	for _, r := range table {
		assert.True(t, slices.ContainsFunc(calls, r.hasOperationOf), "nothing sends %s", r.shape)
	}
}

func TestACallFitsARowThatHasAllItsFields(t *testing.T) {
	r := row{shape: "ec2 DescribeInstances Filter[vpc-id] MaxResults"}
	fits := func(operation string, fields ...string) bool {
		return r.fits(sdkcalls.Call{Service: "ec2", Operation: operation, Fields: fields})
	}
	assert.True(t, fits("DescribeInstances", "Filters", "DryRun"))
	assert.False(t, fits("DescribeInstances", "Filters", "InstanceIds"))
	assert.False(t, fits("DescribeVolumes"))
}

// apis names the SDK's packages as the table does, where the two differ.
var apis = map[string]string{"elasticloadbalancing": "elb", "elasticloadbalancingv2": "elbv2"}

// wireNames holds the SDK's fields that have another name on the wire, apart from a plural.
var wireNames = map[string]string{"Description": "GroupDescription", "Groups": "SecurityGroupId", "Resources": "ResourceId"}

func (r row) hasOperationOf(c sdkcalls.Call) bool {
	return slices.Equal(strings.Fields(string(r.shape))[:2], []string{cmp.Or(apis[c.Service], c.Service), c.Operation})
}

func (r row) fits(c sdkcalls.Call) bool {
	return r.hasOperationOf(c) && !slices.ContainsFunc(c.Fields, func(field string) bool { return !r.has(field) })
}

func (r row) has(field string) bool {
	return slices.Contains(ignored, field) || slices.ContainsFunc(strings.Fields(string(r.shape))[2:], func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "[")
		return name == field || name+"s" == field || name == wireNames[field]
	})
}

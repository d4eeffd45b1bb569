package shapes

import (
	"flag"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOf(t *testing.T) {
	const arn = "arn:aws:elasticloadbalancing:us-east-1:123456789012:"
	for query, want := range map[string]Shape{
		"": "api Op",
		"Tags.member.1.Key=a&Tags.member.2.Key=b&Name=web":                                                     "api Op Name Tags",
		"PolicyNames=&InstancePort=80":                                                                         "api Op InstancePort PolicyNames",
		"Filter.1.Name=vpc-id&Filter.1.Value.1=vpc-1&Filter.2.Name=tag:aws:eks":                                "api Op Filter[tag] Filter[vpc-id]",
		"DryRun=true&NextToken=t&Marker=m&MaxResults=5":                                                        "api Op MaxResults",
		"ResourceArns.member.1=" + arn + "targetgroup/a/1&ResourceArns.member.2=" + arn + "listener/net/a/1/2": "api Op ResourceArns[listener] ResourceArns[targetgroup]",
	} {
		params, err := url.ParseQuery(query)
		require.NoError(t, err)
		assert.Equal(t, want, Of("api", "Op", params))
	}
}

func TestRowsAreSortedAndHaveEvidence(t *testing.T) {
	for i, r := range table {
		assert.NotEmpty(t, r.evidence, "%s has no evidence", r.shape)
		assert.True(t, slices.IsSorted(strings.Fields(string(r.shape))[2:]), "sort the parameters of %s", r.shape)
		if i > 0 {
			assert.Less(t, table[i-1].shape, r.shape, "sort the rows, and repeat none")
		}
	}
}

var sentFile = flag.String("sent", "", "the file that "+sentFileVariable+" named while all unit tests ran")

func TestSomeTestSentEveryRow(t *testing.T) {
	if *sentFile == "" {
		t.Skip("make test-unit runs this after the other tests")
	}
	text, err := os.ReadFile(*sentFile)
	require.NoError(t, err)
	sent := strings.Split(string(text), "\n")
	for _, r := range table {
		assert.True(t, slices.Contains(sent, string(r.shape)), "no test made the product send %q; add one, or remove the row", r.shape)
	}
}

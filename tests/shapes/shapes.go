// Package shapes holds the table of the request shapes that the product sends, each with public evidence that AWS
// accepts it. The simulator holds all of the product's requests to the table, and this package's tests do so for its source.
package shapes

import (
	_ "embed"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A Shape is an API, an operation and the sorted names of the parameters that a request combines, as in
// "ec2 DescribeSubnets Filter[vpc-id] MaxResults". AWS has rules between parameters that its API models do not show.
type Shape string

// ignored are the parameters that shapes.txt says are no part of a shape.
var ignored = []string{"DryRun", "Marker", "NextToken"}

var filterName = regexp.MustCompile(`^Filter\.\d+\.Name$`)

// Of returns the shape of a request, given its parameters as on the wire.
func Of(api, operation string, params url.Values) Shape {
	parts := map[string]bool{}
	for key := range params {
		switch name, _, _ := strings.Cut(key, "."); {
		case filterName.MatchString(key):
			withoutTagKey, _, _ := strings.Cut(params.Get(key), ":")
			parts["Filter["+withoutTagKey+"]"] = true
		case name == "ResourceArns":
			parts["ResourceArns["+kindOfARN(params.Get(key))+"]"] = true
		case name != "Filter" && !slices.Contains(ignored, name):
			parts[name] = true
		}
	}
	return Shape(strings.Join(append([]string{api, operation}, slices.Sorted(maps.Keys(parts))...), " "))
}

func kindOfARN(arn string) string {
	beforeName, _, _ := strings.Cut(arn, "/")
	return beforeName[strings.LastIndex(beforeName, ":")+1:]
}

// Proven reports whether the table has the shape.
func (s Shape) Proven() bool {
	return slices.ContainsFunc(table, func(r row) bool { return r.shape == s })
}

type row struct {
	shape    Shape
	evidence string
}

//go:embed shapes.txt
var tableText string

var table = parseTable(tableText)

func parseTable(text string) (rows []row) {
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" && !strings.HasPrefix(line, "#") {
			shape, evidence, _ := strings.Cut(line, "|")
			rows = append(rows, row{Shape(strings.TrimSpace(shape)), strings.TrimSpace(evidence)})
		}
	}
	return rows
}

package shapes

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests cover the calls that no other test makes. They rely on tests/iam, which refuses a call with a nil input.

func TestEveryCallInTheSourceHasARow(t *testing.T) {
	for _, c := range callsInProduct(t) {
		assert.True(t, slices.ContainsFunc(table, c.fits), "%s: no row has %s with the fields %v", c.place, c.operation, c.fields)
	}
}

func TestEveryRowsOperationIsInTheSource(t *testing.T) {
	calls := callsInProduct(t)
	for _, r := range table {
		assert.True(t, slices.ContainsFunc(calls, func(c call) bool { return c.names(r) }), "nothing sends %s", r.shape)
	}
}

func TestACallFitsARowThatHasAllItsFields(t *testing.T) {
	r := row{shape: "ec2 DescribeInstances Filter[vpc-id] MaxResults"}
	for source, want := range map[string]bool{
		"&api.DescribeInstancesInput{Filters: f, DryRun: d}":      true,
		"&api.DescribeInstancesInput{Filters: f, InstanceIds: i}": false,
		"new(api.DescribeVolumesInput)":                           false,
		"api.NewDescribeVolumesPaginator(client, nil)":            false,
	} {
		calls := callsIn(t, "example.go", `package p; import api "`+sdk+`service/ec2"; var _ = `+source)
		require.Len(t, calls, 1, source)
		assert.Equal(t, want, calls[0].fits(r), source)
	}
}

const sdk = "github.com/aws/aws-sdk-go-v2/"

// apis names the SDK's packages as the table does, where the two differ.
var apis = map[string]string{"elasticloadbalancing": "elb", "elasticloadbalancingv2": "elbv2"}

// wireNames holds the SDK's fields that have another name on the wire, apart from a plural.
var wireNames = map[string]string{"Description": "GroupDescription", "Groups": "SecurityGroupId", "Resources": "ResourceId"}

// A call is a place in the source that names an operation, with the fields that it sets there.
type call struct {
	place, operation string
	fields           []string
}

func (c call) names(r row) bool { return strings.HasPrefix(string(r.shape)+" ", c.operation+" ") }

func (c call) fits(r row) bool {
	return c.names(r) && !slices.ContainsFunc(c.fields, func(field string) bool { return !r.has(field) })
}

func (r row) has(field string) bool {
	return slices.Contains(ignored, field) || slices.ContainsFunc(strings.Fields(string(r.shape))[2:], func(parameter string) bool {
		name, _, _ := strings.Cut(parameter, "[")
		return name == field || name+"s" == field || name == wireNames[field]
	})
}

func callsInProduct(t *testing.T) (calls []call) {
	for _, root := range []string{"../../cmd", "../../internal", "../../pkg"} {
		require.NoError(t, filepath.WalkDir(root, func(name string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") {
				calls = append(calls, callsIn(t, name, nil)...)
			}
			return err
		}))
	}
	return calls
}

// callsIn takes its source as parser.ParseFile does.
func callsIn(t *testing.T, name string, source any) (calls []call) {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, source, parser.SkipObjectResolution)
	require.NoError(t, err)
	imported := importedAPIs(file)
	ast.Inspect(file, func(node ast.Node) bool {
		if _, isSignature := node.(*ast.FuncType); isSignature {
			return false
		}
		var fields []string
		if literal, ok := node.(*ast.CompositeLit); ok {
			node, fields = literal.Type, keysOf(literal)
		}
		operation := operationNamed(node, imported)
		if operation != "" {
			calls = append(calls, call{positions.Position(node.Pos()).String(), operation, fields})
		}
		return operation == ""
	})
	return calls
}

// importedAPIs returns APIs by the name that a file gives their packages.
func importedAPIs(file *ast.File) map[string]string {
	imported := map[string]string{}
	for _, spec := range file.Imports {
		parent, service := path.Split(strings.Trim(spec.Path.Value, `"`))
		if parent != sdk+"service/" {
			continue
		}
		name := service
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imported[name] = cmp.Or(apis[service], service)
	}
	return imported
}

var operationName = regexp.MustCompile(`^(?:(\w+)Input|New(\w+)Paginator)$`)

func operationNamed(node ast.Node, imported map[string]string) string {
	selector, ok := node.(*ast.SelectorExpr)
	if !ok {
		return ""
	}
	if selector.Sel.Name == "NewAssumeRoleProvider" {
		return "sts AssumeRole"
	}
	api, match := imported[fmt.Sprint(selector.X)], operationName.FindStringSubmatch(selector.Sel.Name)
	if api == "" || match == nil {
		return ""
	}
	return api + " " + match[1] + match[2]
}

func keysOf(literal *ast.CompositeLit) (keys []string) {
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			keys = append(keys, fmt.Sprint(pair.Key))
		}
	}
	return keys
}

// Package sdkcalls finds the calls to AWS in Go source, so that tests also cover those that no test makes.
package sdkcalls

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// A Call is a place in the source that names an operation, by its input type or its paginator.
type Call struct {
	// Service is the name of the SDK's package, such as elasticloadbalancingv2.
	Service, Operation string
	// Fields are those of the input that are set at that place.
	Fields []string
	File   string
	Line   int
}

// Find reads the product's Go files in a tree, tests apart. A call that it could not follow is an error.
func Find(tree fs.FS) (calls []Call, _ error) {
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !productDir.MatchString(name):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		found, err := callsIn(tree, name)
		calls = append(calls, found...)
		return err
	})
	return calls, err
}

var (
	productDir    = regexp.MustCompile(`^(\.|cmd|internal|pkg)(/|$)`)
	operationName = regexp.MustCompile(`^(?:New(\w+)Paginator|(\w+)Input)$`)
	// The SDK also takes nil for an input, and a waiter makes calls of its own.
	operationVerb = regexp.MustCompile(`^(Describe|Get|List|Create|Delete|Modify|Set|Add|Remove)[A-Z]`)
	waiterName    = regexp.MustCompile(`^New\w+Waiter$`)
)

func callsIn(tree fs.FS, name string) (calls []Call, _ error) {
	text, err := fs.ReadFile(tree, name)
	if err != nil {
		return nil, err
	}
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, name, text, parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	services := importedServices(file)
	ast.Inspect(file, func(node ast.Node) bool {
		if _, isSignature := node.(*ast.FuncType); isSignature {
			return false // declaring a method is not calling it
		}
		err = errors.Join(err, services.refuseHidden(node))
		call, found := services.callAt(node)
		if found {
			call.File, call.Line = name, positions.Position(node.Pos()).Line
			calls = append(calls, call)
		}
		return !found
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return calls, nil
}

// imports are the SDK's services, by the name that a file gives their packages.
type imports map[string]string

func importedServices(file *ast.File) imports {
	services := imports{}
	for _, spec := range file.Imports {
		parent, service := path.Split(strings.Trim(spec.Path.Value, `"`))
		if parent != "github.com/aws/aws-sdk-go-v2/service/" {
			continue
		}
		name := service
		if spec.Name != nil {
			name = spec.Name.Name
		}
		services[name] = service
	}
	return services
}

func (services imports) callAt(node ast.Node) (_ Call, found bool) {
	var fields []string
	if literal, ok := node.(*ast.CompositeLit); ok {
		node, fields = literal.Type, keysOf(literal)
	}
	selector, ok := node.(*ast.SelectorExpr)
	if !ok {
		return Call{}, false
	}
	if selector.Sel.Name == "NewAssumeRoleProvider" {
		return Call{Service: "sts", Operation: "AssumeRole"}, true
	}
	service, match := services[fmt.Sprint(selector.X)], operationName.FindStringSubmatch(selector.Sel.Name)
	if service == "" || match == nil {
		return Call{}, false
	}
	return Call{Service: service, Operation: match[1] + match[2], Fields: fields}, true
}

func keysOf(literal *ast.CompositeLit) (keys []string) {
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			keys = append(keys, fmt.Sprint(pair.Key))
		}
	}
	return keys
}

func (services imports) refuseHidden(node ast.Node) error {
	call, ok := node.(*ast.CallExpr)
	if !ok {
		return nil
	}
	switch function, ok := call.Fun.(*ast.SelectorExpr); {
	case !ok:
	case fmt.Sprint(call.Args) == "[ctx nil]" && operationVerb.MatchString(function.Sel.Name):
		return fmt.Errorf("give %s an empty input instead of nil", function.Sel.Name)
	case services[fmt.Sprint(function.X)] != "" && waiterName.MatchString(function.Sel.Name):
		return fmt.Errorf("%s hides its calls", function.Sel.Name)
	}
	return nil
}

package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	tree "go.yaml.in/yaml/v3"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/aws-ccm/aws-cloud-controller-manager/internal/suggest"
)

// parse takes the values from the library that kubectl uses, to which an unquoted "on" is a boolean, and only the lines from the tree.
func parse(text []byte, linesBefore int) (d Document) {
	root, err := treeOf(text)
	if err != nil {
		return unreadable(text, linesBefore, err)
	}
	object, err := yaml.YAMLToJSON(text)
	if err != nil {
		return unreadable(text, linesBefore, err)
	}
	if root != nil && string(object) != "null" {
		d.add(object, place{root, linesBefore}, metav1.TypeMeta{})
	}
	return d
}

// treeOf returns nil for an empty document.
func treeOf(text []byte) (*tree.Node, error) {
	var first, second tree.Node
	decoder := tree.NewDecoder(bytes.NewReader(text))
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) {
		return nil, errors.New("more text follows the end of the object; put a line with --- between two objects")
	}
	return first.Content[0], nil
}

var yamlComplaint = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

func unreadable(text []byte, linesBefore int, err error) Document {
	parts := yamlComplaint.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // not every complaint has one
	problem := Problem{Syntax, linesBefore + max(line, 1), "the document is not valid YAML or JSON: " + parts[2]}
	if before, _, templated := bytes.Cut(text, []byte("{{")); templated {
		problem = Problem{Template, linesBefore + bytes.Count(before, []byte("\n")) + 1,
			"the document is not valid YAML, and looks like a template; render it first, as with helm template"}
	}
	return Document{Problems: []Problem{problem}}
}

// add takes the Services of an object or a list. implied is the type of an item that does not give its own.
func (d *Document) add(object []byte, at place, implied metav1.TypeMeta) {
	head := struct {
		metav1.TypeMeta
		Items json.RawMessage `json:"items"`
	}{TypeMeta: implied}
	if err := json.Unmarshal(object, &head); err != nil && head.Kind != "Service" {
		d.addNonObject(object, at)
		return
	}
	if kinds := at.keys("kind"); len(kinds) > 1 { // the last one wins, so a Service may be lost
		d.Problems = append(d.Problems, Problem{DuplicateKey, kinds[1], "kind is given twice; put a line with --- between two objects"})
		return
	}
	if isService(head.TypeMeta, at) {
		d.Entries = append(d.Entries, decode(object, at, head.TypeMeta))
		return
	}

	var items []json.RawMessage
	if json.Unmarshal(head.Items, &items) != nil {
		return // it is no list
	}
	implied = metav1.TypeMeta{APIVersion: head.APIVersion, Kind: strings.TrimSuffix(head.Kind, "List")}
	for i, item := range items {
		d.add(item, at.child("items").child(strconv.Itoa(i)), implied)
	}
}

func (d *Document) addNonObject(text []byte, at place) {
	problem := Problem{NotAnObject, at.line(), "the document is not a Kubernetes object; give it an apiVersion and a kind, or leave it out"}
	var items []metav1.TypeMeta
	if json.Unmarshal(text, &items) == nil && slices.ContainsFunc(items, func(t metav1.TypeMeta) bool { return t.Kind == "Service" }) {
		problem = Problem{BadValue, at.line(), "the document is not a Kubernetes object, but a bare list of them; make them the items of a List"}
	}
	d.Problems = append(d.Problems, problem)
}

// isService takes what was meant to be one too, and leaves out the Services of other API groups, such as Knative's.
func isService(given metav1.TypeMeta, at place) bool {
	if given.APIVersion == "v1" && at.child("spec").child("type").value() == string(v1.ServiceTypeLoadBalancer) {
		return true
	}
	_, nearMiss := suggest.Nearest(given.Kind, []string{"Service"})
	group, _, grouped := strings.Cut(given.APIVersion, "/")
	return nearMiss && (!grouped || !strings.Contains(group, "."))
}

package awssim

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
)

// An IAMPolicy is a policy document that only allows. It shares no code with the product's.
type IAMPolicy struct {
	Version   string
	Statement []Statement
}

// A Statement is one of an IAMPolicy.
type Statement struct {
	Sid, Effect      string
	Action, Resource Strings
	Condition        Conditions
}

// Conditions are values by operator and key.
type Conditions map[string]map[string]Strings

// Strings are, in JSON, a string or a list of them.
type Strings []string

// UnmarshalJSON reads either form.
func (s *Strings) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		text = slices.Concat([]byte("["), text, []byte("]"))
	}
	return json.Unmarshal(text, (*[]string)(s))
}

// ParsePolicy reads a document, and refuses elements that it would not judge.
func ParsePolicy(text []byte) (p IAMPolicy, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&p)
	return p, err
}

// An Access is one of the questions that IAM answers for a call.
type Access struct {
	Action, Resource          string
	RequestTags, ResourceTags Tags
	// RemovedKeys are the tag keys that the request names without a value.
	RemovedKeys []string
	// Context has the other condition keys.
	Context map[string]string

	// anyResourceTags lets conditions on the resource's tags hold.
	anyResourceTags bool
}

// A Role is the policies of one identity.
type Role []IAMPolicy

// Allows reports whether some statement allows an access.
func (r Role) Allows(a Access) bool {
	return slices.ContainsFunc(r, func(p IAMPolicy) bool { return slices.ContainsFunc(p.Statement, a.allowedBy) })
}

func (a Access) allowedBy(s Statement) bool {
	if s.Effect != "Allow" {
		panic("awssim: cannot judge the effect " + s.Effect)
	}
	if !newMatcher(s.Action).matches(a.Action) || !newMatcher(s.Resource).matches(a.Resource) {
		return false
	}
	for operator, keys := range s.Condition {
		for key, wanted := range keys {
			waived := a.anyResourceTags && strings.HasPrefix(key, "aws:ResourceTag/")
			if !waived && !holds(operator, a.values(key), wanted) {
				return false
			}
		}
	}
	return true
}

// values returns those of a condition key. Its name ignores case, even where it is a tag's.
func (a Access) values(key string) (values []string) {
	if key == "aws:TagKeys" {
		return slices.Concat(sortedKeys(a.RequestTags), a.RemovedKeys)
	}
	for prefix, pairs := range map[string]map[string]string{"aws:RequestTag/": a.RequestTags, "aws:ResourceTag/": a.ResourceTags, "": a.Context} {
		for name, value := range pairs {
			if strings.EqualFold(prefix+name, key) {
				values = append(values, value)
			}
		}
	}
	return values
}

func holds(operator string, values, wanted []string) bool {
	equal := slices.ContainsFunc(values, func(value string) bool { return slices.Contains(wanted, value) })
	switch operator {
	case "Null":
		return (len(values) == 0) == (wanted[0] == "true")
	case "StringEquals":
		return equal
	case "StringEqualsIfExists":
		return equal || len(values) == 0
	case "ForAllValues:StringLike":
		return !slices.ContainsFunc(values, func(value string) bool { return !newMatcher(wanted).matches(value) })
	}
	panic("awssim: cannot judge the condition operator " + operator)
}

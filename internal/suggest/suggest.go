// Package suggest finds the name that somebody probably meant to type.
package suggest

import (
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the name most like typed, and whether typed is a near miss of it: the two differ
// only in letter case and punctuation, or by about one slip in five letters, and three at most.
func Nearest(typed string, names []string) (nearest string, nearMiss bool) {
	typed = fold(typed)
	least := 0
	for i, name := range names {
		if d := distance(typed, fold(name)); i == 0 || d < least {
			nearest, least = name, d
		}
	}
	allowed := min(max(len(fold(nearest))/5, 1), 3)
	return nearest, len(names) > 0 && least <= allowed
}

// Completion returns the only name that has all the words of typed, in any order.
// A single word says too little, unless it is half of the name.
func Completion(typed string, names []string) (name string, found bool) {
	given := words(typed)
	matches := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !hasAll(words(name), given) })
	if len(matches) != 1 || len(given) < 2 && len(words(matches[0])) > 2*len(given) {
		return "", false
	}
	return matches[0], true
}

func words(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func hasAll(have, wanted []string) bool {
	for _, word := range wanted {
		if !slices.ContainsFunc(have, func(other string) bool { return sameStem(word, other) }) {
			return false
		}
	}
	return true
}

// sameStem takes "cert" for "certificate", and "group" for "groups".
func sameStem(a, b string) bool {
	const shortestStem = 4
	return a == b || min(len(a), len(b)) >= shortestStem && (strings.HasPrefix(a, b) || strings.HasPrefix(b, a))
}

// distance counts edits, taking one swap of neighbouring letters as a single edit.
func distance(a, b string) int {
	const longest = 256 // beyond any name; bounds the work on garbage
	a = a[:min(len(a), longest)]
	d := levenshtein.ComputeDistance(a, b)
	if d == 2 && len(a) == len(b) {
		for i := range len(a) - 1 {
			if a[:i]+a[i+1:i+2]+a[i:i+1]+a[i+2:] == b {
				return 1
			}
		}
	}
	return d
}

// fold keeps letters and digits, in lower case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

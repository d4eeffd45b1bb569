package spec

import (
	"cmp"
	"flag"
	"os"
	"strings"
	"testing"
	"text/template"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/reference/annotations.md")

func TestReferenceIsCurrent(t *testing.T) {
	type row struct{ Name, Kinds, Accepts, Fallback, Doc string }
	names := map[kinds]string{classic: "Classic", network: "NLB", both: "both"}
	tables := map[string][]row{}
	var content struct{ Recent []string }
	for _, s := range sections {
		for _, a := range s.annotations {
			name := strings.TrimPrefix(a.key, Prefix)
			tables[s.title] = append(tables[s.title], row{name, names[a.kinds], a.value.accepts, cmp.Or(a.fallback, "none"), a.doc})
			if a.recent {
				content.Recent = append(content.Recent, name)
			}
		}
	}
	take := func(title string) []row {
		require.Contains(t, tables, title, "the template names a section that does not exist")
		defer delete(tables, title)
		return tables[title]
	}

	const path = "../../../docs/reference/annotations.md"
	var page strings.Builder
	layout := template.Must(template.New("annotations.md.tmpl").Funcs(template.FuncMap{"take": take}).ParseFiles("testdata/annotations.md.tmpl"))
	require.NoError(t, layout.Execute(&page, content))
	require.Empty(t, tables, "the template has no place for these sections")
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(page.String()), 0o644))
	}
	committed, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, page.String(), string(committed), "docs/reference/annotations.md is stale; run: go test ./internal/lb/spec -update")
}

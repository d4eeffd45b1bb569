// Package manifest finds the Services in YAML or JSON, with the line of each field, and completes them as the API server would.
package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

const maxMebibytes = 64

// A Fault is a kind of mistake in a manifest.
type Fault int

// The faults.
const (
	// Syntax is for a document that is not YAML or JSON, and Template for one that would be once it is rendered.
	Syntax Fault = iota
	Template
	NotAnObject
	DuplicateKey
	UnknownField
	// BadValue is for a value of the wrong type, or one that the API server refuses.
	BadValue
)

// A Problem is a mistake at a line of the file.
type Problem struct {
	Fault   Fault
	Line    int
	Message string
}

// A Document is one part of a file.
type Document struct {
	Entries []Entry
	// Problems are those that belong to no Service.
	Problems []Problem
}

func read(path string, stdin io.Reader) ([]Document, error) {
	source := stdin
	if path != Stdin {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxMebibytes<<20+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxMebibytes<<20 {
		return nil, fmt.Errorf("the file is larger than %d MiB; split it", maxMebibytes)
	}
	return split(text), nil
}

// split divides a text as kubectl does.
func split(text []byte) (documents []Document) {
	reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text)))
	for linesBefore := 0; ; {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents
		}
		if err != nil {
			problem := Problem{Syntax, linesBefore + 1, err.Error() + "; give the --- after this document a line of its own"}
			return append(documents, Document{Problems: []Problem{problem}})
		}
		documents = append(documents, parse(part, linesBefore))
		linesBefore += bytes.Count(part, []byte("\n")) + 1 // the reader drops the closing separator
	}
}

package shapes

import (
	"errors"
	"fmt"
	"os"
	"sync"
)

// sentFileVariable names a file in which the tests of all packages list what the product sent, so that a dead row shows.
const sentFileVariable = "SHAPES_SENT"

var noted sync.Map

// NoteSent adds a shape to that file, if there is one.
func NoteSent(shape Shape) error {
	path := os.Getenv(sentFileVariable)
	if _, repeated := noted.LoadOrStore(shape, true); repeated || path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, shape)
	return errors.Join(err, file.Close())
}

// Noted reports whether this process has noted a shape already.
func Noted(shape Shape) bool {
	_, found := noted.Load(shape)
	return found
}

package world

import (
	"runtime/debug"
	"strconv"
	"testing"
	"time"
)

// EachSeed runs a random history in a new world for each of n seeds, as subtests. A history returns how many writes it has checked.
func EachSeed(t *testing.T, first uint64, n int, history func(w *World, seed uint64) (writes int)) {
	t.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // the heap is tiny, and decoding replies makes much garbage
	writes, began := 0, time.Now()
	for i := range uint64(n) {
		seed := first + i
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			Run(t, func(w *World) {
				w.Together(func() { writes += history(w, seed) }) // each step decides for itself how long the controller gets
			})
		})
	}
	t.Logf("%d histories, %d writes checked, in %s", n, writes, time.Since(began).Round(time.Second))
}

// Package model judges the load balancer controller by its promises.
//
// An [Oracle] is told what each Service asks for and what people do by hand. It shares no logic with the controller,
// and reads only the simulator's true state and what the controller publishes. Each invariant has a file:
//
//   - ownership.go: no user-owned group changes, and no foreign rule is revoked or tagged;
//   - exposure.go: no client outside a Service's old and new sources can connect;
//   - consent.go: a change of the config alone opens nothing;
//   - paths.go: no Service loses a path that it wanted throughout;
//   - replacement.go: a refused Classic listener is restored, and not tried again;
//   - held.go: a held Service is never widened, and its new Nodes are reached;
//   - narrowing.go: a narrowing is applied, whatever else is wrong;
//   - reuse.go: no listener or rule leads to a node port that is another Service's by now;
//   - tags.go: a lost tag is put back, or named in a Warning;
//   - condition.go: InSync is true only if all is in place.
//
// TestHistories holds random histories against it, and package crash holds a kill after each write in turn.
package model

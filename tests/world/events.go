package world

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
)

// An Event is one that the controller emitted, across restarts. Those of the framework are left out.
type Event struct {
	Object, Type, Reason, Message string
}

type loggedEvent struct {
	Event
	// about is the Service as the controller saw it, or nil for a Node.
	about *v1.Service
	// process counts the starts before the Event.
	process int
}

type eventLog struct {
	mu      sync.Mutex
	events  []loggedEvent
	process int
}

func (l *eventLog) noteStart() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.process++
}

func (l *eventLog) Event(object runtime.Object, kind, reason, message string) {
	name, _ := meta.NewAccessor().Name(object)
	service, _ := object.(*v1.Service)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, loggedEvent{Event{name, kind, reason, message}, service.DeepCopy(), l.process})
}

func (l *eventLog) Eventf(object runtime.Object, kind, reason, format string, args ...any) {
	l.Event(object, kind, reason, fmt.Sprintf(format, args...))
}

func (l *eventLog) AnnotatedEventf(object runtime.Object, _ map[string]string, kind, reason, format string, args ...any) {
	l.Eventf(object, kind, reason, format, args...)
}

// Events returns the Events on a Service or Node, oldest first.
func (w *World) Events(name string) []Event { return w.events.on(name) }

// SyncEvents returns those that the stock service controller would emit too, which [World.Events] leaves out.
func (w *World) SyncEvents(name string) []Event { return w.syncEvents.on(name) }

func (l *eventLog) on(name string) (events []Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.events {
		if e.Object == name {
			events = append(events, e.Event)
		}
	}
	return events
}

// Remarks returns the Events of a Service but for those that record a change of access, which every new Service has.
func (w *World) Remarks(name string) []Event {
	return slices.DeleteFunc(w.Events(name), func(e Event) bool { return e.Reason == "AccessChanged" })
}

// CurrentWarnings leaves out those of an earlier process. It also leaves out those about an earlier state of the
// Service, unless its condition still says the same.
func (w *World) CurrentWarnings(name string) (messages []string) {
	service := w.Service(name)
	var standing string
	if service != nil {
		standing = w.Condition(name).Message
	}
	w.events.mu.Lock()
	defer w.events.mu.Unlock()
	for _, e := range w.events.events {
		current := e.process == w.events.process && (e.Message == standing || asksTheSame(e.about, service))
		if current && e.Object == name && e.Type == v1.EventTypeWarning {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

// asksTheSame is true of a Node, and of a Service that is gone.
func asksTheSame(was, is *v1.Service) bool {
	if was == nil || is == nil {
		return true
	}
	return was.UID == is.UID && was.DeletionTimestamp.Equal(is.DeletionTimestamp) &&
		reflect.DeepEqual(was.Spec, is.Spec) && maps.Equal(untouched(was), untouched(is))
}

func untouched(service *v1.Service) map[string]string {
	annotations := maps.Clone(service.Annotations)
	delete(annotations, touchedKey)
	return annotations
}

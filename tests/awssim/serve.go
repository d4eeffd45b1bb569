package awssim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// request is a call on its way through the simulator.
type request struct {
	Call
	*param
	operator bool
	out      *document
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

var errReplyLost = errors.New("awssim: connection reset before the reply")

// ServeHTTP answers all the APIs and instance metadata on one endpoint.
func (s *Sim) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	answer, err := s.serve(req)
	if err != nil {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection
	}
	for name, values := range answer.header {
		w.Header()[name] = values
	}
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a caller that has gone needs no reply
}

// serve returns an error when the caller is to get no reply at all.
func (s *Sim) serve(req *http.Request) (reply, error) {
	if strings.HasPrefix(req.URL.Path, "/latest/") {
		return s.serveMetadata(req), nil
	}
	r, err := readRequest(req)
	if err != nil {
		return malformed(err), nil
	}
	s.checkShape(req, r.Call)
	var answer reply
	if r.operator {
		answer = s.serveOperator(r)
	} else if answer, err = s.serveController(req.Context(), r); err != nil {
		return reply{}, err
	}
	answer.header = http.Header{"Content-Type": {"text/xml"}, "X-Amzn-Requestid": {requestID}}
	return answer, nil
}

func malformed(err error) reply {
	return errorReply(EC2, &Error{Code: "MalformedQueryString", Message: err.Error()})
}

func readRequest(req *http.Request) (*request, error) {
	query := req.URL.RawQuery
	if req.Method == http.MethodPost && req.Body != nil {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return nil, fmt.Errorf("reading the request: %w", err)
		}
		query = string(body)
	}
	form, err := url.ParseQuery(query)
	if err != nil {
		return nil, fmt.Errorf("parsing the request: %w", err)
	}
	_, credential, _ := strings.Cut(req.Header.Get("Authorization"), "Credential=")
	key, _, _ := strings.Cut(credential, "/")
	call := Call{
		API: apiOfVersion[form.Get("Version")], Action: strings.Clone(form.Get("Action")),
		Params: form, AccessKey: key, Time: time.Now(),
	}
	form.Del("Version")
	form.Del("Action")
	call.Write = call.API != STS && form.Get("DryRun") != "true" && !isRead(call.Action)

	r := &request{Call: call, param: parseParams(form), out: &document{item: "member"}}
	r.operator = identity(key) == identity(OperatorAccessKey)
	if r.API == EC2 {
		r.out.item = "item"
	}
	return r, nil
}

func isRead(action string) bool {
	return strings.HasPrefix(action, "Describe") || strings.HasPrefix(action, "Get")
}

func (s *Sim) serveOperator(r *request) reply {
	defer s.lock()()
	return r.finish(s.dispatch(r))
}

func (s *Sim) serveController(ctx context.Context, r *request) (reply, error) {
	latency, before, after := s.interceptors()
	if err := wait(ctx, latency); err != nil {
		return reply{}, err
	}
	if s.isKilled(r.AccessKey) {
		return reply{}, killedError{}
	}
	var injected error
	for _, hook := range before {
		if code := (*hook)(r.Call); code != "" && injected == nil {
			injected = fail(code, "%s failed with an injected error", r.Operation())
		}
	}
	answer, err := s.execute(r, injected)
	if err != nil {
		return reply{}, err
	}
	for _, hook := range after {
		(*hook)(r.Call)
	}
	switch {
	case s.isKilled(r.AccessKey):
		return reply{}, killedError{}
	case r.ReplyLost:
		return reply{}, errReplyLost
	}
	return answer, nil
}

func wait(ctx context.Context, d time.Duration) error {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-timer.C:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// execute performs and logs one call of the controller, atomically.
func (s *Sim) execute(r *request, failure error) (reply, error) {
	defer s.lock()()
	if s.killed[identity(r.AccessKey)] {
		return reply{}, killedError{}
	}
	var injected *Error
	loseReply := errors.As(failure, &injected) && injected.Code == LoseReply
	if failure == nil || loseReply {
		if failure = s.obstacle(r); failure == nil {
			failure = s.dispatch(r)
		}
	}
	answer := r.finish(failure)
	r.ReplyLost = loseReply || r.Write && failure == nil && s.chance(s.faults.LostReplies)
	s.log.add(r.Call)
	return answer, nil
}

func (r *request) finish(err error) reply {
	if err == nil {
		return successReply(r)
	}
	failure := &Error{Code: "InternalError", Message: err.Error()}
	errors.As(err, &failure)
	r.Error = failure.Code
	return errorReply(r.API, failure)
}

func (s *Sim) dispatch(r *request) error {
	handler, ok := actions[r.API][r.Action]
	if !ok {
		return s.lacks("InvalidAction", "the action %s", r.Operation())
	}
	known := strings.Fields(handler.params)
	for _, name := range sortedKeys(r.children) {
		if !slices.Contains(known, name) && (name != "DryRun" || r.API != EC2) {
			return s.lacks("UnknownParameter", "the parameter %s of %s", name, r.Operation())
		}
	}
	if r.str("DryRun") == "true" {
		return fail("DryRunOperation", "Request would have succeeded, but DryRun flag is set.")
	}
	if r.API == EC2 && r.Write {
		r.out.flag("return", true)
	}
	defer s.rewindFor(r)()
	return handler.run(s, r)
}

// lacks records a gap in the simulator and returns the error for the caller.
func (s *Sim) lacks(code, format string, args ...any) error {
	what := fmt.Sprintf(format, args...)
	s.unsupported = insertSorted(s.unsupported, what)
	return fail(code, "awssim does not support %s", what)
}

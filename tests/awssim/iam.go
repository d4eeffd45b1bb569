package awssim

import "slices"

func denialCode(api API) string {
	if api == EC2 {
		return "UnauthorizedOperation"
	}
	return "AccessDenied"
}

// authorize applies the faults Deny and Kops.
func (s *Sim) authorize(r *request) error {
	if len(s.faults.Deny) == 0 && s.faults.Kops == nil {
		return nil
	}
	denied := newMatcher(s.faults.Deny)
	for _, a := range s.accesses(r) {
		if denied.matches(a.Action) || s.faults.Kops != nil && !(Role{s.faults.Kops.Document()}).permits(a) {
			return fail(denialCode(r.API), "You are not authorized to perform this operation. User: %s is not authorized to perform: %s "+
				"because no identity-based policy allows the %[2]s action", callerARN(r), a.Action)
		}
	}
	return nil
}

func (r Role) permits(a Access) bool { return a.Action == "sts:GetCallerIdentity" || r.Allows(a) }

// Enforce holds the controller's calls to a role, and with them those that ELB makes as the caller.
// It returns a function that lists what has been refused.
func (s *Sim) Enforce(role Role) (refused func() []Access) {
	var all []Access
	s.Before(func(call Call) (errorCode string) {
		defer s.lock()()
		needed := slices.Concat(s.accesses(&request{Call: call, param: parseParams(call.Params)}), accessesAsCaller(call))
		if lacking := slices.DeleteFunc(needed, role.permits); len(lacking) > 0 {
			all = append(all, lacking...)
			return denialCode(call.API)
		}
		return ""
	})
	return func() []Access {
		defer s.lock()()
		return slices.Clone(all)
	}
}

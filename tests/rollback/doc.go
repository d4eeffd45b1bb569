// Package rollback tests PrepareRollback: the way back to kubernetes/cloud-provider-aws, and forward again.
package rollback

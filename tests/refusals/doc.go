// Package refusals covers the edits that AWS takes only in a certain form or order.
package refusals

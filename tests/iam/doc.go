// Package iam holds the IAM policies to what the product does, and to what it must not be able to do.
package iam

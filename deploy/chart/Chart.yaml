apiVersion: v2
name: aws-cloud-controller-manager
description: A Kubernetes cloud provider for AWS that attaches your security groups as they are, and keeps your manual edits
type: application
version: 0.1.0

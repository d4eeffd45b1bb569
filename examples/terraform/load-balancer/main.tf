# An NLB that Terraform owns, and whose targets come from the Service in service.yaml.
# The controller edits nothing that is declared here, so `terraform plan` stays empty.

terraform {
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = ">= 5.0"
    }
  }
}

variable "cluster_id" {
  description = "The cluster's ID, as in its tag kubernetes.io/cluster/<ID>."
  type        = string
}

variable "vpc_id" {
  description = "The cluster's VPC."
  type        = string
}

variable "subnet_ids" {
  description = "A public subnet in each zone that has workers."
  type        = list(string)
}

variable "node_security_group_id" {
  description = "The security group of the cluster's workers."
  type        = string
}

variable "allowed_cidrs" {
  description = "The clients that may connect."
  type        = list(string)
}

# The controller adds a rule to the node security group that admits this security group, and removes it with the Service.
resource "aws_security_group" "web" {
  name        = "web-load-balancer"
  description = "Clients that may reach the load balancer web"
  vpc_id      = var.vpc_id

  ingress {
    protocol    = "tcp"
    from_port   = 443
    to_port     = 443
    cidr_blocks = var.allowed_cidrs
  }

  egress {
    protocol        = "tcp"
    from_port       = 30000
    to_port         = 32767
    security_groups = [var.node_security_group_id]
  }
}

resource "aws_lb" "web" {
  name               = "web"
  load_balancer_type = "network"
  subnets            = var.subnet_ids
  security_groups    = [aws_security_group.web.id]
}

resource "aws_lb_target_group" "web" {
  name        = "web-https"
  vpc_id      = var.vpc_id
  target_type = "instance"
  protocol    = "TCP"
  port        = 443 # Unused: each Node is registered with the Service's node port.

  # This lets one Service of one cluster register targets here.
  tags = {
    "aws-ccm/accept/${var.cluster_id}" = "default/web"
  }
}

resource "aws_lb_listener" "web" {
  load_balancer_arn = aws_lb.web.arn
  protocol          = "TCP"
  port              = 443

  default_action {
    type             = "forward"
    target_group_arn = aws_lb_target_group.web.arn
  }
}

output "hostname" {
  description = "The address, which the Service publishes too."
  value       = aws_lb.web.dns_name
}

output "target_group_arn" {
  description = "For the target-groups annotation, which also takes the name."
  value       = aws_lb_target_group.web.arn
}

variable "number" {}
variable "factor" { default = 2 }
output "doubled" { value = var.number * var.factor }

variable "least" {
  default  = 4
  nullable = false
}
output "least" { value = var.least }

variable "number" {}
variable "factor" { default = 2 }
output "doubled" { value = var.number * var.factor }

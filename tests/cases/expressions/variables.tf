variable "n" { default = 7 }
variable "off" { default = false }
variable "pools" {
  type    = map(object({ max = number, slots = optional(number, 4) }))
  default = { b = { max = 2, slots = 8 }, a = { max = 1 } }
}
variable "typed" {
  type    = object({ zones = set(string), tags = map(string), count = number })
  default = { zones = ["1", "2", "2"], tags = { burst = true }, count = "8", extra = 1 }
}

locals {
  lines    = <<-EOT
      a \n ${var.n}
    b
  EOT
  stripped = <<EOT
%{ for item in ["x", "y"] ~}
  ${item};
%{ endfor ~}
z
EOT
}

module "child" {
  source = "./child"
  number = var.n
  least  = null
}

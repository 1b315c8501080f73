param n int = 7
param off bool = false
var pools = {
  b: { max: 2 }
  a: {
    max: 1 // the least
  }
}
var verbatim = '''
a \n ${n}
  b'''
func double(number int) int => 2 * number

// Stays in a goroutine, while the runtime's threads sleep.
// In C, main.cold would be a part of main.
package main

var turns int

//go:noinline
func turn() {
	turns++
}

//go:noinline
func cold() {
	println("ready")
	for {
		turn()
	}
}

func main() {
	cold()
}

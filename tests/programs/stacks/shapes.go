// Stays in a goroutine, while the runtime's threads sleep.
package main

var turns int

//go:noinline
func turn() {
	turns++
}

//go:noinline
func roll() {
	println("ready")
	for {
		turn()
	}
}

func main() {
	roll()
}

// A variable that reads as a long slice and begins with goroutines, as the allocator's words may.
package main

import "unsafe"

//go:linkname allgs runtime.allgs
var allgs []unsafe.Pointer

var decoy struct {
	items           *[4096]unsafe.Pointer
	count, capacity int
}

func init() {
	decoy.items = &[4096]unsafe.Pointer{allgs[0], allgs[1]}
	decoy.count, decoy.capacity = 4096, 1<<25
}

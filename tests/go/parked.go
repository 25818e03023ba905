// Goroutines that wait in known numbers for known reasons. The argument multiplies the numbers.
package main

import (
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var jobs = make(chan int)
var gate sync.Mutex
var started sync.WaitGroup

//go:noinline
func receive() { started.Done(); <-jobs }

//go:noinline
func nap() { started.Done(); time.Sleep(time.Hour) }

//go:noinline
func lock() { started.Done(); gate.Lock() }

//go:noinline
func poll(file *os.File) { file.Read(make([]byte, 1)) }

//go:noinline
func block(descriptor int) { syscall.Read(descriptor, make([]byte, 1)) }

func main() {
	scale, _ := strconv.Atoi(os.Args[1])
	reader, writer, _ := os.Pipe()
	defer writer.Close()
	pipe := make([]int, 2)
	syscall.Pipe(pipe)
	gate.Lock()
	started.Add(40 * scale)
	for i := 0; i < 10*scale; i++ {
		go receive()
		go receive()
		go nap()
		go lock()
	}
	go poll(reader)
	go block(pipe[0])
	for i := 0; i < 20; i++ {
		go func() {}()
	}
	started.Wait()
	time.Sleep(200 * time.Millisecond)
	fmt.Fprintln(os.Stderr, "ready")
	select {}
}

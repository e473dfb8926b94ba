// The turn driver for Go. It is added to testing/benchmark.go, less its imports, and does nothing unless abtest
// asks for turns. agent/running/harness_turns.py describes what it is asked, and answers.

package testing

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

const abtestScheduling = "/proc/thread-self/schedstat"

func abtestTakeTurns(b *B) {
	folder := os.Getenv("ABTEST_TURNS")
	if folder == "" {
		return
	}
	requests, errorOfRequests := syscall.Open(folder+"/requests", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	answers, errorOfAnswers := syscall.Open(folder+"/answers", syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	defer syscall.Close(requests)
	defer syscall.Close(answers)
	if _, err := os.Stat(abtestScheduling); err != nil || errorOfRequests != nil || errorOfAnswers != nil {
		return
	}
	body, length, processors, hasReturned := b.benchFunc, b.benchTime, runtime.GOMAXPROCS(0), false
	defer func() {
		runtime.GOMAXPROCS(processors)
		b.benchFunc, b.benchTime = body, length
		if !hasReturned { // b.Fatal has ended this goroutine, before launch could arrange to say so.
			b.signal <- true
		}
	}()
	var spent string
	b.benchFunc = func(b *B) { spent = abtestClocksAround(body, b) }
	answer := fmt.Sprintf("%d %s\n", os.Getpid(), benchmarkName(b.name, processors))
	for !b.failed {
		iterations, isOnOneCore := abtestExchange(answers, requests, answer)
		if iterations == 0 {
			break
		} else if isOnOneCore { // The collector's threads would spin there, waiting for each other.
			runtime.GOMAXPROCS(1)
		} else {
			runtime.GOMAXPROCS(processors)
		}
		b.benchTime.n = iterations // which b.Loop goes by
		b.runN(iterations)
		result := BenchmarkResult{N: b.N, T: b.duration, Bytes: b.bytes, MemAllocs: b.netAllocs, MemBytes: b.netBytes, Extra: b.extra}
		numbers := strings.Fields(result.String() + " " + result.MemString())[1:]
		answer = fmt.Sprintf("%s %d %s\n", spent, b.duration.Nanoseconds(), strings.Join(numbers, " "))
	}
	length.n, hasReturned = 1, true // Then launch has nothing left to run.
}

// The calls are raw, so that the runtime does not start other threads to fill the wait.
func abtestExchange(answers, requests int, answer string) (iterations int, isOnOneCore bool) {
	sent, received := []byte(answer), make([]byte, 32)
	syscall.RawSyscall(syscall.SYS_WRITE, uintptr(answers), uintptr(unsafe.Pointer(&sent[0])), uintptr(len(sent)))
	for {
		_, _, err := syscall.RawSyscall(syscall.SYS_READ, uintptr(requests), uintptr(unsafe.Pointer(&received[0])), 32)
		if err != syscall.EINTR {
			fmt.Sscan(string(received), &iterations, &isOnOneCore)
			return iterations, isOnOneCore
		}
	}
}

// The collection of garbage with which every run begins is not among what these clocks see.
func abtestClocksAround(body func(*B), b *B) string {
	first := abtestReadClocks()
	start := time.Now()
	b.ResetTimer()
	body(b)
	b.StopTimer()
	wall := time.Since(start)
	last := abtestReadClocks()
	if last.thread != first.thread { // The goroutine has moved, so no one thread's figures stand for it.
		first.queued, first.slices, first.ofThread = last.queued, last.slices-1, last.ofThread
	}
	return fmt.Sprint(last.queued-first.queued, last.slices-first.slices, last.ofThread-first.ofThread,
		last.ofProcess-first.ofProcess, wall.Nanoseconds())
}

type abtestClocks struct {
	thread                              int
	queued, slices, ofThread, ofProcess int64
}

func abtestReadClocks() (clocks abtestClocks) {
	const processClock, threadClock = 2, 3
	var running int64
	text, _ := os.ReadFile(abtestScheduling)
	fmt.Sscan(string(text), &running, &clocks.queued, &clocks.slices)
	clocks.thread, clocks.ofThread, clocks.ofProcess = syscall.Gettid(), abtestRead(threadClock), abtestRead(processClock)
	return clocks
}

func abtestRead(clock uintptr) int64 {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&now)), 0)
	return now.Nano()
}

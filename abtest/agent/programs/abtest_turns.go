// The turn driver for Go. It is added to testing/benchmark.go, less its imports, and does nothing unless abtest asks for
// turns. agent/running/harness_turns.py describes its protocol and its stopwatch.

package testing

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

const abtestShortestWait = 100 * time.Microsecond
const abtestProcessClock, abtestThreadClock = 2, 3

// A benchmark's own timer starts and stops this one too.
var abtestTimed abtestStopwatch

func abtestTakeTurns(b *B) {
	folder := os.Getenv("ABTEST_TURNS")
	// A metric of the benchmark's own may rest on a clock that nothing corrects.
	if folder == "" || len(b.extra) > 0 || !abtestTimed.hasStarted || !abtestTimed.hasStopped || abtestReadClocks().slices == 0 {
		return
	}
	requests, errorOfRequests := syscall.Open(folder+"/requests", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	answers, errorOfAnswers := syscall.Open(folder+"/answers", syscall.O_WRONLY|syscall.O_CLOEXEC, 0)
	defer syscall.Close(requests)
	defer syscall.Close(answers)
	if errorOfRequests != nil || errorOfAnswers != nil {
		return
	}
	body, length, processors, hasReturned := b.benchFunc, b.benchTime, runtime.GOMAXPROCS(0), false
	defer func() {
		runtime.GOMAXPROCS(processors)
		b.benchFunc, b.benchTime, abtestTimed.isOn = body, length, false
		if !hasReturned { // b.Fatal has ended this goroutine, before launch could arrange to say so.
			b.signal <- true
		}
	}()
	var times string
	b.benchFunc = func(b *B) { times = abtestTimesOfCall(body, b) }
	answer := fmt.Sprintf("%d %s\n", os.Getpid(), benchmarkName(b.name, processors))
	for !b.failed {
		iterations, isOnOneCore, keepsItsThread := abtestExchange(answers, requests, answer)
		if iterations == 0 {
			break
		} else if isOnOneCore { // The collector's threads would spin there, waiting for each other.
			runtime.GOMAXPROCS(1)
		} else {
			runtime.GOMAXPROCS(processors)
		}
		abtestTimed.isOn, abtestTimed.isOnOneCore = true, isOnOneCore
		b.benchTime.n = iterations // which b.Loop goes by
		if keepsItsThread {
			abtestRunInOneThread(b, iterations)
		} else {
			b.runN(iterations)
		}
		result := BenchmarkResult{N: b.N, T: b.duration, Bytes: b.bytes, MemAllocs: b.netAllocs, MemBytes: b.netBytes}
		numbers := strings.Fields(result.String() + " " + result.MemString())[1:]
		answer = fmt.Sprintf("%s %e %s\n", times, b.duration.Seconds(), strings.Join(numbers, " "))
	}
	length.n, hasReturned = 1, true // Then launch has nothing left to run.
}

// Whatever other threads then do is the benchmark's own work, since garbage is seldom collected in so short a run.
func abtestRunInOneThread(b *B, iterations int) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer debug.SetGCPercent(debug.SetGCPercent(400))
	b.runN(iterations)
}

// The calls are raw, so that the runtime does not start other threads to fill the wait.
func abtestExchange(answers, requests int, answer string) (iterations int, isOnOneCore, keepsItsThread bool) {
	sent, received := []byte(answer), make([]byte, 32)
	syscall.RawSyscall(syscall.SYS_WRITE, uintptr(answers), uintptr(unsafe.Pointer(&sent[0])), uintptr(len(sent)))
	for {
		_, _, err := syscall.RawSyscall(syscall.SYS_READ, uintptr(requests), uintptr(unsafe.Pointer(&received[0])), 32)
		if err != syscall.EINTR {
			fmt.Sscan(string(received), &iterations, &isOnOneCore, &keepsItsThread)
			return iterations, isOnOneCore, keepsItsThread
		}
	}
}

// The collection of garbage with which every run begins is no part of the call.
func abtestTimesOfCall(body func(*B), b *B) string {
	ofCall := abtestStopwatch{isOn: true, isOnOneCore: abtestTimed.isOnOneCore}
	ofCall.start()
	start, ofThread := time.Now(), abtestRead(abtestThreadClock)
	b.ResetTimer()
	body(b)
	b.StopTimer()
	call, last := ofCall.stop(time.Since(start)), abtestReadClocks()
	ofThread = abtestRead(abtestThreadClock) - ofThread
	if last.thread != ofCall.first.thread {
		ofThread = 0
	}
	return fmt.Sprintf("%e %e %e", ofThread.Seconds(), (last.cpu - ofCall.first.cpu).Seconds(), call.Seconds())
}

type abtestStopwatch struct {
	isOn, isOnOneCore, hasStarted, hasStopped bool
	readAt                                    time.Time
	first                                     abtestClocks
}

func (watch *abtestStopwatch) start() {
	watch.hasStarted = true
	for try := 0; watch.isOn && try < 3 && time.Since(watch.readAt) > abtestShortestWait; try++ {
		watch.readAt = time.Now()
		watch.first = abtestReadClocks()
	}
}

func (watch *abtestStopwatch) stop(span time.Duration) time.Duration {
	watch.hasStopped = true
	if !watch.isOn || span < abtestShortestWait {
		return span
	}
	first, last := watch.first, abtestReadClocks()
	waited, queued := span-(last.cpu-first.cpu), last.queued-first.queued
	if last.thread != first.thread { // The goroutine has moved. Only one that is kept to one core is known not to sleep.
		if !watch.isOnOneCore {
			return span
		}
	} else if last.slices != first.slices && queued < waited {
		waited = queued
	}
	if waited < 0 {
		return span
	}
	return span - waited
}

type abtestClocks struct {
	thread      int
	queued, cpu time.Duration
	slices      int64
}

var abtestScheduling, abtestText = []byte("/proc/thread-self/schedstat\x00"), make([]byte, 100)

// It allocates nothing, since that would be counted as the benchmark's.
func abtestReadClocks() abtestClocks {
	var numbers [4]int64
	file, _, err := syscall.RawSyscall(syscall.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&abtestScheduling[0])), syscall.O_CLOEXEC)
	if err == 0 {
		size, _, _ := syscall.RawSyscall(syscall.SYS_READ, file, uintptr(unsafe.Pointer(&abtestText[0])), 100)
		syscall.RawSyscall(syscall.SYS_CLOSE, file, 0, 0)
		for place, field := 0, 0; place < int(size); place++ {
			if digit := abtestText[place]; digit >= '0' {
				numbers[field] = 10*numbers[field] + int64(digit-'0')
			} else if field < 3 {
				field++
			}
		}
	}
	return abtestClocks{syscall.Gettid(), time.Duration(numbers[1]), abtestRead(abtestProcessClock), numbers[2]}
}

func abtestRead(clock uintptr) time.Duration {
	var now syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clock, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano())
}

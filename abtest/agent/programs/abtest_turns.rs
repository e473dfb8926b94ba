
// The turn driver for criterion. It is added to that crate's lib.rs, and does nothing unless abtest asks for turns.
// agent/running/harness_turns.py describes its protocol and its stopwatch.

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod abtest_turns {
    use std::cell::Cell;
    use std::fs::{File, OpenOptions};
    use std::io::{BufRead, BufReader, Read, Write};
    use std::time::{Duration, Instant};

    const SHORTEST_WAIT: Duration = Duration::from_micros(100);
    const PROCESS_CLOCK: i32 = 2;
    const THREAD_CLOCK: i32 = 3;

    thread_local! {
        // During a turn: the clocks at the start of the span that criterion is timing.
        static FIRST: Cell<Option<Clocks>> = Cell::new(None);
        static HAS_STARTED: Cell<bool> = Cell::new(false);
        static HAS_ENDED: Cell<bool> = Cell::new(false);
    }

    /// `timed` runs so many iterations in criterion's own loop, and returns their nanoseconds.
    /// With None, criterion is to run the benchmark as usual.
    pub fn take(benchmark: &str, timed: &mut dyn FnMut(u64) -> f64) -> Option<()> {
        let folder = std::env::var("ABTEST_TURNS").ok()?;
        let mut turn = |iterations: u64| {
            let (first, thread) = (Clocks::read()?, read(THREAD_CLOCK));
            FIRST.with(|cell| cell.set(Some(first)));
            let nanoseconds = timed(iterations);
            FIRST.with(|cell| cell.set(None));
            let call = first.net(first.at.elapsed()).as_secs_f64();
            let (thread, process) = (read(THREAD_CLOCK) - thread, read(PROCESS_CLOCK) - first.cpu);
            let times = format!("{} {} {} {}", thread.as_secs_f64(), process.as_secs_f64(), call, nanoseconds / 1e9);
            // A benchmark may have a measurement or a clock of its own, which nothing corrects.
            let is_corrected = HAS_STARTED.with(Cell::take) & HAS_ENDED.with(Cell::take);
            Some(format!("{} {:.6e} ns\n", times, nanoseconds / iterations as f64)).filter(|_| is_corrected)
        };
        turn(1)?;
        let mut requests = BufReader::new(File::open(format!("{}/requests", folder)).ok()?).lines();
        let mut answers = OpenOptions::new().write(true).open(format!("{}/answers", folder)).ok()?;
        let mut answer = format!("{} {}\n", std::process::id(), benchmark);
        loop {
            answers.write_all(answer.as_bytes()).ok()?;
            match requests.next()?.ok()?.split(' ').next()?.parse().ok()? {
                0 => return Some(()),
                iterations => answer = turn(iterations)?,
            }
        }
    }

    /// In the place of the start of criterion's `WallTime`.
    pub fn start() -> Instant {
        if let Some(mut first) = FIRST.with(Cell::get) {
            HAS_STARTED.with(|cell| cell.set(true));
            for _ in 0..3 {
                if first.at.elapsed() > SHORTEST_WAIT {
                    first = Clocks::read().unwrap_or(first);
                }
            }
            FIRST.with(|cell| cell.set(Some(first)));
        }
        Instant::now()
    }

    /// And of its end.
    pub fn end(start: Instant) -> Duration {
        let span = start.elapsed();
        FIRST.with(Cell::get).map_or(span, |first| {
            HAS_ENDED.with(|cell| cell.set(true));
            first.net(span)
        })
    }

    #[derive(Clone, Copy)]
    struct Clocks {
        at: Instant,
        queued: Duration,
        slices: u64,
        cpu: Duration,
    }

    impl Clocks {
        fn read() -> Option<Clocks> {
            let (at, mut text) = (Instant::now(), [0; 100]);
            let size = File::open("/proc/thread-self/schedstat").ok()?.read(&mut text).ok()?;
            let mut numbers = std::str::from_utf8(&text[..size]).ok()?.split_whitespace().skip(1).map(str::parse);
            let (queued, slices) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
            Some(Clocks { at, queued: Duration::from_nanos(queued), slices, cpu: read(PROCESS_CLOCK) })
        }

        fn net(self, span: Duration) -> Duration {
            match if span < SHORTEST_WAIT { None } else { Clocks::read() } {
                Some(last) => {
                    let lacking = span.checked_sub(last.cpu - self.cpu).unwrap_or_default();
                    span - if last.slices == self.slices { lacking } else { lacking.min(last.queued - self.queued) }
                }
                None => span,
            }
        }
    }

    fn read(clock: i32) -> Duration {
        extern "C" {
            fn clock_gettime(clock: i32, now: *mut [u64; 2]) -> i32;
        }
        let mut now = [0; 2];
        unsafe { clock_gettime(clock, &mut now) };
        Duration::new(now[0], now[1] as u32)
    }
}

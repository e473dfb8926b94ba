// The turn driver for criterion. It becomes a module of that crate, and does nothing unless abtest asks for turns.
// agent/running/harness_turns.py describes what it is asked, and answers.

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod abtest_turns {
    use std::fs::{self, File, OpenOptions};
    use std::io::{BufRead, BufReader, Write};
    use std::time::Instant;

    /// `timed` runs so many iterations in criterion's own loop, and returns their nanoseconds.
    /// With None, criterion is to run the benchmark as usual.
    pub fn take<Measurement>(benchmark: &str, timed: &mut dyn FnMut(u64) -> f64) -> Option<()> {
        let folder = std::env::var("ABTEST_TURNS").ok()?;
        if std::any::type_name::<Measurement>() != std::any::type_name::<crate::measurement::WallTime>() {
            return None;
        }
        clocks()?;
        let mut requests = BufReader::new(File::open(format!("{}/requests", folder)).ok()?).lines();
        let mut answers = OpenOptions::new().write(true).open(format!("{}/answers", folder)).ok()?;
        let mut answer = format!("{} {}\n", std::process::id(), benchmark);
        loop {
            answers.write_all(answer.as_bytes()).ok()?;
            let iterations: u64 = requests.next()?.ok()?.split(' ').next()?.parse().ok()?;
            if iterations == 0 {
                return Some(());
            }
            let (first, start) = (clocks()?, Instant::now());
            let nanoseconds = timed(iterations);
            let (wall, last) = (start.elapsed().as_nanos(), clocks()?);
            let spent: Vec<String> = first.iter().zip(&last).map(|(first, last)| (last - first).to_string()).collect();
            let each = nanoseconds / iterations as f64;
            answer = format!("{} {} {:.0} {:.6e} ns\n", spent.join(" "), wall, nanoseconds, each);
        }
    }

    fn clocks() -> Option<[i64; 4]> {
        const PROCESS_CLOCK: i32 = 2;
        const THREAD_CLOCK: i32 = 3;
        let text = fs::read_to_string("/proc/thread-self/schedstat").ok()?;
        let mut numbers = text.split_whitespace().skip(1).map(|word| word.parse().ok());
        Some([numbers.next()??, numbers.next()??, read(THREAD_CLOCK), read(PROCESS_CLOCK)])
    }

    fn read(clock: i32) -> i64 {
        extern "C" {
            fn clock_gettime(clock: i32, now: *mut [i64; 2]) -> i32;
        }
        let mut now = [0; 2];
        unsafe { clock_gettime(clock, &mut now) };
        now[0] * 1_000_000_000 + now[1]
    }
}

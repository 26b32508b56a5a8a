//! Whole-process time and peak memory.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub struct Cost {
    pub milliseconds: f64,
    pub mebibytes: f64,
}

/// A command line, split at spaces, that runs in `folder` and must end with `status`.
/// `render` is the program that `RENDER_BINARY` names, or else the one that cargo has built for the benchmark.
pub struct Job<'a> {
    pub folder: &'a Path,
    pub line: String,
    pub program: PathBuf,
    pub status: i32,
}

impl<'a> Job<'a> {
    pub fn new(folder: &'a Path, line: &str) -> Self {
        let program = match line.split(' ').next().unwrap() {
            "render" => match std::env::var_os("RENDER_BINARY") {
                Some(path) => std::path::absolute(path).unwrap(),
                None => env!("CARGO_BIN_EXE_render").into(),
            },
            "cat" => "cat".into(),
            tool => {
                let tools =
                    std::env::var_os("RENDER_TOOLS").expect("set RENDER_TOOLS; see docs/performance.md");
                Path::new(&tools).join("bin").join(tool)
            }
        };
        Self { folder, line: line.into(), program, status: 0 }
    }

    /// Runs a new copy of the program. How a file came into the page cache changes its start-up time by a fifth.
    pub fn freshly_installed(self) -> Self {
        let program =
            tempfile::tempdir_in(self.folder).unwrap().keep().join(self.program.file_name().unwrap());
        std::fs::copy(&self.program, &program).unwrap();
        Self { program, ..self }
    }

    fn command(&self, wrapper: &[&str]) -> Command {
        let arguments = self.line.split(' ').skip(1).map(PathBuf::from);
        let mut words = wrapper.iter().map(PathBuf::from).chain([self.program.clone()]).chain(arguments);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.folder).stdin(Stdio::null());
        command
    }

    pub fn output(&self) -> Output {
        self.command(&[]).output().unwrap_or_else(|error| panic!("{}: {error}", self.line))
    }

    pub fn time(&self) -> Duration {
        let mut command = self.command(&[]);
        let start = Instant::now();
        let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
        let elapsed = start.elapsed();
        assert_eq!(status.code(), Some(self.status), "{}", self.line);
        elapsed
    }

    fn mebibytes(&self) -> f64 {
        let report = tempfile::NamedTempFile::new().unwrap();
        let mut command = self.command(&["time", "-q", "-f", "%M", "-o", report.path().to_str().unwrap()]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).status().expect("GNU time is needed");
        std::fs::read_to_string(report.path()).unwrap().trim().parse::<f64>().unwrap() / 1024.0
    }
}

/// The median of each job. They take turns, so that a noisy moment hits them all; within a turn, a quick job
/// repeats for a tenth of a second. The memory run is also the warm-up.
pub fn side_by_side<const N: usize>(jobs: [&Job; N], turns: usize) -> [Cost; N] {
    let memory = jobs.map(Job::mebibytes);
    let mut times: [Vec<Duration>; N] = std::array::from_fn(|_| Vec::new());
    for _ in 0..turns {
        for (job, times) in jobs.iter().zip(&mut times) {
            let start = Instant::now();
            while start.elapsed() < Duration::from_millis(100) {
                times.push(job.time());
            }
        }
    }
    std::array::from_fn(|index| {
        times[index].sort();
        Cost {
            milliseconds: times[index][times[index].len() / 2].as_secs_f64() * 1000.0,
            mebibytes: memory[index],
        }
    })
}

/// How often a headline ratio is measured.
pub const RUNS: usize = 5;

/// The run in the middle, by `ratio`.
pub fn median<T: Copy>(mut runs: [T; RUNS], ratio: impl Fn(T) -> f64) -> T {
    runs.sort_by(|&one, &other| ratio(one).total_cmp(&ratio(other)));
    runs[RUNS / 2]
}

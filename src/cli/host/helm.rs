//! Runs `helm template` where a chart can reach nothing: on a copy of its files, with no environment and no schema.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::{fs, io};

use super::process::{self, End, Limits};
use crate::text::host::{Failure, Job};
use crate::text::limits::{HELM_MEMORY_BYTES, HELM_OUTPUT_BYTES, HELM_SECONDS, mebibytes};

/// The first that can skip a values schema, whose `$ref` Helm would fetch.
const OLDEST: (u32, u32) = (3, 16);
const LIMITS: Limits =
    Limits { seconds: HELM_SECONDS, output_bytes: HELM_OUTPUT_BYTES, memory_bytes: Some(HELM_MEMORY_BYTES) };

pub struct Helm {
    program: PathBuf,
    /// Its file, size and time. Asking for its version would take longer than a whole check from the cache.
    pub identity: String,
    /// Why it is of no use.
    flaw: OnceLock<Option<String>>,
}

impl Helm {
    pub fn find() -> Option<Self> {
        let program = process::find("helm")?;
        let about = fs::metadata(&program).ok()?;
        let identity =
            format!("{:?} {} {:?}", fs::canonicalize(&program).ok()?, about.len(), about.modified().ok());
        Some(Self { program, identity, flaw: OnceLock::new() })
    }

    /// With an empty `home`, it has no plugins, repositories, logins or cluster.
    fn command(&self, home: &Path) -> Command {
        let mut command = Command::new(&self.program);
        command.env_clear().env("HOME", home).current_dir(home);
        // A wrapper script needs the first, and any program on Windows the second.
        command.envs(
            ["PATH", "SystemRoot"].into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        // Its heap is small and short-lived, so collecting garbage less often saves time.
        command.env("GOGC", "400").env("GOMEMLIMIT", (HELM_MEMORY_BYTES / 2).to_string());
        command
    }

    fn find_flaw(&self, home: &Path) -> Option<String> {
        let Ok(End::Printed(version)) =
            process::run(self.command(home).args(["version", "--short"]), "", &LIMITS)
        else {
            return Some(format!("`{}` does not run with an empty environment", self.program.display()));
        };
        let mut numbers =
            version.trim_start_matches('v').split('.').map(|number| number.parse().unwrap_or(0));
        let is_old = (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) < OLDEST;
        is_old.then(|| {
            format!("`helm` is {}, and {}.{} or later is needed", version.trim(), OLDEST.0, OLDEST.1)
        })
    }

    pub fn template(&self, job: &Job) -> Result<String, Failure> {
        let unknown = |reason: String| Err(Failure::Unknown(reason));
        let home = tempfile::tempdir();
        let end = home
            .as_ref()
            .map_err(|error| io::Error::from(error.kind()))
            .and_then(|home| self.run(home.path(), job));
        let said = match end {
            Ok(End::Printed(output)) => return Ok(output),
            Ok(End::TooSlow) => {
                return unknown(format!("Helm takes longer than the limit of {HELM_SECONDS} seconds"));
            }
            Ok(End::TooLong) => {
                return unknown(format!(
                    "Helm prints more than the limit of {}",
                    mebibytes(HELM_OUTPUT_BYTES)
                ));
            }
            Ok(End::Failed(said)) => said,
            Err(error) => return unknown(format!("Helm cannot be run: {error}")),
        };
        match (said.strip_prefix("Error: ").or_else(|| Some(said.split_once("\nError: ")?.1)), home) {
            (Some(error), Ok(home)) => {
                Err(Failure::Chart(error.replace(&*home.path().to_string_lossy(), "")))
            }
            _ if lacks_memory(&said) => {
                unknown(format!("Helm needs more memory than the limit of {}", mebibytes(HELM_MEMORY_BYTES)))
            }
            _ => unknown(format!("Helm stops: {}", said.lines().next().unwrap_or("it gives no reason"))),
        }
    }

    fn run(&self, home: &Path, job: &Job) -> io::Result<End> {
        if let Some(flaw) = self.flaw.get_or_init(|| self.find_flaw(home)) {
            return Err(io::Error::other(flaw.clone()));
        }
        let chart = home.join("chart");
        for (path, bytes) in &job.files {
            let path = chart.join(path);
            path.parent().map(fs::create_dir_all).transpose()?;
            fs::write(path, bytes)?;
        }
        let mut command = self.command(home);
        command.args(["template", "--skip-schema-validation", "--values=-"]).args(job.flags);
        process::run(command.args(["--", job.release]).arg(chart), job.values, &LIMITS)
    }
}

/// Go's garbage collector does not check every allocation of its own, so it may crash in place of saying so.
fn lacks_memory(said: &str) -> bool {
    let crashed_at = said.lines().find(|line| line.starts_with('\t')).filter(|_| said.starts_with("SIGSEGV"));
    ["out of memory", "cannot allocate", "stack overflow"].iter().any(|words| said.contains(words))
        || crashed_at.is_some_and(|place| place.contains("runtime/mgc"))
}

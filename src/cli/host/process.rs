//! Runs another program within limits on its time and its output.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

/// Bytes of standard error that are kept.
const SAID_BYTES: u64 = 1 << 16;

pub struct Limits {
    pub seconds: u64,
    pub output_bytes: usize,
    /// Only Linux can hold a program to it.
    pub memory_bytes: Option<usize>,
}

pub enum End {
    Printed(String),
    /// With what it said on standard error.
    Failed(String),
    TooSlow,
    TooLong,
}

/// The program of this name on `PATH`. A relative entry is passed over, since it would find one in the repository.
pub fn find(name: &str) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH")?));
    folders
        .iter()
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(&file))
        .find(|path| Path::is_file(path))
}

/// The limit on memory holds before the program gets its `input`.
pub fn run(command: &mut Command, input: &str, limits: &Limits) -> io::Result<End> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let end = watch(&mut child, input, limits);
    if !matches!(end, Ok(End::Printed(_) | End::Failed(_))) {
        _ = child.kill();
        _ = child.wait();
    }
    end
}

fn watch(child: &mut Child, input: &str, limits: &Limits) -> io::Result<End> {
    #[cfg(target_os = "linux")]
    if let Some(bytes) = limits.memory_bytes {
        // The second ends it even if `render` is killed first. Either fails where the limit is lower already.
        for (resource, most) in
            [(rlimit::Resource::DATA, bytes as u64), (rlimit::Resource::CPU, 4 * limits.seconds)]
        {
            _ = rlimit::prlimit(child.id() as i32, resource, Some((most, most)), None);
        }
    }
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    // The threads are not scoped: a program that the child has started may hold a pipe open after the child is killed.
    let (input, most) = (input.to_owned(), limits.output_bytes);
    std::thread::Builder::new().spawn(move || stdin.write_all(input.as_bytes()))?;
    let said = std::thread::Builder::new().spawn(move || {
        let start = read(stderr.by_ref().take(SAID_BYTES));
        _ = io::copy(&mut stderr, &mut io::sink());
        start
    })?;
    let (sender, inbox) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let output = read(stdout.take(most as u64 + 1));
        let said = if output.len() > most { None } else { Some(said.join().unwrap_or_default()) };
        _ = sender.send(said.map(|said| (output, said)));
    })?;
    Ok(match inbox.recv_timeout(Duration::from_secs(limits.seconds)) {
        Err(_) => End::TooSlow,
        Ok(None) => End::TooLong,
        Ok(Some((output, _))) if child.wait()?.success() => End::Printed(output),
        Ok(Some((_, said))) => End::Failed(said),
    })
}

fn read(mut pipe: impl Read) -> String {
    let mut bytes = Vec::new();
    _ = pipe.read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_program_that_does_not_end_is_stopped() {
        let limits = Limits { seconds: 0, output_bytes: 10, memory_bytes: None };
        assert!(matches!(run(Command::new("sleep").arg("1000"), "", &limits), Ok(End::TooSlow)));
        assert!(matches!(
            run(&mut Command::new("yes"), "", &Limits { seconds: 1000, ..limits }),
            Ok(End::TooLong)
        ));
    }
}

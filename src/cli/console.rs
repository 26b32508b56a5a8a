//! Standard output, standard error and the exit status.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use crate::commands::Answer;
use crate::commands::view::human;
use crate::project::Error;
use crate::text::{Sources, printable};

pub fn show(answer: Result<Answer, Error>, sources: &Sources) -> ExitCode {
    let shown = answer.and_then(|answer| {
        _ = io::stderr()
            .write_all(human::show(&answer.diagnostics, sources, has_color(&io::stderr())).as_bytes());
        print(&answer.output)?;
        answer.notes.iter().for_each(|line| note(line));
        Ok(answer.fails)
    });
    match shown {
        Ok(fails) => ExitCode::from(u8::from(fails)),
        Err(Error(message)) => {
            note(&format!("error: {message}"));
            ExitCode::from(2)
        }
    }
}

/// clap repeats the arguments that it refuses, and those may hold anything.
pub fn exit_from_parser(error: &clap::Error) -> ExitCode {
    let is_tame =
        std::env::args_os().all(|argument| !argument.to_string_lossy().contains(crate::text::is_unprintable));
    if is_tame || !error.use_stderr() {
        _ = error.print();
    } else {
        error.to_string().lines().for_each(note);
    }
    ExitCode::from(if error.use_stderr() { 2 } else { 0 })
}

/// One line on standard error. If that is closed, there is nobody left to tell.
pub fn note(line: &str) {
    _ = io::stderr().write_all(format!("{}\n", printable(line)).as_bytes());
}

/// Writes to standard output. A reader that has seen enough and closed the pipe is no failure.
fn print(pieces: &[String]) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match pieces.iter().try_for_each(|piece| stdout.write_all(piece.as_bytes())).and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn has_color(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The columns that standard output has: `COLUMNS`, or else those of its terminal.
pub fn width() -> usize {
    const NARROWEST: usize = 40;
    const WITHOUT_TERMINAL: usize = 120;
    let stated = std::env::var("COLUMNS").ok().and_then(|text| text.parse::<u16>().ok());
    let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
    stated.filter(|&width| width > 0).or_else(measured).map_or(WITHOUT_TERMINAL, usize::from).max(NARROWEST)
}

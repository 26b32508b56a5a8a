//! Carries the language server's messages over standard input and output.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use lsp_server::Message;

use super::disk::Disk;
use crate::commands::Answer;
use crate::commands::lsp::Server;
use crate::commands::lsp::message::{self, Malformed};
use crate::project::Error;
use crate::text::files::Files;
use crate::text::limits;

/// As the protocol asks, it fails if the editor leaves without `shutdown`.
pub fn serve() -> Result<Answer, Error> {
    if io::stdin().is_terminal() {
        return Err(Error("`render lsp` is for an editor to start; docs/editors.md says how".into()));
    }
    let (sender, inbox) = mpsc::channel();
    let reader = std::thread::Builder::new().spawn(move || {
        let mut stdin = io::stdin().lock();
        while let Some(message) = read(&mut stdin)
            && sender.send(message).is_ok()
        {}
    });
    reader.map_err(|error| Error(format!("cannot start a thread: {error}")))?;

    let mut server = Server::new(open_folder);
    loop {
        match inbox.recv_timeout(server.patience().unwrap_or(Duration::MAX)) {
            Ok(Ok(Message::Notification(notification))) if notification.method == "exit" => break,
            Ok(Ok(message)) => server.handle(message),
            Ok(Err(malformed)) if refuse(&malformed).is_err() => break,
            Ok(Err(_)) => {}
            Err(RecvTimeoutError::Timeout) => server.judge_next(),
            Err(RecvTimeoutError::Disconnected) => break,
        }
        let mut stdout = io::stdout().lock();
        if server.outbox.drain(..).try_for_each(|message| message.write(&mut stdout)).is_err() {
            break;
        }
    }
    Ok(Answer { fails: !server.is_shut_down(), ..Answer::default() })
}

/// Only this thread runs the driver, so it may move the process from one folder to the next.
fn open_folder(folder: &Path) -> Result<Box<dyn Files>, Error> {
    std::env::set_current_dir(folder).map_err(|error| Error::io("enter", folder, error))?;
    Ok(Box::new(Disk::new()?))
}

fn refuse(malformed: &Malformed) -> io::Result<()> {
    let (body, mut stdout) = (malformed.response().to_string(), io::stdout().lock());
    write!(stdout, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    stdout.flush()
}

/// The next message, or what is wrong with it. `None` at the end of the input.
///
/// The library would lose its place for good after a wrong length, and would reserve any length that it is told.
fn read(input: &mut impl BufRead) -> Option<Result<Message, Malformed>> {
    let mut length = None;
    let length = loop {
        let mut line = Vec::new();
        input
            .take(limits::MESSAGE_BYTES as u64)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|&count| count > 0)?;
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        // What is left of a message that was longer than it said stands before the next header.
        if let Some((_, number)) = line.rsplit_once("content-length:") {
            length = number.trim().parse().ok().filter(|&length: &usize| length <= limits::MESSAGE_BYTES);
            if length.is_none() {
                let limit = limits::mebibytes(limits::MESSAGE_BYTES);
                return Some(Err(Malformed::unreadable(format!(
                    "`Content-Length` must be a number, up to {limit}"
                ))));
            }
        } else if let Some(length) = length.filter(|_| line.trim().is_empty()) {
            break length;
        }
    };
    let mut body = vec![0; length];
    input.read_exact(&mut body).ok()?;
    Some(message::parse(&body))
}

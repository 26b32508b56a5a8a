//! The checksum that ends a stamp. It shows that a file holds what `render` wrote, where `render` wrote it.
//!
//! It covers the file's place and its lines. Line endings, the encoding and a byte order mark do not count, since git
//! and editors change those unasked. It guards against accidents, and is no signature.

use std::path::{Path, PathBuf};

use super::stamp::Stamp;
use crate::text::files::Files;

const KEY: &str = ",\"sum\":\"";

/// Why a file's checksum does not show that `render` wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unproven {
    Missing,
    Wrong,
}

/// The name of an output's folder, from the folder that it shares with its specs, or else from its repository's root.
/// So it is the same in every checkout, and another for a copy.
pub fn folder_name(files: &dyn Files, stamp: &Stamp, folder: &Path) -> PathBuf {
    let steps_up = |spec: &String| spec.split('/').take_while(|step| *step == "..").count();
    let steps = stamp.specs.iter().map(steps_up).max().unwrap_or(0);
    let (folder, root) = (files.resolve(folder), files.git_root(folder).unwrap_or_default());
    let shared = folder.ancestors().take(steps + 1).take_while(|above| above.starts_with(&root)).last();
    shared.and_then(|shared| folder.strip_prefix(shared).ok()).map(Path::to_owned).unwrap_or_default()
}

/// A whole file: the stamp with the checksum, and the `body`. `place` is its path from [`folder_name`] on.
pub fn stamped(stamp: &Stamp, place: &Path, body: &str) -> String {
    let line = stamp.line();
    let start = line.trim_end_matches(['}', '\n']);
    format!("{start}{}\n{body}", ending(place, start, body))
}

pub fn verify(place: &Path, text: &str) -> Result<(), Unproven> {
    let (line, body) = text.split_once('\n').unwrap_or((text, ""));
    let (start, end) = line.split_at(line.rfind(KEY).ok_or(Unproven::Missing)?);
    if end.trim_end() == ending(place, start, body) { Ok(()) } else { Err(Unproven::Wrong) }
}

/// Whether the file at `path` has a checksum that does not fit it.
pub fn is_wrong(files: &dyn Files, path: &Path) -> bool {
    let (Ok(file), path) = (files.text(path), files.absolute(path)) else { return false };
    let Some(Ok(stamp)) = Stamp::of(&file.text) else { return false };
    let folder = stamp.anchor(&path);
    let place = folder_name(files, &stamp, folder).join(path.strip_prefix(folder).unwrap_or(&path));
    verify(&place, &file.text) == Err(Unproven::Wrong)
}

/// The end of a stamp that begins with `start`. The hash is 64-bit FNV-1a, and must stay so: users have committed it.
fn ending(place: &Path, start: &str, body: &str) -> String {
    let place = place.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let mut sum: u64 = 0xcbf2_9ce4_8422_2325;
    for line in [&place, start].into_iter().chain(body.lines()) {
        for byte in line.bytes().chain([b'\n']) {
            sum = (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        }
    }
    format!("{KEY}{sum:016x}\"}}")
}

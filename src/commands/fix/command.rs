//! What `check --fix` and `check --diff` say.

use std::path::{Path, PathBuf};

use super::{Fixed, Rewrite};
use crate::commands::Answer;
use crate::project::generated::Change;
use crate::project::{Error, Run};
use crate::text::files::{FileKind, STDIN};
use crate::text::{count, limits};

/// A stream cannot be written back.
pub fn require_files(run: &Run, paths: &[PathBuf]) -> Result<(), Error> {
    let is_stream = |path: &&PathBuf| matches!(run.files.kind(path), Ok(FileKind::Stream));
    let Some(stream) = paths.iter().find(is_stream) else { return Ok(()) };
    let name =
        if stream == Path::new(STDIN) { "standard input".into() } else { stream.display().to_string() };
    Err(Error(format!("cannot fix {name}, which is not a file; save the text, and give its path")))
}

impl Fixed {
    /// `--diff`. `checked` is the answer of a plain check, whose summary and verdict it keeps.
    pub fn as_diff(&self, checked: Answer) -> Answer {
        let difference = |file: &Rewrite| {
            Change { path: file.path.clone(), old: file.old_text(), new: file.new_text(), foreign: None }
                .difference()
        };
        let mut notes = checked.notes;
        notes.extend(self.limits());
        notes.push(self.summary("Would make"));
        Answer {
            output: self.files.iter().map(difference).collect(),
            notes,
            fails: checked.fails || !self.files.is_empty(),
            ..Answer::default()
        }
    }

    /// `--fix`, once `files` are written.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = listed("fixed: ", self.files.iter().flat_map(|file| &file.fixes));
        notes.extend(self.limits());
        notes.push(self.summary("Made"));
        notes
    }

    fn limits(&self) -> Vec<String> {
        let mut notes = listed("note: left ", self.left_alone.iter());
        notes.extend(listed("held back: ", self.held_back.iter()));
        if !self.is_complete {
            let trials = limits::FIX_TRIALS;
            notes.push(format!("note: stopped at the limit of {trials} trials; another run may fix more"));
        }
        notes
    }

    fn summary(&self, verb: &str) -> String {
        match self.files.iter().map(|file| file.fixes.len()).sum() {
            0 => format!("{verb} no fixes."),
            1 => format!("{verb} 1 fix in 1 file."),
            fixes => format!("{verb} {fixes} fixes in {}.", count(self.files.len(), "file")),
        }
    }
}

fn listed<'l>(label: &str, mut lines: impl Iterator<Item = &'l String>) -> Vec<String> {
    let shown = lines.by_ref().take(limits::DIAGNOSTICS_SHOWN);
    let mut notes: Vec<String> = shown.map(|line| format!("{label}{line}")).collect();
    match lines.count() {
        0 => {}
        more => notes.push(format!("{label}{more} more")),
    }
    notes
}

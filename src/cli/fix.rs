//! `check --fix`: writes the fixed files, and checks what is left.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use super::args::CheckArgs;
use super::disk::Disk;
use super::{console, start, write};
use crate::commands::check::{self, Format, Scope};
use crate::commands::{Answer, fix};
use crate::project::Error;
use crate::text::Sources;
use crate::text::files::Files;

pub fn run(disk: &Disk, sources: &Arc<Sources>, args: &CheckArgs, scope: Scope) -> Result<Answer, Error> {
    let run = start(disk, sources, args.options());
    fix::command::require_files(&run, scope.paths)?;
    if args.diff {
        // A format for machines leaves its summary on standard error, and standard output to the diff.
        return Ok(fix::fix_all(&run, scope)?.as_diff(check::run(&run, scope, Format::Github)?));
    }
    let fixed = fix::fix_writable(&run, scope, &is_read_only)?;
    if let Some(file) = fixed.files.iter().find(|file| disk.read(&file.path, usize::MAX).ok() != file.old) {
        return Err(Error::io("fix", &file.path, "it has changed since it was read; nothing was changed"));
    }
    let targets = Vec::from_iter(fixed.files.iter().map(|file| disk.resolve(&file.path)));
    let edits = fixed.files.iter().zip(&targets).map(|(file, path)| write::Edit {
        path,
        exists: file.old.is_some(),
        new: file.new.as_deref(),
        keeps_identity: true,
    });
    write::all_or_none(&Vec::from_iter(edits))?;
    for deleted in fixed.files.iter().filter(|file| file.new.is_none()) {
        // This takes only a folder that is empty, such as that of an overlay that is gone.
        _ = deleted.path.parent().map(fs::remove_dir);
    }

    let format = args.format(console::has_color(&io::stdout()));
    let mut answer = check::run(&start(disk, sources, args.options()), scope, format)?;
    answer.notes.extend(fixed.notes());
    Ok(answer)
}

/// A rename would get past the file's permissions, and so would root.
fn is_read_only(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| {
        found.permissions().readonly() || fs::File::options().write(true).open(path).is_err()
    })
}

//! `docs/tutorial.md`, from start to end.

use crate::docs::reader::Reader;
use crate::support::*;

#[test]
fn the_tutorial_works_as_it_is_written() {
    let has_pre_commit = tool("bin/pre-commit").is_some();
    let until = if has_pre_commit { None } else { Some("## 5. Install the hook") };
    let mut reader = Reader::new();
    reader.follow("docs/tutorial.md", until);

    // Its reader is left with everything committed, and nothing to mend.
    if !has_pre_commit {
        // The part that is skipped takes back the edit that opens the database.
        reader.shell("git checkout -q HEAD spec.yaml services").ok();
    }
    assert_eq!(reader.shell("git status --short").ok(), "");
    reader.shell("render check . --deny warnings").ok();
    assert_eq!(reader.shell("git rev-list --count HEAD").ok().trim(), if has_pre_commit { "2" } else { "1" });
}

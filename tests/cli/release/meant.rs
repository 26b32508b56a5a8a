//! The differences from a release that are meant. Records are never edited.
//!
//! Each file in `tests/release/meant` is one change: a comment that says why, and a list of [`Difference`]s. One that
//! is listed and does not occur fails the tests, like one that occurs and is not listed.

use serde_json::Value;

use crate::support::*;

pub struct Difference {
    /// A transcript, such as `0.1.0/same-bytes.txt`.
    record: String,
    commands: Vec<String>,
    /// Text in what each command printed, or its `[exit N]`.
    was: String,
    /// What takes its place, wherever it occurs.
    now: String,
}

impl Difference {
    /// What `command` is to give in place of `recorded`.
    pub fn make(&self, command: &str, recorded: String) -> String {
        if !self.commands.iter().any(|listed| listed == command) {
            return recorded;
        }
        assert!(recorded.contains(&self.was), "`{command}` did not give {:?}", self.was);
        recorded.replace(&self.was, &self.now)
    }
}

fn all() -> Vec<Difference> {
    let mut paths = Vec::from_iter(
        std::fs::read_dir(project("tests/release/meant")).unwrap().map(|entry| entry.unwrap().path()),
    );
    paths.sort();
    let mut all = Vec::new();
    for path in paths {
        let file = std::fs::read_to_string(&path).unwrap();
        assert!(file.starts_with("# "), "{} does not say why", path.display());
        let text = |value: &Value| value.as_str().expect("text").to_owned();
        all.extend(items(&serde_yaml::from_str(&file).unwrap()).iter().map(|one| Difference {
            record: text(&one["record"]),
            commands: items(&one["commands"]).iter().map(text).collect(),
            was: text(&one["was"]),
            now: text(&one["now"]),
        }));
    }
    all
}

pub fn in_record(record: &str) -> Vec<Difference> {
    all().into_iter().filter(|one| one.record == record).collect()
}

#[test]
fn each_meant_difference_is_of_a_recorded_command() {
    for Difference { record, commands, was, now } in all() {
        let transcript = std::fs::read_to_string(project(&format!("tests/release/{record}"))).unwrap();
        assert!(!commands.is_empty() && was != now, "{record}: {was}");
        for command in commands {
            assert!(transcript.contains(&format!("$ {command}\n")), "{record} has no `{command}`");
        }
    }
}

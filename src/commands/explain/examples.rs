//! The wrong and the right example of each rule, from the files in `examples/`.
//!
//! A file starts with its subject's title and a few words on it. Each example is then written once, like a diff:
//!
//! ```text
//! == port-out-of-range: Use a number up to 65535.
//!   # file: spec.yaml
//!   components:
//! -   web: {ports: 80800}
//! +   web: {ports: 8080}
//!   $ render check spec.yaml
//! ```
//!
//! The heading has the code and the mend. A line with `-` is in the wrong example only, a line with `+` in the right
//! one only, and any other in both. `$` starts a shell command. With none, the command is `render check .`.

/// In the order of the rule reference.
const SUBJECTS: [&str; 17] = [
    include_str!("examples/yaml.txt"),
    include_str!("examples/specs.txt"),
    include_str!("examples/templates-and-values.txt"),
    include_str!("examples/fields-and-metadata.txt"),
    include_str!("examples/ports.txt"),
    include_str!("examples/addresses.txt"),
    include_str!("examples/exposure.txt"),
    include_str!("examples/load-balancers.txt"),
    include_str!("examples/routes-and-monitors.txt"),
    include_str!("examples/workloads.txt"),
    include_str!("examples/references.txt"),
    include_str!("examples/network-policies.txt"),
    include_str!("examples/kustomize.txt"),
    include_str!("examples/flux-and-argo-cd.txt"),
    include_str!("examples/helm.txt"),
    include_str!("examples/changes.txt"),
    include_str!("examples/commands.txt"),
];

const DEFAULT_COMMAND: &str = "render check .";

pub struct Subject {
    /// The title, a blank line, and what the rules have in common.
    pub introduction: &'static str,
    entries: Vec<Entry>,
}

/// An example as it is written.
struct Entry {
    code: &'static str,
    mend: &'static str,
    lines: &'static str,
}

pub struct Example {
    /// A sentence that says what was changed.
    pub mend: &'static str,
    pub wrong: Side,
    /// Only the files that differ from the wrong ones, and the commands if they differ.
    pub right: Side,
}

#[derive(Default)]
pub struct Side {
    pub files: Vec<File>,
    pub commands: Vec<&'static str>,
}

#[derive(PartialEq)]
pub struct File {
    pub name: &'static str,
    pub text: String,
}

pub fn subjects() -> impl Iterator<Item = Subject> {
    SUBJECTS.into_iter().map(Subject::read)
}

pub fn find(code: &str) -> Option<Example> {
    let entry = subjects().flat_map(|subject| subject.entries).find(|entry| entry.code == code)?;
    let (wrong, mut right) = (Side::read(entry.lines, '+'), Side::read(entry.lines, '-'));
    right.files.retain(|file| !wrong.files.contains(file));
    if right.commands == wrong.commands {
        right.commands.clear();
    }
    Some(Example { mend: entry.mend, wrong, right })
}

impl Subject {
    fn read(text: &'static str) -> Self {
        let entry = |part: &'static str| {
            let (heading, lines) = part.split_once('\n')?;
            let (code, mend) = heading.trim_end().split_once(": ")?;
            Some(Entry { code, mend, lines })
        };
        let mut parts = text.split("\n== ");
        Self { introduction: parts.next().unwrap_or_default(), entries: parts.filter_map(entry).collect() }
    }

    pub fn codes(&self) -> impl Iterator<Item = &'static str> {
        self.entries.iter().map(|entry| entry.code)
    }
}

impl Side {
    /// Reads the lines that do not have the other side's mark.
    fn read(lines: &'static str, other_mark: char) -> Self {
        let mut side = Self::default();
        for line in
            lines.lines().filter(|line| !line.starts_with(other_mark)).filter_map(|line| line.get(2..))
        {
            if let Some(name) = line.strip_prefix("# file: ") {
                side.files.push(File { name, text: String::new() });
            } else if let Some(command) = line.strip_prefix("$ ") {
                side.commands.push(command);
            } else if let Some(file) = side.files.last_mut() {
                file.text.extend([line, "\n"]);
            }
        }
        if side.commands.is_empty() {
            side.commands.push(DEFAULT_COMMAND);
        }
        side
    }
}

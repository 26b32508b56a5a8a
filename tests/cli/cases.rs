//! Each file in `tests/cases` is run, and what the user would see is compared with its snapshot.
//!
//! A case starts with its commands, as `# $ render …` lines. `# file: NAME` starts each of its files.

use crate::support::*;

pub struct Case {
    name: String,
    commands: Vec<String>,
    pub files: Vec<(String, String)>,
}

pub fn all() -> Vec<Case> {
    let mut paths: Vec<_> =
        std::fs::read_dir(project("tests/cases")).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let read = |path: &std::path::PathBuf| {
        let text = std::fs::read_to_string(path).unwrap();
        let mut parts = text.split("# file: ");
        Case {
            name: path.file_stem().unwrap().to_str().unwrap().into(),
            commands: parts
                .next()
                .unwrap()
                .lines()
                .filter_map(|line| line.strip_prefix("# $ "))
                .map(Into::into)
                .collect(),
            files: parts
                .map(|part| part.split_once('\n').unwrap())
                .map(|(name, text)| (name.into(), text.into()))
                .collect(),
        }
    };
    paths.iter().map(read).collect()
}

pub fn assert_snapshot(name: &str, shown: &str) {
    insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, shown);
    });
}

#[test]
fn each_case_shows_its_snapshot_and_each_rule_has_a_case() {
    let mut everything = String::new();
    for case in all() {
        let scratch = Scratch::new();
        case.files.iter().for_each(|(name, text)| scratch.write(name, text));
        let session = |command: &String| {
            let run = scratch.shell(&format!("exec 2>&1; {command}"));
            format!("$ {command}\n{}[exit {}]\n\n", run.stdout, run.code)
        };
        let shown: String = case.commands.iter().map(session).collect();
        assert_snapshot(&case.name, &shown);
        everything += &shown;
    }
    let rules = pipe(&["explain"], "").ok();
    let codes = rules.lines().map(|line| line.split(' ').next().unwrap());
    let unseen: Vec<&str> = codes
        .filter(|code| {
            !everything.contains(&format!("[{code}]")) && !everything.contains(&format!("title={code}:"))
        })
        .collect();
    assert_eq!(unseen, [""; 0]);
}

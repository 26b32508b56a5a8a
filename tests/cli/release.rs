//! What a release did still holds. `tests/release/record` stored it, with that release's binary, and
//! `tests/release/meant` lists each difference from it.

mod generated;
mod meant;

use std::fmt::{Debug, Display};
use std::process::ExitCode;

use serde_json::Value;

use crate::support::*;

/// A copy of one release's folder, with the inputs beside it.
struct Release {
    scratch: Scratch,
    version: String,
}

/// A command, and what the release did with it.
struct Step {
    command: String,
    stdout: String,
    status: i32,
}

impl Release {
    fn all() -> Vec<Self> {
        let folder = project("tests/release");
        let mut all = Vec::new();
        for entry in std::fs::read_dir(&folder).unwrap() {
            let version = entry.unwrap().file_name().into_string().unwrap();
            if version.starts_with(|first: char| first.is_ascii_digit()) {
                let scratch = Scratch::new();
                scratch.shell(&format!("cp -r '{}/.' .", folder.display())).ok();
                all.push(Self { scratch, version });
            }
        }
        assert!(!all.is_empty());
        all
    }

    fn read(&self, file: &str) -> String {
        let text = self.scratch.read(&format!("{}/{file}", self.version));
        assert!(!text.is_empty(), "{file}");
        text
    }

    /// The steps of a transcript, with the meant differences made.
    fn steps(&self, transcript: &str) -> Vec<Step> {
        let differences = meant::in_record(&format!("{}/{transcript}", self.version));
        let step = |text: &str| {
            let (command, recorded) = text.split_once('\n').unwrap();
            let rest = differences.iter().fold(recorded.to_owned(), |rest, one| one.make(command, rest));
            let (stdout, status) = rest.rsplit_once("[exit ").unwrap();
            let status = status.trim_end().trim_end_matches(']').parse().unwrap();
            Step { command: command.into(), stdout: stdout.into(), status }
        };
        format!("\n{}", self.read(transcript)).split("\n$ ").skip(1).map(step).collect()
    }

    fn run(&self, command: &str) -> Run {
        self.scratch.shell(&format!("cd {} && {command}", self.version))
    }

    /// Asserts the release's exit status, and gives stdout.
    fn repeat(&self, step: &Step) -> String {
        let run = self.run(&step.command);
        assert_eq!(run.code, step.status, "{}\n{}{}", step.command, run.stdout, run.stderr);
        run.stdout
    }
}

#[test]
fn specs_give_the_same_bytes() {
    for release in Release::all() {
        for step in release.steps("same-bytes.txt") {
            assert_eq!(release.repeat(&step), step.stdout, "{}", step.command);
        }
    }
}

#[test]
fn commands_exit_with_the_same_status() {
    for release in Release::all() {
        for step in release.steps("same-status.txt") {
            release.repeat(&step);
        }
    }
}

/// Whether `now` has every key of `released` with its value. Keys may be added, and wording may change.
fn keeps(now: &Value, released: &Value) -> bool {
    match (now, released) {
        (Value::Object(now), Value::Object(released)) => released.iter().all(|(key, old)| {
            now.get(key).is_some_and(|new| match key.as_str() {
                "message" | "help" => new.is_string(),
                "hazards" => items(old).iter().all(|old| items(new).iter().any(|new| keeps(new, old))),
                "patch" => new == old,
                _ => keeps(new, old),
            })
        }),
        (Value::Array(now), Value::Array(released)) => {
            now.len() == released.len() && now.iter().zip(released).all(|(new, old)| keeps(new, old))
        }
        _ => now == released,
    }
}

#[test]
fn json_keeps_every_key_and_value() {
    for release in Release::all() {
        for step in release.steps("same-json.txt") {
            let (stdout, released) = (release.repeat(&step), json_lines(&step.stdout));
            let now = json_lines(&stdout);
            assert!(!released.is_empty(), "{}", step.command);
            for old in &released {
                assert!(
                    now.iter().any(|new| keeps(new, old)),
                    "{}\nlost {old}\nnow:\n{stdout}",
                    step.command
                );
            }
            // Only `check` may have more to say, through a new rule.
            assert!(now.len() == released.len() || step.command.starts_with("render check"), "{stdout}");
        }
    }
}

#[test]
fn every_flag_is_still_known() {
    for release in Release::all() {
        let is_known = |command: &str| {
            let stderr = release.run(command).stderr;
            !stderr.contains("unexpected argument") && !stderr.contains("unrecognized subcommand")
        };
        assert!(!is_known("render check --no-such-flag"));
        for command in release.read("flags.txt").lines() {
            assert!(is_known(command), "{command}");
        }
    }
}

#[test]
fn every_code_is_still_explained_and_every_warning_can_still_be_ignored() {
    for release in Release::all() {
        for line in release.read("codes.txt").lines() {
            let (severity, code) = line.split_once(' ').unwrap();
            assert!(release.run(&format!("render explain {code}")).ok().contains(&format!("[{code}]")));
            if severity == "warning" {
                release.run(&format!("render check ../inputs/old.yaml --ignore {code}")).ok();
            }
        }
    }
}

/// Most of this test is that it compiles.
#[test]
fn the_public_items_of_0_1_0_keep_their_signatures() {
    use render::{Diagnostic, Rendered};

    fn is_shareable<T: Debug + Send + Sync + Unpin + 'static>() {}
    fn is_displayed<T: Display>() {}
    is_shareable::<Rendered>();
    is_shareable::<Diagnostic>();
    is_displayed::<Diagnostic>();

    let _: fn() -> ExitCode = render::run;
    let to_yaml: fn(&str, &str, Option<&str>) -> Rendered = render::to_yaml;
    let yaml: fn(&Rendered) -> Option<&str> = Rendered::yaml;
    let diagnostics: fn(&Rendered) -> &[Diagnostic] = Rendered::diagnostics;
    let code: fn(&Diagnostic) -> &str = Diagnostic::code;
    let is_error: fn(&Diagnostic) -> bool = Diagnostic::is_error;
    let position: fn(&Diagnostic) -> (usize, usize) = Diagnostic::position;

    let read =
        |name: &str| std::fs::read_to_string(project(&format!("tests/release/inputs/{name}"))).unwrap();
    let shop = read("shop.yaml");
    assert_eq!(
        yaml(&to_yaml("shop.yaml", &shop, Some("dev"))),
        Some(&*pipe(&["-", "-e", "dev"], &shop).ok())
    );

    let refused = to_yaml("spec.yaml", &read("mistaken-spec.yaml"), None);
    let first = &diagnostics(&refused)[0];
    assert_eq!(
        (yaml(&refused), code(first), is_error(first), position(first)),
        (None, "port-out-of-range", true, (2, 16))
    );
    assert!(first.to_string().contains("spec.yaml:2:16"));
}

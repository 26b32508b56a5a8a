//! The rule reference is current, and its examples do what it says.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use crate::docs::{assert_current, code_blocks, read, with_part};
use crate::support::*;

/// One page of `docs/rules/`.
struct Subject {
    title: String,
    introduction: String,
    rules: Vec<Rule>,
}

struct Rule {
    code: String,
    page: String,
}

/// What `render explain -o markdown` prints, cut at its headings.
static SUBJECTS: LazyLock<Vec<Subject>> = LazyLock::new(|| {
    let mut subjects: Vec<Subject> = Vec::new();
    let mut in_block = false;
    for line in pipe(&["explain", "-o", "markdown"], "").ok().lines() {
        in_block ^= line.starts_with("```");
        if !in_block && let Some(title) = line.strip_prefix("# ") {
            subjects.push(Subject { title: title.into(), introduction: String::new(), rules: Vec::new() });
            continue;
        }
        let subject = subjects.last_mut().unwrap();
        if !in_block && let Some(code) = line.strip_prefix("## ") {
            subject.rules.push(Rule { code: code.into(), page: String::new() });
        }
        let text = subject.rules.last_mut().map_or(&mut subject.introduction, |rule| &mut rule.page);
        text.extend([line, "\n"]);
    }
    subjects
});

fn rules() -> Vec<&'static Rule> {
    SUBJECTS.iter().flat_map(|subject| &subject.rules).collect()
}

impl Subject {
    fn anchor(&self) -> String {
        self.title.to_lowercase().replace(' ', "-")
    }

    /// A row for each rule, with a link to its heading in `file`.
    fn table(&self, file: &str) -> String {
        let row = |Rule { code, page }: &Rule| {
            let (summary, kind) = page.lines().nth(2).unwrap().rsplit_once("** (").unwrap();
            let kind = kind.split('`').nth(1).unwrap_or("error");
            format!("| [`{code}`]({file}#{code}) | {kind} | {} |\n", summary.trim_start_matches("**"))
        };
        format!("| Code | Kind | Means |\n|---|---|---|\n{}", self.rules.iter().map(row).collect::<String>())
    }

    fn page(&self) -> String {
        let pages: String = self.rules.iter().map(|rule| rule.page.as_str()).collect();
        format!(
            "<!-- Generated from the rules' doc comments and src/commands/explain/examples/{}.txt. -->\n\n\
             # {}\n\n{}\n\nA right example shows only the files and commands that change. \
             [Rules](../rules.md) lists the other subjects.\n\n{}\n{}\n",
            self.anchor(),
            self.title,
            self.introduction.trim(),
            self.table(""),
            pages.trim_end()
        )
    }
}

/// The files and the commands of an example.
#[derive(Clone, Default)]
struct Example<'p> {
    files: Vec<(&'p str, &'p str)>,
    script: &'p str,
}

impl<'p> Example<'p> {
    /// This example, with the blocks of a part of a page laid over it.
    fn with(mut self, markdown: &'p str) -> Self {
        for (language, body) in code_blocks(markdown) {
            match language {
                "sh" => self.script = body,
                _ => self.files.push(body.strip_prefix("# ").unwrap().split_once('\n').unwrap()),
            }
        }
        self
    }

    fn run(&self) -> Run {
        let scratch = Scratch::new();
        for (name, text) in &self.files {
            scratch.write(name, format!("{text}\n"));
        }
        scratch.shell(&format!("exec 2>&1\n{}", self.script))
    }
}

/// `error[CODE]` or `warning[CODE]`, for each diagnostic.
fn findings(run: &Run) -> BTreeSet<&str> {
    let starts = run.stdout.lines().filter_map(|line| Some(line.trim_start().split_once(": ")?.0));
    starts.filter(|start| start.starts_with("error[") || start.starts_with("warning[")).collect()
}

impl Rule {
    /// What the examples do that they should not.
    fn fault(&self) -> Option<String> {
        let code = &self.code;
        let (before, after) = self.page.split_once("\n**Right:**").unwrap();
        let wrong = Example::default().with(before);
        let right = wrong.clone().with(after);

        let run = wrong.run();
        let found = Vec::from_iter(findings(&run));
        if run.code > 1 || found.len() != 1 || !found[0].ends_with(&format!("[{code}]")) {
            return Some(format!(
                "{code}: the wrong example must give this code and no other\n{}",
                run.stdout
            ));
        }
        let run = right.run();
        let is_unchecked =
            ["Checked 0", "skipped", "incomplete"].iter().any(|word| run.stdout.contains(word));
        if run.code != 0 || !findings(&run).is_empty() || is_unchecked {
            return Some(format!("{code}: the right example must be checked and pass\n{}", run.stdout));
        }
        None
    }
}

#[test]
fn each_rule_has_one_example() {
    let index = pipe(&["explain"], "").ok();
    let count = |code: &str| rules().iter().filter(|rule| rule.code == code).count();
    let codes = index.lines().map(|line| line.split(' ').next().unwrap());
    let amiss: Vec<&str> = codes.filter(|code| count(code) != 1).collect();
    assert!(
        amiss.is_empty(),
        "src/commands/explain/examples needs exactly one example for each of {amiss:?}"
    );
}

#[test]
fn each_example_is_of_a_rule() {
    for subject in SUBJECTS.iter() {
        let text = read(&format!("src/commands/explain/examples/{}.txt", subject.anchor()));
        let written = text.lines().filter_map(|line| line.strip_prefix("== ")?.split(':').next());
        assert_eq!(Vec::from_iter(written), Vec::from_iter(subject.rules.iter().map(|rule| &rule.code)));
    }
}

#[test]
fn a_wrong_example_gives_its_code_and_a_right_one_nothing() {
    let faults: Vec<String> = std::thread::scope(|scope| {
        let start = |subject: &'static Subject| {
            scope.spawn(move || Vec::from_iter(subject.rules.iter().filter_map(Rule::fault)))
        };
        let threads = Vec::from_iter(SUBJECTS.iter().filter(|subject| subject.title != HELM).map(start));
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

const HELM: &str = "Helm";

#[test]
fn so_do_the_examples_that_need_helm() {
    let Some(_) = tool("bin/helm") else { return };
    let subject = SUBJECTS.iter().find(|subject| subject.title == HELM).unwrap();
    assert_eq!(Vec::from_iter(subject.rules.iter().filter_map(Rule::fault)), [""; 0]);
}

#[test]
fn the_terminal_shows_the_examples_of_the_reference() {
    for rule in rules() {
        let shown = pipe(&["explain", &rule.code], "").ok();
        let shown = shown.lines().filter_map(|line| line.strip_prefix("    "));
        let shown = shown.map(|line| line.strip_prefix("$ ").unwrap_or(line));
        let blocks = code_blocks(&rule.page).flat_map(|(_, body)| body.lines());
        assert_eq!(Vec::from_iter(shown), Vec::from_iter(blocks), "{}", rule.code);
    }
}

#[test]
fn one_rule_as_markdown_is_its_part_of_the_reference() {
    let rule = rules()[0];
    assert_eq!(pipe(&["explain", &rule.code, "-o", "markdown"], "").ok().trim_end(), rule.page.trim_end());
}

#[test]
fn the_rule_reference_is_current() {
    let file = |subject: &Subject| format!("rules/{}.md", subject.anchor());
    let mut links = Vec::new();
    let mut sections = String::new();
    for subject in SUBJECTS.iter() {
        assert_current(&format!("docs/{}", file(subject)), &subject.page());
        links.push(format!("- [{}](#{})\n", subject.title, subject.anchor()));
        sections += &format!("\n## {}\n\n{}", subject.title, subject.table(&file(subject)));
    }
    let index = links.concat() + &sections;
    assert_current("docs/rules.md", &with_part(&read("docs/rules.md"), "rules", &index));

    let pages = std::fs::read_dir(project("docs/rules")).unwrap().count();
    assert_eq!(pages, SUBJECTS.len(), "docs/rules has a page of no subject");
}

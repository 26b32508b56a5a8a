//! `render explain`: the list of rules, and each rule's page for a terminal or as Markdown.

mod examples;

use crate::commands::Answer;
use crate::project::Error;
use crate::text::{Catalog, Group, Rule};
use examples::Side;

#[derive(Clone, Copy)]
pub enum Format {
    Human,
    Markdown,
}

pub fn run(catalog: Catalog, code: Option<&str>, format: Format) -> Result<Answer, Error> {
    let rule = code.map(|code| catalog.find(code)).transpose().map_err(Error)?;
    Ok(Answer::printing(match (rule, format) {
        (None, Format::Human) => index(catalog),
        (None, Format::Markdown) => reference(catalog),
        (Some(rule), Format::Human) => page(rule),
        (Some(rule), Format::Markdown) => markdown(rule),
    }))
}

fn index(catalog: Catalog) -> String {
    let rules = catalog.rules();
    let width = rules.iter().map(|rule| rule.code.len()).max().unwrap_or_default();
    let line = |rule: &&Rule| {
        let group = rule.group.map_or("", Group::name);
        format!("{:width$}  {:7}  {group:7}  {}\n", rule.code, rule.severity().name(), rule.summary())
    };
    rules.iter().map(line).collect()
}

/// Every rule's page, under a heading for its subject.
fn reference(catalog: Catalog) -> String {
    let mut parts = Vec::new();
    for subject in examples::subjects() {
        parts.push(format!("# {}\n", subject.introduction.trim()));
        parts.extend(subject.codes().filter_map(|code| catalog.find(code).ok()).map(markdown));
    }
    parts.join("\n")
}

fn page(rule: &Rule) -> String {
    let mut parts = vec![
        format!("{}[{}]: {}\n", rule.severity().name(), rule.code, rule.summary()),
        format!("{}\n", rule.explanation()),
    ];
    if rule.is_unprotected {
        parts.push("Where this is meant, it can be ignored like a warning.\n".into());
    } else {
        parts.extend(rule.group.map(|group| format!("Group: {}\n", group.name())));
    }
    if let Some(example) = examples::find(rule.code) {
        parts.push("Wrong:\n".into());
        parts.extend(indented(&example.wrong));
        parts.push(format!("Right: {}\n", example.mend));
        parts.extend(indented(&example.right));
    }
    parts.join("\n")
}

fn indented(side: &Side) -> Vec<String> {
    let files = side.files.iter().map(|file| format!("# {}\n{}", file.name, file.text));
    let commands: String = side.commands.iter().map(|command| format!("$ {command}\n")).collect();
    let indent = |block: String| block.lines().map(|line| format!("    {line}\n")).collect();
    files.chain([commands]).filter(|block| !block.is_empty()).map(indent).collect()
}

/// A rule's page, under a second-level heading that is its code. It has no links, so an editor can show it too.
pub fn markdown(rule: &Rule) -> String {
    let kind = match rule.group {
        None => "error".into(),
        Some(_) if rule.is_unprotected => "error, unless it is ignored".into(),
        Some(group) => format!("warning, in the group `{}`", group.name()),
    };
    let mut parts = vec![
        format!("## {}\n", rule.code),
        format!("**{}** ({kind})\n", rule.summary()),
        format!("{}\n", rule.explanation()),
    ];
    if let Some(example) = examples::find(rule.code) {
        parts.push("**Wrong:**\n".into());
        parts.extend(fenced(&example.wrong));
        parts.push(format!("**Right:** {}\n", example.mend));
        parts.extend(fenced(&example.right));
    }
    parts.join("\n")
}

fn fenced(side: &Side) -> Vec<String> {
    let mut blocks =
        Vec::from_iter(side.files.iter().map(|file| format!("```yaml\n# {}\n{}```\n", file.name, file.text)));
    if !side.commands.is_empty() {
        blocks.push(format!("```sh\n{}\n```\n", side.commands.join("\n")));
    }
    blocks
}

//! The docs are true: generated parts are current, links resolve, and the specs and commands that they show work.
//!
//! `RENDER_UPDATE=1 cargo test` writes the generated parts and the commands' output again.

pub mod reader;

use serde_json::Value;

use self::reader::Reader;
use crate::platforms::{PLATFORMS, SETTINGS, try_with_what_it_needs};
use crate::support::*;

fn is_updating() -> bool {
    std::env::var_os("RENDER_UPDATE").is_some()
}

pub fn assert_current(path: &str, fresh: &str) {
    if is_updating() && read(path) != fresh {
        std::fs::write(project(path), fresh).unwrap();
    }
    assert!(read(path) == fresh, "{path} is stale; run `RENDER_UPDATE=1 cargo test`");
}

pub fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap_or_default()
}

/// `text` with new content between `<!-- NAME -->` and `<!-- end -->`.
pub fn with_part(text: &str, name: &str, content: &str) -> String {
    let (before, rest) = text.split_once(&format!("<!-- {name} -->\n")).unwrap();
    format!("{before}<!-- {name} -->\n{content}{}", &rest[rest.find("<!-- end -->").unwrap()..])
}

/// The language and the text of each fenced block.
pub fn code_blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap())
}

pub fn schema() -> Value {
    serde_json::from_str(&pipe(&["schema"], "").ok()).unwrap()
}

#[test]
fn the_committed_schema_is_current() {
    assert_current("schemas/spec.schema.json", &pipe(&["schema"], "").ok());
}

#[test]
fn the_key_tables_are_current() {
    let table = |keys: &Value| {
        let rows = keys
            .as_object()
            .unwrap()
            .iter()
            .map(|(key, schema)| format!("| `{key}` | {} |\n", schema["description"].as_str().unwrap()));
        format!("| Key | Meaning |\n|---|---|\n{}", rows.collect::<String>())
    };
    let text = with_part(&read("docs/spec.md"), "top-level keys", &table(&schema()["properties"]));
    let of_items = |key: &Value| {
        let text = key.to_string();
        let start = text.find(r#"{"type":"object","properties":"#).unwrap();
        let first = serde_json::Deserializer::from_str(&text[start..]).into_iter::<Value>().next();
        table(&first.unwrap().unwrap()["properties"])
    };
    let page = with_part(
        &read("docs/routes.md"),
        "route keys",
        &of_items(&schema()["definitions"]["component"]["properties"]["route"]),
    );
    let page = with_part(&page, "gateway keys", &of_items(&schema()["properties"]["gateways"]));
    assert_current("docs/routes.md", &page);
    assert_current(
        "docs/spec.md",
        &with_part(&text, "component keys", &table(&schema()["definitions"]["component"]["properties"])),
    );
}

/// The platforms in `some`, as a list or as the exceptions to `all`, whichever is shorter.
fn in_words(some: &[&str], all: &[&str]) -> String {
    let others = Vec::from_iter(all.iter().copied().filter(|platform| !some.contains(platform)));
    match others.len() {
        0 => "All".into(),
        count if count < some.len() => format!("All but {}", others.join(", ")),
        _ => some.join(", "),
    }
}

#[test]
fn the_support_table_is_current() {
    // OpenShift supplies no load balancers, and is listed beside a platform that does.
    let all = Vec::from_iter(PLATFORMS.into_iter().filter(|platform| *platform != "openshift"));
    let rows = SETTINGS.map(|(title, keys)| {
        let runs = all.iter().map(|platform| (*platform, try_with_what_it_needs(platform, keys)));
        let runs = Vec::from_iter(runs.filter(|(_, run)| run.code == 0));
        let works = Vec::from_iter(runs.iter().map(|(platform, _)| *platform));
        let warns = runs.iter().filter(|(_, run)| !run.stderr.is_empty()).map(|(platform, _)| *platform);
        let warns = Vec::from_iter(warns).join(", ");
        let warns = if warns.is_empty() { warns } else { format!("; with a warning on {warns}") };
        format!("| {title} | {}{warns} |\n", in_words(&works, &all))
    });
    let table = format!("| Setting | Works on |\n|---|---|\n{}", rows.concat());
    assert!(table.contains("| `tls.secret` | All |"), "{table}");
    assert!(table.contains("| `expose: private` | All but k3s |"), "{table}");
    assert_current("docs/platforms.md", &with_part(&read("docs/platforms.md"), "support", &table));
}

/// The Markdown files in `folders`, by their paths from the top of the repository.
fn pages_in(folders: &[&str]) -> Vec<String> {
    let mut pages = Vec::new();
    for folder in folders {
        let names = std::fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        pages.extend(names.map(|name| format!("{folder}{}", name.display())));
    }
    pages.retain(|path| path.ends_with(".md"));
    pages
}

/// `rule_docs.rs` runs the examples in `docs/rules/`, and `tutorial.rs` the tutorial.
#[test]
fn the_specs_and_commands_shown_work() {
    let pages = pages_in(&["", "docs/"]).into_iter().filter(|page| page != "docs/tutorial.md");
    let commands: usize = pages.map(|page| Reader::new().follow(&page, None)).sum();
    assert!(commands > 10);
}

/// Counts as `cat docs/*.md | wc -w` does, so without the rule reference in `docs/rules/`.
#[test]
fn the_manual_stays_short() {
    let words: usize = pages_in(&["docs/"]).iter().map(|page| read(page).split_whitespace().count()).sum();
    assert!(words <= 26_500, "the manual has {words} words; make room for what is new");
}

/// The page without its fenced blocks.
fn prose(page: &str) -> String {
    Vec::from_iter(page.split("\n```").step_by(2)).join("\n")
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &str) -> Vec<String> {
    let anchor = |heading: &str| {
        let title = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        title.replace(|letter: char| !letter.is_alphanumeric() && letter != '-' && letter != '_', "")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// The targets of a page's links, apart from those to the web.
fn relative_links(page: &str) -> Vec<String> {
    let outside_code = String::from_iter(prose(page).split('`').step_by(2));
    let targets = outside_code.split("](").skip(1).map(|rest| rest.split_once(')').unwrap().0);
    targets.filter(|target| !target.contains("://")).map(str::to_owned).collect()
}

#[test]
fn every_relative_link_leads_to_a_file_and_a_heading() {
    let (mut links, mut broken) = (0, Vec::new());
    for page in pages_in(&["", "docs/", "docs/rules/"]) {
        for link in relative_links(&read(&page)) {
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() { project(&page) } else { project(&page).with_file_name(file) };
            let has_anchor = || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.into());
            if !target.exists() || (!anchor.is_empty() && !has_anchor()) {
                broken.push(format!("{page}: {link}"));
            }
            links += 1;
        }
    }
    assert_eq!(broken, [""; 0]);
    assert!(links > 50, "only {links} links were read");
}

#[test]
fn the_readme_links_to_every_page() {
    let links = relative_links(&read("README.md"));
    let unlisted =
        pages_in(&["", "docs/"]).into_iter().filter(|page| page != "README.md" && !links.contains(page));
    assert_eq!(Vec::from_iter(unlisted), [""; 0]);
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(pipe(&["completions", shell], "").ok().contains("kube-version"));
    }
}

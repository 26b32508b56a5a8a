//! Diagnostics for programs: JSON lines, SARIF, and GitHub Actions annotations.

use serde_json::{Value, json};

use crate::parallel;
use crate::project::output::json;
use crate::text::{Catalog, Diagnostic, Group, Place, Rule, Sources, printable};

pub fn json_lines(diagnostics: &[Diagnostic], sources: &Sources) -> Vec<String> {
    let line = |diagnostic: &Diagnostic| {
        let place = sources.place(diagnostic.span);
        let (line, column) = place.position();
        json::line(&json!({
            "code": diagnostic.problem.rule.code,
            "severity": diagnostic.problem.severity.name(),
            "message": diagnostic.full_message(),
            "file": place.source.name,
            "line": line,
            "column": column,
            "service": diagnostic.context().service,
            "object": diagnostic.context().object,
            "field": diagnostic.context().field.as_ref().map(|field| &field.spelling),
            "rendered": diagnostic.rendered_line(sources),
            "help": diagnostic.problem.help,
            "group": diagnostic.problem.group().map(Group::name),
            "builds": diagnostic.context().build_names(),
            "clusters": Some(diagnostic.context().clusters()).filter(|clusters| !clusters.is_empty()),
        }))
    };
    parallel::batches(diagnostics, |batch| batch.iter().map(line).collect())
}

/// A path as a URI reference.
fn uri(path: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte);
    let path = path.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded: String = path
        .bytes()
        .map(|byte| if is_plain(byte) { char::from(byte).to_string() } else { format!("%{byte:02X}") })
        .collect();
    if encoded.starts_with('/') { format!("file://{encoded}") } else { encoded }
}

fn location(place: &Place) -> Value {
    let (line, column) = place.position();
    let (end_line, end_column) = place.end_position();
    json!({"physicalLocation": {
        "artifactLocation": {"uri": uri(&place.source.name)},
        "region": {"startLine": line, "startColumn": column, "endLine": end_line, "endColumn": end_column},
    }})
}

/// SARIF reads `[text](target)` in a message as a link, and `{0}` as a placeholder.
fn sarif_message(text: &str) -> Value {
    let text =
        if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text.to_owned() };
    json!({"text": text.replace('{', "{{").replace('}', "}}")})
}

pub fn sarif(diagnostics: &[Diagnostic], sources: &Sources, catalog: Catalog) -> String {
    let rules = catalog.rules();
    let result = |diagnostic: &Diagnostic| {
        let problem = &diagnostic.problem;
        let mut result = json!({
            "ruleId": problem.rule.code,
            "ruleIndex": rules.partition_point(|rule| rule.code < problem.rule.code),
            "level": problem.severity.name(),
            "message": sarif_message(&format!("{}\nhelp: {}", diagnostic.full_message(), problem.help)),
            "locations": [location(&sources.place(diagnostic.span))],
        });
        if let Some((span, label)) = &diagnostic.other {
            let mut related = location(&sources.place(*span));
            related["message"] = sarif_message(label);
            result["relatedLocations"] = json!([related]);
        }
        result
    };
    let describe = |rule: &&Rule| {
        let explanation = rule.explanation().replace('\n', " ");
        json!({
            "id": rule.code,
            "shortDescription": sarif_message(rule.summary()),
            "fullDescription": sarif_message(&explanation),
            // GitHub's code scanning requires this, and shows it beside each alert.
            "help": sarif_message(&format!("{}\n\n{explanation}", rule.summary())),
            "defaultConfiguration": {"level": rule.severity().name()},
        })
    };
    json::pretty(&json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "render", "version": env!("CARGO_PKG_VERSION"), "rules": rules.iter().map(describe).collect::<Vec<_>>()}},
            "columnKind": "unicodeCodePoints",
            "results": parallel::each(diagnostics, result),
        }],
    }))
}

pub fn github(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    let data = |text: &str| {
        printable(&text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")).into_owned()
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let command = |diagnostic: &Diagnostic| {
        let (problem, place) = (&diagnostic.problem, sources.place(diagnostic.span));
        let (line, column) = place.position();
        let message = data(&format!("{}\nhelp: {}", diagnostic.full_message(), problem.help));
        format!(
            "::{} file={},line={line},col={column},title={}::{message}\n",
            problem.severity.name(),
            property(&place.source.name),
            problem.rule.code
        )
    };
    diagnostics.iter().map(command).collect()
}

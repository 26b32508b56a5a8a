//! Makes a finding of what Helm says when a chart fails.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::origin::Rendering;
use super::{chart, values};
use crate::kustomize::tree;
use crate::text::host::Host;
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Span, declare_rules};

declare_rules! {
    /// Helm fails on this chart with these values.
    ///
    /// Nothing of the release reaches the cluster. The message is Helm's own, and so is the place if the template is
    /// yours. A chart that nothing deploys is not reported when it only lacks a value.
    pub CHART_FAILS = Broken("chart-fails");
}

/// A template's name, perhaps with its line and column.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([^\s("]+/templates/[^\s:)"]+)(?::(\d+))?(?::(\d+))?"#).expect("it is valid")
});

/// Helm's words in one line. Versions 3 and 4 break and join them differently.
pub fn in_one_line(said: &str) -> String {
    const SHOWN: usize = 400;
    let said = said.split("Use --debug").next().unwrap_or(said);
    let said = Vec::from_iter(said.split_whitespace()).join(" ");
    let kind = if said.starts_with("parse error") { "parse error: " } else { "" };
    let after_places = PLACE.find_iter(&said).filter(|found| found.as_str().contains(':')).last();
    let said =
        after_places.map_or(&said[..], |found| said[found.end()..].trim_start_matches([')', ':', ' ']));
    // What is being executed is the template that was named just before.
    let said = said
        .strip_prefix("executing ")
        .and_then(|rest| rest.split_once(" at "))
        .map_or(said, |(_, rest)| rest);
    kind.chars().chain(said.chars().take(SHOWN)).collect()
}

/// `None` if the chart may well work where it is deployed.
pub fn finding(rendering: &Rendering, host: &dyn Host, said: &str) -> Option<Diagnostic> {
    let is_syntax =
        said.starts_with("parse error") || said.contains("error calling include: template: no template");
    // A variable that another tool fills in, as opposed to a template that the chart runs.
    let is_open = |node: &Node| {
        node.text()
            .is_some_and(|text| is_placeholder(text) && (text.contains("${") || text.contains("<path:")))
    };
    let may_work = said.contains("requires kubeVersion")
        || tree::any(&rendering.values, &is_open)
        || (rendering.is_guess && !fails_with_any_value(rendering, host, said))
        // With no cluster, `lookup` finds nothing.
        || rendering.call.chart.all_files().iter().any(|(path, bytes)| {
            path.file_name().is_some_and(|name| said.contains(&format!("/{}:", name.to_string_lossy())))
                && memchr::memmem::find(bytes, b"lookup ").is_some()
        });
    if may_work && !is_syntax {
        return None;
    }
    let place = |found: regex_lite::Captures| {
        let source = &rendering.call.chart.input_named(&found[1])?.source;
        let number = |group| found.get(group).and_then(|digits| digits.as_str().parse::<usize>().ok());
        let before = source
            .text
            .split_inclusive('\n')
            .take(number(2).unwrap_or(1).saturating_sub(1))
            .map(str::len)
            .sum();
        let (_, line) = source.line_at(before);
        let start = source.text.floor_char_boundary((line.start + number(3).unwrap_or(0)).min(line.end));
        Some((number(2).is_some(), source.span(start..line.end)))
    };
    let own = PLACE
        .captures_iter(said)
        .filter_map(place)
        .max_by_key(|(has_line, _)| *has_line)
        .map(|(_, span)| span);
    let help = if own.is_some() {
        "correct the template, or give it the value that it needs"
    } else {
        "correct the release's values"
    };
    let problem = CHART_FAILS.says(format!("Helm fails: {}", in_one_line(said)), help);
    let found = problem.at(own.unwrap_or(rendering.span)).in_object(rendering.owner);
    Some(if own.is_some() && !rendering.is_guess {
        found.beside(rendering.span, "for this release")
    } else {
        found
    })
}

/// Whether the chart's own files are at fault. Output that is no YAML may only lack a value, as `image: :` does, so
/// the chart is tried again with a word for each empty one.
fn fails_with_any_value(rendering: &Rendering, host: &dyn Host, said: &str) -> bool {
    if !said.starts_with("YAML parse error") {
        return !said.contains("/templates/")
            && [chart::CHART_FILE, chart::DEFAULTS_FILE, "chart.metadata"]
                .iter()
                .any(|name| said.contains(name));
    }
    let mut filled = values::merge(&rendering.call.chart.defaults(), &rendering.values);
    let is_empty = |leaf: &Node| leaf.is_nothing() || leaf.text() == Some("");
    tree::replace_leaves(&mut filled, &|leaf| is_empty(leaf).then(|| tree::string(Span::default(), "word")));
    matches!(rendering.call.run(host, &filled), Err(crate::text::host::Failure::Chart(again)) if again.starts_with("YAML parse error"))
}

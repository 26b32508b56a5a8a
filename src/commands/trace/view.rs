//! Traces for a terminal, and as JSON.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use crate::commands::view::human;
use crate::graph::trace::{Backend, Step, Trace, Verdict};
use crate::kube::target_text;
use crate::project::output;
use crate::text::{Sources, printable};

fn place(step: &Step, sources: &Sources) -> (String, usize) {
    let place = sources.place(step.span);
    (place.source.name.clone(), place.position().0)
}

/// A stable format.
pub fn json(cluster: Option<&str>, trace: &Trace, sources: &Sources) -> String {
    let backend = |Backend { service, port, target_port, weight }: &Backend| {
        let weight = if weight.fract() == 0.0 { json!(*weight as u64) } else { json!(weight) };
        json!({"service": service, "port": port, "targetPort": target_port, "weight": weight})
    };
    let hop = |step: &Step| {
        let (file, line) = place(step, sources);
        json!({"object": step.object, "file": file, "line": line})
    };
    output::json::line(&json!({
        "cluster": cluster,
        "via": trace.via.as_deref(),
        "verdict": trace.verdict.name(),
        "backends": Value::from_iter(trace.backends.iter().map(backend)),
        "location": if let Verdict::Redirected(url) = &trace.verdict { Some(url) } else { None },
        "hops": Value::from_iter(trace.steps.iter().map(hop)),
        "reason": trace.verdict.reason(),
    }))
}

/// Each trace comes with the name of its cluster, if there are several. Those that read the same are shown once.
pub fn human<'t>(
    traces: impl Iterator<Item = (Option<String>, &'t Trace)>,
    sources: &Sources,
    color: bool,
) -> String {
    let mut blocks: IndexMap<_, IndexSet<String>> = IndexMap::new();
    for (cluster, trace) in traces {
        blocks.entry((trace.via.as_deref(), block(trace, sources, color))).or_default().extend(cluster);
    }
    let titled = |((via, block), clusters): ((Option<&str>, String), IndexSet<String>)| {
        let clusters = Vec::from_iter(clusters).join(", ");
        match (via, clusters.as_str()) {
            (None, "") => block,
            (None, _) => format!("In {}:\n{block}", printable(&clusters)),
            (Some(via), "") => format!("Through {}:\n{block}", printable(via)),
            (Some(via), _) => format!("Through {}, in {}:\n{block}", printable(via), printable(&clusters)),
        }
    };
    Vec::from_iter(blocks.into_iter().map(titled)).join("\n")
}

fn block(trace: &Trace, sources: &Sources, color: bool) -> String {
    let backend = |one: &Backend| {
        let port = one.port.as_ref().map_or(String::new(), |port| format!(":{}", target_text(port)));
        format!("{}{port}", one.service)
    };
    let backends =
        Vec::from_iter(IndexSet::<String>::from_iter(trace.backends.iter().map(backend))).join(", ");
    let mut text = rows(&trace.steps, sources);
    let verdict = match &trace.verdict {
        Verdict::Arrives => format!("arrives at {backends}"),
        Verdict::Redirected(url) => format!("redirected to {url}"),
        Verdict::Stops(_) if !trace.findings.is_empty() => "stops:".into(),
        Verdict::Stops(reason) => format!("stops: {reason}"),
        Verdict::Unknown(doubt) if backends.is_empty() => format!("unknown: {doubt}"),
        Verdict::Unknown(doubt) => format!("unknown whether it arrives at {backends}: {doubt}"),
    };
    text += &format!("{}\n", printable(&verdict));
    text.extend(trace.findings.iter().map(|finding| human::one(finding, sources, color)));
    if !trace.near.is_empty() {
        text += &format!("near misses:\n{}", rows(&trace.near, sources));
    }
    text
}

fn rows(steps: &[Step], sources: &Sources) -> String {
    let cells = |step: &Step| {
        let (file, line) = place(step, sources);
        [&step.object, &format!("{file}:{line}"), &step.note].map(|cell| printable(cell).into_owned())
    };
    let rows = Vec::from_iter(steps.iter().map(cells));
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default();
    // The formatter takes no width past 65,535.
    let (first, second) = (width(0).min(100), width(1).min(100));
    let line = |[object, place, note]: &[String; 3]| format!("  {object:first$}  {place:second$}  {note}");
    rows.iter().map(|row| format!("{}\n", line(row).trim_end())).collect()
}

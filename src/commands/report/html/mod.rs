//! The report as one HTML file that loads nothing.

mod clusters;
mod picture;
mod rows;

use super::Report;
use super::row::Row;
use super::snippet::Snippet;
use super::unseen::Unseen;
use super::words::first_of;
use crate::platform::reach::Reach;
use crate::text::{count, printable};

/// From the widest, each with what it means to a reader who does not know `render`.
const REACHES: [(Reach, &str); 5] = [
    (Reach::Public, "From the internet"),
    (Reach::Unknown, "From outside, and may be public"),
    (Reach::Private, "From a private network"),
    (Reach::Node, "By whoever reaches a node"),
    (Reach::Cluster, "No way in was found"),
];

/// Text for an element or a quoted attribute. Everything from the inputs goes through this.
fn text(raw: &str) -> String {
    let escaped = printable(raw).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    escaped.replace('"', "&quot;").replace('\'', "&#39;")
}

pub fn of(report: &Report) -> String {
    let rows = report.widest_first();
    let inputs = text(&first_of(report.inputs.iter().cloned(), 3));
    let clusters = clusters::all(report);
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("filter.js"),
        version = env!("CARGO_PKG_VERSION"),
        inputs = inputs,
        services = count(rows.len(), "Service"),
        routes = count(report.routes().count(), "route"),
        totals = String::from_iter(REACHES.map(|(reach, meaning)| total(&rows, reach, meaning))),
        unseen = String::from_iter(report.unseen.iter().map(unseen)),
        snippet = report.snippet.as_ref().map(snippet).unwrap_or_default(),
        clusters = clusters::table(&clusters, &rows),
        pictures = pictures(&rows, report.has_several_builds(), &clusters),
        menus = menus(report, &clusters),
        table = rows::table(report, &rows),
    )
}

fn total(rows: &[&Row], reach: Reach, meaning: &str) -> String {
    let number = rows.iter().filter(|row| row.widest_reach() == reach).count();
    let (name, none) = (reach.name(), if number == 0 { " none" } else { "" });
    format!("<li class=\"{name}{none}\"><b>{number} {name}</b><small>{meaning}</small></li>\n")
}

fn unseen(unseen: &Unseen) -> String {
    let what = text(&unseen.what.replace('`', "\""));
    if unseen.items.is_empty() {
        return format!("<li>{what}.</li>\n");
    }
    let items: String = unseen.items.iter().map(|item| format!("<li>{}</li>\n", text(item))).collect();
    format!("<li><details><summary>{what}.</summary><ul>\n{items}</ul></details></li>\n")
}

/// One for each cluster, of which only the first is open.
fn pictures(rows: &[&Row], names_builds: bool, clusters: &[&str]) -> String {
    let picture =
        |cluster| format!("<div class=\"wide\">{}</div>\n", picture::of(rows, names_builds, cluster));
    if clusters.len() < 2 {
        return picture(None);
    }
    String::from_iter(clusters.iter().enumerate().map(|(position, cluster)| {
        let open = if position == 0 { " open" } else { "" };
        format!(
            "<details class=\"picture\"{open}><summary>{}</summary>\n{}</details>\n",
            text(cluster),
            picture(Some(cluster))
        )
    }))
}

fn snippet(Snippet { advice, lines }: &Snippet) -> String {
    let lines = Vec::from_iter(lines.iter().map(|line| text(line))).join("\n");
    format!("<p>{}</p>\n<pre>{lines}</pre>\n", text(&advice.replace('`', "\"")))
}

/// The menus that narrow the table. Each goes by the `data-` attribute of its name.
fn menus(report: &Report, clusters: &[&str]) -> String {
    let menu = |name: &str, options: &[&str], is_useful: bool| {
        let options =
            String::from_iter(options.iter().map(|option| format!("<option>{}</option>", text(option))));
        let menu = format!(
            "<select name=\"{name}\" aria-label=\"{name}\"><option value=\"\">any {name}</option>{options}</select>\n"
        );
        if is_useful { menu } else { String::new() }
    };
    [
        menu("reach", &REACHES.map(|(reach, _)| reach.name()), true),
        menu("cluster", clusters, clusters.len() > 1),
        menu("filter", &rows::FILTER_STATES, true),
        menu("policy", &rows::POLICY_STATES, report.has_callers()),
    ]
    .concat()
}

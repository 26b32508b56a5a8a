//! The report as one HTML file that loads nothing.

mod picture;

use std::cmp::Reverse;

use super::Report;
use super::row::{OtherRow, Route, Row};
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
    let mut rows = Vec::from_iter(&report.rows);
    rows.sort_by_cached_key(|row| Reverse(row.widest_reach()));
    let inputs = text(&first_of(report.inputs.iter().cloned(), 3));
    let routes: usize = rows
        .iter()
        .map(|row| row.routes.len())
        .chain(report.other_ends.iter().map(|row| row.routes.len()))
        .sum();
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("filter.js"),
        version = env!("CARGO_PKG_VERSION"),
        inputs = inputs,
        services = count(rows.len(), "Service"),
        routes = count(routes, "route"),
        totals = String::from_iter(REACHES.map(|(reach, meaning)| total(&rows, reach, meaning))),
        unseen = String::from_iter(report.unseen.iter().map(unseen)),
        picture = picture::of(&rows, report.has_several_builds()),
        options = String::from_iter(REACHES.map(|(reach, _)| format!("<option>{}</option>", reach.name()))),
        rows = String::from_iter(
            rows.iter()
                .enumerate()
                .map(|(index, row)| table_row(index, row))
                .chain(report.other_ends.iter().flat_map(other_rows))
        ),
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

fn badge(reach: Reach) -> String {
    format!("<span class=\"badge {0}\">{0}</span>", reach.name())
}

fn small(parts: impl IntoIterator<Item = String>) -> String {
    let parts = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()));
    format!(" <small>{}</small> ", text(&parts.join(" · ")))
}

fn table_row(index: usize, row: &Row) -> String {
    let workloads = first_of(row.workloads.iter().map(|workload| workload.title()), 3);
    let callers =
        row.callers.as_ref().map(|callers| format!("callers by network policy: {}", callers.text()));
    let mut routes = Vec::from_iter(&row.routes);
    routes.sort_by_key(|route| Reverse(route.way.reach()));
    let ways: String = own_way_in(row).into_iter().chain(routes.into_iter().map(route)).collect();
    let cells = [
        badge(row.widest_reach()),
        format!(
            "<b>{}</b>{}",
            text(&row.service),
            small([row.service_type.into(), workloads].into_iter().chain(row.notes()).chain(callers))
        ),
        text(&row.ports_text()),
        if ways.is_empty() { "<small>none found</small>".into() } else { format!("<ul>{ways}</ul>") },
        format!(
            "{}{}",
            text(&row.placement.after(&row.build)),
            small([format!("{}:{}", row.file, row.line)])
        ),
    ];
    let cells: String = cells.iter().map(|cell| format!("<td>{cell}</td> ")).collect();
    format!("<tr id=\"s{index}\" data-reach=\"{}\">{cells}</tr>\n", row.widest_reach().name())
}

fn other_rows<'r>(row: &'r OtherRow) -> impl Iterator<Item = String> + 'r {
    row.routes.iter().map(|one| {
        let (reach, end) = (one.way.reach(), format!("<small>{}</small>", text(&row.end_text(one))));
        let cells = [
            badge(reach),
            end,
            String::new(),
            format!("<ul>{}</ul>", route(one)),
            text(&row.placement.after(&row.build)),
        ];
        format!(
            "<tr data-reach=\"{}\">{}</tr>\n",
            reach.name(),
            String::from_iter(cells.map(|cell| format!("<td>{cell}</td> ")))
        )
    })
}

fn own_way_in(row: &Row) -> Option<String> {
    if row.reach == Reach::Cluster {
        return None;
    }
    let what = if row.reach == Reach::Node {
        "Node ports or external IPs"
    } else if row.load_balancer.is_some() {
        "Load balancer"
    } else {
        "Directly"
    };
    let details = small([format!("{} reach", row.reach.name()), row.balancer_text()]);
    Some(format!("<li class=\"{}\">{what}, from {}{details}</li>", row.reach.name(), text(&row.sources_text)))
}

fn route(route: &Route) -> String {
    let way = route.way;
    let port = way.port_text();
    let port = if port.is_empty() { port } else { format!(" → {}", text(&port)) };
    let class = if way.tls() == Some(true) { "tls" } else { "tls plain" };
    let details = small([
        format!("{} reach", way.reach().name()),
        way.via_text(),
        way.filters_text(),
        route.object_text(),
        route.place.clone(),
    ]);
    format!(
        "<li class=\"{}\">{}{port} <span class=\"{class}\">{}</span>{details}</li>",
        way.reach().name(),
        text(&way.address()),
        way.tls_text()
    )
}

//! The report as Markdown, with a Mermaid picture.

use indexmap::IndexMap;

use super::grid::{Grid, or_dash};
use super::row::Row;
use super::snippet::Snippet;
use super::words::first_of;
use super::{ORIGINS, Report};
use crate::commands::view::markdown::{mermaid, text};
use crate::graph::index::ObjectId;
use crate::platform::reach::Reach;

/// Mermaid refuses to draw more.
const MOST_ARROWS: usize = 500;

pub fn of(report: &Report) -> String {
    let mut parts = Vec::from_iter(report.grids().iter().map(table));
    let mut picture = Picture::of(report, true);
    if picture.arrows > MOST_ARROWS {
        picture = Picture::of(report, false);
        parts.push(if picture.arrows > MOST_ARROWS {
            "The picture is too large for Mermaid's default limits. Use `-o html` for one that fits.\n".into()
        } else {
            "The picture leaves out workloads, and Services that only the cluster can reach.\n".into()
        });
    }
    parts.push(format!("```mermaid\nflowchart LR\n{}```\n", picture.lines));
    let unseen =
        report.unseen.iter().map(|unseen| format!("- {}\n", text(&unseen.sentence().replace('`', "'"))));
    parts.push(format!("**Not seen**\n\n{}", String::from_iter(unseen)));
    if let Some(Snippet { advice, lines }) = &report.snippet {
        // The lines hold only valid names, so none can end the block.
        parts.push(format!("{advice}\n\n```yaml\n{}\n```\n", lines.join("\n")));
    }
    parts.join("\n")
}

fn table(grid: &Grid) -> String {
    let line = |cells: &Vec<String>| {
        format!("| {} |\n", Vec::from_iter(cells.iter().map(|cell| text(or_dash(cell)))).join(" | "))
    };
    let rows: String = grid.rows.iter().map(line).collect();
    format!("| {} |\n{}|\n{rows}", grid.heading.join(" | "), "|---".repeat(grid.heading.len()))
}

/// Node ids are numbers, so that no name from a manifest is ever read as Mermaid.
#[derive(Default)]
struct Picture {
    lines: String,
    arrows: usize,
    /// By name and reach, with its number as its position.
    gateways: indexmap::IndexSet<(String, &'static str)>,
    workloads: indexmap::IndexSet<ObjectId>,
}

impl Picture {
    /// Without `shows_inside`, it ends at the Services that can be reached from outside.
    fn of(report: &Report, shows_inside: bool) -> Self {
        let mut picture = Self::default();
        for (reach, id, title) in ORIGINS {
            let has_it =
                |row: &Row| row.reach == reach || row.routes.iter().any(|route| route.way.reach() == reach);
            if report.rows.iter().any(has_it) {
                picture.line(format!("{id}((\"{title}\"))"));
            }
        }
        let names_builds = report.has_several_builds();
        for (index, row) in report.rows.iter().enumerate() {
            if !shows_inside && row.widest_reach() == Reach::Cluster {
                continue;
            }
            let build = if names_builds {
                format!("<br>{}", mermaid(&row.placement.after(&row.build)))
            } else {
                String::new()
            };
            picture.line(format!("s{index}[\"{}{build}\"]", mermaid(&row.service)));
            picture.add_own_way_in(index, row);
            picture.add_routes(index, row);
            if shows_inside {
                picture.add_workloads(index, row);
            }
        }
        picture
    }

    fn line(&mut self, text: String) {
        self.lines += &format!("  {text}\n");
    }

    fn arrow(&mut self, from: &str, label: Option<&str>, to: &str) {
        let label = label.map(|label| format!("|\"{}\"|", mermaid(label))).unwrap_or_default();
        self.line(format!("{from} -->{label} {to}"));
        self.arrows += 1;
    }

    fn add_own_way_in(&mut self, index: usize, row: &Row) {
        let Some(origin) = origin_of(row.reach) else { return };
        let (service, ports) = (format!("s{index}"), row.ports_text());
        if row.load_balancer.is_some() {
            let balancer = format!("b{index}([\"Load balancer, {}\"])", mermaid(&row.balancer_text()));
            self.arrow(origin, Some(&row.sources_text), &balancer);
            self.arrow(&format!("b{index}"), Some(&ports), &service);
        } else {
            self.arrow(origin, Some(&ports), &service);
        }
    }

    fn add_routes(&mut self, index: usize, row: &Row) {
        let mut addresses: IndexMap<usize, Vec<String>> = IndexMap::new();
        for way in row.routes.iter().map(|route| route.way) {
            let (number, is_new) = self.gateways.insert_full((way.gateway_text(), way.reach().name()));
            if is_new && let Some(origin) = origin_of(way.reach()) {
                self.arrow(origin, None, &format!("g{number}{{{{\"{}\"}}}}", mermaid(&way.gateway_text())));
            }
            addresses.entry(number).or_default().push(way.address());
        }
        for (number, addresses) in addresses {
            self.arrow(&format!("g{number}"), Some(&first_of(addresses, 3)), &format!("s{index}"));
        }
    }

    fn add_workloads(&mut self, index: usize, row: &Row) {
        for workload in row.workloads {
            let (number, is_new) = self.workloads.insert_full(workload.id);
            let label =
                if is_new { format!("[[\"{}\"]]", mermaid(&workload.title())) } else { String::new() };
            self.arrow(&format!("s{index}"), None, &format!("w{number}{label}"));
        }
    }
}

fn origin_of(reach: Reach) -> Option<&'static str> {
    ORIGINS.into_iter().find(|(own, ..)| *own == reach).map(|(_, id, _)| id)
}

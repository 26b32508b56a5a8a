//! The picture: from each origin, through gateways and load balancers, to Services.
//!
//! It is a tree, so no lines cross however much there is. A Service with several ways in is drawn behind each.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::super::ORIGINS;
use super::super::row::Row;
use super::super::words::first_of;
use super::{clusters, text};
use crate::platform::reach::Reach;
use crate::text::count;

/// The left edge and the width of a column, in pixels.
#[derive(Clone, Copy)]
struct Column(usize, usize);

const ORIGIN: Column = Column(1, 140);
const ENTRANCE: Column = Column(190, 210);
const SERVICES: Column = Column(440, 774);
const WIDTH: usize = SERVICES.0 + SERVICES.1 + 1;
const GAP: usize = 6;
const LINE: usize = 16;
/// The average width of a character, in a wide font.
const CHARACTER: usize = 7;
const PER_ROW: usize = 3;
/// Boxes behind one entrance, and entrances of one origin. The table has the rest.
const MOST_SERVICES: usize = 4 * PER_ROW;
const MOST_ENTRANCES: usize = 12;

/// The Services behind a gateway or a kind of load balancer, by their table rows, each with its addresses.
type Behind = IndexMap<usize, Vec<String>>;

/// `cluster` leaves out the rows of the others.
pub fn of(rows: &[&Row], names_builds: bool, cluster: Option<&str>) -> String {
    let mut picture = Picture { rows, names_builds, cluster, shapes: String::new(), bottom: 1 };
    for (reach, _, title) in ORIGINS {
        picture.add_origin(reach, title);
    }
    if picture.shapes.is_empty() {
        return "<p>No way in from outside the cluster was found.</p>".into();
    }
    format!(
        "<svg viewBox=\"0 0 {WIDTH} {}\" role=\"group\" aria-label=\"The ways in to Services\">\n{}</svg>",
        picture.bottom, picture.shapes
    )
}

/// The entrances of one reach, with the busiest first.
fn entrances(rows: &[&Row], reach: Reach, cluster: Option<&str>) -> IndexMap<String, Behind> {
    let mut entrances: IndexMap<String, Behind> = IndexMap::new();
    let mut add = |title: String, index: usize, address: String| {
        entrances.entry(title).or_default().entry(index).or_default().push(address);
    };
    let is_in_cluster = |row: &Row| cluster.is_none_or(|cluster| cluster == clusters::name(&row.placement));
    for (index, row) in rows.iter().enumerate().filter(|(_, row)| is_in_cluster(row)) {
        if row.reach == reach {
            match row.allow_all {
                _ if reach == Reach::Node => {
                    add("node ports or external IPs".into(), index, row.ports_text())
                }
                true if row.sources_decided_by.is_none() => {
                    add("open load balancers".into(), index, row.ports_text())
                }
                _ => add("filtered load balancers".into(), index, format!("from {}", row.sources_text)),
            }
        }
        for way in row.routes.iter().map(|route| route.way).filter(|way| way.reach() == reach) {
            add(way.gateway_text(), index, way.address());
        }
    }
    entrances.sort_by_cached_key(|_, behind| Reverse(behind.len()));
    entrances
}

struct Picture<'p> {
    rows: &'p [&'p Row<'p>],
    names_builds: bool,
    cluster: Option<&'p str>,
    shapes: String,
    bottom: usize,
}

impl Picture<'_> {
    fn add_origin(&mut self, reach: Reach, title: &str) {
        let entrances = entrances(self.rows, reach, self.cluster);
        if entrances.is_empty() {
            return;
        }
        self.shapes += &format!("<g class=\"{}\">\n", reach.name());
        let top = self.bottom;
        let middle = top + GAP + height(2) / 2;
        self.shapes += &labelled_box("origin", ORIGIN, top + GAP, &[title.to_owned(), String::new()]);
        for (title, behind) in entrances.iter().take(MOST_ENTRANCES) {
            self.add_entrance(middle, &[title.clone(), count(behind.len(), "Service")]);
            self.add_services(behind);
        }
        if entrances.len() > MOST_ENTRANCES {
            let rest = count(entrances.len() - MOST_ENTRANCES, "more gateway");
            self.add_entrance(middle, &[rest, "in the table".into()]);
            self.bottom += height(2) + 3 * GAP;
        }
        self.shapes += "</g>\n";
        self.bottom += 2 * GAP;
    }

    /// `origin` is the height at which the line leaves the origin.
    fn add_entrance(&mut self, origin: usize, lines: &[String]) {
        let (start, middle) = (ORIGIN.0 + ORIGIN.1, self.bottom + GAP + height(2) / 2);
        let bend = start.midpoint(ENTRANCE.0);
        self.shapes +=
            &format!("<path d=\"M{start} {origin}H{bend}V{middle}H{}{}\"/>\n", ENTRANCE.0, ARROWHEAD);
        self.shapes += &labelled_box("entrance", ENTRANCE, self.bottom + GAP, lines);
    }

    fn add_services(&mut self, behind: &Behind) {
        let box_height = height(if self.names_builds { 3 } else { 2 });
        let box_width = (SERVICES.1 - GAP) / PER_ROW - GAP;
        let boxes = behind.len().min(MOST_SERVICES);
        let (top, middle) = (self.bottom, self.bottom + GAP + height(2) / 2);
        let panel_width = boxes.min(PER_ROW) * (box_width + GAP) + GAP;
        let panel_height = boxes.div_ceil(PER_ROW) * (box_height + GAP) + GAP;
        self.shapes += &format!(
            "<path d=\"M{} {middle}H{left}{ARROWHEAD}\"/><rect class=\"panel\" x=\"{left}\" y=\"{top}\" width=\"{panel_width}\" height=\"{panel_height}\" rx=\"8\"/>\n",
            ENTRANCE.0 + ENTRANCE.1,
            left = SERVICES.0,
        );
        for (position, (&index, addresses)) in behind.iter().take(boxes).enumerate() {
            let column = Column(SERVICES.0 + GAP + position % PER_ROW * (box_width + GAP), box_width);
            let y = top + GAP + position / PER_ROW * (box_height + GAP);
            let row = self.rows[index];
            let is_last_of_many = position + 1 == boxes && behind.len() > boxes;
            let (class, target, mut lines) = if is_last_of_many {
                let rest = format!("and {} more", behind.len() - position);
                ("more", "services".to_owned(), vec![rest, "in the table".into(), String::new()])
            } else {
                let addresses = first_of(addresses.iter().cloned(), 1);
                ("service", format!("s{index}"), vec![row.service.clone(), addresses, row.build.clone()])
            };
            lines.truncate(if self.names_builds { 3 } else { 2 });
            self.shapes += &format!("<a href=\"#{target}\">{}</a>", labelled_box(class, column, y, &lines));
        }
        self.bottom += panel_height + GAP;
    }
}

/// Goes on from the end of a line that points right.
const ARROWHEAD: &str = "l-7 -4m7 4l-7 4";

fn height(lines: usize) -> usize {
    lines * LINE + 2 * GAP
}

/// A box with a title and further lines. What is too long is cut, and shown in full under the pointer.
fn labelled_box(class: &str, Column(x, width): Column, y: usize, lines: &[String]) -> String {
    let written = Vec::from_iter(lines.iter().map(String::as_str).filter(|line| !line.is_empty()));
    let mut shape = format!(
        "<g class=\"{class}\"><title>{}</title><rect x=\"{x}\" y=\"{y}\" width=\"{width}\" height=\"{}\" rx=\"6\"/>",
        text(&written.join(" · ")),
        height(lines.len())
    );
    let first_baseline = y + GAP + 12 + (lines.len() - written.len()) * LINE / 2;
    for (position, line) in written.into_iter().enumerate() {
        let line = text(&shortened(line, (width - 24) / CHARACTER));
        shape += &format!("<text x=\"{}\" y=\"{}\">{line}</text>", x + 9, first_baseline + position * LINE);
    }
    shape + "</g>\n"
}

/// Names differ most at their ends, so the middle goes.
fn shortened(line: &str, most: usize) -> String {
    let characters = Vec::from_iter(line.chars());
    if characters.len() <= most {
        return line.to_owned();
    }
    let (start, end) = (&characters[..most / 2], &characters[characters.len() - (most - 1) / 2..]);
    start.iter().chain(&['…']).chain(end).collect()
}

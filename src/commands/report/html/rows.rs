//! The table of Services, and of the routes that end elsewhere.

use std::cmp::Reverse;

use super::super::Report;
use super::super::callers::Callers;
use super::super::placement::Placement;
use super::super::row::{OtherRow, Route, Row};
use super::super::words::first_of;
use super::{clusters, text};
use crate::graph::way_in::WayIn;
use crate::platform::gateways::filters::Test;
use crate::platform::reach::Reach;

/// What keeps clients out of a way in, from the least.
pub const FILTER_STATES: [&str; 3] = ["no filter seen", "filter unknown", "filtered"];
pub const POLICY_STATES: [&str; 3] = ["anyone may call", "callers unknown", "callers limited"];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Guard {
    None,
    Unknown,
    Proven,
}

impl Guard {
    fn of_route(way: &WayIn) -> Self {
        let filters = &way.filters;
        let is_read =
            filters.all.iter().any(|one| matches!(one.test, Test::Allow(_) | Test::Deny(_) | Test::Login(_)));
        match filters.keep_out() {
            false => Self::None,
            true if is_read && filters.condition.is_none() => Self::Proven,
            true => Self::Unknown,
        }
    }

    /// `None` if the Service has no way in of its own.
    fn of_service(row: &Row) -> Option<Self> {
        match row.reach {
            Reach::Cluster => None,
            _ if row.sources_decided_by.is_some() => Some(Self::Unknown),
            _ => Some(if row.allow_all { Self::None } else { Self::Proven }),
        }
    }

    fn of_callers(callers: &Callers) -> Self {
        let admits_anyone =
            callers.allowed.iter().any(|one| one.peer.as_ref().is_none_or(|peer| peer.ends_with("/0")));
        match callers.isolated {
            None => Self::Unknown,
            Some(false) => Self::None,
            Some(true) if admits_anyone => Self::None,
            Some(true) if callers.unknown.is_some() => Self::Unknown,
            Some(true) => Self::Proven,
        }
    }

    fn tag(self, words: &str) -> String {
        let class = if self == Self::Proven { "tag" } else { "tag plain" };
        format!(" <span class=\"{class}\">{}</span>", text(words))
    }
}

/// One row. Its cells are HTML.
struct Line<'r> {
    /// The picture links to a Service by its position.
    position: Option<usize>,
    reach: Reach,
    placement: &'r Placement,
    /// That of its least guarded way in.
    filter: Option<Guard>,
    callers: Option<&'r Callers>,
    name: String,
    ports: String,
    ways: String,
    source: String,
}

/// `rows` has the widest reach first.
pub fn table(report: &Report, rows: &[&Row]) -> String {
    let services = rows.iter().enumerate().map(|(position, row)| Line::of_service(position, row));
    let others = report
        .other_ends
        .iter()
        .flat_map(|row| row.routes.iter().map(move |route| Line::of_other_end(row, route)));
    let mut lines = Vec::from_iter(services.chain(others));
    lines.sort_by_key(|line| Reverse(line.reach));
    let has_callers = report.has_callers();
    format!(
        "<table class=\"services\">\n<thead><tr><th>Reach</th><th>Service</th><th>Ports</th><th>Ways in</th>{}<th>Where</th></tr></thead>\n<tbody>\n{}</tbody>\n</table>",
        if has_callers { "<th class=\"callers\">Callers by policy</th>" } else { "" },
        String::from_iter(lines.iter().map(|line| line.html(has_callers))),
    )
}

impl<'r> Line<'r> {
    fn of_service(position: usize, row: &'r Row) -> Self {
        let workloads = first_of(row.workloads.iter().map(|workload| workload.title()), 3);
        let mut routes = Vec::from_iter(&row.routes);
        routes.sort_by_key(|route| Reverse(route.way.reach()));
        let details = small([row.service_type.into(), workloads].into_iter().chain(row.notes()));
        Self {
            position: Some(position),
            reach: row.widest_reach(),
            placement: &row.placement,
            filter: routes.iter().map(|route| Guard::of_route(route.way)).chain(Guard::of_service(row)).min(),
            callers: row.callers.as_ref(),
            name: format!("<b>{}</b>{details}", path(&row.service)),
            ports: text(&row.ports_text()),
            ways: own_way_in(row).into_iter().chain(routes.into_iter().map(route)).collect(),
            source: format!("{} <small>{}</small>", path(&row.build), path(&row.place())),
        }
    }

    fn of_other_end(row: &'r OtherRow, one: &Route) -> Self {
        Self {
            position: None,
            reach: one.way.reach(),
            placement: &row.placement,
            filter: Some(Guard::of_route(one.way)),
            callers: None,
            name: text(&row.end_text(one)),
            ports: String::new(),
            ways: route(one),
            source: path(&row.build),
        }
    }

    fn html(&self, has_callers: bool) -> String {
        let (reach, isolation) = (self.reach.name(), self.callers.map(Guard::of_callers));
        let ways = if self.ways.is_empty() {
            "<small>none found</small>".into()
        } else {
            format!("<ul>{}</ul>", self.ways)
        };
        let callers = self.callers.zip(isolation).map(|(callers, guard)| {
            let peers = (callers.isolated == Some(true)).then(|| callers.text());
            guard.tag(POLICY_STATES[guard as usize])
                + &small(peers.into_iter().chain(callers.unknown.clone()))
        });
        let cluster = match self.placement.text() {
            "" => String::new(),
            cluster => format!("<b>{}</b><br>", text(cluster)),
        };
        let cells = [
            format!("<span class=\"badge {reach}\">{reach}</span>"),
            self.name.clone(),
            self.ports.clone(),
            ways,
        ]
        .into_iter()
        .chain(has_callers.then(|| callers.unwrap_or_default()))
        .chain([format!("{cluster} {}", self.source)]);
        format!(
            "<tr{} data-reach=\"{reach}\" data-cluster=\"{}\" data-filter=\"{}\" data-policy=\"{}\">{}</tr>\n",
            self.position.map(|position| format!(" id=\"s{position}\"")).unwrap_or_default(),
            text(clusters::name(self.placement)),
            self.filter.map_or("", |guard| FILTER_STATES[guard as usize]),
            isolation.map_or("", |guard| POLICY_STATES[guard as usize]),
            String::from_iter(cells.map(|cell| format!("<td>{cell}</td> "))),
        )
    }
}

/// Text that breaks after a slash, rather than within a name.
fn path(raw: &str) -> String {
    text(raw).replace('/', "/<wbr>")
}

fn small(parts: impl IntoIterator<Item = String>) -> String {
    let parts = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()));
    format!(" <small>{}</small> ", text(&parts.join(" · ")))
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
    let class = if way.tls() == Some(true) { "tag" } else { "tag plain" };
    let filters =
        String::from_iter(way.filters.texts().iter().map(|filter| Guard::of_route(way).tag(filter)));
    let details = small([
        format!("{} reach", way.reach().name()),
        way.via_text(),
        route.object_text(),
        route.place.clone(),
    ]);
    format!(
        "<li class=\"{}\">{}{port} <span class=\"{class}\">{}</span>{filters}{details}</li>",
        way.reach().name(),
        text(&way.address()),
        way.tls_text()
    )
}

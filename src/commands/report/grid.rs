//! The report's tables, for a terminal and for Markdown: the widest reach first, and the weightiest columns.

use std::cmp::Reverse;

use super::Report;
use super::callers::Callers;
use super::placement::Placement;
use super::row::{Route, Row};
use crate::platform::gateways::Encryption;

pub const BUILD: &str = "Build";
pub const FILE: &str = "File";
const SERVICE_HEADING: [&str; 11] = [
    "Reach",
    "Service",
    "Cluster",
    "Type",
    "Ports",
    "From",
    "Callers by policy",
    "Load balancer",
    "Notes",
    BUILD,
    FILE,
];
const ROUTE_HEADING: [&str; 12] =
    ["Reach", "Host", "Path", "Cluster", "To", "Port", "TLS", "Via", "Filters", "Route", BUILD, FILE];

/// A heading, and rows with as many cells.
pub struct Grid {
    pub heading: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl Grid {
    /// Leaves out the columns that no row fills, but for the first two.
    fn new<const N: usize>(heading: [&'static str; N], rows: Vec<[String; N]>) -> Self {
        let is_kept: [bool; N] =
            std::array::from_fn(|column| column < 2 || rows.iter().any(|row| !row[column].is_empty()));
        fn kept<T>(cells: impl IntoIterator<Item = T>, is_kept: &[bool]) -> Vec<T> {
            cells.into_iter().zip(is_kept).filter(|(_, is_kept)| **is_kept).map(|(cell, _)| cell).collect()
        }
        Self {
            heading: kept(heading, &is_kept),
            rows: rows.into_iter().map(|row| kept(row, &is_kept)).collect(),
        }
    }
}

/// What a table shows for a cell.
pub fn or_dash(cell: &str) -> &str {
    if cell.is_empty() { "-" } else { cell }
}

impl Report<'_> {
    /// The Services, and then the routes if there are any.
    pub fn grids(&self) -> Vec<Grid> {
        let services = self.widest_first().into_iter().map(|row| self.service_cells(row));
        let mut grids = vec![Grid::new(SERVICE_HEADING, services.collect())];
        let mut routes = Vec::new();
        for row in &self.rows {
            routes.extend(
                row.routes.iter().map(|route| (route, row.service.clone(), &row.placement, &row.build)),
            );
        }
        for row in &self.other_ends {
            routes.extend(
                row.routes.iter().map(|route| (route, row.end_text(route), &row.placement, &row.build)),
            );
        }
        routes.sort_by_cached_key(|(route, _, placement, _)| (Reverse(route.way.reach()), placement.order()));
        if !routes.is_empty() {
            let cells = routes
                .into_iter()
                .map(|(route, end, placement, build)| self.route_cells(route, end, placement, build));
            grids.push(Grid::new(ROUTE_HEADING, cells.collect()));
        }
        grids
    }

    fn if_places(&self, place: &str) -> String {
        if self.shows_places { place.into() } else { String::new() }
    }

    fn if_clusters(&self, placement: &Placement) -> String {
        if self.shows_clusters { placement.text().into() } else { String::new() }
    }

    fn service_cells(&self, row: &Row) -> [String; SERVICE_HEADING.len()] {
        [
            row.widest_reach().name().into(),
            row.service.clone(),
            self.if_clusters(&row.placement),
            row.service_type.into(),
            row.ports_text(),
            row.clients_text(),
            row.callers.as_ref().map(Callers::text).unwrap_or_default(),
            row.balancer_text(),
            row.notes().join(", "),
            self.if_places(&row.build),
            self.if_places(&row.place()),
        ]
    }

    fn route_cells(
        &self,
        route: &Route,
        end: String,
        placement: &Placement,
        build: &str,
    ) -> [String; ROUTE_HEADING.len()] {
        let way = route.way;
        let tls = match way.encryption {
            Encryption::Required => "yes",
            Encryption::Offered => "maybe optional",
            Encryption::Optional => "optional",
            Encryption::None => "no",
            Encryption::Unknown => "unknown",
        };
        [
            way.reach().name().into(),
            way.host.as_deref().unwrap_or("*").into(),
            way.path_text(),
            self.if_clusters(placement),
            end,
            way.port_text(),
            tls.into(),
            way.via_text(),
            way.filters_text(),
            route.object_text(),
            self.if_places(build),
            self.if_places(&route.place),
        ]
    }
}

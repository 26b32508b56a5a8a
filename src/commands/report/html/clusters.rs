//! How many Services of each reach each cluster has.

use indexmap::IndexSet;

use super::super::Report;
use super::super::placement::Placement;
use super::super::row::Row;
use super::{REACHES, text};

pub fn name(placement: &Placement) -> &str {
    if placement.text().is_empty() { "cluster not known" } else { placement.text() }
}

/// None unless the inputs declare some.
pub fn all<'r>(report: &'r Report) -> Vec<&'r str> {
    let others = report.other_ends.iter().map(|row| &row.placement);
    let placements = report.rows.iter().map(|row| &row.placement).chain(others);
    Vec::from_iter(IndexSet::<&str>::from_iter(placements.filter(|_| report.shows_clusters).map(name)))
}

/// Empty for one cluster, of which the totals say the same.
pub fn table(clusters: &[&str], rows: &[&Row]) -> String {
    if clusters.len() < 2 {
        return String::new();
    }
    let line = |cluster: &&str| {
        let own = rows.iter().filter(|row| name(&row.placement) == *cluster);
        let own = Vec::from_iter(own.map(|row| row.widest_reach()));
        let cells = REACHES.map(|(reach, _)| match own.iter().filter(|own| **own == reach).count() {
            0 => "<td class=\"none\">0</td>".to_owned(),
            number => format!("<td class=\"{}\"><b>{number}</b></td>", reach.name()),
        });
        format!(
            "<tr><td><a href=\"#services\" data-cluster=\"{0}\">{0}</a></td>{1}</tr>\n",
            text(cluster),
            cells.concat()
        )
    };
    let heading = REACHES.map(|(reach, _)| format!("<th>{}</th>", reach.name())).concat();
    format!(
        "<h2>Services in each cluster</h2>\n<table class=\"clusters\">\n<tr><th></th>{heading}</tr>\n{}</table>\n",
        String::from_iter(clusters.iter().map(line))
    )
}

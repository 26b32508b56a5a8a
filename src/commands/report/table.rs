//! The report for a terminal. The cells that do not fit on a row's line go below it, each with its title.

use textwrap::core::display_width;

use super::Report;
use super::grid::{BUILD, FILE, Grid, or_dash};
use super::snippet::Snippet;
use super::unseen::Unseen;
use crate::commands::view::wrap;
use crate::text::printable;

/// The spaces between two columns.
const GAP: usize = 2;
const INDENT: &str = "    ";

pub fn of(report: &Report, width: usize) -> String {
    let mut parts = Vec::from_iter(report.grids().into_iter().map(|grid| fitted(grid, width)));
    let has_unseen = report.unseen.iter().any(|unseen| !unseen.items.is_empty());
    if has_unseen || report.has_routes() || report.has_several_builds() {
        let lines = report.unseen.iter().flat_map(|one| unseen(one, width));
        parts.push(["Not seen:".to_owned()].into_iter().chain(lines).collect());
    }
    if let Some(Snippet { advice, lines }) = &report.snippet {
        parts.extend([wrap::lines(advice, width, "", ""), lines.clone()]);
    }
    Vec::from_iter(parts.iter().map(|lines| lines.join("\n") + "\n")).join("\n")
}

/// One sentence if that fits on a line, and otherwise a list.
fn unseen(unseen: &Unseen, width: usize) -> Vec<String> {
    let sentence = wrap::lines(&printable(&unseen.sentence()), width, "- ", "  ");
    if sentence.len() == 1 || unseen.items.is_empty() {
        return sentence;
    }
    let mut lines = wrap::lines(&format!("{}:", printable(&unseen.what)), width, "- ", "  ");
    for item in unseen.items.iter().take(Unseen::NAMED) {
        lines.extend(wrap::lines(&printable(item), width, "  - ", INDENT));
    }
    if unseen.items.len() > Unseen::NAMED {
        lines.push(format!("  - and {} more", unseen.items.len() - Unseen::NAMED));
    }
    lines
}

fn fitted(mut grid: Grid, width: usize) -> Vec<String> {
    grid.rows.iter_mut().flatten().for_each(|cell| *cell = printable(cell).into_owned());
    let mut lines = Vec::new();
    let mut starts = column_starts(&grid, 100, width);
    if starts.len() < grid.heading.len() {
        let shared = take_shared_columns(&mut grid);
        if !shared.is_empty() {
            lines = wrap::lines(&format!("In every row: {}", shared.join(" · ")), width, "", INDENT);
        }
        // A few long cells must not push a column off every row.
        starts = column_starts(&grid, 90, width);
    }
    let heading = Vec::from_iter(grid.heading.iter().map(|title| title.to_uppercase()));
    lines.push(aligned(&heading, &starts, width).0);
    for row in &grid.rows {
        let (line, placed) = aligned(row, &starts, width);
        lines.push(line);
        let rest = grid.heading.iter().zip(row).skip(placed).filter(|(_, cell)| !cell.is_empty());
        let rest = rest.filter(|(title, cell)| **title != BUILD || !holds_file(&grid, row, cell));
        lines.extend(packed(rest.map(|(title, cell)| titled(title, cell)), width));
    }
    lines
}

/// Where each column starts, for as many as fit. Each is wide enough for `percent` of its cells, and for those
/// that are only a little wider.
fn column_starts(grid: &Grid, percent: usize, width: usize) -> Vec<usize> {
    const SLACK: usize = 8;
    let (mut starts, mut start) = (Vec::new(), 0);
    for (column, title) in grid.heading.iter().enumerate() {
        let mut widths = Vec::from_iter(grid.rows.iter().map(|row| display_width(&row[column])));
        widths.sort_unstable();
        let usual = widths.get(widths.len() * percent / 100).or(widths.last()).copied().unwrap_or(0);
        let widest = widths.into_iter().rfind(|&own| own <= usual + SLACK).unwrap_or(0);
        let end = start + widest.max(title.len());
        if end > width {
            break;
        }
        starts.push(start);
        start = end + GAP;
    }
    starts
}

/// Removes the columns that say the same in many rows, and gives what they say. The first two always stay.
fn take_shared_columns(grid: &mut Grid) -> Vec<String> {
    const MANY: usize = 3;
    let mut shared = Vec::new();
    for column in (2..grid.heading.len()).rev() {
        if grid.rows.len() >= MANY && grid.rows.iter().all(|row| row[column] == grid.rows[0][column]) {
            shared.insert(0, titled(grid.heading.remove(column), &grid.rows[0][column]));
            grid.rows.iter_mut().for_each(|row| _ = row.remove(column));
        }
    }
    shared
}

/// The cells in their columns, and how many of them fit. A long one pushes the next aside.
fn aligned(cells: &[String], starts: &[usize], width: usize) -> (String, usize) {
    let (mut line, mut end) = (String::new(), 0);
    for (column, (cell, &start)) in cells.iter().map(|cell| or_dash(cell)).zip(starts).enumerate() {
        let start = if column == 0 { 0 } else { start.max(end + GAP) };
        if start + display_width(cell) > width {
            return (line, column);
        }
        line += &" ".repeat(start - end);
        line += cell;
        end = start + display_width(cell);
    }
    (line, starts.len())
}

/// Whether the row's file lies directly in `build`, which then goes without saying.
fn holds_file(grid: &Grid, row: &[String], build: &str) -> bool {
    let file = grid.heading.iter().zip(row).find(|(title, _)| **title == FILE);
    file.is_some_and(|(_, file)| file.rsplit_once('/').map_or(".", |(folder, _)| folder) == build)
}

fn titled(title: &str, cell: &str) -> String {
    let is_acronym = title == title.to_uppercase();
    format!("{}: {cell}", if is_acronym { title.into() } else { title.to_lowercase() })
}

/// As many items on each line as fit.
fn packed(items: impl Iterator<Item = String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        let after = format!(" · {item}");
        match lines.last_mut() {
            Some(last) if display_width(last) + display_width(&after) <= width => *last += &after,
            _ => lines.extend(wrap::lines(&item, width, INDENT, &format!("{INDENT}  "))),
        }
    }
    lines
}

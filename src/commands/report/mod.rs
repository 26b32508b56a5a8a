//! `render report`: what is reachable, and from where.

mod callers;
pub mod command;
mod grid;
mod html;
mod markdown;
mod placement;
mod row;
mod snippet;
mod table;
mod unseen;
mod words;

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use crate::graph::Graph;
use crate::graph::ways::Ways;
use crate::parallel;
use crate::platform::reach::Reach;
use crate::project::{BuildKind, Project, Run};
use crate::text::files::STDIN;
use row::{OtherRow, Route, Row};
use snippet::Snippet;
use unseen::Unseen;

/// Where clients come from, with the widest first: the reach, an id in the picture, and a title.
const ORIGINS: [(Reach, &str, &str); 4] = [
    (Reach::Public, "internet", "Internet"),
    (Reach::Unknown, "unknown", "Unknown reach"),
    (Reach::Private, "network", "Private network"),
    (Reach::Node, "nodes", "Node network"),
];

/// What every format shows.
struct Report<'a> {
    /// The paths, in words.
    inputs: Vec<String>,
    rows: Vec<Row<'a>>,
    other_ends: Vec<OtherRow<'a>>,
    unseen: Vec<Unseen>,
    /// `None` if no lines of config would settle anything.
    snippet: Option<Snippet>,
    /// Rows name their builds and files. For stdin, or one spec in one environment, that would tell nothing.
    shows_places: bool,
    shows_clusters: bool,
}

impl<'a> Report<'a> {
    fn new(
        run: &Run,
        paths: &[PathBuf],
        project: &Project,
        graph: &'a Graph<'a>,
        ways: &'a Ways<'a>,
    ) -> Self {
        let builds = &project.builds;
        let is_one_spec = matches!(&builds[..], [only] if only.kind == BuildKind::Spec);
        let shows_clusters = builds.iter().any(|build| build.deployed.is_some());
        let services = Vec::from_iter(graph.services().filter(|service| !service.build.is_context));
        let mut rows = parallel::each(&services, |&service| {
            Row::new(graph, service, &ways.of[service.id], &run.sources)
        });
        let others = ways.others.iter().map(|((build, end), around)| (&builds[build.0], end, around));
        let mut other_ends = Vec::from_iter(
            others
                .filter(|(build, ..)| !build.is_context)
                .filter_map(|(build, end, around)| OtherRow::new(build, end, around, &run.sources)),
        );
        if shows_clusters {
            rows.sort_by_cached_key(|row| row.placement.order());
            other_ends.sort_by_cached_key(|row| row.placement.order());
        }
        let routes = Vec::from_iter(all_routes(&rows, &other_ends).map(|route| route.way));
        Self {
            inputs: paths.iter().map(|path| input_name(run, path)).collect(),
            unseen: unseen::all(run, paths, project, graph, ways, &routes),
            snippet: Snippet::of(run, project, &routes),
            rows,
            other_ends,
            shows_clusters,
            shows_places: !(builds.is_empty() || is_one_spec || paths == [Path::new(STDIN)]),
        }
    }

    fn routes(&self) -> impl Iterator<Item = &Route<'a>> {
        all_routes(&self.rows, &self.other_ends)
    }

    fn has_routes(&self) -> bool {
        self.routes().next().is_some()
    }

    fn has_callers(&self) -> bool {
        self.rows.iter().any(|row| row.callers.is_some())
    }

    fn widest_first(&self) -> Vec<&Row<'a>> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_cached_key(|row| Reverse(row.widest_reach()));
        rows
    }

    fn has_several_builds(&self) -> bool {
        self.rows.iter().any(|row| {
            (&row.build, row.placement.text()) != (&self.rows[0].build, self.rows[0].placement.text())
        })
    }
}

fn all_routes<'r, 'a>(
    rows: &'r [Row<'a>],
    others: &'r [OtherRow<'a>],
) -> impl Iterator<Item = &'r Route<'a>> {
    rows.iter().flat_map(|row| &row.routes).chain(others.iter().flat_map(|row| &row.routes))
}

/// `.` tells a later reader nothing, so it becomes the folder's name.
fn input_name(run: &Run, path: &Path) -> String {
    if path.file_name().is_none()
        && let Some(name) = run.files.absolute(path).file_name()
    {
        return name.display().to_string();
    }
    run.files.name(path)
}

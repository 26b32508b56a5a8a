//! `render report`: what is reachable, and from where.

pub mod command;
mod html;
mod markdown;
mod row;
mod table;
mod unseen;
mod words;

use std::path::{Path, PathBuf};

use crate::parallel;
use crate::platform::reach::Reach;
use crate::project::traffic::Traffic;
use crate::project::{BuildKind, Project, Run, relations};
use crate::rules::nearby::Index;
use crate::text::files::STDIN;
use row::{Row, Surroundings};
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
    unseen: Vec<Unseen>,
    /// Rows name their builds and files. For stdin, or one spec in one environment, that would tell nothing.
    shows_places: bool,
}

impl<'a> Report<'a> {
    fn new(run: &Run, paths: &[PathBuf], project: &'a Project, traffic: &'a Traffic<'a>) -> Self {
        let builds = &project.builds;
        let members = relations::members(builds);
        let workloads = Index::new(&members, |objects| &objects.workloads);
        let around = Surroundings { builds, workloads: &workloads, sources: &run.sources };
        let mut services = Vec::new();
        for (member, attached) in members.iter().zip(&traffic.services) {
            services.extend(
                member.objects.services.iter().zip(attached).map(|(object, own)| (object, member, own)),
            );
        }
        let is_one_spec = matches!(&builds[..], [only] if only.kind == BuildKind::Spec);
        Self {
            inputs: paths.iter().map(|path| input_name(run, path)).collect(),
            rows: parallel::each(&services, |&(object, member, attached)| {
                Row::new(object, member, attached, &around)
            }),
            unseen: unseen::all(run, paths, project, traffic),
            shows_places: !(builds.is_empty() || is_one_spec || paths == [Path::new(STDIN)]),
        }
    }

    fn has_routes(&self) -> bool {
        self.rows.iter().any(|row| !row.routes.is_empty())
    }

    fn has_several_builds(&self) -> bool {
        self.rows.iter().any(|row| row.build != self.rows[0].build)
    }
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

//! What the report could not see, or does not count.

use std::collections::BTreeMap;
use std::path::PathBuf;

use foldhash::HashSet;
use indexmap::IndexSet;

use super::words::first_of;
use crate::graph::Graph;
use crate::graph::settling::Settling;
use crate::graph::way_in::WayIn;
use crate::graph::ways::{OtherEnd, Ways};
use crate::helm::CHART_FILE;
use crate::kube;
use crate::project::unjudged::{Coverage, Tools, table};
use crate::project::{Project, Run};
use crate::text::{Span, count};

pub struct Unseen {
    pub what: String,
    pub items: Vec<String>,
    /// Every command notes this on stderr.
    pub is_noted: bool,
}

impl Unseen {
    /// The items that are named, where there is no room for all.
    pub const NAMED: usize = 5;

    pub fn sentence(&self) -> String {
        match self.items.as_slice() {
            [] => format!("{}.", self.what),
            items => format!("{}: {}.", self.what, first_of(items.iter().cloned(), Self::NAMED)),
        }
    }
}

/// The last is about what lies outside the inputs, and is always there.
pub fn all(
    run: &Run,
    paths: &[PathBuf],
    project: &Project,
    graph: &Graph,
    ways: &Ways,
    routes: &[&WayIn],
) -> Vec<Unseen> {
    let place = |span: Span| {
        let place = run.sources.place(span);
        format!("{}:{}", place.source.name, place.position().0)
    };
    let loose = project.read_loose(run, &project.loose_files(run));
    let documents = Vec::from_iter(project.built_documents().into_iter().chain(loose.documents));
    let (mut deploying, mut policies, mut others) = (BTreeMap::new(), IndexSet::new(), IndexSet::new());
    for document in &documents {
        let name =
            format!("{} ({})", kube::id(document.namespace(), document.name()), place(document.root.span));
        match document.coverage {
            Coverage::Unjudged if table::makes_objects(&document.root) => {
                deploying.entry(document.noun()).or_insert_with(IndexSet::new).insert(name)
            }
            Coverage::Unjudged if table::deploys(&document.root) => continue,
            Coverage::Unjudged if document.kind().ends_with("NetworkPolicy") => policies.insert(name),
            Coverage::Unjudged if table::tells_reach(&document.root) => continue,
            Coverage::Unjudged => others.insert(format!("{} {name}", document.noun())),
            _ => continue,
        };
    }
    let mut sources = IndexSet::new();
    let settings: IndexSet<_> =
        project.inventory.deployment.settings.iter().map(|input| &*input.path).collect();
    let complete =
        project.builds.iter().flat_map(|build| &build.evaluation).filter(|own| own.gaps.is_empty());
    let rendered = complete.flat_map(|own| &own.inputs).filter(|input| input.path.ends_with(CHART_FILE));
    let rendered: HashSet<PathBuf> = rendered.map(|input| run.files.absolute(&input.path)).collect();
    for path in paths {
        let mut tools = Tools::new(run.files, path);
        for file in run.files_at(path).into_iter().filter(|file| !settings.contains(file.as_path())) {
            let chart = tools.chart_of(&file).map(|chart| (chart, "Helm chart"));
            if chart
                .as_ref()
                .is_some_and(|(chart, _)| rendered.contains(&run.files.absolute(&chart.join(CHART_FILE))))
            {
                continue;
            }
            let source = chart.or_else(|| tools.source(&file).map(|what| (file, what)));
            sources.extend(source.map(|(path, what)| format!("{} ({what})", path.display())));
        }
    }
    let mut incomplete = IndexSet::new();
    for build in project.incomplete_builds() {
        let gaps = build.evaluation.iter().flat_map(|evaluation| &evaluation.gaps);
        incomplete.insert(format!(
            "{} ({})",
            build.name.with_cluster(),
            first_of(gaps.map(|gap| gap.reason.clone()), 1)
        ));
    }
    let skipped = project
        .inventory
        .skipped
        .iter()
        .map(|file| format!("{} ({})", file.path.display(), file.reason.noun()));
    let mut absent = IndexSet::new();
    for ((_, end), around) in ways.others.iter().filter(|((build, _), _)| !project.builds[build.0].is_context)
    {
        let OtherEnd::Service(service) = end else { continue };
        absent.extend(around.open().map(|way| {
            format!(
                "{} to {service} ({}, {} reach, {})",
                way.address(),
                way.object,
                way.reach().name(),
                place(way.span)
            )
        }));
    }
    let unsettled = routes.iter().filter_map(|way| match way.settling {
        Some(Settling::Never(reason)) => Some(format!("{} ({reason})", way.gateway_text())),
        _ => None,
    });
    let tunnels = graph
        .tunnels
        .unread
        .iter()
        .map(|(agent, span)| format!("{} ({})", agent.object.title(), place(*span)));

    let mut all = Vec::new();
    let mut add = |items: IndexSet<String>, before: &str, noun: &str, after: &str, is_noted: bool| {
        if !items.is_empty() {
            let what = format!("{before}{}{after}", count(items.len(), noun));
            all.push(Unseen { what, items: Vec::from_iter(items), is_noted });
        }
    };
    for (noun, names) in deploying {
        match noun {
            "HelmRelease" => add(names, "The Services and routes of ", noun, " are not shown", false),
            _ => add(names, "What is added or changed by ", noun, " is not shown", false),
        }
    }
    add(sources, "There may be more in ", "source", " for another tool", false);
    add(others, "The effect on traffic of ", "other object", " is not judged", false);
    add(incomplete, "There may be more in ", "incomplete build", "", true);
    add(skipped.collect(), "There may be more in ", "skipped file", "", true);
    add(absent, "The Service of ", "route", " is not in the same build", false);
    add(
        unsettled.collect(),
        "The reach of ",
        "gateway",
        " may be public, and the config cannot settle it",
        false,
    );
    add(
        tunnels.collect(),
        "The targets of ",
        "tunnel",
        " are not in the files, and may be any Service or gateway",
        false,
    );
    add(policies, "What is allowed by ", "policy object", " of another engine is not judged", false);
    let what = "Firewalls, filters and network policies outside the inputs are not counted";
    all.push(Unseen { what: what.into(), items: Vec::new(), is_noted: false });
    all
}

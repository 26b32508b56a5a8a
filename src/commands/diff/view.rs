//! Changes for a terminal, for programs, and for a pull request.

use std::fmt::Write;

use indexmap::IndexMap;
use serde_json::json;

use super::alike::{self, Group, NAME, Shared};
use super::change::{Action, Change};
use super::listed;
use super::unjudged::{CHANGE_NOT_JUDGED, Unjudged};
use crate::commands::view::{markdown, wrap};
use crate::project::output::json;
use crate::text::{count, printable};

const ACTIONS: [(Action, &str); 4] = [
    (Action::Create, "create"),
    (Action::Update, "update"),
    (Action::Recreate, "recreate"),
    (Action::Delete, "delete"),
];

const NAMES_WIDTH: usize = 100;

/// An ApplySet prunes only what it has applied.
const PRUNE: &str = "delete by hand, or make every apply with \
    `KUBECTL_APPLYSET=true kubectl apply --prune --applyset=NAME -n NS -f -`";

const PRUNE_BY_APP: &str = "delete by hand, or first turn on `prune` in the app and in those above it; \
    an Argo CD Application that is removed also needs its resources finalizer";

impl Change {
    fn action_name(&self) -> &'static str {
        ACTIONS[self.action as usize].1
    }

    fn verdict(&self) -> &'static str {
        match (self.refused, self.converges) {
            (true, _) => " (refused)",
            (false, false) => " (silently not applied)",
            (false, true) => "",
        }
    }
}

/// All that `diff` found.
#[derive(Default)]
pub struct Review {
    pub changes: Vec<Change>,
    /// How many changed files could not be judged.
    pub unjudged_files: usize,
    /// One for each of those, unless it is ignored.
    pub unjudged: Vec<Unjudged>,
    /// How many further YAML and JSON files changed, which no build read.
    pub unread_files: usize,
    /// The Services and routes that NEW no longer has, which an apply alone leaves in the cluster.
    pub left_behind: Vec<String>,
    /// The same for those that an app deployed, and does not prune.
    pub not_pruned: Vec<String>,
    /// A sentence on the incomplete builds.
    pub incomplete: Option<String>,
    /// Several builds were compared, so each change says which it is in.
    pub names_builds: bool,
}

impl Review {
    fn summary(&self) -> String {
        let counted = |test: &dyn Fn(&Change) -> bool, words: &str| {
            (self.changes.iter().filter(|change| test(change)).count(), words.to_owned())
        };
        let actions =
            ACTIONS.map(|(action, name)| counted(&|change| change.action == action, &format!("to {name}")));
        let verdicts = [
            counted(&|change| change.refused, "refused"),
            counted(&|change| !change.refused && !change.converges, "silently not applied"),
            (
                self.unjudged_files,
                format!("changed {} not judged", if self.unjudged_files == 1 { "file" } else { "files" }),
            ),
        ];
        let parts = actions.into_iter().chain(verdicts).filter(|(number, _)| *number > 0);
        let parts = Vec::from_iter(parts.map(|(number, words)| format!("{number} {words}")));
        let counts = match (parts.is_empty(), self.unread_files) {
            (true, 0) => "No changes.".into(),
            (true, _) => "Nothing differs in what was read.".into(),
            (false, _) => parts.join(", ") + ".",
        };
        Vec::from_iter([counts].into_iter().chain(self.unread()).chain(self.incomplete.clone())).join(" ")
    }

    fn unread(&self) -> Option<String> {
        (self.unread_files > 0)
            .then(|| format!("No build reads {}.", count(self.unread_files, "other changed file")))
    }

    /// What stays until it is pruned, and how to do that.
    fn pruning(&self) -> Vec<(String, &'static str)> {
        let note = |(left, reason, help): (&Vec<String>, &str, &'static str)| {
            let (verb, objects) = (if left.len() == 1 { "stays" } else { "stay" }, listed(left.clone())?);
            Some((format!("{objects} {verb} in the cluster, and in use, until pruned; {reason}"), help))
        };
        let by_apply = (&self.left_behind, "a plain apply deletes nothing", PRUNE);
        [by_apply, (&self.not_pruned, "no app does that", PRUNE_BY_APP)]
            .into_iter()
            .filter_map(note)
            .collect()
    }

    /// The lines that are about no one Service.
    fn remarks(&self) -> Vec<String> {
        let unjudged = alike::unjudged(&self.unjudged).into_iter().flat_map(|(message, files)| {
            let names = (!files.is_empty()).then(|| files.join(", ")).into_iter();
            let files =
                names.flat_map(|names| wrap::lines(&printable(&names), NAMES_WIDTH, "  in ", "     "));
            [format!("warning[{}]: {message}", CHANGE_NOT_JUDGED.code)].into_iter().chain(files)
        });
        let pruning = self
            .pruning()
            .into_iter()
            .flat_map(|(note, help)| [format!("note: {note}"), format!("  help: {help}")]);
        unjudged.chain(pruning).collect()
    }

    /// `shop/api, shop/web in overlays/prod`, for each build.
    fn names(&self, changes: &[&Change]) -> Vec<String> {
        let mut by_place: IndexMap<String, Vec<&str>> = IndexMap::new();
        for change in changes {
            let place = if self.names_builds {
                format!(" in {}", change.build.with_cluster())
            } else {
                String::new()
            };
            by_place.entry(place).or_default().push(&change.service);
        }
        by_place.into_iter().map(|(place, names)| names.join(", ") + &place).collect()
    }

    /// `update shop/web in overlays/prod (refused)`, or `update 12 Services alike`.
    fn title(&self, group: &Group) -> String {
        let first = group.members[0];
        let what = match group.members.len() {
            1 => self.names(&group.members).concat(),
            number => format!("{} alike", count(number, if first.is_route { "object" } else { "Service" })),
        };
        let name = if group.uses_name { format!(", each with its own {NAME}") } else { String::new() };
        format!("{} {what}{name}{}", first.action_name(), first.verdict())
    }

    /// Those that its title does not name.
    fn members(&self, group: &Group) -> Vec<String> {
        if group.members.len() > 1 { self.names(&group.members) } else { Vec::new() }
    }

    /// It names the members that have it, unless all do.
    fn message(&self, Shared { hazard, only }: &Shared) -> String {
        let whose =
            if only.is_empty() { String::new() } else { format!(" (for {})", self.names(only).join("; ")) };
        format!("{}{whose}", hazard.message)
    }
}

pub fn human(review: &Review) -> String {
    let mut out = String::new();
    let mut line = |text: String| writeln!(out, "{}", printable(&text)).unwrap_or_default();
    for group in alike::groups(&review.changes) {
        line(review.title(&group));
        for field in &group.fields {
            line(match (&field.old, &field.new) {
                (Some(old), Some(new)) => format!("  ~ {}: {old} → {new}", field.path),
                (Some(old), None) => format!("  - {}: {old}", field.path),
                (None, new) => format!("  + {}: {}", field.path, new.as_deref().unwrap_or_default()),
            });
        }
        for list in group.hazards() {
            let hazard = list[0].hazard;
            for shared in &list {
                line(format!(
                    "  {}[{}]: {}",
                    hazard.severity.name(),
                    hazard.rule.code,
                    review.message(shared)
                ));
            }
            line(format!("    help: {}", hazard.help));
        }
        for names in review.members(&group) {
            wrap::lines(&printable(&names), NAMES_WIDTH, "  for ", "      ").into_iter().for_each(&mut line);
        }
        line(String::new());
    }
    let remarks = review.remarks();
    let gap = remarks.first().map(|_| String::new());
    remarks.into_iter().chain(gap).for_each(line);
    out + &review.summary() + "\n"
}

/// What the JSON has no place for.
pub fn notes_beside_json(review: &Review) -> Vec<String> {
    let sentences = review.unread().into_iter().chain(review.incomplete.clone());
    review.remarks().into_iter().chain(sentences.map(|sentence| format!("note: {sentence}"))).collect()
}

pub fn json_lines(review: &Review) -> String {
    let line = |change: &Change| {
        let hazards: Vec<_> = change.hazards.iter().map(|hazard| json!({"code": hazard.rule.code, "message": format!("{}; {}", hazard.message, hazard.help)})).collect();
        json::line(&json!({
            "service": Some(&change.service).filter(|_| !change.is_route),
            "action": change.action_name(),
            "refused": change.refused,
            "converges": change.converges,
            "hazards": hazards,
            "patch": change.patch,
            "build": change.build.to_string(),
            "cluster": change.build.cluster,
            "routes": change.routes,
            "related": change.related,
        }))
    };
    review.changes.iter().map(line).collect()
}

pub fn markdown(review: &Review) -> String {
    let mut out = format!("**Services:** {}\n", markdown::text(&review.summary()));
    for (index, (message, files)) in alike::unjudged(&review.unjudged).iter().enumerate() {
        let gap = if index == 0 { "\n" } else { "" };
        out += &format!("{gap}- **warning** `{}`: {}.\n", CHANGE_NOT_JUDGED.code, markdown::text(message));
        out.extend(files.iter().map(|file| format!("  - {}\n", markdown::text(file))));
    }
    for (note, help) in review.pruning() {
        out += &format!("\n{}: {help}.\n", markdown::text(&note));
    }
    for group in alike::groups(&review.changes) {
        out += &format!("\n### {}\n\n", markdown::text(&review.title(&group)));
        let cell = |value: &Option<String>| markdown::text(value.as_deref().unwrap_or_default());
        out += &markdown::table(
            ["Field", "Old", "New"],
            group
                .fields
                .iter()
                .map(|field| [markdown::text(&field.path), cell(&field.old), cell(&field.new)]),
        );
        // Backticks in a message may come from a manifest, so they are not let through as code spans.
        let prose = |text: &str| markdown::text(&text.replace('`', "'"));
        for (index, list) in group.hazards().iter().enumerate() {
            let (hazard, gap) = (list[0].hazard, if index == 0 { "\n" } else { "" });
            out += &format!("{gap}- **{}** `{}`: ", hazard.severity.name(), hazard.rule.code);
            out += &match &list[..] {
                [only] => format!("{}; {}.\n", prose(&review.message(only)), prose(&hazard.help)),
                _ => {
                    let items = list.iter().map(|shared| format!("  - {}\n", prose(&review.message(shared))));
                    format!("{}.\n{}", prose(&hazard.help), String::from_iter(items))
                }
            };
        }
        for (index, names) in review.members(&group).iter().enumerate() {
            out += &format!("{}- {}\n", if index == 0 { "\nFor:\n\n" } else { "" }, markdown::text(names));
        }
    }
    out
}

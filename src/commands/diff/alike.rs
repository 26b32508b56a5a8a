//! Gathers changes that are alike, so that a reader is told of them once.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::change::{Action, Change};
use super::fields::FieldChange;
use super::unjudged::Unjudged;
use crate::text::Problem;

/// Stands for the name of each member of a group.
pub const NAME: &str = "{name}";
/// Fewer are as quickly read one by one.
const FEWEST: usize = 3;

/// One change, or many with the same action, outcome and fields.
pub struct Group<'c> {
    pub members: Vec<&'c Change>,
    pub fields: Vec<FieldChange>,
    /// The fields have [`NAME`] in them.
    pub uses_name: bool,
}

/// A hazard, and the members that have it: none if all do.
pub struct Shared<'c> {
    pub hazard: &'c Problem,
    pub only: Vec<&'c Change>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness {
    action: Action,
    refused: bool,
    converges: bool,
    is_route: bool,
    fields: Vec<FieldChange>,
    uses_name: bool,
}

impl Likeness {
    /// As it is written, and then with [`NAME`] in place of its name if that differs.
    fn all(change: &Change) -> Vec<Self> {
        let &Change { action, refused, converges, is_route, .. } = change;
        let written =
            Self { action, refused, converges, is_route, fields: change.fields.clone(), uses_name: false };
        let name = change.service.rsplit('/').next().unwrap_or_default();
        let fields = Vec::from_iter(change.fields.iter().map(|field| FieldChange {
            path: without_name(&field.path, name),
            old: field.old.as_deref().map(|text| without_name(text, name)),
            new: field.new.as_deref().map(|text| without_name(text, name)),
        }));
        let mut texts =
            change.fields.iter().flat_map(|field| field.old.iter().chain(&field.new).chain([&field.path]));
        if fields == change.fields || name.is_empty() || texts.any(|text| text.contains(NAME)) {
            return vec![written];
        }
        vec![written, Self { action, refused, converges, is_route, fields, uses_name: true }]
    }
}

/// Replaces the name only where it is a word of its own.
fn without_name(text: &str, name: &str) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(name) {
        let end = start + name.len();
        if !text[..start].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric)
        {
            out.extend([&text[done..start], NAME]);
            done = end;
        }
    }
    out + &text[done..]
}

/// Each group stands where its first member would.
pub fn groups(changes: &[Change]) -> Vec<Group<'_>> {
    let likenesses = Vec::from_iter(changes.iter().map(Likeness::all));
    let mut counts: HashMap<&Likeness, usize> = HashMap::default();
    likenesses.iter().flatten().for_each(|likeness| *counts.entry(likeness).or_default() += 1);
    let mut positions: IndexMap<&Likeness, Vec<usize>> = IndexMap::new();
    for (position, own) in likenesses.iter().enumerate() {
        let commonest =
            own.iter().fold(&own[0], |best, next| if counts[next] > counts[best] { next } else { best });
        positions.entry(commonest).or_default().push(position);
    }
    let mut groups = Vec::new();
    for (likeness, positions) in positions {
        if positions.len() >= FEWEST {
            let members = positions.iter().map(|&position| &changes[position]).collect();
            let group = Group { members, fields: likeness.fields.clone(), uses_name: likeness.uses_name };
            groups.push((positions[0], group));
        } else {
            groups.extend(positions.into_iter().map(|position| {
                let change = &changes[position];
                (position, Group { members: vec![change], fields: change.fields.clone(), uses_name: false })
            }));
        }
    }
    groups.sort_by_key(|(position, _)| *position);
    groups.into_iter().map(|(_, group)| group).collect()
}

/// A message for each file that is not judged, or one for many like files together with their names.
pub fn unjudged(all: &[Unjudged]) -> Vec<(String, Vec<&str>)> {
    let mut by_likeness: IndexMap<&str, Vec<&Unjudged>> = IndexMap::new();
    all.iter().for_each(|one| by_likeness.entry(&one.likeness).or_default().push(one));
    let alone = all.iter().filter(|one| by_likeness[&*one.likeness].len() < FEWEST);
    let together = by_likeness.iter().filter(|(_, like)| like.len() >= FEWEST).map(|(likeness, like)| {
        let message = format!("{} files changed alike, and were not judged ({likeness})", like.len());
        (message, like.iter().map(|one| one.file.as_str()).collect())
    });
    alone.map(|one| (one.problem.message.clone(), Vec::new())).chain(together).collect()
}

impl<'c> Group<'c> {
    /// Every hazard of every member, in lists that have one code and one help.
    pub fn hazards(&self) -> Vec<Vec<Shared<'c>>> {
        let mut by_help: IndexMap<_, IndexMap<&str, Shared>> = IndexMap::new();
        for &member in &self.members {
            for hazard in &member.hazards {
                let by_message =
                    by_help.entry((hazard.severity.name(), hazard.rule.code, &hazard.help)).or_default();
                let shared = by_message.entry(&hazard.message).or_insert(Shared { hazard, only: Vec::new() });
                if !shared.only.last().is_some_and(|last| std::ptr::eq(*last, member)) {
                    shared.only.push(member);
                }
            }
        }
        let mut lists = Vec::from_iter(by_help.into_values().map(|list| Vec::from_iter(list.into_values())));
        for shared in lists.iter_mut().flatten().filter(|shared| shared.only.len() == self.members.len()) {
            shared.only.clear();
        }
        lists
    }
}

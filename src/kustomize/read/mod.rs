//! From the files of a kustomization to its plan.
//!
//! Planning holds no lock, so a `ServiceSet` may compile on all cores. Two threads may then plan one folder at
//! once, and both keep the plan that was finished first. Plans have no cycles, so evaluating each under a lock of
//! its own cannot deadlock.

mod charts;
mod documents;
mod edits;
mod generators;
mod outline;
mod plugins;
mod reader;
mod shape;
mod snags;
mod store;
mod transformers;
mod unread;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

pub use documents::{flatten, parse_inline};
pub use edits::Edits;
pub use outline::Outline;
pub use store::{Cache, Location, Store};

use super::apply::Plan;
use super::log::{KUSTOMIZE_REFUSES, Outcome, unknown};
use super::{Compile, Inflate, limits};
use crate::text::yaml::Text;
use crate::text::{Span, quoted};
use reader::Reader;

pub struct Planner<'a> {
    pub store: Store<'a>,
    pub compile: &'a Compile<'a>,
    pub inflate: Option<Box<Inflate<'a>>>,
    plans: Cache<PathBuf, Arc<Plan>>,
}

/// A kustomization that is being planned.
pub struct Open<'o> {
    folder: &'o Path,
    /// The line that lists it.
    listed_at: Span,
    user: Option<&'o Open<'o>>,
    /// Its `namespace`, which the charts below it take.
    namespace: OnceLock<Text>,
}

impl Open<'_> {
    fn chain(&self) -> impl Iterator<Item = &Open<'_>> {
        std::iter::successors(Some(self), |open| open.user)
    }
}

impl<'a> Planner<'a> {
    pub fn new(store: Store<'a>, compile: &'a Compile<'a>) -> Self {
        Self { store, compile, inflate: None, plans: Cache::new() }
    }

    pub fn plan_top(&self, folder: &Path, edits: &Edits, named_at: Span) -> Outcome<Arc<Plan>> {
        let outside = || {
            unknown(named_at, format!("{} is outside the repository", quoted(&folder.display().to_string())))
        };
        let folder = self.store.locate(folder).ok_or_else(outside)?;
        if edits.is_empty() {
            return self.plan(folder, named_at, None);
        }
        // An edited plan is nobody's base, so it is not kept.
        self.read(&folder, named_at, None, edits).map(Arc::new)
    }

    /// A limit that is passed fails every plan above, so what is kept never depends on who asked first.
    pub fn plan(&self, folder: Location, listed_at: Span, user: Option<&Open>) -> Outcome<Arc<Plan>> {
        let users = Vec::from_iter(user.into_iter().flat_map(Open::chain));
        if users.iter().any(|open| open.folder == folder.real) {
            let message = "this folder includes the kustomization that lists it, so the build has no end";
            return Err(limits::exceeded(listed_at, message, "remove one entry of the cycle"));
        }
        let planned = self.plans.get(&folder.real);
        if users.len() + planned.as_ref().map_or(0, |plan| plan.size.depth) > limits::DEPTH {
            let in_top = users.iter().rev().nth(1).map_or(listed_at, |open| open.listed_at);
            let message = format!("kustomizations nest deeper than the limit of {} levels", limits::DEPTH);
            return Err(limits::exceeded(in_top, message, "use fewer levels of bases"));
        }
        if let Some(plan) = planned {
            return Ok(plan);
        }
        let plan = self.read(&folder, listed_at, user, &Edits::default())?;
        if plan.takes_namespace {
            return Ok(Arc::new(plan));
        }
        Ok(self.plans.get_or_make(&folder.real, || Arc::new(plan)))
    }

    fn read(&self, folder: &Location, listed_at: Span, user: Option<&Open>, edits: &Edits) -> Outcome<Plan> {
        let mut plan = Reader::read(
            self,
            folder,
            &Open { folder: &folder.real, listed_at, user, namespace: OnceLock::new() },
            listed_at,
            edits,
        )?;
        plan.size.check(plan.span)?;
        self.refuse_folders_above(&mut plan);
        Ok(plan)
    }

    /// kustomize takes any folder above one that it is building for a cycle.
    fn refuse_folders_above(&self, plan: &mut Plan) {
        if plan.size.depth == 0 {
            return;
        }
        for above in
            plan.folder.real.ancestors().skip(1).filter_map(|folder| self.plans.get(&folder.to_owned()))
        {
            let mut seen = HashSet::default();
            let entry = plan.parts().find(|(part, _)| part.includes(&above, &mut seen)).map(|(_, span)| span);
            if let Some(span) = entry {
                let problem = KUSTOMIZE_REFUSES.says(
                    "this includes a folder above the kustomization, which kustomize takes for a cycle",
                    "move that base into a folder beside this one",
                );
                plan.log.refuse(problem.at(span));
            }
        }
    }
}

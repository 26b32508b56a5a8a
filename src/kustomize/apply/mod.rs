//! Runs the steps of a plan on objects.

mod field_path;
mod finish;
mod generate;
mod images;
mod json;
mod json_patch;
mod linked;
mod merge;
mod metadata;
mod objects;
mod patch;
mod plan;
mod references;
mod replacement;
mod vars;

use std::sync::Arc;

use foldhash::HashSet;

pub use finish::build;
pub use generate::Behavior;
pub use json::rewrite_scalars;
pub use json_patch::Operation;
pub use metadata::{Affix, Pairs};
pub use objects::Objects;
pub use patch::{Body, Patch};
pub use plan::{Plan, Size, Step};
pub use replacement::Replacement;
pub use vars::Var;

use super::fields::Configuration;
use super::log::{Log, Obstacle, Outcome, unknown};
use super::object::Object;
use super::read::Store;
use super::select::Selector;
use super::traps;
use crate::text::Span;

/// What a kustomization builds, before the steps that only the top takes.
#[derive(Default)]
pub struct State {
    pub objects: Arc<[Arc<Object>]>,
    inherited: Inherited,
    /// Of this kustomization and its components alone.
    log: Log,
}

/// What a base hands up beside its objects.
#[derive(Clone, Default)]
struct Inherited {
    configurations: Vec<Arc<Configuration>>,
    vars: Vec<Arc<Var>>,
    /// Objects may be missing or have other names, so one that is not found is no mistake.
    has_gaps: bool,
    is_past_limit: bool,
    definitions: Option<Span>,
    schema: Option<Span>,
}

impl Inherited {
    fn configure(&mut self, added: &Arc<Configuration>) {
        if !self.configurations.iter().any(|known| known.span == added.span) {
            self.configurations.push(Arc::clone(added));
        }
    }

    fn include(&mut self, base: &Inherited) {
        base.configurations.iter().for_each(|added| self.configure(added));
        self.vars.extend_from_slice(&base.vars);
        self.has_gaps |= base.has_gaps;
        self.is_past_limit |= base.is_past_limit;
        self.definitions = self.definitions.or(base.definitions);
        self.schema = self.schema.or(base.schema);
    }
}

/// One kustomization at work.
struct Run<'r> {
    store: &'r Store<'r>,
    objects: Objects,
    inherited: Inherited,
    log: Log,
}

/// Builds a plan as a base, and adds to `log` what it and all below it recorded.
pub fn evaluate<'p>(plan: &'p Plan, store: &Store, log: &mut Log) -> &'p State {
    let state = state_of(plan, store);
    gather_logs(plan, true, log, &mut HashSet::default());
    state
}

fn gather_logs(plan: &Plan, is_base: bool, log: &mut Log, seen: &mut HashSet<*const Plan>) {
    if !seen.insert(plan) {
        return;
    }
    log.include(&plan.log);
    for step in &plan.steps {
        match step {
            Step::Base(base, _) => gather_logs(base, true, log, seen),
            Step::Component(component, _) => gather_logs(component, false, log, seen),
            _ => {}
        }
    }
    if is_base && let Some(state) = plan.state.get() {
        log.include(&state.log);
    }
}

fn state_of<'p>(plan: &'p Plan, store: &Store) -> &'p State {
    plan.state.get_or_init(|| {
        let mut run =
            Run { store, objects: Objects::default(), inherited: Inherited::default(), log: Log::default() };
        if let Err(limit) = run.run(plan) {
            run.log.record(*limit);
            run.inherited.is_past_limit = true;
        }
        let objects =
            if run.inherited.is_past_limit { Arc::default() } else { run.objects.into_vec().into() };
        State { objects, inherited: run.inherited, log: run.log }
    })
}

impl Run<'_> {
    /// Fails only at a limit.
    fn run(&mut self, plan: &Plan) -> Outcome<()> {
        self.inherited.has_gaps |= !plan.log.gaps.is_empty();
        let mut missed = Vec::new();
        for step in &plan.steps {
            if self.inherited.is_past_limit {
                return Ok(());
            }
            if !matches!(step, Step::Add(..) | Step::Base(..)) && self.objects.has_new() {
                self.objects.drop_duplicates(None, &mut self.log);
            }
            self.take(step, &mut missed)?;
            self.objects.check_limits(plan.span)?;
        }
        self.objects.drop_duplicates(None, &mut self.log);
        self.drop_repeated_vars();
        if !self.inherited.has_gaps {
            self.log.diagnostics.extend(traps::targets::check(&missed, self.objects.with_deleted()));
        }
        Ok(())
    }

    /// `missed` collects the targets that match nothing.
    fn take<'s>(&mut self, step: &'s Step, missed: &mut Vec<&'s Selector>) -> Outcome<()> {
        match step {
            Step::Add(objects, span) => self.objects.add(objects, *span),
            Step::Base(base, span) => {
                let state = state_of(base, self.store);
                self.objects.add(&state.objects, *span);
                self.inherited.include(&state.inherited);
            }
            Step::Component(component, _) => self.run(component)?,
            Step::Configure(configuration) => self.inherited.configure(configuration),
            Step::Generate(object, behavior) => self.generate(object, *behavior),
            Step::Patch(patch) => self.patch(patch, missed)?,
            Step::Namespace { namespace, fields, is_only_default } => {
                self.set_namespace(namespace, fields, *is_only_default)
            }
            Step::Affix(side, text, fields) => self.add_affix(*side, text, fields),
            Step::Pairs(pairs) => self.add_pairs(pairs),
            Step::Replicas(replicas, fields) => self.set_replicas(replicas, fields),
            Step::Image(image) => images::set(&mut self.objects, image),
            Step::Replacement(replacement) => self.replace(replacement, missed)?,
            Step::Var(var) => self.declare(var),
            Step::Unknown(cause) => self.objects.doubt_where(*cause, |_| true),
            Step::Definitions(span) => self.inherited.definitions = Some(*span),
            Step::Schema(span) => self.inherited.schema = Some(*span),
        }
        Ok(())
    }

    fn record(&mut self, obstacle: Obstacle) {
        self.inherited.has_gaps = true;
        self.log.record(obstacle);
    }

    /// Records that something is not among the objects, unless a gap may hide it.
    fn record_absence(&mut self, obstacle: Obstacle) {
        if !self.inherited.has_gaps {
            self.refuse(obstacle, &[], false);
        }
    }

    /// Records why a step was not taken, and puts in doubt the objects that it was for. A refusal leaves the
    /// rest of the build as well known as it was, unless the step `may_rename` one of them.
    fn refuse(&mut self, obstacle: Obstacle, affected: &[usize], may_rename: bool) {
        affected.iter().for_each(|&index| self.objects.doubt(index, obstacle.span()));
        match obstacle {
            Obstacle::Refusal(diagnostic) if affected.is_empty() => self.log.refuse(diagnostic),
            Obstacle::Refusal(diagnostic) if !may_rename => self.log.refuse_part(diagnostic),
            obstacle => self.record(obstacle),
        }
    }

    /// Records why a step failed on an object. If that was in doubt before, the doubt may be the reason.
    fn fail_on(&mut self, index: usize, obstacle: Box<Obstacle>, may_rename: bool) -> Outcome<()> {
        if matches!(*obstacle, Obstacle::Limit(_)) {
            return Err(obstacle);
        }
        if self.objects[index].doubt.is_none() {
            self.refuse(*obstacle, &[index], may_rename);
        } else if may_rename {
            self.record(*unknown(obstacle.span(), "an object's name is not known"));
        }
        Ok(())
    }
}

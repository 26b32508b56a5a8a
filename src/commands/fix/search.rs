//! Tries fixes in memory, and keeps those that do no harm.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;

use super::blame::{self, Charge};
use super::candidate::{self, Candidate, Change};
use super::draft::Draft;
use super::survey::Survey;
use super::writable::Writable;
use super::{Fixed, comparison};
use crate::commands::check::{self, Scope};
use crate::project::{Error, GeneratedFiles, Options, Paths, Request, Run};
use crate::text::diagnostic::arrange;
use crate::text::files::Files;
use crate::text::{Diagnostic, limits};

/// A draft, and what `check` finds in it.
struct State {
    draft: Draft,
    survey: Survey,
}

struct Search<'a> {
    run: &'a Run<'a>,
    scope: Scope<'a>,
    trials_left: usize,
    held_back: Vec<String>,
    writable: Writable<'a>,
    left_alone: BTreeSet<String>,
}

/// It ends with a round that keeps nothing, and a second run would be just that round.
pub fn run(run: &Run, scope: Scope, writable: Writable) -> Result<Fixed, Error> {
    let mut search = Search {
        run,
        scope,
        trials_left: limits::FIX_TRIALS,
        held_back: Vec::new(),
        writable,
        left_alone: BTreeSet::new(),
    };
    let mut state = search.check(Draft::default())?;
    while let Some(better) = search.round(&state)? {
        state = better;
    }
    let Search { trials_left, held_back, left_alone, .. } = search;
    Ok(Fixed { files: state.draft.into_files(), held_back, left_alone, is_complete: trials_left > 0 })
}

impl Search<'_> {
    /// The config is read again, since a fix may be in it.
    fn run_over<'f>(&self, files: &'f dyn Files, options: &Options) -> Run<'f> {
        Run::new(files, Arc::default(), self.run.catalog, options.clone())
    }

    fn survey(&self, draft: &Draft, request: Request, options: &Options) -> Result<Survey, Error> {
        Survey::take(&self.run_over(&draft.over(self.run.files), options), request)
    }

    fn check(&self, draft: Draft) -> Result<State, Error> {
        Ok(State { survey: self.survey(&draft, self.scope.request(None), &self.run.options)?, draft })
    }

    /// Outputs come last, since they are made from the specs as those end up.
    fn round(&mut self, state: &State) -> Result<Option<State>, Error> {
        self.held_back.clear();
        let (files, survey) = (self.run.files, &state.survey);
        let shown = check::only_new(self.run, self.scope, arrange(survey.findings.clone(), &survey.sources))?;
        let in_text = self.writable(candidate::in_text(files, survey, &shown));
        if let Some(better) = self.keep_harmless(state, &in_text)? {
            return Ok(Some(better));
        }
        let in_outputs = self.writable(candidate::in_outputs(files, survey, &shown));
        self.keep_harmless(state, &in_outputs)
    }

    fn writable(&mut self, mut candidates: Vec<Candidate>) -> Vec<Candidate> {
        candidates.retain(|candidate| {
            let Some(obstacle) = candidate.obstacle(&self.writable) else { return true };
            self.left_alone.insert(obstacle);
            false
        });
        candidates
    }

    /// `None` if no candidate can be kept.
    fn keep_harmless(&mut self, start: &State, candidates: &[Candidate]) -> Result<Option<State>, Error> {
        let (mut kept, mut best) = (Vec::new(), None);
        let mut waiting = BTreeSet::from_iter(0..candidates.len());
        let mut batch = BTreeSet::new();
        while self.trials_left > 0 {
            if batch.is_empty() {
                batch = std::mem::take(&mut waiting);
            }
            if batch.is_empty() {
                break;
            }
            self.trials_left -= 1;
            let chosen = Vec::from_iter(kept.iter().chain(&batch).map(|&number| &candidates[number]));
            let (state, charges) = self.trial(start, &chosen)?;
            if charges.is_empty() {
                kept.extend(std::mem::take(&mut batch));
                best = Some(state);
                continue;
            }
            let origins = batch.iter().map(|&number| (number, &candidates[number].origin));
            let verdict = blame::judge(origins, &charges);
            batch
                .retain(|number| !verdict.guilty.contains_key(number) && !verdict.postponed.contains(number));
            waiting.extend(verdict.postponed);
            for (number, reason) in verdict.guilty {
                self.held_back.push(format!("{}, since {reason}", candidates[number].line));
            }
        }
        Ok(best.filter(|best| best.draft.fix_count() > start.draft.fix_count()))
    }

    /// Makes the `chosen` fixes, and then those for the mistakes that they uncover: a misspelt key hides all below it.
    fn trial(&mut self, start: &State, chosen: &[&Candidate]) -> Result<(State, Vec<Charge>), Error> {
        let files = self.run.files;
        let mut outputs = outputs_of(chosen.iter().copied());
        let mut draft = start.draft.clone();
        draft.apply(files, chosen.iter().copied());
        let mut state = self.check(draft)?;
        // What could not be read at the start can be compared only from the step that makes it readable.
        let mut by_steps = Vec::new();
        for _ in 0..limits::FIX_DEPTH {
            let uncovered: Vec<Diagnostic> =
                state.survey.findings_since(&start.survey).into_iter().cloned().collect();
            let mut next = self.writable(candidate::in_text(files, &state.survey, &uncovered));
            if next.is_empty() {
                next = self.writable(candidate::in_outputs(files, &state.survey, &uncovered));
            }
            if next.is_empty() {
                break;
            }
            outputs.extend(outputs_of(next.iter()));
            state.draft.apply(files, &next);
            let later = self.check(state.draft)?;
            by_steps.extend(Charge::all(
                comparison::to_reach(&state.survey, &later.survey),
                &later.survey.sources,
            ));
            state = later;
        }
        let mut charges =
            Charge::all(comparison::between(&start.survey, &state.survey), &state.survey.sources);
        charges.extend(by_steps);
        if charges.is_empty() {
            charges = self.harm_to_others(start, &state)?;
            for output in &outputs {
                charges.extend(self.harm_to_output(start, &state, output)?);
            }
        }
        Ok((state, charges))
    }

    /// What the user did not ask to check can use a fixed file too: another environment, overlay or spec.
    fn harm_to_others(&self, start: &State, end: &State) -> Result<Vec<Charge>, Error> {
        let own = &self.run.options;
        let plain = Options { environment: None, values: Vec::new(), set: Vec::new(), ..own.clone() };
        let both = |request| -> Result<_, Error> {
            Ok((self.survey(&start.draft, request, &plain)?, self.survey(&end.draft, request, &plain)?))
        };
        let mut charges = Vec::new();
        if own.environment.is_some() || !own.values.is_empty() || !own.set.is_empty() {
            let (before, after) = both(self.scope.request(None))?;
            charges.extend(Charge::all(comparison::between(&before, &after), &after.sources));
        }
        if !self.covers_repository() {
            let paths = &end.draft.changed_since(&start.draft);
            let (before, after) = both(Request { reading: Paths::Changed, ..Request::drafts(paths, None) })?;
            // Read as a changed file, a spec with a mistake may not be known for one.
            let judged = HashSet::from_iter(end.survey.project.builds.iter().map(|build| build.path()));
            let mut harms = comparison::between(&before, &after);
            harms.retain(|harm| harm.build.as_ref().is_none_or(|build| !judged.contains(&*build.location)));
            charges.extend(Charge::all(harms, &after.sources));
        }
        Ok(charges)
    }

    fn covers_repository(&self) -> bool {
        let files = self.run.files;
        let is_root = |path: &PathBuf| {
            files.resolve(path) == files.git_root(path).as_deref().unwrap_or(files.working_folder())
        };
        self.scope.reading == Paths::Everything && self.scope.paths.iter().all(is_root)
    }

    /// `check` lets the spec speak for its output, but the output is what gets deployed. Here it is read as `import`
    /// reads it, with no regard to the spec.
    fn harm_to_output(&self, start: &State, end: &State, output: &PathBuf) -> Result<Vec<Charge>, Error> {
        let paths = std::slice::from_ref(output);
        let request = Request { generated: GeneratedFiles::AsWritten, ..Request::deployed(paths, None) };
        let options = Options { platform: self.run.options.platform, ..Options::default() };
        let (before, after) =
            (self.survey(&start.draft, request, &options)?, self.survey(&end.draft, request, &options)?);
        let harms = comparison::to_reach(&before, &after);
        Ok(harms.into_iter().map(|harm| Charge::on_output(harm, output)).collect())
    }
}

fn outputs_of<'c>(candidates: impl Iterator<Item = &'c Candidate>) -> BTreeSet<PathBuf> {
    let output = |candidate: &Candidate| match &candidate.change {
        Change::Output(regeneration) => Some(regeneration.output.clone()),
        Change::Text(_) => None,
    };
    candidates.filter_map(output).collect()
}

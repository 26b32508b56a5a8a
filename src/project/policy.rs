//! Which warnings are shown, and which fail the run. This is the one place that honours `ignore`.

use std::path::Path;

use super::charts::findings::settle;
use super::comments::Comments;
use super::{Project, Run};
use crate::text::diagnostic::{self, BuildName};
use crate::text::yaml::LIMIT_EXCEEDED;
use crate::text::{Catalog, Diagnostic, Group, Problem, Rule, Severity, Span, nearest, quoted};

/// One word of `--deny`.
#[derive(Clone, Copy, Debug)]
pub enum Denial {
    Warnings,
    Group(Group),
    Rule(&'static Rule),
}

impl Denial {
    pub fn parse(word: &str, catalog: Catalog) -> Result<Self, String> {
        const ALL: &str = "warnings";
        if word.eq_ignore_ascii_case(ALL) {
            return Ok(Denial::Warnings);
        }
        if let Some(group) = Group::ALL.into_iter().find(|group| group.name().eq_ignore_ascii_case(word)) {
            return Ok(Denial::Group(group));
        }
        match nearest(word, Group::ALL.map(Group::name).into_iter().chain([ALL])) {
            Some(meant) => Err(format!("{} is no group of warnings; did you mean `{meant}`?", quoted(word))),
            None => catalog.find(word).map(Denial::Rule),
        }
    }

    fn covers(self, problem: &Problem) -> bool {
        match self {
            Denial::Warnings => true,
            Denial::Group(group) => problem.group() == Some(group),
            Denial::Rule(rule) => rule == problem.rule,
        }
    }
}

#[derive(Clone, Default)]
pub struct Policy {
    pub ignore: Vec<&'static Rule>,
    pub deny: Vec<Denial>,
}

impl Policy {
    pub fn shows(&self, problem: &Problem) -> bool {
        problem.is_error() || !self.ignore.contains(&problem.rule)
    }

    pub fn denies(&self, problem: &Problem) -> bool {
        problem.severity != Severity::Warning || self.deny.iter().any(|denial| denial.covers(problem))
    }
}

pub fn is_ignored_by_component(diagnostic: &Diagnostic) -> bool {
    diagnostic.context().ignored.iter().any(|rules| rules.contains(&diagnostic.problem.rule))
}

impl Run<'_> {
    /// The flags over the config, for the build or file at `path`.
    pub fn policy_at(&self, path: &Path) -> Policy {
        let (flags, config) = (&self.options.policy, self.config.at(self.files, path));
        let is_denied_by_name =
            |rule: &&Rule| flags.deny.iter().any(|denial| matches!(denial, Denial::Rule(own) if own == rule));
        let from_config = config.ignore.into_iter().filter(|rule| !is_denied_by_name(rule));
        Policy {
            ignore: from_config.chain(flags.ignore.iter().copied()).collect(),
            deny: if flags.deny.is_empty() { config.deny.unwrap_or_default() } else { flags.deny.clone() },
        }
    }

    /// The diagnostics to show, in the order of files and lines. [`Diagnostic::fails`] tells which stop the run.
    pub fn verdict(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        if self.sources.is_full() {
            let message = "the files to parse come to more than the limit of 4 GiB";
            return vec![LIMIT_EXCEEDED.says(message, "check fewer at a time").at(Span::default())];
        }
        diagnostic::arrange(self.unsilenced(diagnostics), &self.sources)
    }

    /// Whether the project has an error, or loses a protection and does not ignore that. It then gives no output.
    pub fn refuses(&self, project: &Project) -> bool {
        let lost = project.diagnostics.iter().filter(|one| one.problem.severity == Severity::Unprotected);
        let lost = Vec::from_iter(lost.cloned());
        project.has_errors() || self.unsilenced(lost).iter().any(|one| one.context().is_denied)
    }

    /// The config's own diagnostics, and those of `diagnostics` that no `ignore` covers.
    pub fn unsilenced(&self, diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut comments = Comments::new(self);
        let policy_of = |diagnostic: &Diagnostic| match diagnostic
            .context()
            .builds
            .first()
            .map(|build| -> &BuildName { build })
        {
            Some(build) => self.policy_at(&build.location),
            None => self.policy_at(Path::new(&self.sources.of(diagnostic.span).name)),
        };
        let mut is_shown = |one: &Diagnostic| {
            one.is_error()
                || !(is_ignored_by_component(one)
                    || !policy_of(one).shows(&one.problem)
                    || comments.silence(one))
        };
        // Finding the value behind a rendered field takes time, and shows another line that may have a comment.
        let mut shown = settle(self, diagnostics.into_iter().filter(&mut is_shown).collect());
        shown.retain(|one| one.context().rendered.is_none() || is_shown(one));
        for diagnostic in shown.iter_mut().filter(|one| !one.is_error()) {
            diagnostic.context_mut().is_denied = policy_of(diagnostic).denies(&diagnostic.problem);
            if diagnostic.problem.severity == Severity::Unprotected {
                diagnostic.problem.severity = Severity::Error;
            }
        }
        shown.splice(..0, self.config.diagnostics.iter().cloned());
        shown
    }
}

//! Reads, lowers and checks the members that one core has taken.
//!
//! Several Services are lowered, then all checked, then all written. The code for one of these passes fits the
//! processor's instruction cache, and that for all three does not.

use crate::ir::Gaps;
use crate::kube::{Field, FieldProblem, Size, Step, limit_problems};
use crate::platform::{self, PLATFORM_NEEDED, node_ports};
use crate::project::output::companions;
use crate::rules::collisions::Claim;
use crate::rules::service::{Definition, ServiceObject};
use crate::rules::{self, FIELD_DOES_NOT_APPLY, INVALID_LABEL, INVALID_NAME, PORTS_MISSING};
use crate::spec::lower::{Lowered, lower};
use crate::spec::{Environment, Member, ReadComponent, Spec};
use crate::text::{Diagnostic, Severity, limits};

/// A pass takes about this many bytes of Services: some 16 usual ones, or a single large one.
const PASS_BYTES: usize = 24 * 1024;

/// What the members gave, beside their Services.
pub struct Batch {
    pub claims: Vec<Claim>,
    pub diagnostics: Vec<Diagnostic>,
}

/// What reading and lowering found out about a Service, for when it is checked.
struct Notes {
    size: Size,
    gaps: Gaps,
    diagnostics: Vec<Diagnostic>,
    problems: Vec<FieldProblem>,
    lost: Vec<Vec<Step>>,
}

struct Passes<'p> {
    spec: &'p Spec,
    environment: &'p Environment<'p>,
    keeps_node_ports: bool,
    /// Empties the list that it is given.
    put: &'p mut dyn FnMut(&mut Vec<ServiceObject>),
    /// Lowered and not yet checked. `notes` has an item for each.
    objects: Vec<ServiceObject>,
    notes: Vec<Notes>,
    /// Not yet charged to the budget, which all cores share.
    bytes: usize,
    batch: Batch,
}

pub fn compile(
    spec: &Spec,
    environment: &Environment,
    members: &[Member],
    keeps_node_ports: bool,
    put: &mut dyn FnMut(&mut Vec<ServiceObject>),
) -> Batch {
    let batch = Batch { claims: Vec::with_capacity(members.len()), diagnostics: Vec::new() };
    let most = members.len().min(PASS_BYTES.div_ceil(size_of::<ServiceObject>()));
    let (objects, notes) = (Vec::with_capacity(most), Vec::with_capacity(most));
    let mut passes = Passes { spec, environment, keeps_node_ports, put, objects, notes, bytes: 0, batch };
    for member in members.iter().take_while(|_| !spec.budget.is_spent()) {
        let diagnostics = environment.read(member, |read| {
            if spec.budget.is_spent() {
                return false;
            }
            if read.pod.is_none() {
                passes.lower(read);
                return true;
            }
            // Each pod is checked alone: after one with errors, the others would only repeat them.
            passes.check_and_write();
            passes.lower(read);
            passes.check_and_write()
        });
        if passes.bytes + size_of_val(passes.objects.as_slice()) >= PASS_BYTES || !diagnostics.is_empty() {
            passes.check_and_write();
        }
        passes.batch.diagnostics.extend(diagnostics);
    }
    passes.check_and_write();
    passes.batch
}

impl Passes<'_> {
    fn lower(&mut self, read: ReadComponent) {
        let ReadComponent { component, pod, mut diagnostics, work } = read;
        let (gaps, environment) = (component.gaps, self.environment);
        let platforms = environment.platforms.of_component(&component);
        let Lowered { mut service, origins, diagnostics: refused, problems, lost } =
            lower(component, environment.platforms);
        if !self.keeps_node_ports {
            node_ports::close_unneeded(&origins.component, environment.platforms, &mut service);
        }
        let follows_from_platform = |diagnostic: &Diagnostic| {
            environment.platform_is_broken && *diagnostic.problem.rule == PLATFORM_NEEDED
        };
        diagnostics.extend(refused.into_iter().filter(|diagnostic| !follows_from_platform(diagnostic)));
        let size = Size::of(&service);
        // Most of what was read is in the Service, so the two are not added up.
        self.bytes += size.in_memory().max(work);
        if let Some(companions) = &origins.component.companions {
            self.bytes += rules::companions::bytes(&service, companions);
        }
        self.notes.push(Notes { size, gaps, diagnostics, problems, lost });
        // The first pod's Service stands for them all when `perPod` is checked against its StatefulSet.
        let per_pod = match pod {
            Some((per_pod, 0)) => Some(Box::new(per_pod.clone())),
            _ => None,
        };
        let definition = Definition::Component(origins);
        self.objects.push(ServiceObject { service, definition, platforms, per_pod });
    }

    /// Checks the lowered Services and hands them over. Gives whether they are free of errors and within the
    /// budget.
    fn check_and_write(&mut self) -> bool {
        if self.objects.is_empty() {
            return true;
        }
        let (budget, Batch { claims, diagnostics }) = (&self.spec.budget, &mut self.batch);
        budget.spend_bytes(std::mem::take(&mut self.bytes));
        if budget.is_spent() {
            return false;
        }
        let (first, mut dropped_bytes) = (diagnostics.len(), 0);
        for (object, notes) in self.objects.iter().zip(self.notes.drain(..)) {
            if !notes.gaps.name {
                claims.push(Claim::of(object));
            }
            dropped_bytes += check(object, notes, self.environment, diagnostics);
        }
        let found = &diagnostics[first..];
        budget.spend_bytes(dropped_bytes + size_of_val(found));
        (self.put)(&mut self.objects);
        !found.iter().any(Diagnostic::is_error)
    }
}

/// Adds to `diagnostics`. Gives the bytes of the problems that were dropped at their limit, which cost work too.
fn check(
    object: &ServiceObject,
    notes: Notes,
    environment: &Environment,
    diagnostics: &mut Vec<Diagnostic>,
) -> usize {
    let Notes { size, gaps, diagnostics: earlier, mut problems, lost } = notes;
    let mut checked = rules::check_object(object, &size, &environment.cluster);
    for found in
        checked.iter_mut().filter(|found| !found.problem.is_error() && platform::is_lost_protection(found))
    {
        found.problem.severity = Severity::Unprotected;
    }
    if checked.len() > limits::PROBLEMS_PER_SERVICE {
        checked.sort_by_key(|found| found.problem.severity == Severity::Warning);
    }
    let dropped_bytes = checked.get(limits::PROBLEMS_PER_SERVICE..).map_or(0, size_of_val);
    limit_problems(&mut checked);
    let is_whole = !gaps.any && problems.is_empty() && !earlier.iter().any(Diagnostic::is_error);
    let has_bad_name = checked
        .iter()
        .any(|found| *found.problem.rule == INVALID_NAME && found.field.is(&Field::metadata("name")));
    problems.extend(checked.into_iter().filter(|found| {
        let repeats_name = has_bad_name
            && *found.problem.rule == INVALID_LABEL
            && object.locate(&found.field) == object.name_span();
        (is_whole || found.problem.is_error())
            && !repeats_name
            && !follows_from(gaps, found)
            && !lost.iter().any(|lost| found.field.steps.starts_with(lost))
    }));
    diagnostics.extend(earlier.into_iter().map(|diagnostic| object.report(diagnostic)));
    diagnostics.extend(problems.into_iter().map(|found| object.explain(found)));
    if let Some(component) = object.component()
        && (component.companions.is_some() || component.scraped_port.is_some())
    {
        let patched = companions::check_patches(object, component, environment.cluster.version);
        let found = rules::companions::check(object, component).into_iter().chain(patched);
        diagnostics.extend(found.filter(|one| is_whole || one.is_error()).map(|one| object.report(one)));
    }
    dropped_bytes
}

/// Whether a problem only follows from a key that could not be read.
fn follows_from(gaps: Gaps, found: &FieldProblem) -> bool {
    let rule = found.problem.rule;
    (*rule == PORTS_MISSING && (gaps.ports || gaps.exposure))
        || (*rule == INVALID_NAME && gaps.name && found.field.is(&Field::metadata("name")))
        || (gaps.exposure && *rule == FIELD_DOES_NOT_APPLY)
}

//! The rules. Each sees a Service and reports a field, so one set serves specs and manifests.

mod addresses;
mod annotations;
pub mod collisions;
pub mod companions;
pub mod holdings;

mod metadata;

mod node_ports;

mod port_names;
mod ports;

pub mod route_annotations;
mod second_apply;
pub mod service;
mod size;
mod source_ranges;
mod traffic;

pub use metadata::{INVALID_LABEL, INVALID_NAME};
pub use ports::PORTS_MISSING;
pub use source_ranges::PUBLIC_DATASTORE;
pub use traffic::FIELD_DOES_NOT_APPLY;

use crate::ir::Scheme;
use crate::kube::{ClusterSettings, Field, FieldProblem, Service, Size, limit_problems};
use crate::platform::reach::{Exposed, Known};
use crate::platform::{Controllers, Platforms};
use crate::text::{Help, Problem, Rule, quoted};
use service::ServiceObject;

/// The rules on what goes wrong only without `--server-side`.
pub static OF_CLIENT_SIDE_APPLY: [&Rule; 2] = [&ports::PORT_SHARED_BY_PROTOCOLS, &size::TOO_LARGE_TO_APPLY];

pub static RULES: crate::text::RuleLists = &[
    addresses::RULES,
    annotations::RULES,
    collisions::RULES,
    collisions::companions::RULES,
    node_ports::RULES,
    port_names::RULES,
    ports::RULES,
    second_apply::RULES,
    size::RULES,
    source_ranges::RULES,
    traffic::RULES,
];

/// One Service under the rules.
struct Review<'a> {
    service: &'a Service,
    cluster: &'a ClusterSettings,
    problems: Vec<FieldProblem>,
}

impl Review<'_> {
    #[cold]
    fn report(&mut self, field: Field, problem: Problem) {
        self.problems.push(problem.on(field));
    }

    /// Checks a field that takes one of a few words.
    fn one_of(&mut self, rule: &'static Rule, field: impl FnOnce() -> Field, value: &str, choices: &[&str]) {
        if !choices.contains(&value) {
            let field = field();
            let message = format!("`{}` does not take {}", field.spelling, quoted(value));
            self.report(field, rule.says(message, Help::word(value, choices.iter().copied())));
        }
    }
}

/// What the API server checks of any Service, new or changed.
pub fn validate(service: &Service, cluster: &ClusterSettings) -> Vec<FieldProblem> {
    let mut review = Review { service, cluster, problems: Vec::new() };
    metadata::check(&mut review);
    ports::check(&mut review);
    node_ports::check(&mut review);
    addresses::check(&mut review);
    traffic::check(&mut review);
    source_ranges::check(&mut review);
    review.problems
}

/// What can be said of a new Service on its own, up to the limit on problems.
pub fn check(service: &Service, cluster: &ClusterSettings, platforms: Platforms) -> Vec<FieldProblem> {
    let mut problems = check_all(service, &Size::of(service), cluster, platforms, None);
    limit_problems(&mut problems);
    problems
}

/// Like [`check`] with no limit, for a caller that keeps count of the work. It also goes by the scheme that the
/// object's component states.
pub fn check_object(object: &ServiceObject, size: &Size, cluster: &ClusterSettings) -> Vec<FieldProblem> {
    let mut problems = check_all(&object.service, size, cluster, object.platforms, object.stated_scheme());
    // `scrape` says better than a name which port has the metrics.
    if object.component().is_some_and(|component| component.scraped_port.is_some()) {
        problems.retain(|found| *found.problem.rule != source_ranges::SCRAPED_PORT_PUBLIC);
    }
    problems
}

fn check_all(
    service: &Service,
    size: &Size,
    cluster: &ClusterSettings,
    platforms: Platforms,
    scheme: Option<Scheme>,
) -> Vec<FieldProblem> {
    let mut review = Review { service, cluster, problems: Vec::new() };
    if !size::check(&mut review, size) {
        return review.problems;
    }
    review.problems.extend(validate(service, cluster));
    metadata::check_creation(&mut review);
    node_ports::check_allocation(&mut review);
    addresses::check_allocation(&mut review);
    second_apply::check(&mut review);
    port_names::check(&mut review);
    traffic::check_external_name(&mut review);
    let controllers = Controllers::of(service, platforms.balancer);
    annotations::check(&mut review, &controllers, platforms);
    if controllers.build_for(service) {
        source_ranges::check_exposure(
            &mut review,
            &Exposed::of(service, Known { scheme, ..Known::platform(platforms.balancer) }),
        );
    }
    review.problems
}

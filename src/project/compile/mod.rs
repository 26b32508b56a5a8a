//! From a spec to checked Services: resolve each environment, then read, lower and check each component.

mod batch;
mod only;
mod plan;
mod sink;

pub use only::Only;
pub use plan::{Choice, ENVIRONMENT_ANNOTATION, Plan};
pub use sink::Keep;

use foldhash::HashSet;

use crate::deploy::build::SpecFacts;
use crate::deploy::object::{Body, Object};
use crate::kube::{ClusterFlags, ClusterSettings};
use crate::parallel;
use crate::platform::Platform;
use crate::rules::collisions::Claim;

use crate::spec::{Environment, Member, Overrides, Spec};
use crate::text::yaml::{Entry, LIMIT_EXCEEDED};
use crate::text::{Catalog, Diagnostic, Span, limits};
use batch::Batch;
use sink::Sink;

#[derive(Default)]
pub struct Settings {
    pub overrides: Overrides,
    pub cluster: ClusterFlags,
    /// What the cluster already has.
    pub live: Vec<Claim>,
    pub catalog: Catalog,
    pub only: Only,
    /// Leaves every load balancer its node ports and writes routes for no controller. Generated files without a
    /// checksum have that form, so this shows whether one is unedited.
    pub is_first_release: bool,
}

/// One spec in one environment.
#[derive(Default)]
pub struct Compiled {
    pub environment: Option<String>,
    pub cluster: ClusterSettings,
    pub objects: Vec<Object>,
    pub facts: SpecFacts,
    pub text: Vec<String>,
    pub claims: Vec<Vec<Claim>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// The environments share the spec's budget, so they are compiled in turn, and no further once it is spent.
pub fn builds(
    plan: &Plan,
    keep: Keep,
    settings: &Settings,
    configured: &ClusterFlags,
    presumed: Option<&'static Platform>,
) -> Vec<Compiled> {
    let mut builds = Vec::new();
    let (mut known_errors, mut repeats) = (HashSet::default(), 0);
    for &entry in plan.environments.iter().take_while(|_| !plan.spec.budget.is_spent()) {
        if repeats > limits::REPEATED_ERRORS {
            builds.push(not_compiled(entry));
            break;
        }
        let build = environment(plan.spec, entry, keep, settings, configured);
        let errors = build.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
        let places: HashSet<Span> = errors.map(|error| error.span).collect();
        repeats += places.intersection(&known_errors).count();
        known_errors.extend(places);
        builds.push(build);
    }
    for object in builds.iter_mut().flat_map(|build| &mut build.objects) {
        if let Body::Service(object) = &mut object.body {
            object.platforms = object.platforms.presuming(presumed, &object.service);
        }
    }
    builds
}

/// `entry` is the environment's, in the spec's `environments`. `configured` fills in what the spec leaves open.
pub fn environment(
    spec: &Spec,
    entry: Option<&Entry>,
    keep: Keep,
    settings: &Settings,
    configured: &ClusterFlags,
) -> Compiled {
    let (mut environment, mut diagnostics) = spec.resolve(entry, &settings.overrides, settings.catalog);
    environment.cluster =
        settings.cluster.or(&environment.stated_cluster).or(configured).over(ClusterSettings::default());
    if settings.is_first_release {
        environment.forget_controllers();
    }
    let spent = spec.budget.spent();
    let mut batches = all_members(spec, &environment, keep, settings);
    if !settings.is_first_release && !spec.budget.is_spent() {
        let claims = batches.iter().flat_map(|(batch, _)| &batch.claims);
        let shares_hosts = environment.share_hosts(claims.filter_map(Claim::with_companions));
        let after_first = spec.budget.spent();
        spec.budget.go_back_to(spent);
        // A part of a spec must not shut the pods of the rest.
        let of_policies = environment.plan_policies(settings.only.keeps_all());
        if spec.budget.is_spent() || !(shares_hosts || of_policies.is_some()) {
            if of_policies.is_none() {
                spec.budget.go_back_to(after_first);
            }
        } else {
            spec.budget.go_back_to(spent);
            diagnostics.extend(of_policies.into_iter().flatten());
            batches.clear();
            batches = all_members(spec, &environment, keep, settings);
        }
    }
    let mut compiled = Compiled {
        environment: entry.map(|entry| entry.key.to_string()),
        cluster: environment.cluster.clone(),
        diagnostics,
        ..Compiled::default()
    };
    if spec.budget.is_spent() {
        // Which components got their turn is down to chance, so nothing else is reported.
        return Compiled { diagnostics: vec![over_budget(spec, environment.span)], ..compiled };
    }
    compiled.facts = SpecFacts {
        gateways: environment.gateways().cloned().collect(),
        included: spec.included.to_vec(),
        platform: environment.platforms.balancer.map(|platform| platform.name),
        version: environment.stated_cluster.version,
    };
    compiled.objects.reserve_exact(batches.iter().map(|(_, sink)| sink.objects.len()).sum());
    for (batch, sink) in batches {
        compiled.objects.extend(sink.objects);
        compiled.text.extend(sink.full_pieces);
        compiled.text.push(sink.text);
        compiled.claims.push(batch.claims);
        compiled.diagnostics.extend(batch.diagnostics.into_iter().chain(sink.diagnostics));
    }
    compiled
}

fn all_members(
    spec: &Spec,
    environment: &Environment,
    keep: Keep,
    settings: &Settings,
) -> Vec<(Batch, Sink)> {
    let members = environment.members();
    spec.budget.spend_services(members.len().max(1));
    let compile = |members: &[Member], keep| {
        parallel::batches(members, |members| {
            let mut sink = Sink::new(keep, members.len());
            let put = &mut |services: &mut _| sink.put(services);
            (batch::compile(spec, environment, members, settings.is_first_release, put), sink)
        })
    };
    let (wanted, others) = settings.only.split(members);
    let mut batches = compile(&wanted, keep);
    if !others.is_empty() {
        batches.extend(compile(&others, Keep::Nothing));
    }
    batches
}

/// Stands for the environment of `entry` and those after it.
fn not_compiled(entry: Option<&Entry>) -> Compiled {
    let message = format!(
        "errors repeat in other environments more than the limit of {} times, so this one and the rest are not checked",
        limits::REPEATED_ERRORS
    );
    let problem = LIMIT_EXCEEDED.says(message, "mend the other errors, or choose one environment with `-e`");
    Compiled {
        environment: entry.map(|entry| entry.key.to_string()),
        diagnostics: vec![problem.at(entry.map(|entry| entry.key_span).unwrap_or_default())],
        ..Compiled::default()
    }
}

fn over_budget(spec: &Spec, span: Span) -> Diagnostic {
    let limit = if spec.budget.too_many_services() {
        format!("{} Services", limits::SERVICES)
    } else {
        format!("{} of Services and template work", limits::mebibytes(limits::WORK_BYTES))
    };
    let help = "split it, or choose one environment with `-e`";
    LIMIT_EXCEEDED.says(format!("the spec gives more than the limit of {limit}"), help).at(span)
}

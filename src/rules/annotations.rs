//! Annotations against the table of known keys, then against each controller's traps.

use super::Review;
use crate::ir::Scheme;
use crate::kube::{Field, FieldProblem, SOURCE_RANGES_ANNOTATION, Service, ServiceView};
use crate::platform::annotations::{self, Known};
use crate::platform::{
    self, ANNOTATION_NO_EFFECT, ANNOTATION_VALUE, Controllers, Inspection, PLATFORM_CANNOT, Platform,
    Platforms, add_ons, short,
};
use crate::text::{Help, Remedy, Severity, declare_rules, quoted};

declare_rules! {
    /// An annotation key looks like a misspelling of a known one.
    ///
    /// A controller silently ignores a key that it does not know, so the setting has no effect. Use the key
    /// that the help names. A key that resembles no known one is not reported. On a route, a misspelt allow list
    /// or login counts as `exposed`.
    pub(super) ANNOTATION_MISSPELT = Advice("annotation-misspelt");

    /// An annotation is deprecated.
    ///
    /// It may still work, or its controller may already ignore it. Replace it with the key or field that the
    /// help names.
    ANNOTATION_DEPRECATED = Advice("annotation-deprecated");

    /// The controller that takes this Service or route does not read the annotation.
    ///
    /// The key belongs to another platform, or to another controller on the same one, so it has no effect. Use
    /// this controller's own key. In a spec, write a key such as `expose` or `idleTimeout` in its place, and
    /// `render` picks the annotation.
    pub(super) ANNOTATION_NOT_READ = Advice("annotation-not-read");
}

pub fn check(review: &mut Review, controllers: &Controllers, platforms: Platforms) {
    let service = review.service;
    let named = if controllers.certain { controllers.only() } else { None };
    let has_balancer = controllers.build_for(service);
    for (key, value) in service.annotations() {
        let Some(known) = annotations::lookup(key) else {
            check_spelling(review, key);
            continue;
        };
        if key == SOURCE_RANGES_ANNOTATION && !service.is_load_balancer() {
            // The API server refuses this, which another rule says.
            continue;
        }
        if !has_balancer && !known.rows.iter().any(|row| row.any_type) {
            let message =
                format!("{} has no effect on a Service of type {}", short(key), service.service_type());
            let problem = ANNOTATION_NO_EFFECT
                .says(message, "remove it, unless the Service is meant to be a load balancer");
            review.report(Field::annotation(key).key(), problem);
        } else if let Some(problem) = not_read(service, key, known, named, platforms) {
            review.problems.push(problem);
        } else {
            check_known(review, key, value, known, named);
        }
    }
    let first = review.problems.len();
    let mut inspection = Inspection {
        service,
        certain: controllers.certain,
        has_other_platforms: controllers.platforms.len() > 1,
        problems: &mut review.problems,
    };
    if !service.annotations().is_empty() {
        add_ons::inspect(&mut inspection);
    }
    if has_balancer && !service.ports().is_empty() {
        for platform in &controllers.platforms {
            (platform.inspect)(&mut inspection);
        }
    }
    // A spec that names its platform is held to what that can do. On a manifest, an error would say that the API
    // server refuses it.
    if platforms.stated().is_some() {
        for found in
            review.problems[first..].iter_mut().filter(|found| *found.problem.rule == PLATFORM_CANNOT)
        {
            found.problem.severity = Severity::Error;
        }
    }
}

fn check_spelling(review: &mut Review, key: &str) {
    if let Some(annotations::NearMiss { meant, is_certain }) = annotations::near_miss(key) {
        let help = Help::new(
            format!("did you mean `{meant}`?"),
            Remedy::respell(key, &meant).certain_if(is_certain),
        );
        let problem = ANNOTATION_MISSPELT.says(format!("no controller reads {}", quoted(key)), help);
        review.report(Field::annotation(key).key(), problem);
    }
}

/// The problem of a key that the controller of this Service does not read.
fn not_read(
    service: &Service,
    key: &str,
    known: &Known,
    named: Option<&Platform>,
    platforms: Platforms,
) -> Option<FieldProblem> {
    let says = |message: String, help: String| {
        ANNOTATION_NOT_READ.says(message, help).on(Field::annotation(key).key())
    };
    if let Some(reader) = platforms.lack_reader_of(known) {
        let message = format!("a cluster without {reader} does not read {}", short(key));
        return Some(says(message, format!("add `{reader}` to the top-level `platform`, or remove the key")));
    }
    if known.is_read_beside_any() {
        return None;
    }
    let readers: Vec<&Platform> =
        platform::ALL.into_iter().filter(|platform| (platform.reads)(platform, known)).collect();
    let controller = match (named, service.class()) {
        _ if readers.is_empty() => return None,
        (Some(platform), _) if !readers.contains(&platform) => platform.name.to_owned(),
        (None, Some(class))
            if !known.rows[0].any_type && !readers.iter().any(|platform| platform.custom_class) =>
        {
            format!("the controller of class {}", quoted(class))
        }
        _ => return None,
    };
    let message = format!("{controller} does not read {}", short(key));
    let scheme = named.and_then(|platform| (platform.scheme)(service));
    let successor =
        readers.iter().find(|reader| named.is_some_and(|platform| platform.yields_to.contains(&reader.name)));
    // Just removing a key that was meant to keep clients out would hide that they get in.
    Some(if known.rows[0].sets_scheme {
        let outcome = if scheme == Some(Scheme::Public) { ", and the load balancer is public" } else { "" };
        let instead = named.map_or("use that controller's own setting", |platform| platform.make_private);
        says(
            format!("{message}{outcome}"),
            format!("for a private load balancer, {instead}; only then remove this key"),
        )
        .in_a_spec("state the scheme with `expose` in its place")
    } else if known.rows[0].filters {
        says(
            message,
            "it keeps nobody out here; list who may connect in `spec.loadBalancerSourceRanges`".into(),
        )
        .in_a_spec("it keeps nobody out here; list who may connect in `allow`")
    } else if let Some((name, [class, ..])) = successor.map(|reader| (reader.name, reader.classes)) {
        says(message, format!("it is for {name}: select that with the class `{class}`, or remove the key"))
            .in_a_spec(format!("use `platform: {name}`, or remove the key"))
    } else {
        let names: Vec<&str> = readers.iter().map(|platform| platform.name).collect();
        says(message, format!("remove it: it is for {}", names.join(", ")))
    })
}

fn check_known(review: &mut Review, key: &str, value: &str, known: &Known, named: Option<&Platform>) {
    let service = review.service;
    // Where the controller is not known, only what all its readers would object to counts.
    let rows = known.rows_for(named);
    // Without a class another of its readers may take the Service, and still need the key to keep it private.
    let judges = if rows[0].sets_scheme && service.class().is_none() { &known.rows } else { rows };
    if let Some(successor) = rows[0].successor
        && judges.iter().all(|row| row.successor.is_some())
    {
        let help = if successor == "none" {
            "remove it: it has no effect".into()
        } else {
            format!("use `{successor}`")
        };
        let problem = ANNOTATION_DEPRECATED.says(format!("{} is deprecated", quoted(key)), help);
        review.report(Field::annotation(key).key(), problem);
    }
    if let Some(port) = known.port_in(key).filter(|port| service.port(port).is_none()) {
        let problem = ANNOTATION_NO_EFFECT.says(
            format!("{} is for port {port}, which the Service does not have", short(key)),
            "put a port of the Service in the key",
        );
        review.report(Field::annotation(key).key(), problem);
    }
    if key != SOURCE_RANGES_ANNOTATION && !rows.iter().any(|row| row.kind.accepts(value)) {
        let advice = rows[rows.len() - 1].kind.advice(value);
        let problem =
            ANNOTATION_VALUE.says(format!("{} does not take {}", short(key), quoted(value)), advice);
        review.report(Field::annotation(key), problem);
    }
}

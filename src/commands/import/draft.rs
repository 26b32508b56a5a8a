//! The spec for one cluster, before what its components share is moved into `defaults`.

use foldhash::HashMap;
use indexmap::IndexMap;
use serde_json::Value;

use super::trial::{Trial, canonical};
use super::{Component, Input, defaults, insert_map, lost, monitoring, one_or_list, proposals};
use crate::kube::{ClusterFlags, Service, ServiceView, dump};
use crate::parallel;
use crate::platform::annotations::{SERVING_CERTIFICATE, is_written_back};
use crate::platform::{Controllers, OPENSHIFT, Platform};
use crate::rules::service::ServiceObject;
use crate::spec::keys::{self, Key};
use crate::text::Diagnostic;

#[derive(Clone)]
pub struct Draft<'i> {
    pub input: &'i Input<'i>,
    /// The top-level keys but `defaults` and `components`.
    pub head: Component,
    /// The input's, in canonical form.
    pub services: Vec<Service>,
    /// One for each Service, with its `name`.
    pub components: Vec<Component>,
    /// The other objects that the components give.
    pub companions: Vec<Value>,
}

/// Without what the cluster added, if it comes from one.
fn as_written(service: &Service) -> Service {
    let metadata = &service.metadata;
    let is_stored = service.is_dump() || metadata.uid.is_some() || metadata.resource_version.is_some();
    canonical(if is_stored { dump::as_written(service, is_written_back) } else { service.clone() })
}

impl<'i> Draft<'i> {
    pub fn of(input: &'i Input, flags: &ClusterFlags) -> Result<Self, Vec<Diagnostic>> {
        let services = parallel::each(&input.services, |object| as_written(&object.service));
        let objects = Vec::from_iter(input.services.iter().copied().zip(&services));
        let attempt = |balancer: Option<&'static Platform>, is_openshift: bool| {
            let mut names = Vec::from_iter(balancer.map(|platform| Value::from(platform.name)));
            if is_openshift {
                names.push(OPENSHIFT.into());
            }
            let mut head = Component::from_iter(one_or_list(names).map(|names| ("platform".into(), names)));
            insert_map(&mut head, "cluster", cluster_key(flags));
            let with_monitoring = monitoring::with_monitoring(&head, input);
            let components = parallel::each(&objects, |&(object, service)| {
                let (sure, guesses) = proposals::of(service, &controllers(object, service), balancer)?;
                Trial { head: &with_monitoring }.component(service, sure, &guesses)
            });
            (head, components)
        };
        let balancer = usual_platform(&objects);
        let is_openshift = services.iter().any(|service| service.annotation(SERVING_CERTIFICATE).is_some());
        let (mut head, mut components) = attempt(balancer, is_openshift);
        // A platform that the user has named stays, for the load balancers that are added later.
        let is_named =
            balancer.is_some() && input.services.iter().any(|object| object.platforms.balancer == balancer);
        let is_wanted = is_named || components.iter().flatten().any(proposals::needs_platform);
        if head.contains_key("platform") && (!is_wanted || components.iter().any(Option::is_none)) {
            (head, components) = attempt(None, false);
        }
        let failed = objects.iter().zip(&components).filter(|(_, component)| component.is_none());
        let failures = Vec::from_iter(failed.map(|((object, service), _)| {
            lost(object, if service.name().is_empty() { "it has no name" } else { "no spec renders to it" })
        }));
        if !failures.is_empty() {
            return Err(failures);
        }
        let components = components.into_iter().flatten().collect();
        Ok(Self { input, head, services, components, companions: Vec::new() })
    }

    /// A protection that does nothing in the input does nothing in the spec either, which renders only if it ignores
    /// that. Gives a sentence for each.
    pub fn ignore_lost_protections(&mut self) -> Vec<String> {
        let found = parallel::each(&self.components, |component| {
            Trial { head: &self.head }.render(component).unprotected
        });
        let mut notes = Vec::new();
        for ((service, component), lost) in self.services.iter().zip(&mut self.components).zip(found) {
            let lost: IndexMap<_, _> =
                lost.into_iter().map(|one| (one.problem.rule.code, one.problem.message)).collect();
            notes.extend(
                lost.iter().map(|(code, message)| format!("{} ignores `{code}`: {message}", service.id())),
            );
            let codes = one_or_list(lost.into_keys().map(Value::from).collect());
            component.extend(codes.map(|codes| (Key::Ignore.name().to_owned(), codes)));
        }
        notes
    }

    /// The key of each component: its `word`, or where several have that, the Service's name and namespace.
    pub fn keys<'s>(&'s self, word: impl Fn(&'s Service) -> &'s str) -> Vec<String> {
        let mut uses = HashMap::<&str, usize>::default();
        self.services.iter().for_each(|service| *uses.entry(word(service)).or_default() += 1);
        let key = |service: &'s Service| {
            if uses[word(service)] == 1 {
                word(service).to_owned()
            } else if service.namespace().is_empty() {
                service.name().to_owned()
            } else {
                // No name has a dot, so this key is taken by no other.
                format!("{}.{}", service.name(), service.namespace())
            }
        };
        self.services.iter().map(key).collect()
    }

    /// Gives each `split` the keys of its components, in place of the names of their Services.
    fn name_splits(&self, keys: &[String], components: &mut [Component]) {
        let by_id: HashMap<_, _> =
            self.services.iter().map(|service| (service.namespace(), service.name())).zip(keys).collect();
        for (service, component) in self.services.iter().zip(components) {
            let items = match component.get_mut(Key::Route.name()) {
                Some(Value::Array(items)) => items.as_mut_slice(),
                route => route.map(std::slice::from_mut).unwrap_or_default(),
            };
            let key = |name: &String| {
                by_id.get(&(service.namespace(), name.as_str())).map_or(name.clone(), |&key| key.clone())
            };
            for split in items.iter_mut().filter_map(|item| item.get_mut("split")) {
                *split = split
                    .as_object()
                    .into_iter()
                    .flatten()
                    .map(|(name, weight)| (key(name), weight.clone()))
                    .collect();
            }
        }
    }

    /// The spec for this cluster alone.
    pub fn top_level(&self, keys: Vec<String>) -> Component {
        let (mut top_level, mut components) = (self.head.clone(), self.components.clone());
        insert_map(&mut top_level, "defaults", defaults::hoist(&self.services, &mut components));
        self.name_splits(&keys, &mut components);
        let keyed = keys.into_iter().zip(components).map(|(key, mut component)| {
            if component[Key::Name.name()] == key {
                component.shift_remove(Key::Name.name());
            }
            (key, Value::Object(component))
        });
        top_level.insert("components".into(), keyed.collect());
        top_level
    }
}

/// What the command line said of the cluster goes into the spec, which may not be valid without it.
fn cluster_key(flags: &ClusterFlags) -> Component {
    let text = flags.as_text();
    let given = keys::CLUSTER.into_iter().zip([text.version, text.node_ports, text.service_cidrs]);
    given.filter_map(|(key, value)| Some((key.to_owned(), value?.into()))).collect()
}

/// By what the Service shows, or else by `--platform` or the config.
fn controllers(object: &ServiceObject, service: &Service) -> Controllers {
    Controllers::of(service, object.platforms.balancer)
}

/// The platform that most load balancers point to, with those last that take a Service only by its class. There is
/// none if a load balancer may belong to several.
fn usual_platform(objects: &[(&ServiceObject, &Service)]) -> Option<&'static Platform> {
    let mut counts = IndexMap::<&str, (&'static Platform, usize)>::new();
    for (object, service) in objects.iter().filter(|(_, service)| service.is_load_balancer()) {
        match controllers(object, service).platforms[..] {
            [] => {}
            [platform] => counts.entry(platform.name).or_insert((platform, 0)).1 += 1,
            _ => return None,
        }
    }
    counts
        .into_values()
        .rev()
        .max_by_key(|(platform, count)| (!platform.needs_class, *count))
        .map(|(platform, _)| platform)
}

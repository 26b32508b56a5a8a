//! Turns Ingresses, HTTPRoutes, ServiceMonitors and EndpointSlices into keys, where those serve the same.

mod compare;
mod gateways;
mod monitors;
mod nginx;
mod requests;
mod routes;

use foldhash::{HashMap, HashSet};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

pub use compare::{changes, difference};

use super::draft::Draft;
use super::monitoring::with_monitoring;
use super::trial::{Rendered, Trial};
use super::{Component, Input, as_literal, one_or_list};
use crate::kube::kinds::{ENDPOINT_SLICE, HTTP_ROUTE, INGRESS, Manifest, SERVICE_MONITOR};
use crate::kube::{self, Service, ServiceView};
use crate::spec::keys::Key;
use requests::Served;
use routes::{Route, Wanted};

const SERVICE_LABEL: &str = "kubernetes.io/service-name";
const MANAGER_LABEL: &str = "endpointslice.kubernetes.io/managed-by";

/// Why an object is left alone.
type Reason = String;

/// Whether `object` is of a kind that a key can give. The slices that Kubernetes keeps for a selector are not.
pub fn is_candidate(object: &Manifest) -> bool {
    let manager = object.root.text_at(&["metadata", "labels", MANAGER_LABEL]);
    [&INGRESS, &HTTP_ROUTE, &SERVICE_MONITOR, &ENDPOINT_SLICE].into_iter().any(|kind| object.is(kind))
        && !manager.is_some_and(|manager| manager.ends_with("-controller.k8s.io"))
}

fn place(environment: Option<&str>) -> String {
    environment.map_or(String::new(), |name| format!(" in {name}"))
}

pub fn sentence(object: &Manifest, environment: Option<&str>, reason: &str) -> String {
    let place = place(environment);
    format!(
        "left {} {} alone{place}: {reason}",
        object.kind.name,
        kube::id(object.namespace(), object.name())
    )
}

pub fn leave_all(drafts: &[Draft]) -> Vec<String> {
    let reason = "the keys for these objects do not give them all together";
    let of_input = |input: &Input| {
        Vec::from_iter(input.others.iter().map(|object| sentence(object, input.environment, reason)))
    };
    drafts.iter().flat_map(|draft| of_input(draft.input)).collect()
}

/// Adds the keys to the drafts. Gives a sentence for each object that is left alone, or keeps annotations.
pub fn adopt(drafts: &mut [Draft]) -> Vec<String> {
    let (mut left_alone, mut routes) = (Vec::new(), Vec::new());
    for draft in drafts.iter_mut() {
        let input = draft.input;
        let mut adoption = Adoption::of(draft);
        let mut slices = IndexMap::<_, Vec<&Manifest>>::new();
        let mut leave =
            |object: &Manifest, reason: &str| left_alone.push(sentence(object, input.environment, reason));
        for &object in &input.others {
            if object.is(&ENDPOINT_SLICE) {
                let name = object.root.text_at(&["metadata", "labels", SERVICE_LABEL]).unwrap_or_default();
                slices.entry((object.namespace(), name)).or_default().push(object);
            } else if object.is(&SERVICE_MONITOR)
                && let Err(reason) = adoption.monitor(object)
            {
                leave(object, &reason);
            }
        }
        for ((namespace, name), slices) in slices {
            if let Err(reason) = adoption.slices(namespace, name, &slices) {
                slices.iter().for_each(|slice| leave(slice, &reason));
            }
        }
        left_alone.extend(adoption.all_routes(input));
        routes.push(adoption.routes);
    }
    gateways::add_with_routes(drafts, &routes);
    left_alone
}

struct Adoption<'a, 'i> {
    draft: &'a mut Draft<'i>,
    /// The draft's, with `monitoring`.
    head: Component,
    /// The position of each Service, by `namespace/name`.
    positions: HashMap<String, usize>,
    /// Those that were tried with success. They are written once their gateways have names.
    routes: Vec<Route>,
    /// Each gateway, host and path that a route has, as text.
    taken: HashSet<String>,
    /// The Services that gain annotations with their routes, by their positions.
    changed: IndexMap<usize, Service>,
}

impl<'a, 'i> Adoption<'a, 'i> {
    fn of(draft: &'a mut Draft<'i>) -> Self {
        let positions = draft.services.iter().map(ServiceView::id).zip(0..).collect();
        let head = if draft.input.others.is_empty() {
            Component::new()
        } else {
            with_monitoring(&draft.head, draft.input)
        };
        Self {
            draft,
            head,
            positions,
            routes: Vec::new(),
            taken: HashSet::default(),
            changed: IndexMap::new(),
        }
    }

    fn position(&self, namespace: &str, name: &str) -> Result<usize, Reason> {
        let id = kube::id(namespace, name);
        self.positions
            .get(&id)
            .copied()
            .ok_or_else(|| format!("the Service `{id}` is not among those imported"))
    }

    /// Whether `component` gives the Service at `position` and the `wanted` objects. It may give others too.
    fn try_out(
        &self,
        head: &Component,
        position: usize,
        component: &Component,
        wanted: &[Value],
    ) -> Result<(), Reason> {
        let Rendered { services, companions: mut given, errors, .. } = Trial { head }.render(component);
        if let Some(error) = errors.first() {
            return Err(error.problem.message.clone());
        }
        if services.first() != Some(&self.draft.services[position]) {
            return Err("its key would change the Service".into());
        }
        given.retain(|object| object["kind"] == wanted[0]["kind"]);
        compare::difference(&given, wanted).map_or(Ok(()), Err)
    }

    fn all_routes(&mut self, input: &Input) -> Vec<String> {
        let with_numbers = |object: &&Manifest| {
            let mut written = compare::as_written(object);
            let service =
                |name: &str| Some(&self.draft.services[self.position(object.namespace(), name).ok()?]);
            compare::number_ports(&mut written, service);
            written
        };
        let objects = Vec::from_iter(input.others.iter().map(with_numbers));
        let (all, mut notes) = requests::read(&objects);
        let leave =
            |position: usize, reason: &str| sentence(input.others[position], input.environment, reason);
        notes.iter_mut().for_each(|(position, reason)| *reason = leave(*position, reason));
        let is_plain_path =
            |served: &&Served| served.keys.contains_key("path") && !served.keys.contains_key("rewrite");
        let with_plain_paths = HashSet::from_iter(
            all.iter().filter(is_plain_path).map(|served| (&served.gateway, &served.host)),
        );
        let mut counts = HashMap::<usize, usize>::default();
        all.iter().for_each(|served| *counts.entry(served.origins[0]).or_default() += 1);
        for served in all.chunk_by(|one, other| one.origins[0] == other.origins[0]) {
            let origins =
                IndexSet::<usize>::from_iter(served.iter().flat_map(|served| served.origins.iter().copied()));
            let widens_others = |one: &Served| {
                one.controller() == Some("nginx")
                    && one.keys.contains_key("rewrite")
                    && with_plain_paths.contains(&(&one.gateway, &one.host))
            };
            let before = self.routes.len();
            let outcome = if served.iter().any(widens_others) {
                Err("its rewrite makes regular expressions of the other paths of its host".into())
            } else if origins.iter().skip(1).any(|origin| counts.contains_key(origin)) {
                Err("another Ingress serves a part of its requests, and more".into())
            } else {
                self.route(Wanted {
                    objects: origins.iter().map(|&origin| objects[origin].clone()).collect(),
                    served,
                })
            };
            if let Err(reason) = outcome {
                notes.extend(origins.iter().map(|&origin| (origin, leave(origin, &reason))));
            }
            let kept = IndexSet::<&str>::from_iter(
                self.routes[before..].iter().flat_map(Route::ingress_annotations),
            );
            let (object, place) = (input.others[origins[0]], place(input.environment));
            let id = kube::id(object.namespace(), object.name());
            let lost = |key| {
                (
                    origins[0],
                    format!("`{key}` of Ingress {id}{place} would not survive a switch to the Gateway API"),
                )
            };
            notes.extend(kept.into_iter().map(lost));
        }
        notes.sort_by_key(|(position, _)| *position);
        let mut notes = Vec::from_iter(notes.into_iter().map(|(_, note)| note));
        for (position, service) in std::mem::take(&mut self.changed) {
            let before = std::mem::replace(&mut self.draft.services[position], service);
            let added = self.draft.services[position]
                .annotations()
                .keys()
                .filter(|key| before.annotation(key).is_none());
            let (id, place) = (before.id(), place(input.environment));
            notes.extend(added.map(|key| {
                format!("the spec adds `{key}` to Service {id}{place}, for its route's controller")
            }));
        }
        notes
    }

    /// All slices of one Service, since `endpoints` gives them together.
    fn slices(&mut self, namespace: &str, name: &str, slices: &[&Manifest]) -> Result<(), Reason> {
        let position = self.position(namespace, name)?;
        let addresses =
            slices.iter().flat_map(|slice| slice.each("endpoints.addresses")).map(|node| node.to_json());
        let addresses = one_or_list(addresses.collect()).ok_or("it has no address")?;
        let mut component = self.draft.components[position].clone();
        if component.shift_remove(Key::Selector.name()) != Some(false.into()) {
            return Err("its Service selects pods".into());
        }
        component.insert(Key::Endpoints.name().into(), as_literal(&addresses));
        self.keep(position, component, slices.iter().map(|slice| compare::as_written(slice)).collect())
    }

    /// Takes `component` for the one at `position`, if it gives `objects`.
    fn keep(&mut self, position: usize, component: Component, objects: Vec<Value>) -> Result<(), Reason> {
        self.try_out(&self.head, position, &component, &objects)?;
        self.draft.components[position] = component;
        self.draft.companions.extend(objects);
        Ok(())
    }
}

/// The items of a list. None for anything else.
fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

//! Turns Ingresses, HTTPRoutes, ServiceMonitors and EndpointSlices into keys, where those give the same objects.

mod compare;
mod gateways;
mod routes;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use serde_json::{Value, json};

pub use compare::are_the_same;

use super::draft::Draft;
use super::monitoring::{monitored_name, with_monitoring};
use super::trial::{Rendered, Trial};
use super::{Component, Input, as_literal, one_or_list, without_nulls};
use crate::ir::Monitor;
use crate::kube::kinds::{ENDPOINT_SLICE, HTTP_ROUTE, INGRESS, Manifest, SERVICE_MONITOR};
use crate::kube::{self, ServiceView};
use crate::spec::keys::Key;
use routes::Route;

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

pub fn sentence(object: &Manifest, environment: Option<&str>, reason: &str) -> String {
    let place = environment.map_or(String::new(), |name| format!(" in {name}"));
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

/// Adds the keys to the drafts. Gives a sentence for each object that is left alone.
pub fn adopt(drafts: &mut [Draft]) -> Vec<String> {
    let (mut left_alone, mut routes) = (Vec::new(), Vec::new());
    for draft in drafts.iter_mut() {
        let input = draft.input;
        let mut adoption = Adoption::of(draft);
        let mut slices = IndexMap::<_, Vec<&Manifest>>::new();
        let mut leave =
            |object: &Manifest, reason: &str| left_alone.push(sentence(object, input.environment, reason));
        for &object in &input.others {
            let outcome = if object.is(&ENDPOINT_SLICE) {
                let name = object.root.text_at(&["metadata", "labels", SERVICE_LABEL]).unwrap_or_default();
                slices.entry((object.namespace(), name)).or_default().push(object);
                Ok(())
            } else if object.is(&SERVICE_MONITOR) {
                adoption.monitor(object)
            } else {
                adoption.route(object)
            };
            if let Err(reason) = outcome {
                leave(object, &reason);
            }
        }
        for ((namespace, name), slices) in slices {
            if let Err(reason) = adoption.slices(namespace, name, &slices) {
                slices.iter().for_each(|slice| leave(slice, &reason));
            }
        }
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
}

impl<'a, 'i> Adoption<'a, 'i> {
    fn of(draft: &'a mut Draft<'i>) -> Self {
        let positions = draft.services.iter().map(ServiceView::id).zip(0..).collect();
        let head = if draft.input.others.is_empty() {
            Component::new()
        } else {
            with_monitoring(&draft.head, draft.input)
        };
        Self { draft, head, positions, routes: Vec::new(), taken: HashSet::default() }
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

    fn route(&mut self, object: &Manifest) -> Result<(), Reason> {
        let mut written = compare::as_written(object);
        let position = self.position(object.namespace(), &routes::only_service(&written)?)?;
        let service = &self.draft.services[position];
        routes::number_ports(&mut written, service);
        let route = Route::of(&written, position, service)?;
        let mut head = self.head.clone();
        head.insert("gateways".into(), json!({"trial": route.gateway}));
        let mut component = self.draft.components[position].clone();
        component.insert(Key::Route.name().into(), route.items().collect());
        self.try_out(&head, position, &component, std::slice::from_ref(&written))?;
        let claims = Vec::from_iter(route.claims());
        if claims.iter().any(|claim| self.taken.contains(claim)) {
            return Err("another route has one of its hosts and paths".into());
        }
        self.taken.extend(claims);
        self.routes.push(route);
        self.draft.companions.push(written);
        Ok(())
    }

    fn monitor(&mut self, object: &Manifest) -> Result<(), Reason> {
        let name = monitored_name(object).ok_or_else(|| {
            format!("one from `scrape` selects by the label `{}`, and this does not", Monitor::LABEL)
        })?;
        let position = self.position(object.namespace(), name)?;
        let written = compare::as_written(object);
        let endpoint = &written["spec"]["endpoints"][0];
        let port = endpoint.get("port").unwrap_or(&endpoint["targetPort"]);
        let scrape = without_nulls(
            json!({"port": port, "path": endpoint["path"], "scheme": endpoint["scheme"], "interval": endpoint["interval"]}),
        );
        let mut component = self.draft.components[position].clone();
        let is_port_alone = scrape.as_object().is_some_and(|keys| keys.len() == 1);
        component.insert(Key::Scrape.name().into(), as_literal(if is_port_alone { port } else { &scrape }));
        if let Some(Value::Object(mut labels)) = component.shift_remove(Key::Labels.name()) {
            labels.shift_remove(Monitor::LABEL);
            super::insert_map(&mut component, Key::Labels.name(), labels);
        }
        self.keep(position, component, vec![written])?;
        self.draft.head = self.head.clone();
        Ok(())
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

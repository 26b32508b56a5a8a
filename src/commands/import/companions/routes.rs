//! Turns an Ingress or an HTTPRoute into items of `route`. Several ways to say it are compiled, and the one that gives
//! the object back most nearly is kept.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::requests::Served;
use super::{Adoption, Reason, compare};
use crate::commands::import::trial::{Rendered, Trial};
use crate::commands::import::{as_literal, one_or_list, own_labels, without_nulls};
use crate::ir::Issuer;
use crate::kube::{Service, ServiceView};
use crate::spec::keys::Key;

/// The items of one Service's `route` that go through one gateway.
pub struct Route {
    /// The position of its Service.
    pub position: usize,
    /// Absent if the object's name goes to another Service's route.
    pub name: Option<String>,
    /// An entry of `gateways`.
    pub gateway: Value,
    /// In long form, with no `via`.
    pub items: Vec<Value>,
}

/// One way to say a route.
#[derive(Clone, Copy)]
struct Wording {
    /// Annotations become keys.
    has_keys: bool,
    /// `issuer` stands for the Secret and its annotation.
    has_issuer: bool,
    has_plain_http: bool,
    /// `protocol: http` overrules what the port shows.
    states_http: bool,
}

impl Wording {
    /// The better ones first.
    fn all(has_keys: bool, served: &[Served]) -> impl Iterator<Item = Self> {
        let has_tls = served.iter().any(|one| one.secret.is_some());
        let has_issuer = served.iter().any(|one| one.issuer.is_some());
        let wording = move |bits: u8| Self {
            has_keys,
            has_issuer: bits & 4 == 0,
            has_plain_http: bits & 1 != 0,
            states_http: bits & 2 != 0,
        };
        (0..8)
            .map(wording)
            .filter(move |one| (has_tls || !one.has_plain_http) && (has_issuer || one.has_issuer))
    }

    fn gateway(self, served: &Served) -> Value {
        let mut gateway = served.gateway.clone();
        match (&served.issuer, &served.secret) {
            (Some(issuer), _) if self.has_issuer => gateway["issuer"] = issuer.as_str().into(),
            (_, Some(secret)) => gateway["secret"] = secret.as_str().into(),
            _ => return as_literal(&gateway),
        }
        if self.has_plain_http {
            gateway["plainHTTP"] = true.into();
        }
        as_literal(&gateway)
    }
}

/// The objects that go together: a route, with its canary or its twin.
pub struct Wanted<'w> {
    pub objects: Vec<Value>,
    pub served: &'w [Served],
}

/// Items of `route` by their text, each with its hosts apart.
type Items = IndexMap<String, (Value, Vec<Value>)>;

/// What some routes give.
struct Given {
    objects: Vec<Value>,
    /// The Services that gain annotations for the controller, each with its position.
    changed: Vec<(usize, Service)>,
}

/// Routes that serve what is wanted.
struct Tried {
    routes: Vec<Route>,
    changed: Vec<(usize, Service)>,
    /// The number of fields and objects that differ from the input.
    distance: usize,
}

impl Adoption<'_, '_> {
    pub(super) fn route(&mut self, wanted: Wanted) -> Result<(), Reason> {
        let claims = Vec::from_iter(wanted.served.iter().map(Served::claim));
        if claims.iter().any(|claim| self.taken.contains(claim)) {
            return Err("another route has one of its hosts and paths".into());
        }
        let Tried { routes, changed, .. } =
            self.nearest(&wanted, true).or_else(|reason| self.nearest(&wanted, false).map_err(|_| reason))?;
        self.changed.extend(changed);
        self.taken.extend(claims);
        self.routes.extend(routes);
        self.draft.companions.extend(wanted.objects);
        Ok(())
    }

    fn nearest(&self, wanted: &Wanted, has_keys: bool) -> Result<Tried, Reason> {
        let (mut best, mut first_reason) = (None::<Tried>, None);
        for wording in Wording::all(has_keys, wanted.served) {
            match self.try_wording(wanted, wording) {
                Ok(tried) if tried.distance == 0 => return Ok(tried),
                Ok(tried) if best.as_ref().is_none_or(|best| tried.distance < best.distance) => {
                    best = Some(tried)
                }
                Ok(_) => {}
                Err(reason) => _ = first_reason.get_or_insert(reason),
            }
        }
        best.ok_or(first_reason.unwrap_or_default())
    }

    fn try_wording(&self, wanted: &Wanted, wording: Wording) -> Result<Tried, Reason> {
        let mut routes = self.worded(wanted, wording)?;
        if routes.len() > 1 && !wording.has_issuer {
            return Err("several Ingresses would ask for one certificate".into());
        }
        // What the spec writes by itself need not be said.
        let bare = Vec::from_iter(routes.iter().map(|route| route.without_annotations(|_, _| true)));
        if let Ok(Given { objects: given, .. }) = self.given_by(&bare) {
            let is_written = |key: &str, value: &Value| {
                given.iter().any(|one| one["metadata"]["annotations"][key] == *value)
            };
            routes = routes.iter().map(|route| route.without_annotations(is_written)).collect();
        }
        let Given { objects: given, changed } = self.given_by(&routes)?;
        let may_be_several = matches!(wanted.served[0].controller(), Some("nginx" | "traefik"));
        if given.len() > wanted.objects.len() && !may_be_several {
            return Err(format!(
                "the spec would give {} objects for it, which may get other addresses or policies",
                given.len()
            ));
        }
        compare::difference(&given, &wanted.objects).map_or(Ok(()), Err)?;
        Ok(Tried { distance: compare::distance(&given, &wanted.objects) + changed.len(), routes, changed })
    }

    fn worded(&self, wanted: &Wanted, wording: Wording) -> Result<Vec<Route>, Reason> {
        let object = &wanted.objects[0];
        let leads_somewhere = wanted.served.iter().find(|served| !served.service.is_empty());
        // By Service and gateway.
        let mut routes = IndexMap::<(usize, String), (Value, Items)>::new();
        for served in wanted.served {
            let service = [served].into_iter().chain(leads_somewhere).find(|one| !one.service.is_empty());
            let position =
                self.position(&served.namespace, &service.ok_or("it leads to no Service")?.service)?;
            let (gateway, item) =
                (wording.gateway(served), item(served, wording, object, &self.draft.services[position]));
            let (_, items) =
                routes.entry((position, gateway.to_string())).or_insert((gateway, IndexMap::new()));
            items.entry(item.to_string()).or_insert((item, Vec::new())).1.push(served.host.as_str().into());
        }
        let mut name = object["metadata"]["name"].as_str().map(str::to_owned);
        let route = |((position, _), (gateway, items)): ((usize, String), (Value, Items))| {
            let name = name.take();
            let complete = |(mut item, hosts): (Value, _)| {
                item["host"] = one_or_list(hosts).unwrap_or_default();
                item["name"] = name.clone().into();
                as_literal(&without_nulls(item))
            };
            Route { position, gateway, items: items.into_values().map(complete).collect(), name }
        };
        Ok(routes.into_iter().map(route).collect())
    }

    /// What the components give with these routes, and no others.
    fn given_by(&self, routes: &[Route]) -> Result<Given, Reason> {
        let (mut components, mut gateways) = (IndexMap::<usize, Vec<Value>>::new(), Map::new());
        for route in routes {
            let via = format!("trial-{}", gateways.len());
            let known =
                gateways.iter().find(|(_, gateway)| **gateway == route.gateway).map(|(via, _)| via.clone());
            let via = known.unwrap_or(via);
            gateways.insert(via.clone(), route.gateway.clone());
            for mut item in route.items.iter().cloned() {
                for service in item["split"].as_object().into_iter().flat_map(Map::keys) {
                    components
                        .entry(self.position(self.draft.services[route.position].namespace(), service)?)
                        .or_default();
                }
                item["via"] = via.as_str().into();
                components.entry(route.position).or_default().push(item);
            }
        }
        let mut head = self.head.clone();
        head.insert("gateways".into(), gateways.into());
        let with_routes = |(&position, items): (&usize, &Vec<Value>)| {
            let mut component = self.draft.components[position].clone();
            component.insert(Key::Route.name().into(), items.clone().into());
            (self.draft.services[position].name(), component)
        };
        let Rendered { services, mut companions, errors, .. } =
            Trial { head: &head }.render_all(components.iter().map(with_routes).collect());
        if let Some(error) = errors.first() {
            return Err(error.problem.message.clone());
        }
        let mut changed = Vec::new();
        for (&position, given) in components.keys().zip(services) {
            let mut without_annotations = given.clone();
            without_annotations.metadata.annotations =
                self.draft.services[position].metadata.annotations.clone();
            if without_annotations != self.draft.services[position] {
                return Err("its controller needs a change to the Service".into());
            }
            changed.extend((given != without_annotations).then_some((position, given)));
        }
        companions
            .retain(|object| !["ServiceMonitor", "EndpointSlice"].iter().any(|kind| object["kind"] == *kind));
        Ok(Given { objects: companions, changed })
    }
}

fn item(served: &Served, wording: Wording, object: &Value, service: &Service) -> Value {
    let Served { mut keys, mut annotations, .. } =
        if wording.has_keys { served.converted() } else { served.clone() };
    if wording.has_issuer && served.issuer.is_some() {
        annotations.retain(|key, _| key != Issuer::CLUSTER_ANNOTATION && key != Issuer::ANNOTATION);
    }
    if wording.states_http {
        keys.entry("protocol").or_insert("http".into());
    }
    keys.insert("annotations".into(), if annotations.is_empty() { Value::Null } else { annotations.into() });
    keys.insert("labels".into(), own_labels(object, service));
    keys.into()
}

impl Route {
    fn without_annotations(&self, is_dropped: impl Fn(&str, &Value) -> bool) -> Self {
        let item = |item: &Value| {
            let mut kept = item["annotations"].as_object().cloned().unwrap_or_default();
            kept.retain(|key, value| !is_dropped(key, value));
            let mut item = item.clone();
            item["annotations"] = if kept.is_empty() { Value::Null } else { json!(kept) };
            without_nulls(item)
        };
        Self {
            position: self.position,
            name: self.name.clone(),
            gateway: self.gateway.clone(),
            items: self.items.iter().map(item).collect(),
        }
    }

    /// The annotations that only an Ingress's controller reads.
    pub fn ingress_annotations(&self) -> impl Iterator<Item = &str> {
        const MARKS: [&str; 6] =
            ["ingress", "nginx", "haproxy", "cert-manager.io/", "tailscale.com/", "networking.gke.io/"];
        let keys = self.items.iter().filter_map(|item| item["annotations"].as_object()).flat_map(Map::keys);
        let is_of_ingress = |key: &&str| {
            key.split_inclusive('/')
                .next()
                .is_some_and(|prefix| MARKS.iter().any(|mark| prefix.contains(mark)))
        };
        let is_older_form =
            |key: &&str| key.starts_with("kubernetes.io/ingress.") && !key.ends_with(".class");
        keys.map(String::as_str).filter(move |key| {
            self.gateway.get("ingress").is_some() && (is_of_ingress(key) || is_older_form(key))
        })
    }
}

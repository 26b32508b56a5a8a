//! Reads `gateways`: the ways in that routes name with `via`.

use std::sync::Arc;

use foldhash::HashMap;
use indexmap::IndexMap;

use super::guards::{Lost, TLS_KEYS, lost_tls, unset_keys};
use crate::ir::{Gateway, GatewayKind, IngressTls, Issuer, Spanned, Stated};
use crate::kube::names;
use crate::platform::gateways::writing::Writing;
use crate::platform::gateways::{self, Controller};
use crate::spec::choices::REACHES;
use crate::spec::declare::Form;
use crate::spec::keys;
use crate::spec::read::{MISSING_KEY, Reader, SETTING_DOES_NOT_APPLY};
use crate::spec::scope::Scope;
use crate::spec::stack;
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Diagnostic, Help, SEARCHED, Span, one_of, quoted};

const WANTED: &str = "a map from name to gateway";

#[derive(Default)]
pub(super) struct Gateways {
    /// `None` for one that could not be read.
    by_name: IndexMap<Text, Option<Arc<Gateway>>, foldhash::fast::RandomState>,
    /// What the layers of a gateway lose. It is reported with each route through it.
    losses: HashMap<Text, Losses>,
    /// The map itself could not be read, so any name may be in it.
    is_broken: bool,
}

#[derive(Default)]
struct Losses {
    guards: Vec<Lost>,
    keys: Vec<Diagnostic>,
}

impl Gateways {
    pub fn lost_guards(&self, gateway: &Gateway) -> &[Lost] {
        self.losses.get(&gateway.name.value).map_or(&[], |losses| &losses.guards)
    }

    pub fn lost_keys(&self, gateway: &Gateway) -> &[Diagnostic] {
        self.losses.get(&gateway.name.value).map_or(&[], |losses| &losses.keys)
    }

    pub fn readable(&self) -> impl Iterator<Item = &Arc<Gateway>> {
        self.by_name.values().flatten()
    }
}

/// Reads a `gateways` map that has no layers and no templates, as the config has it.
pub fn read_gateways(node: &Node) -> (Vec<Gateway>, Vec<Diagnostic>) {
    let mut reader = Reader::default();
    if !node.is_map() && !node.is_nothing() {
        reader.expected::<()>(node, WANTED);
    }
    let gateways =
        node.entries().iter().filter_map(|entry| reader.gateway(entry, &entry.value, true)).collect();
    (gateways, reader.diagnostics)
}

/// The key that says which kind a gateway is, if this layer has it.
fn kind_key(gateway: &Node) -> Option<&'static str> {
    ["ingress", "gateway"].into_iter().find(|key| gateway.get(key).is_some_and(|node| !node.is_nothing()))
}

/// The controller that this layer names, by itself or by its class.
fn controller_name(layer: &Node) -> Option<&str> {
    let usual = || Some(Controller::of_ingress_class(layer.text_at(&["ingress"])?)?.name);
    layer.text_at(&["controller"]).or_else(usual)
}

/// What is left of a layer beneath one that changes the gateway's controller.
fn without_pods(layer: &Node) -> Node {
    Node::new(
        layer.span,
        Value::Map(layer.entries().iter().filter(|entry| entry.key != "pods").cloned().collect()),
    )
}

/// What is left of a layer beneath one that changes the gateway's kind.
fn for_either_kind(layer: &Node) -> Node {
    let kept = ["reach", "allow", "plainHTTP"].into_iter().filter_map(|key| layer.entry(key));
    Node::new(layer.span, Value::Map(kept.cloned().collect()))
}

impl Reader {
    pub(super) fn layered_gateways(&mut self, scope: &Scope, written: [Option<&Node>; 2]) -> Gateways {
        if matches!(written, [None, None]) {
            return Gateways::default();
        }
        let before = self.failures;
        let maps = self.two_maps(scope, written, WANTED);
        let mut gateways = Gateways { is_broken: self.failures > before, ..Gateways::default() };
        for entry in stack::combine(maps.iter().flatten().map(|map| &**map)).entries() {
            if let Some((gateway, losses)) = self.merged_gateway(scope, entry) {
                gateways.losses.insert(entry.key.clone(), losses);
                gateways.by_name.insert(entry.key.clone(), gateway.map(Arc::new));
            }
        }
        gateways
    }

    /// Merges the layers of one gateway, and reads it. A layer that changes its kind keeps only what holds for both.
    fn merged_gateway(&mut self, scope: &Scope, entry: &Entry) -> Option<(Option<Gateway>, Losses)> {
        let written = &entry.value;
        let (mut layers, mut whole_layers, mut kind) = (Vec::new(), Vec::new(), None);
        for part in stack::parts(written) {
            let layer = self.expand(scope, part).into_owned();
            if layer.value == Value::Null {
                layers.clear();
                whole_layers.clear();
            }
            if let Some(stated) = kind_key(&layer)
                && kind.replace(stated).is_some_and(|before| before != stated)
            {
                layers = layers.iter().filter(|layer: &&Node| layer.is_map()).map(for_either_kind).collect();
            }
            if let Some((stated, before)) =
                controller_name(&layer).zip(layers.iter().rev().find_map(controller_name))
                && !stated.eq_ignore_ascii_case(before)
            {
                layers
                    .iter_mut()
                    .filter(|layer| layer.is_map())
                    .for_each(|layer| *layer = without_pods(layer));
            }
            whole_layers.push(layer.clone());
            layers.push(layer);
        }
        let stack = Node::new(written.span, Value::Stack(layers.into()));
        let merged = self.merge(scope, [None, None, None, Some(&stack)], Form::Plain)?.into_owned();
        let (kept, has_tls) = (stack::parts(&stack), TLS_KEYS.iter().any(|key| merged.get(key).is_some()));
        let mut keys = unset_keys(scope, kept, &merged, &["allow"]);
        let gateway = self.gateway(entry, &merged, false);
        if !has_tls {
            keys.extend(unset_keys(scope, kept, &merged, &TLS_KEYS));
            let needs_tls = |gateway: &&Gateway| {
                gateway.plain_http.is_none() && !Writing::of(gateway.controller).has_own_certificate
            };
            keys.extend(
                gateway.as_ref().filter(needs_tls).and_then(|gateway| lost_tls(&whole_layers, kept, gateway)),
            );
        }
        let mut allows = kept.iter().filter_map(|layer| layer.get("allow")).peekable();
        if let Some(&first) = allows.peek()
            && allows.all(|allow| allow.value == Value::Absent)
        {
            self.empty_allow::<()>(first.span);
        }
        let guards = self.lost_guards(scope, &whole_layers, &merged);
        Some((gateway, Losses { guards, keys }))
    }

    /// In the config, `ingress: ""` describes the Ingresses that name no class.
    fn gateway(&mut self, entry: &Entry, node: &Node, is_config: bool) -> Option<Gateway> {
        let before = self.failures;
        if let Err(reason) = names::dns_label(&entry.key) {
            self.invalid::<()>(
                entry.key_span,
                format!("the gateway's name {} {reason}", quoted(&entry.key)),
                "write a name such as `edge`; it becomes part of the names of routes",
            );
        }
        let [
            ingress,
            gateway,
            controller,
            listener,
            issuer,
            secret,
            certificate,
            plain_http,
            reach,
            allow,
            pods,
            annotations,
            labels,
        ] = self.fields(node, "a gateway", keys::GATEWAY)?;
        let reach =
            reach.and_then(|node| Some(Spanned::new(self.choice(node, "reach", &REACHES)?, node.span)));
        let allow = allow.and_then(|allow| self.route_allow(allow));
        let pods = pods.and_then(|node| self.some_peers(node, "pods"));
        let plain_http =
            plain_http.and_then(|node| Some(Stated::new(self.flag(node)?, "plainHTTP", node.span)));
        let [annotations, labels] =
            [annotations, labels].map(|map| map.map(|map| self.pairs(map)).unwrap_or_default());
        let kind = match (ingress, gateway) {
            (Some(class), None) => {
                self.refuse(
                    "listener",
                    listener,
                    "a Gateway",
                    "remove it, or write `gateway` in place of `ingress`",
                );
                let tls = self.ingress_tls(issuer, secret, certificate);
                let class = match class.text() {
                    Some("") if is_config => Spanned::new(Text::default(), class.span),
                    _ => self.object_name(class, "IngressClass")?,
                };
                GatewayKind::Ingress { class, tls }
            }
            (None, Some(gateway)) => {
                let help = "remove it: a Gateway ends TLS itself, with the certificate of its listener";
                self.refuse("issuer", issuer, "an Ingress", help);
                self.refuse("secret", secret, "an Ingress", help);
                self.refuse("certificate", certificate, "an Ingress", help);
                let listener = listener.and_then(|listener| self.object_name(listener, "listener"));
                let (namespace, name) = self.gateway_name(gateway)?;
                GatewayKind::Gateway { namespace, name, listener }
            }
            (Some(_), Some(gateway)) => {
                return self.invalid(
                    gateway.span,
                    "a gateway has both `ingress` and `gateway`",
                    "keep one of them",
                );
            }
            (None, None) => {
                let problem = MISSING_KEY.says(
                    format!("the gateway {} needs `ingress` or `gateway`", quoted(&entry.key)),
                    "add `ingress: CLASS`, or `gateway: NAMESPACE/NAME`",
                );
                return self.fail(problem, node.span);
            }
        };
        let controller = self.controller(controller, &kind).map(|controller| controller.name);
        if self.failures > before {
            return None;
        }
        if let Some(Stated { value: false, by }) = plain_http
            && !TLS_KEYS.iter().any(|key| node.get(key).is_some())
            && !Writing::of(controller).has_own_certificate
        {
            let (key, example) = if ingress.is_some() { ("issuer", "NAME") } else { ("listener", "https") };
            return self.missing(by.span, "to serve only TLS, the gateway", key, example);
        }
        let name = Spanned::new(entry.key.clone(), entry.key_span);
        Some(Gateway { name, kind, controller, reach, allow, plain_http, pods, annotations, labels })
    }

    fn controller(&mut self, stated: Option<&Node>, kind: &GatewayKind) -> Option<&'static Controller> {
        let class = if let GatewayKind::Ingress { class, .. } = kind { Some(class) } else { None };
        let usual = class.and_then(|class| Controller::of_ingress_class(&class.value));
        let Some(node) = stated else { return usual };
        let stated =
            self.choice(node, "controller", &gateways::ALL.map(|controller| (controller.name, controller)))?;
        match (class, usual) {
            (Some(_), _) if stated.ingress_classes.is_empty() => {
                let help = "write `gateway` in place of `ingress`, or name the controller of the class";
                self.invalid(node.span, format!("{} serves no Ingress", stated.title), help)
            }
            (Some(class), Some(usual)) if usual != stated => {
                let message = format!(
                    "the class {} is that of {}, not of {}",
                    quoted(&class.value),
                    usual.title,
                    stated.title
                );
                self.invalid(node.span, message, "remove `controller` (in an environment, set it to `null`)")
            }
            _ => Some(stated),
        }
    }

    fn refuse(&mut self, key: &str, given: Option<&Node>, needed: &str, help: &str) {
        if let Some(node) = given {
            self.report(
                SETTING_DOES_NOT_APPLY.says(format!("`{key}` applies only to {needed}"), help).at(node.span),
            );
        }
    }

    fn ingress_tls(
        &mut self,
        issuer: Option<&Node>,
        secret: Option<&Node>,
        certificate: Option<&Node>,
    ) -> Option<IngressTls> {
        let given = TLS_KEYS
            .into_iter()
            .zip([issuer, secret, certificate])
            .filter_map(|(key, node)| Some((key, node?)));
        match Vec::from_iter(given)[..] {
            [] => None,
            [("issuer", issuer)] => self.issuer(issuer).map(IngressTls::Issuer),
            [("secret", secret)] => self.object_name(secret, "Secret").map(IngressTls::Secret),
            [(_, node)] => {
                let certificates = self.listed(node, "a certificate's ARN or name")?;
                Some(IngressTls::Certificate(Spanned::new(certificates.join(",").into(), node.span)))
            }
            [(first, _), (second, node), ..] => self.invalid(
                node.span,
                format!("a gateway has both `{first}` and `{second}`"),
                "keep one (in an environment, set the other to `null`): each says where the certificate comes from",
            ),
        }
    }

    pub(super) fn issuer(&mut self, node: &Node) -> Option<Issuer> {
        let text = self.text(node, "a ClusterIssuer's name, or `Issuer/NAME`")?;
        let (kind, name) = text.split_once('/').unwrap_or(("ClusterIssuer", text));
        let is_cluster_wide = kind.eq_ignore_ascii_case("ClusterIssuer");
        if !is_cluster_wide && !kind.eq_ignore_ascii_case("Issuer") {
            return self.invalid(
                node.span,
                format!("{} is not a kind of issuer", quoted(kind)),
                "write `NAME` for a ClusterIssuer, or `Issuer/NAME` for one in the Service's namespace",
            );
        }
        Some(Issuer { name: self.object_name(&Node::computed(node.span, name), "issuer")?, is_cluster_wide })
    }

    /// `[NAMESPACE/]NAME`.
    fn gateway_name(&mut self, node: &Node) -> Option<(Option<Text>, Spanned<Text>)> {
        let text = self.text(node, "a Gateway as `NAME` or `NAMESPACE/NAME`")?;
        let Some((namespace, name)) = text.split_once('/') else {
            return Some((None, self.object_name(node, "Gateway")?));
        };
        if let Err(reason) = names::dns_label(namespace) {
            let message = format!("the Gateway's namespace {} {reason}", quoted(namespace));
            return self.invalid(node.span, message, "write `NAME` or `NAMESPACE/NAME`");
        }
        Some((Some(namespace.into()), self.object_name(&Node::computed(node.span, name), "Gateway")?))
    }

    /// A name as most kinds of object have it.
    pub(super) fn object_name(&mut self, node: &Node, noun: &str) -> Option<Spanned<Text>> {
        let name = self.text(node, "a name")?;
        match names::dns_subdomain(name) {
            Ok(()) => Some(Spanned::new(name.into(), node.span)),
            Err(reason) => self.invalid(
                node.span,
                format!("the {noun} name {} {reason}", quoted(name)),
                "write lower-case letters, digits, `-` and `.`",
            ),
        }
    }

    /// The gateway of the route at `route`, which names it with `via` or else takes the only one.
    pub(super) fn via(
        &mut self,
        via: Option<&Node>,
        route: Span,
        gateways: &Gateways,
    ) -> Option<Arc<Gateway>> {
        let names = || gateways.by_name.keys().take(SEARCHED).map(Text::as_str);
        let found = match via {
            _ if gateways.is_broken => &None,
            _ if gateways.by_name.is_empty() => {
                let help = "add, at the top level, `gateways: {edge: {ingress: CLASS}}` or `{edge: {gateway: NAME}}`";
                return self
                    .fail(MISSING_KEY.says("a route needs a gateway, and there is none", help), route);
            }
            None if gateways.by_name.len() == 1 => &gateways.by_name[0],
            None => {
                let help = format!("write `{{host: …, via: …}}` with {}", one_of(names()));
                return self
                    .fail(MISSING_KEY.says("with several gateways, a route needs `via`", help), route);
            }
            Some(via) => {
                let name = self.text(via, "the name of a gateway")?;
                gateways.by_name.get(name).or_else(|| {
                    self.invalid(
                        via.span,
                        format!("there is no gateway {}", quoted(name)),
                        Help::name(name, names()),
                    )
                })?
            }
        };
        // A gateway that could not be read has its own error.
        self.failures += usize::from(found.is_none());
        found.clone()
    }
}

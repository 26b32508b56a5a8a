//! Reads how a component is exposed, and refuses the settings that its exposure has no place for.

use ipnet::IpNet;

use super::choices::{EXPOSURES, Expose};
use super::draft::{Depth, Draft};
use super::environment::Environment;
use super::keys::Key;
use super::ports::Ports;
use super::protections::Width;
use super::read::{Reader, SETTING_DOES_NOT_APPLY};
use super::stack;
use crate::ir::{Exposure, Gaps, NodeAccess, Port, Scheme, Setting, Stated};
use crate::kube::{address, comma_list};
use crate::text::yaml::{Node, Text, Value};
use crate::text::{Severity, Span, declare_rules, quoted};

declare_rules! {
    /// The `allow` in `defaults` does not filter a component that is exposed on node ports.
    ///
    /// Source ranges filter load balancers only, so anyone who can reach a node can reach this Service. Make it
    /// a load balancer. Or filter at the nodes' firewall, and write `allow: null` on the component.
    ALLOW_SKIPS_NODE_PORT = Unprotected("allow-skips-node-port");

    /// A component overrides an environment's default `expose` or `allow`.
    ///
    /// A component's own keys win over all `defaults`, even an environment's. So `expose: private` in the
    /// `defaults` of `dev` leaves a component with `expose: public` public. Set the key on that component in
    /// the environment. If the component's value lets in more than the default, this is an error unless it is
    /// ignored.
    ENVIRONMENT_DEFAULT_OVERRIDDEN = Exposed("environment-default-overridden");
}

impl Reader {
    fn expose(&mut self, node: &Node) -> Option<Expose> {
        let help = match node.text().map(str::to_ascii_lowercase).as_deref() {
            Some("clusterip") => "write `expose: cluster`",
            Some("none") => "write `expose: cluster`, or `expose: headless` for no cluster IP",
            Some("nodeport") => "write `expose: node`",
            Some("internal") => "write `expose: cluster`, or `expose: private` for an internal load balancer",
            Some("external") => {
                "write `expose: private` for your own network, or `expose: public` for the internet"
            }
            Some("internet-facing") => "write `expose: public`",
            _ => return self.choice(node, Key::Expose.name(), &EXPOSURES),
        };
        self.invalid(node.span, format!("`expose` does not take {}", node.describe()), help)
    }
}

/// The networks that the values of `allow` come to together.
fn networks(values: &[&[String]]) -> Vec<IpNet> {
    let network = |word: &str| {
        address::range(word).map(|range| range.value).or(address::ip(word).map(|ip| ip.value.into()))
    };
    let words = values.iter().copied().flatten().flat_map(|word| comma_list(word));
    IpNet::aggregate(&words.filter_map(network).collect())
}

fn remove(setting: Setting) -> String {
    format!("remove `{}` (in an environment, set it to `null`)", setting.name)
}

impl Draft<'_> {
    pub(super) fn exposure(&mut self, gaps: &mut Gaps) -> (Exposure, Option<Setting>, Vec<Port>) {
        let before = self.reader.failures;
        let host = self
            .read(Key::ExternalName, Depth::WithDefaults, |reader, node| reader.word(node, "a host name"));
        let from = if host.is_some() { Depth::OwnLayers } else { Depth::WithDefaults };
        let expose = self.read(Key::Expose, from, Reader::expose);
        gaps.exposure = self.reader.failures > before
            || self.misspelt.has(Key::Expose)
            || self.misspelt.has(Key::ExternalName);

        let before = self.reader.failures;
        let Ports { list: ports, node_ports } =
            self.get(Key::Ports, from).map(|node| self.reader.ports(&node)).unwrap_or_default();
        gaps.ports = self.reader.failures > before || self.misspelt.has(Key::Ports);
        let stated = expose.as_ref().map_or(Expose::Cluster, |expose| expose.value);
        let is_open = host.is_none() && matches!(stated, Expose::Node | Expose::Balancer(_));
        if gaps.exposure {
            gaps.is_meant_open = is_open;
            // The loosest exposure, so that the rest is checked and nothing is blamed on this.
            return (Exposure::Node(NodeAccess { node_ports, preserve_client_ip: None }), None, ports);
        }

        let by = host.as_ref().map(|host| host.by).or(expose.as_ref().map(|expose| expose.by));
        let mut nodes = NodeAccess { node_ports, preserve_client_ip: None };
        if is_open {
            nodes.preserve_client_ip = self.switch(Key::PreserveClientIp, Depth::WithDefaults);
        } else {
            let pinned =
                nodes.node_ports.drain(..).map(|(_, pinned)| Setting { name: "nodePort", span: pinned.span });
            for setting in pinned.chain(self.switch(Key::PreserveClientIp, Depth::OwnLayers)) {
                let help = format!("{}; `expose: node` would open it on every node", remove(setting));
                self.does_not_apply(setting, by, "a node port or a load balancer", help);
            }
        }
        self.check_overridden_defaults(host.is_none() && matches!(stated, Expose::Balancer(_)));
        let exposure = match (host, stated, expose) {
            (Some(host), _, expose) => {
                if let Some(expose) = expose.filter(|expose| expose.value != Expose::Cluster) {
                    let help = format!("{}, or remove `externalName`", remove(expose.by));
                    self.does_not_apply(expose.by, by, "a Service with pods behind it", help);
                }
                Exposure::ExternalName(host.value)
            }
            (None, Expose::Balancer(scheme), Some(Stated { by, .. })) => {
                let name =
                    |scheme| if scheme == Scheme::Private { "expose: private" } else { "expose: public" };
                let balancer = self.balancer(
                    scheme.map(|value| Stated::new(value, name(value), by.span)),
                    nodes,
                    if gaps.ports { None } else { Some(&ports) },
                );
                return (Exposure::LoadBalancer(Box::new(balancer)), Some(by), ports);
            }
            (None, Expose::Node, _) => {
                if let Some(by) = by {
                    self.refuse_skipped_allow(by.span);
                }
                Exposure::Node(nodes)
            }
            (None, Expose::Headless, _) => Exposure::Headless,
            (None, ..) => Exposure::Cluster,
        };
        for setting in self.own_balancer_settings() {
            // Removing `allow` from a node port would only hide that it is open.
            let help = if stated == Expose::Node && setting.name == Key::Allow.name() {
                format!(
                    "write `expose: loadBalancer`, or filter at the nodes' firewall and {}",
                    remove(setting)
                )
            } else {
                format!("{}, or write `expose: private` if it is to have a load balancer", remove(setting))
            };
            self.does_not_apply(setting, by, "a load balancer", help);
        }
        (exposure, by, ports)
    }

    pub(super) fn cluster_ips(
        &mut self,
        exposure: &Exposure,
        exposed_by: Option<Setting>,
        depth: Depth,
    ) -> Option<Stated<Vec<Text>>> {
        let pinned = self.read(Key::ClusterIp, depth, |reader, node| reader.listed(node, "an IP address"))?;
        if pinned.value.iter().any(|address| address.eq_ignore_ascii_case("none")) {
            return self.reader.invalid(
                pinned.by.span,
                "`clusterIP` takes an address",
                "write `expose: headless`",
            );
        }
        if matches!(exposure, Exposure::Headless | Exposure::ExternalName(_)) {
            self.does_not_apply(pinned.by, exposed_by, "a Service that has a cluster IP", remove(pinned.by));
            return None;
        }
        Some(pinned)
    }

    fn does_not_apply(&mut self, setting: Setting, exposed_by: Option<Setting>, needed: &str, help: String) {
        let message = format!("`{}` applies only to {needed}", setting.name);
        let diagnostic = SETTING_DOES_NOT_APPLY.says(message, help).at(setting.span);
        self.reader.report(match exposed_by {
            Some(by) => diagnostic.beside(by.span, "exposed like this"),
            None => diagnostic,
        });
    }

    pub(super) fn refuse_skipped_allow(&mut self, exposed_at: Span) {
        if self.written(Key::Allow, Depth::OwnLayers).iter().flatten().any(|node| node.value != Value::Absent)
        {
            return;
        }
        if let Some(allow) = self.get(Key::Allow, Depth::WithDefaults) {
            let help = "filter at the nodes' firewall, then write `allow: null` on this component";
            let problem =
                ALLOW_SKIPS_NODE_PORT.says("the default `allow` does not filter this node port", help);
            self.reader.report(problem.at(exposed_at).beside(allow.span, "reaches load balancers only"));
        }
    }

    fn check_overridden_defaults(&mut self, is_balancer: bool) {
        let environment = self.layers[1];
        for key in [Key::Expose, Key::Allow].into_iter().filter(|&key| environment.get(key).is_some()) {
            let given = self.written(key, Depth::WithDefaults).map(|node| stack::top(node?));
            let [_, Some(default), Some(own), None] = given else { continue };
            self.check_override(key, own, default, is_balancer);
        }
    }

    /// The same where the component's value comes from an environment that this one extends.
    pub(super) fn check_inherited_overrides(&mut self, environment: &Environment, is_balancer: bool) {
        for key in [Key::Expose, Key::Allow] {
            let given = self.written(key, Depth::WithDefaults).map(|node| stack::top(node?));
            if let [_, Some(default), _, Some(own)] = given
                && environment.all.is_later(default.span, own.span)
            {
                self.check_override(key, own, default, is_balancer);
            }
        }
    }

    fn check_override(&mut self, key: Key, own: &Node, default: &Node, is_balancer: bool) {
        let is_wider = match (self.peek_words(own), self.peek_words(default)) {
            (own, default) if own == default => return,
            (Some(own), Some(default)) if key == Key::Expose => {
                own.iter().zip(&default).any(|(own, default)| Width::named(own) > Width::named(default))
            }
            (Some(own), Some(default)) => is_balancer && networks(&[&own, &default]) != networks(&[&default]),
            // `null` says that it is meant.
            _ => false,
        };
        let component = quoted(self.scope.component.unwrap_or_default());
        let message = format!("{component} keeps its own `{}`, not the environment's default", key.name());
        let help = format!("set `{}` for {component} under the environment's `components`", key.name());
        self.reader.report(
            ENVIRONMENT_DEFAULT_OVERRIDDEN
                .says(message, help)
                .with_severity(if is_wider { Severity::Unprotected } else { Severity::Warning })
                .at(own.span)
                .beside(default.span, "this does not reach it"),
        );
    }
}

//! Reads `endpoints`: addresses outside the cluster, which take the place of pods.

use std::net::IpAddr;

use foldhash::HashSet;

use crate::ir::{Component, Exposure, Families, Pairs, Setting, Spanned, Stated, Target};
use crate::kube::{ClusterSettings, address};
use crate::spec::declare::Form;
use crate::spec::draft::{Depth, Draft};
use crate::spec::keys::Key;
use crate::spec::read::{Reader, SETTING_DOES_NOT_APPLY};
use crate::text::yaml::{LIMIT_EXCEEDED, Node};
use crate::text::{Span, quoted};

/// What one EndpointSlice can hold.
const ADDRESSES: usize = 1000;
/// What one address counts towards the budget.
const ADDRESS_BYTES: usize = 128;

impl Draft<'_> {
    /// Also takes the selector off the component.
    pub(super) fn endpoints(
        &mut self,
        component: &mut Component,
        from: Depth,
        cluster: &ClusterSettings,
    ) -> Option<Stated<Vec<Spanned<IpAddr>>>> {
        let endpoints =
            self.read(Key::Endpoints, from, |reader, node| reader.addresses_outside(node, cluster))?;
        component.selector = Pairs::default();
        self.refuse_settings_for_pods(component, endpoints.by);
        let other_family = match component.families.as_ref().map(|families| families.value) {
            Some(Families::Ipv4) => endpoints.value.iter().find(|address| address.value.is_ipv6()),
            Some(Families::Ipv6) => endpoints.value.iter().find(|address| address.value.is_ipv4()),
            _ => None,
        };
        if let Some(address) = other_family {
            let message = format!(
                "the Service has no {}, so this address gets no traffic",
                address::family(address.value)
            );
            self.reader.invalid::<()>(address.span, message, "remove it, or change `ipFamilies`");
        }
        Some(endpoints)
    }

    fn refuse_settings_for_pods(&mut self, component: &Component, endpoints: Setting) {
        let mut settings: Vec<(&str, Span)> = Vec::new();
        for (key, depth, form) in [
            (Key::Selector, Depth::OwnLayers, Form::Selector),
            (Key::PerPod, Depth::WithDefaults, Form::Plain),
        ] {
            let layers = self.written(key, depth);
            let merged = self.quietly(|reader, scope| reader.merge(scope, layers, form));
            // `false` is the only text that is left of either.
            settings.extend(merged.filter(|node| node.is_map()).map(|node| (key.name(), node.span)));
        }
        if let Exposure::ExternalName(host) = &component.exposure {
            settings.push((Key::ExternalName.name(), host.span));
        }
        let local = component.exposure.node_access().and_then(|access| access.preserve_client_ip);
        settings.extend(local.map(|by| (by.name, by.span)));
        for (name, span) in settings {
            let help = format!("remove one of them (in an environment, set `{name}` to `null`)");
            let problem = SETTING_DOES_NOT_APPLY.says(format!("`{name}` does not go with `endpoints`"), help);
            self.reader.report(problem.at(span).beside(endpoints.span, "traffic goes here"));
        }
        for target in component.ports.iter().filter_map(|port| port.target.as_ref()) {
            if let Target::Name(name) = &target.value {
                let message =
                    format!("with `endpoints` there is no pod to give the port {} a number", quoted(name));
                self.reader.invalid::<()>(
                    target.span,
                    message,
                    "write the number that the addresses listen on",
                );
            }
        }
    }
}

impl Reader {
    fn addresses_outside(&mut self, node: &Node, cluster: &ClusterSettings) -> Option<Vec<Spanned<IpAddr>>> {
        let count = node.one_or_many().len();
        if count > ADDRESSES {
            let message = format!("{count} addresses are past the limit of {ADDRESSES}");
            return self.fail(LIMIT_EXCEEDED.says(message, "split the component"), node.span);
        }
        self.work += ADDRESS_BYTES * count;
        let words = self.words(node, "an IP address")?;
        let mut addresses = self.all(&words, |reader, word| match reachable(&word.value, cluster) {
            Ok(address) => Some(Spanned::new(address, word.span)),
            Err((reason, help)) => {
                reader.invalid(word.span, format!("the endpoint {} {reason}", quoted(&word.value)), help)
            }
        })?;
        let mut seen = HashSet::default();
        addresses.retain(|address| seen.insert(address.value));
        Some(addresses)
    }
}

/// The address, or why a Service cannot send traffic there and what to type.
fn reachable(text: &str, cluster: &ClusterSettings) -> Result<IpAddr, (&'static str, &'static str)> {
    const HELP: &str = "write the address of one machine, as the nodes reach it";
    let Some(parsed) = address::ip(text) else {
        let help =
            "write one such as `192.168.1.10`, with its port in `ports`; for a host name, use `externalName`";
        return Err(("is not an IP address", help));
    };
    if let Some(oddity) = parsed.oddity.filter(|oddity| oddity.is_ambiguous()) {
        return Err((oddity.describe(), "write it in the usual form"));
    }
    let (is_link_local, is_broadcast) = match parsed.value {
        IpAddr::V4(address) => (address.is_link_local(), address.is_broadcast()),
        IpAddr::V6(address) => (address.is_unicast_link_local(), false),
    };
    match parsed.value {
        address if address.is_loopback() => Err(("is a loopback address", HELP)),
        _ if is_link_local => Err(("is a link-local address", HELP)),
        address if address.is_unspecified() || address.is_multicast() || is_broadcast => {
            Err(("is not the address of one machine", HELP))
        }
        address if cluster.service_cidrs.iter().any(|range| range.contains(&address)) => Err((
            "is a cluster IP, to which kube-proxy does not forward",
            "use `externalName` to point at another Service",
        )),
        address => Ok(address),
    }
}

//! The hosts that several Ingresses of a spec have, where each would otherwise get its own certificate or load balancer.
//!
//! Components are read apart from one another. So these are found in what a first reading gives, and only a spec that has
//! some is read again.

use compact_str::format_compact;
use foldhash::HashMap;

use crate::ir::{Companions, Gateway, IngressTls, RouteObject, SharedHost};
use crate::platform::gateways::writing::Writing;
use crate::text::yaml::Text;

/// What is shared.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    host: Text,
    /// The gateway of a load balancer, or the class of a certificate.
    qualifier: Text,
    /// For a certificate: the namespace of its Secret, and its issuer.
    issued: Option<(Text, Text)>,
}

/// Each with the name of the Service that has its shortest path.
#[derive(Default)]
pub(super) struct SharedHosts(HashMap<Key, Text>);

pub(super) fn may_need(gateway: &Gateway) -> bool {
    matches!(gateway.tls(), Some(IngressTls::Issuer(_)))
        || Writing::of(gateway.controller).can_share_balancer.is_some()
}

fn key(object: &RouteObject, namespace: &str, host: &Text) -> Option<Key> {
    let (gateway, class) = (&object.gateway, object.gateway.class()?);
    if Writing::of(object.controller).can_share_balancer.is_some_and(|can| can(object)) {
        return Some(Key { host: host.clone(), qualifier: gateway.name.value.clone(), issued: None });
    }
    let IngressTls::Issuer(issuer) = gateway.tls()? else { return None };
    let issued = Some((namespace.into(), issuer.name.value.clone()));
    Some(Key { host: host.clone(), qualifier: class.value.clone(), issued })
}

impl Key {
    /// Short enough for a group of Ingresses on AWS.
    fn name(&self) -> Text {
        const LENGTH: usize = 63;
        let name = format_compact!("{}-{}", self.host.replace('*', "any"), self.qualifier);
        if name.len() <= LENGTH {
            return name;
        }
        // FNV-1a, since the name must be the same in every release.
        let hash = name
            .bytes()
            .fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        format_compact!("{}-{hash:08x}", name[..LENGTH - 9].trim_end_matches(['.', '-']))
    }
}

impl SharedHosts {
    pub fn among<'c>(all: impl Iterator<Item = (&'c str, &'c str, &'c Companions)>) -> Self {
        let mut hosts = HashMap::<Key, (usize, (usize, &str))>::default();
        for (namespace, service, companions) in all {
            for object in companions.routes.iter().filter(|object| object.lowered().twin_of.is_none()) {
                for routes in object.by_host() {
                    let Some(key) = key(object, namespace, &routes[0].host.value) else { break };
                    let own = (
                        routes.iter().map(|route| route.path.value.len()).min().unwrap_or_default(),
                        service,
                    );
                    let (count, holder) = hosts.entry(key).or_insert((0, own));
                    (*count, *holder) = (*count + 1, own.min(*holder));
                }
            }
        }
        let shared = hosts.into_iter().filter(|(_, (count, _))| *count > 1);
        Self(shared.map(|(key, (_, (_, holder)))| (key, holder.into())).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `object` is one of the Service `namespace/service`.
    pub fn find(
        &self,
        object: &RouteObject,
        namespace: &str,
        service: &str,
        host: &Text,
    ) -> Option<SharedHost> {
        if self.is_empty() {
            return None;
        }
        let (key, holder) = self.0.get_key_value(&key(object, namespace, host)?)?;
        Some(SharedHost { name: key.name(), is_holder: holder == service })
    }
}

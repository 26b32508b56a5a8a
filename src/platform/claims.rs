//! The addresses that a Service asks its controller for. `rules::collisions` finds two Services that ask for one.

use super::{Plan, Platform};
use crate::ir::Balancer;
use crate::kube::{Field, Service, ServiceView, address, comma_list, text};

/// More than any load balancer has. Each is compared port by port, so a longer list must not count in full.
const MOST_ADDRESSES: usize = 32;

/// An address that a Service asks for.
#[derive(Clone, Debug)]
pub struct Address {
    /// An IP address in its usual spelling, or the name or id of a reserved one.
    pub name: String,
    pub field: Field,
}

/// How two Services come to share an address.
#[derive(Clone, Copy, Debug)]
pub enum Sharing {
    /// Each load balancer has addresses of its own.
    Never,
    /// Both ask for it.
    ByAddress,
    /// Both have the same value in this annotation, or else in its old spelling.
    ByKey([&'static str; 2]),
    /// All have the nodes' addresses.
    Always,
}

/// The Services with one sharing key.
pub struct SharingGroup<'s> {
    pub key: &'s str,
    pub field: Field,
    /// Whether this Service also asks for an address.
    pub has_address: bool,
}

impl Sharing {
    /// Writes `share`.
    pub(super) fn lower(self, balancer: &Balancer, plan: &mut Plan) {
        let Some(share) = &balancer.share else { return };
        match self {
            Sharing::Never => {
                plan.cannot(share.by, "gives each Service its own address", "put the ports on one component")
            }
            Sharing::ByAddress if balancer.address.is_none() => plan.cannot(
                share.by,
                "shares only an address that each Service asks for",
                "write the same `address` on each component",
            ),
            Sharing::ByKey([key, _]) => plan.annotate(share.by, key, &share.value),
            Sharing::ByAddress | Sharing::Always => {}
        }
    }

    /// Reads back what `share` wrote.
    pub fn key(self, service: &Service) -> Option<&str> {
        let Sharing::ByKey(spellings) = self else { return None };
        spellings.into_iter().find_map(|key| service.annotation(key)).filter(|key| !key.is_empty())
    }
}

impl Platform {
    /// What to do if two Services cannot share an address, even with no port in common.
    pub fn obstacle_to_sharing(&self, one: &Service, other: &Service, is_from_spec: bool) -> Option<String> {
        let has_one_key = self.sharing.key(one).is_some() && self.sharing.key(one) == self.sharing.key(other);
        match self.sharing {
            Sharing::Never => Some("give each its own address, or put their ports on one Service".into()),
            Sharing::ByKey(_) if !has_one_key && is_from_spec => Some("give both the same `share`".into()),
            Sharing::ByKey([key, _]) if !has_one_key => Some(format!("give both the same `{key}`")),
            _ => (self.sharing_obstacle)(one, other).map(str::to_owned),
        }
    }
}

impl Address {
    /// `None` for a blank, and for `0.0.0.0` and `::`, which leave the choice to the controller.
    fn new(written: &str, field: Field) -> Option<Self> {
        match address::ip(written) {
            Some(ip) if ip.value.is_unspecified() => None,
            Some(ip) => Some(Self { name: ip.value.to_string(), field }),
            None if written.is_empty() => None,
            None => Some(Self { name: written.to_owned(), field }),
        }
    }

    /// What `spec.loadBalancerIP` asks for.
    pub fn in_field(service: &Service) -> Vec<Self> {
        let written = text(&service.spec().load_balancer_ip);
        if address::ip(written).is_none() {
            return Vec::new();
        }
        Vec::from_iter(Self::new(written, Field::spec("loadBalancerIP")))
    }

    /// What the comma list in this annotation asks for, where an entry that is no IP address reserves nothing.
    pub fn ips_in(service: &Service, key: &str) -> Vec<Self> {
        let mut addresses = Self::in_annotations(service, &[key]);
        addresses.retain(|one| address::ip(&one.name).is_some());
        addresses
    }

    /// What the comma lists in these annotations ask for.
    pub fn in_annotations(service: &Service, keys: &[&str]) -> Vec<Self> {
        let mut addresses = Vec::new();
        for key in keys {
            let items = comma_list(service.annotation(key).unwrap_or_default());
            addresses.extend(
                items.take(MOST_ADDRESSES).filter_map(|item| Self::new(item, Field::annotation(key))),
            );
        }
        addresses
    }
}

//! EndpointSlice.

use std::net::IpAddr;

use super::Review;
use super::model::*;
use super::review::distinct_names;
use super::syntax::*;
use crate::kube::address::{self, Family};
use crate::kube::names::{self, Verdict};
use crate::text::yaml::Node;

pub const SLICE: Schema = object! {
    "apiVersion": ANY,
    "kind": ANY,
    "metadata": ANY,
    "addressType": word(&["IPv4", "IPv6", "FQDN"]).required(),
    "endpoints": list(&ENDPOINT).at_most(1000),
    "ports": list(&object! {
        "name": text(&LABEL).or_empty(),
        "port": INT32,
        "protocol": PROTOCOL,
        "appProtocol": text(&APP_PROTOCOL),
    })
    .at_most(20_000)
    .checked(&[port_names_differ]),
}
.checked(&[addresses_fit_type]);

const ENDPOINT: Schema = object! {
    "addresses": TEXTS.not_empty().at_most(100).required(),
    "conditions": object! { "ready": BOOL, "serving": BOOL, "terminating": BOOL },
    "hostname": text(&LABEL),
    "nodeName": text(&SUBDOMAIN),
    "zone": TEXT,
    "targetRef": object! {
        "apiVersion": TEXT, "kind": TEXT, "name": TEXT, "namespace": TEXT,
        "uid": TEXT, "resourceVersion": TEXT, "fieldPath": TEXT,
    },
    "deprecatedTopology": map(None, &TEXT),
    "hints": object! {
        "forZones": list(&object! { "name": text(&LABEL_VALUE) }).at_most(8).checked(&[distinct_names]),
        "forNodes": list(&object! { "name": TEXT }),
    },
};

const APP_PROTOCOL: Syntax =
    Syntax::new("a protocol such as `http` or `kubernetes.io/h2c`", names::qualified_name);
const IPV4: Syntax = Syntax::new("an address such as `192.0.2.7`", |text| reachable(text, Family::Ipv4));
const IPV6: Syntax = Syntax::new("an address such as `2001:db8::7`", |text| reachable(text, Family::Ipv6));
const CANONICAL_IPV6: Syntax = Syntax::new(IPV6.example, |text| {
    reachable(text, Family::Ipv6)?;
    address::ip(text).and_then(|ip| ip.oddity).map_or(Ok(()), |oddity| Err(oddity.describe().into()))
})
.mended_by(canonical);
const STRICT_IP: Syntax =
    Syntax::new("the usual form", |text| unambiguous(address::ip(text).and_then(|ip| ip.oddity)))
        .mended_by(canonical);
const FQDN: Syntax = Syntax::new("a host such as `db.example.com`", |text| {
    let name = text.strip_suffix('.').unwrap_or(text);
    names::dns_subdomain(name)?;
    require(name.contains('.'), "needs a dot")?;
    name.split('.').try_for_each(names::dns_label).map_err(|reason| format!("has a part that {reason}"))
});

fn canonical(text: &str) -> String {
    address::ip(text).map(|ip| ip.value.to_string()).unwrap_or_default()
}

fn reachable(text: &str, family: Family) -> Verdict {
    let ip = address::ip(text).map(|ip| ip.value).filter(|&ip| Family::of(ip) == family);
    let ip = ip.ok_or_else(|| format!("is not an {} address, as `addressType` says", family.name()))?;
    let is_link_local = match ip {
        IpAddr::V4(v4) => v4.is_link_local() || v4.octets()[..3] == [224, 0, 0],
        IpAddr::V6(v6) => v6.is_unicast_link_local() || v6.segments()[0] & 0xff0f == 0xff02,
    };
    require(
        !(ip.is_unspecified() || ip.is_loopback() || is_link_local),
        "is unspecified, loopback or link-local",
    )
}

fn addresses_fit_type<'n>(review: &mut Review<'n>, slice: &'n Node) {
    let syntax = match review.text(slice, "addressType") {
        Some("IPv4") => &IPV4,
        Some("IPv6") if review.version.wants_canonical_endpoints() => &CANONICAL_IPV6,
        Some("IPv6") => &IPV6,
        _ => &FQDN,
    };
    for endpoint in review.items(slice, "endpoints") {
        for address in review.items(endpoint, "addresses") {
            review.expect(address, syntax);
            if review.version.refuses_ambiguous_addresses() {
                review.expect(address, &STRICT_IP);
            }
        }
    }
}

/// Having no name counts as a name.
fn port_names_differ<'n>(review: &mut Review<'n>, ports: &'n Node) {
    review.distinct(ports, "`name`", |review, port| Some(review.text(port, "name").unwrap_or_default()));
}

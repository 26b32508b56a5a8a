//! NetworkPolicy.

use ipnet::IpNet;

use super::Review;
use super::model::*;
use super::review::whole_number;
use super::selector::SELECTOR;
use super::syntax::*;
use crate::kube::address;
use crate::text::yaml::Node;

pub const POLICY: Schema = with_spec!(object! {
    "podSelector": SELECTOR,
    "policyTypes": list(&word(&["Ingress", "Egress"])).at_most(2),
    "ingress": list(&object! { "from": PEERS, "ports": PORTS }),
    "egress": list(&object! { "to": PEERS, "ports": PORTS }),
});

const PEERS: Schema = list(
    &object! {
        "podSelector": SELECTOR,
        "namespaceSelector": SELECTOR,
        "ipBlock": object! { "cidr": RANGE.required(), "except": list(&RANGE) }.checked(&[exceptions_lie_inside]),
    }
    .checked(&[is_block_or_selectors]),
);

const PORTS: Schema = list(
    &object! { "protocol": PROTOCOL, "port": number_or_text(&PORT, &text(&PORT_NAME)), "endPort": PORT }
        .checked(&[range_has_a_start]),
);

const RANGE: Schema = text(&CIDR).checked(&[is_unambiguous]);

const CIDR_EXAMPLE: &str = "a range such as `10.0.0.0/8`";

const CIDR: Syntax =
    Syntax::new(CIDR_EXAMPLE, |text| require(address::range(text).is_some(), "is not a CIDR")).mended_by(
        |text| address::ip(text).map_or(text.trim().into(), |ip| IpNet::from(ip.value).to_string()),
    );
const STRICT_CIDR: Syntax =
    Syntax::new(CIDR_EXAMPLE, |text| unambiguous(address::range(text).and_then(|range| range.oddity)))
        .mended_by(|text| address::range(text).map(|range| range.value.to_string()).unwrap_or_default());

fn is_unambiguous<'n>(review: &mut Review<'n>, range: &'n Node) {
    if review.version.refuses_ambiguous_addresses() {
        review.expect(range, &STRICT_CIDR);
    }
}

fn exceptions_lie_inside<'n>(review: &mut Review<'n>, block: &'n Node) {
    let Some(cidr) = review.get(block, "cidr") else { return };
    let Some(whole) = address::range(review.text_of(cidr)) else { return };
    for exception in review.items(block, "except") {
        if let Some(part) = address::range(review.text_of(exception))
            && (!whole.value.contains(&part.value) || whole.value == part.value)
        {
            let message =
                format!("the exception {} is not a smaller range inside `cidr`", exception.describe());
            review.conflict(exception, cidr, &message, "remove it, or write a part of `cidr`");
        }
    }
}

fn is_block_or_selectors<'n>(review: &mut Review<'n>, peer: &'n Node) {
    const KEYS: [&str; 3] = ["podSelector", "namespaceSelector", "ipBlock"];
    let selector = KEYS[..2].iter().find_map(|key| review.get(peer, key));
    match (selector, review.get(peer, "ipBlock")) {
        (Some(selector), Some(block)) => review.conflict(
            block,
            selector,
            "a peer cannot have both an `ipBlock` and a selector",
            "make them two items, each starting with `- `",
        ),
        (None, None) => {
            review.needs_one_of(peer, &KEYS, "add one; `podSelector: {}` is every pod of the namespace")
        }
        _ => {}
    }
}

fn range_has_a_start<'n>(review: &mut Review<'n>, item: &'n Node) {
    let Some(end) = review.get(item, "endPort") else { return };
    match review.get(item, "port") {
        None => review.missing(item, "port", " beside `endPort`", "add the first port of the range"),
        Some(start) if whole_number(start).is_none() || whole_number(start) > whole_number(end) => review
            .conflict(
                end,
                start,
                "`port` and `endPort` make no range",
                "write two numbers, with the lower one as `port`",
            ),
        Some(_) => {}
    }
}

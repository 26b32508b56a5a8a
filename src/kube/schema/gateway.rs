//! The Gateway API's kinds other than routes, and the references that all its kinds share.

use super::Review;
use super::model::*;
use super::review::distinct_names;
use super::selector::LOOSE_SELECTOR;
use super::syntax::*;
use crate::kube::{address, names};
use crate::text::yaml::Node;

pub const GROUP: Schema = text(&API_GROUP).or_empty();
pub const KIND: Schema = text(&KIND_NAME).at_most(63);
pub const NAME: Schema = TEXT.not_empty().at_most(253);
pub const NAMESPACE: Schema = text(&LABEL);
pub const SECTION: Schema = text(&SUBDOMAIN);
pub const SCOPE: Schema = word(&["All", "None"]);

/// A reference whose group and kind have defaults.
pub const REFERENCE: Fields =
    &[("name", NAME.required()), ("namespace", NAMESPACE), ("group", GROUP), ("kind", KIND)];
/// A reference to an object of any kind.
pub const TYPED_REFERENCE: Fields =
    &[("group", GROUP.required()), ("kind", KIND.required()), ("name", NAME.required())];

pub const GATEWAY: Schema = with_spec!(
    object! {
        "gatewayClassName": NAME.required(),
        "listeners": LISTENERS,
        "addresses": list(&object! { "type": text(&ADDRESS_TYPE).at_most(253), "value": TEXT.at_most(253) }
            .checked(&[address_fits_type]))
        .at_most(16)
        .checked(&[addresses_differ]),
        "infrastructure": object! {
            "labels": map(Some(&LABEL_KEY), &text(&LABEL_VALUE)).at_most(8),
            "annotations": map(Some(&ANNOTATION_KEY), &TEXT.at_most(4096)).at_most(16),
            "parametersRef": object! { ..TYPED_REFERENCE, },
        },
        "allowedListeners": object! {
            "namespaces": object! { "from": word(&["All", "Selector", "Same", "None"]), "selector": LOOSE_SELECTOR },
        },
        "tls": object! {
            "backend": object! { "clientCertificateRef": object! { ..REFERENCE, } },
            "frontend": object! {
                "default": CLIENT_TLS.required(),
                "perPort": list(&object! { "port": PORT.required(), "tls": CLIENT_TLS.required() })
                    .at_most(64)
                    .checked(&[ports_differ]),
            },
        },
        "defaultScope": SCOPE,
    }
    .required()
);

pub const LISTENER_SET: Schema = with_spec!(
    object! { "parentRef": object! { ..REFERENCE, }.required(), "listeners": LISTENERS }.required()
);

const LISTENERS: Schema =
    list(&LISTENER).not_empty().at_most(64).required().checked(&[distinct_names, listeners_differ]);

const LISTENER: Schema = object! {
    "name": SECTION.required(),
    "port": PORT.required(),
    "protocol": text(&LISTENER_PROTOCOL).at_most(255).required(),
    "hostname": text(&HOST),
    "tls": object! {
        "mode": word(&["Terminate", "Passthrough"]),
        "certificateRefs": list(&object! { ..REFERENCE, }).at_most(64),
        "options": OPTIONS,
    },
    "allowedRoutes": object! {
        "namespaces": object! { "from": word(&["All", "Selector", "Same"]), "selector": LOOSE_SELECTOR },
        "kinds": list(&object! { "group": GROUP, "kind": KIND.required() }).at_most(8),
    },
}
.checked(&[tls_fits_protocol, hostname_fits_protocol]);

const CLIENT_TLS: Schema = object! {
    "validation": object! {
        "caCertificateRefs": list(&object! { ..TYPED_REFERENCE, "namespace": NAMESPACE })
            .not_empty()
            .at_most(16)
            .required(),
        "mode": word(&["AllowValidOnly", "AllowInsecureFallback"]),
    },
};

const OPTIONS: Schema = map(None, &TEXT.at_most(4096)).at_most(16);

pub const CLASS: Schema = with_spec!(
    object! {
        "controllerName": text(&CONTROLLER).at_most(253).required(),
        "description": TEXT.at_most(64),
        "parametersRef": object! { ..TYPED_REFERENCE, "namespace": NAMESPACE },
    }
    .required()
);

pub const GRANT: Schema = with_spec!(object! {
    "from": list(&object! { "group": GROUP.required(), "kind": KIND.required(), "namespace": NAMESPACE.required() })
        .not_empty()
        .at_most(16)
        .required(),
    "to": list(&object! { "group": GROUP.required(), "kind": KIND.required(), "name": NAME })
        .not_empty()
        .at_most(16)
        .required(),
});

pub const TLS_POLICY: Schema = with_spec!(
    object! {
        "targetRefs": list(&object! { ..TYPED_REFERENCE, "sectionName": SECTION })
            .not_empty()
            .at_most(16)
            .required()
            .checked(&[sections_differ]),
        "validation": object! {
            "hostname": text(&EXACT_HOST).required(),
            "caCertificateRefs": list(&object! { ..TYPED_REFERENCE, }).at_most(8),
            "wellKnownCACertificates": text(&WELL_KNOWN).at_most(253),
            "subjectAltNames": list(&object! {
                "type": word(&["Hostname", "URI"]).required(),
                "hostname": text(&HOST),
                "uri": text(&URI).at_most(253),
            }
            .checked(&[|review, name| review.tagged(name, "type", &[("Hostname", "hostname"), ("URI", "uri")])]))
            .at_most(5),
        }
        .required()
        .checked(&[has_one_source_of_trust]),
        "options": OPTIONS,
    }
    .required()
);

const API_GROUP: Syntax = Syntax::new(
    "an API group without its version, or `\"\"` for a Service or a Secret",
    names::dns_subdomain,
)
.mended_by(|text| text.split('/').next().unwrap_or(text).to_lowercase());
const KIND_NAME: Syntax = Syntax::new("a kind such as `Service` or `Gateway`", |text| {
    require(text.is_ascii(), "may hold only letters, digits and `-`")?;
    names::letter_first_label(&text.to_ascii_lowercase())
});
const ANNOTATION_KEY: Syntax =
    Syntax::new("a key such as `note` or `example.com/note`", names::qualified_name);
const LISTENER_PROTOCOL: Syntax = pattern!(
    "`HTTP`, `HTTPS`, `TLS`, `TCP` or `UDP`",
    "^[[:alnum:]]([-[:alnum:]]*[[:alnum:]])?$|[a-z0-9]/[[:alnum:]]+$"
);
const ADDRESS_TYPE: Syntax = pattern!(
    "`IPAddress`, `Hostname` or `NamedAddress`",
    "^Hostname|IPAddress|NamedAddress|[a-z0-9]/[-[:alnum:]/._~%!$&'()*+,;=:]+$"
);
const IP: Syntax = Syntax::new("an IP address, or add `type: Hostname`", |text| {
    require(address::ip(text).is_some(), "is not an IP address")
});
const WELL_KNOWN: Syntax = Syntax::new("`System`, or a name such as `example.com/roots`", |text| {
    require(text == "System" || (text.contains('/') && names::qualified_name(text).is_ok()), "is not known")
});
const URI: Syntax = pattern!("a URI such as `spiffe://example.com/web`", "^[^:/?#]+://");

fn address_fits_type<'n>(review: &mut Review<'n>, address: &'n Node) {
    match (review.text(address, "type"), review.get(address, "value")) {
        (None | Some("IPAddress"), Some(value)) => review.expect(value, &IP),
        (Some("Hostname"), Some(value)) => review.expect(value, &HOST),
        _ => {}
    }
}

fn addresses_differ<'n>(review: &mut Review<'n>, addresses: &'n Node) {
    review.distinct(addresses, "`value`", |review, address| {
        let kind = review.text(address, "type").unwrap_or("IPAddress");
        Some((kind, review.text(address, "value")?)).filter(|_| matches!(kind, "IPAddress" | "Hostname"))
    });
}

fn ports_differ<'n>(review: &mut Review<'n>, items: &'n Node) {
    review.distinct(items, "`port`", |review, item| review.number(item, "port"));
}

fn listeners_differ<'n>(review: &mut Review<'n>, listeners: &'n Node) {
    review.distinct(listeners, "port, protocol and hostname", |review, one| {
        Some((review.number(one, "port"), review.text(one, "protocol"), review.text(one, "hostname")))
    });
}

fn tls_fits_protocol<'n>(review: &mut Review<'n>, listener: &'n Node) {
    let Some(protocol) = review.get(listener, "protocol") else { return };
    let name = review.text_of(protocol);
    let Some(tls) = review.get(listener, "tls") else { return };
    let passes_through = review.text(tls, "mode") == Some("Passthrough");
    let has_options = review.get(tls, "options").is_some_and(|options| !options.entries().is_empty());
    if matches!(name, "HTTP" | "TCP" | "UDP") {
        let help = "write `protocol: HTTPS` or `TLS`, or remove `tls`";
        review.conflict(tls, protocol, &format!("a listener for {name} cannot have `tls`"), help);
    } else if name == "HTTPS" && passes_through {
        review.conflict(
            tls,
            protocol,
            "a listener for HTTPS cannot pass TLS through",
            "write `protocol: TLS`",
        );
    } else if !passes_through && !has_options && review.items(tls, "certificateRefs").is_empty() {
        review.missing(tls, "certificateRefs", " to end TLS", "add `certificateRefs: [{name: SECRET}]`");
    }
}

fn hostname_fits_protocol<'n>(review: &mut Review<'n>, listener: &'n Node) {
    if let Some((protocol, hostname)) = review.get(listener, "protocol").zip(review.get(listener, "hostname"))
        && let name @ ("TCP" | "UDP") = review.text_of(protocol)
    {
        review.conflict(
            hostname,
            protocol,
            &format!("a listener for {name} has no host"),
            "remove `hostname`",
        );
    }
}

fn has_one_source_of_trust<'n>(review: &mut Review<'n>, validation: &'n Node) {
    const KEYS: [&str; 2] = ["caCertificateRefs", "wellKnownCACertificates"];
    if !review.items(validation, KEYS[0]).is_empty() {
        review.not_both(validation, KEYS[0], KEYS[1]);
    } else if review.get(validation, KEYS[1]).is_none() {
        review.needs_one_of(
            validation,
            &KEYS,
            "add `wellKnownCACertificates: System`, or refer to your own CA",
        );
    }
}

/// References to one object must each name another part of it. The experimental channel lets a port name a part.
pub fn sections_differ<'n>(review: &mut Review<'n>, references: &'n Node) {
    let read = |reference: &'n Node| {
        let text = |key, default| review.text(reference, key).unwrap_or(default);
        let object = [
            text("group", super::GATEWAY_API),
            text("kind", "Gateway"),
            text("namespace", ""),
            text("name", ""),
        ];
        (reference, object, review.text(reference, "sectionName"), review.number(reference, "port"))
    };
    let all = Vec::from_iter(references.items().iter().map(read));
    for (index, (reference, object, section, port)) in all.iter().enumerate() {
        let overlapping = all[..index].iter().find(|(_, other, other_section, other_port)| {
            let ports_differ = port.zip(*other_port).is_some_and(|(one, other)| one != other);
            other == object
                && (section.is_some() != other_section.is_some()
                    || (section == other_section && !ports_differ))
        });
        if let Some((first, ..)) = overlapping {
            let message = format!("two references to {} overlap", crate::text::quoted(object[3]));
            review.conflict(
                reference,
                first,
                &message,
                "give each a `sectionName` of its own, or remove one",
            );
        }
    }
}

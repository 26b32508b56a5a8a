//! The Gateway API's routes.

use super::Review;
use super::gateway::{REFERENCE, SCOPE, SECTION, TYPED_REFERENCE, sections_differ};
use super::model::*;
use super::review::{distinct_names, distinct_values, whole_number};
use super::syntax::*;
use crate::kube::decode::UNSUPPORTED_VALUE;
use crate::kube::names::is_http_token;
use crate::text::yaml::Node;

const ROUTE: Fields = &[
    (
        "parentRefs",
        list(&object! { ..REFERENCE, "sectionName": SECTION, "port": PORT })
            .at_most(32)
            .checked(&[sections_differ]),
    ),
    ("useDefaultGateways", SCOPE),
];

const HOSTNAMES: Schema = list(&text(&HOST)).at_most(16);
const BACKEND: Schema = object! { ..REFERENCE, "port": PORT }.checked(&[service_has_port]);
const WEIGHTED: Fields = &[("port", PORT), ("weight", number(0, 1_000_000))];

pub const HTTP: Schema = with_spec!(
    object! {
        ..ROUTE,
        "hostnames": HOSTNAMES,
        "rules": list(&HTTP_RULE).at_most(16).checked(&[|review, rules| few_matches(review, rules, 1)]),
    }
    .required()
);

const HTTP_RULE: Schema = object! {
    "matches": list(&object! {
        "path": object! { "type": word(&["PathPrefix", "Exact", "RegularExpression"]), "value": TEXT.at_most(1024) }
            .checked(&[path_fits_type]),
        "headers": HEADER_MATCHES,
        "queryParams": list(&object! { ..MATCH, "value": TEXT.not_empty().at_most(1024).required() })
            .at_most(16)
            .checked(&[distinct_names]),
        "method": word(METHODS.split_at(9).0),
    })
    .at_most(64),
    "backendRefs": list(&object! { ..REFERENCE, ..WEIGHTED, "filters": HTTP_FILTERS }.checked(&[service_has_port]))
        .at_most(16),
    "filters": HTTP_FILTERS,
    "name": SECTION,
    "timeouts": object! { "request": text(&DURATION), "backendRequest": text(&DURATION) }.checked(&[timeouts_nest]),
    "retry": object! { "attempts": INT64, "backoff": text(&DURATION), "codes": list(&number(400, 599)) },
    "sessionPersistence": SESSIONS,
}
.checked(&[redirect_has_no_backend, prefix_is_matched]);

const METHODS: &[&str] =
    &["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH", "*"];
const MATCH_TYPE: Schema = word(&["Exact", "RegularExpression"]);
const MATCH: Fields = &[("type", MATCH_TYPE), ("name", HEADER_NAME.required())];
const HEADER_NAME: Schema = text(&TOKEN).at_most(256);
const HEADER_VALUE: Schema = TEXT.not_empty().at_most(4096).required();
const HEADER_MATCHES: Schema =
    list(&object! { ..MATCH, "value": HEADER_VALUE }).at_most(16).checked(&[distinct_names]);

const SESSIONS: Schema = object! {
    "type": word(&["Cookie", "Header"]),
    "sessionName": TEXT.at_most(128),
    "absoluteTimeout": text(&DURATION),
    "idleTimeout": text(&DURATION),
    "cookieConfig": object! { "lifetimeType": word(&["Session", "Permanent"]) },
}
.checked(&[cookie_is_complete]);

/// Each type of filter and the field with its settings. The first four are also those of a GRPCRoute.
const FILTER_FIELDS: [(&str, &str); 8] = [
    ("RequestHeaderModifier", "requestHeaderModifier"),
    ("ResponseHeaderModifier", "responseHeaderModifier"),
    ("RequestMirror", "requestMirror"),
    ("ExtensionRef", "extensionRef"),
    ("RequestRedirect", "requestRedirect"),
    ("URLRewrite", "urlRewrite"),
    ("CORS", "cors"),
    ("ExternalAuth", "externalAuth"),
];

const FILTER_TYPES: &[&str] = &{
    let (mut types, mut index) = ([""; FILTER_FIELDS.len()], 0);
    while index < types.len() {
        types[index] = FILTER_FIELDS[index].0;
        index += 1;
    }
    types
};

const FILTER: Fields = &[
    ("requestHeaderModifier", HEADER_CHANGES),
    ("responseHeaderModifier", HEADER_CHANGES),
    ("requestMirror", MIRROR),
    ("extensionRef", object! { ..TYPED_REFERENCE, }),
];

const HTTP_FILTERS: Schema = list(
    &object! {
        ..FILTER,
        "type": word(FILTER_TYPES).required(),
        "requestRedirect": object! {
            "scheme": word(&["http", "https"]),
            "hostname": text(&EXACT_HOST),
            "port": PORT,
            "path": NEW_PATH,
            "statusCode": INT64.checked(&[is_redirect_code]),
        },
        "urlRewrite": object! { "hostname": text(&EXACT_HOST), "path": NEW_PATH },
        "cors": CORS,
        "externalAuth": EXTERNAL_AUTH,
    }
    .checked(&[|review, filter| review.tagged(filter, "type", &FILTER_FIELDS)]),
)
.at_most(16)
.checked(&[filters_combine]);

const HEADERS: Schema = list(&object! { "name": HEADER_NAME.required(), "value": HEADER_VALUE })
    .at_most(16)
    .checked(&[distinct_names]);
const HEADER_CHANGES: Schema =
    object! { "set": HEADERS, "add": HEADERS, "remove": TEXTS.at_most(16).checked(&[distinct_values]) };

const MIRROR: Schema = object! {
    "backendRef": BACKEND.required(),
    "percent": number(0, 100),
    "fraction": object! { "numerator": number(0, i32::MAX as i64).required(), "denominator": POSITIVE }
        .checked(&[is_at_most_one]),
}
.checked(&[|review, mirror| review.not_both(mirror, "percent", "fraction")]);

const POSITIVE: Schema = number(1, i32::MAX as i64);

const NEW_PATH: Schema = object! {
    "type": word(&["ReplaceFullPath", "ReplacePrefixMatch"]).required(),
    "replaceFullPath": TEXT.at_most(1024),
    "replacePrefixMatch": TEXT.at_most(1024),
}
.checked(&[|review, path| {
    review.tagged(
        path,
        "type",
        &[("ReplaceFullPath", "replaceFullPath"), ("ReplacePrefixMatch", "replacePrefixMatch")],
    );
}]);

const CORS: Schema = object! {
    "allowOrigins": list(&text(&ORIGIN).at_most(253)).at_most(64).checked(&[distinct_values, star_is_alone]),
    "allowMethods": list(&word(METHODS)).at_most(9).checked(&[distinct_values, star_is_alone]),
    "allowHeaders": list(&HEADER_NAME).at_most(64).checked(&[distinct_values, star_is_alone]),
    "exposeHeaders": list(&HEADER_NAME).at_most(64).checked(&[distinct_values]),
    "allowCredentials": BOOL,
    "maxAge": POSITIVE,
};

const AUTH_HEADERS: Schema = TEXTS.at_most(64).checked(&[distinct_values]);
const EXTERNAL_AUTH: Schema = object! {
    "protocol": word(&["HTTP", "GRPC"]).required(),
    "backendRef": BACKEND.required(),
    "http": object! {
        "path": text(&URL_TEXT).at_most(1024),
        "allowedHeaders": AUTH_HEADERS,
        "allowedResponseHeaders": AUTH_HEADERS,
    },
    "grpc": object! { "allowedHeaders": AUTH_HEADERS },
    "forwardBody": object! { "maxSize": INT64 },
}
.checked(&[|review, auth| review.tagged(auth, "protocol", &[("HTTP", "http"), ("GRPC", "grpc")])]);

pub const GRPC: Schema = with_spec!(
    object! {
        ..ROUTE,
        "hostnames": HOSTNAMES,
        "rules": list(&GRPC_RULE).at_most(16).checked(&[|review, rules| few_matches(review, rules, 0)]),
    }
    .required()
);

const GRPC_RULE: Schema = object! {
    "matches": list(&object! {
        "method": object! { "type": MATCH_TYPE, "service": TEXT.at_most(1024), "method": TEXT.at_most(1024) }
            .checked(&[method_fits_type]),
        "headers": HEADER_MATCHES,
    })
    .at_most(64),
    "backendRefs": list(&object! { ..REFERENCE, ..WEIGHTED, "filters": GRPC_FILTERS }.checked(&[service_has_port]))
        .at_most(16),
    "filters": GRPC_FILTERS,
    "name": SECTION,
    "sessionPersistence": SESSIONS,
};

const GRPC_FILTERS: Schema = list(
    &object! { ..FILTER, "type": word(FILTER_TYPES.split_at(4).0).required() }
        .checked(&[|review, filter| review.tagged(filter, "type", &FILTER_FIELDS[..4])]),
)
.at_most(16)
.checked(&[filters_combine]);

const STREAM_RULES: Schema = list(&object! {
    "backendRefs": list(&object! { ..REFERENCE, ..WEIGHTED, }.checked(&[service_has_port]))
        .not_empty()
        .at_most(16)
        .required(),
    "name": SECTION,
})
.not_empty()
.required();
const ALPHA_RULES: Schema = STREAM_RULES.at_most(16).checked(&[distinct_names]);

/// TCPRoute and UDPRoute.
pub const STREAM: Schema = with_spec!(object! { ..ROUTE, "rules": STREAM_RULES.at_most(1) }.required());
pub const STREAM_ALPHA: Schema = with_spec!(object! { ..ROUTE, "rules": ALPHA_RULES }.required());

pub const TLS: Schema = with_spec!(
    object! {
        ..ROUTE,
        "hostnames": list(&text(&HOST_BUT_NO_ADDRESS)).not_empty().at_most(1024).required(),
        "rules": STREAM_RULES.at_most(1),
    }
    .required()
);
pub const TLS_ALPHA: Schema =
    with_spec!(object! { ..ROUTE, "hostnames": HOSTNAMES.at_most(1024), "rules": ALPHA_RULES }.required());

const DURATION: Syntax = pattern!("a duration such as `30s` or `1m30s`", r"^(\d{1,5}(ms|[hms])){1,4}$")
    .mended_by(|text| format!("{text}s"));
const TOKEN: Syntax = Syntax::new("a name such as `X-Request-Id`", |text| {
    require(is_http_token(text), "is not the name of a header or parameter")
});
const ORIGIN: Syntax = pattern!(
    "an origin such as `https://shop.example.com`, with no path, or `\"*\"`",
    r"^(\*|https?://(\*|(\*\.)?[-[:alnum:]]+(\.[-[:alnum:]]+)*)(:\d{1,5})?)$"
)
.mended_by(|text| text.trim_end_matches('/').into());
const URL_TEXT: Syntax = pattern!(
    "a path with no query, and with other characters escaped as `%20`",
    "^([-[:alnum:]/._~!$&'()*+,;=:@]|%[[:xdigit:]]{2})+$"
);
const ROUTE_PATH: Syntax = Syntax::new("a path such as `/api`, or use `type: RegularExpression`", |text| {
    literal_path(text)?;
    require((URL_TEXT.check)(text).is_ok(), "holds a character that a URL's path cannot")
})
.mended_by(clean_path);
const GRPC_SERVICE: Syntax =
    pattern!("a service such as `shop.v1.Orders`", r"^\.?[A-Za-z_]\w*(\.[A-Za-z_]\w*)*$");
const GRPC_METHOD: Syntax = pattern!("a method such as `GetOrder`", r"^[A-Za-z_]\w*$");

fn service_has_port<'n>(review: &mut Review<'n>, backend: &'n Node) {
    if review.text(backend, "group").is_none_or(str::is_empty)
        && review.text(backend, "kind").is_none_or(|kind| kind == "Service")
        && review.get(backend, "port").is_none()
    {
        review.missing(backend, "port", " for a Service", "add the number of the Service's port");
    }
}

/// A rule with no `matches` counts as `unwritten` of them.
fn few_matches<'n>(review: &mut Review<'n>, rules: &'n Node, unwritten: usize) {
    const LIMIT: usize = 128;
    let count = |rule| review.get(rule, "matches").map_or(unwritten, |matches| matches.items().len());
    let total: usize = rules.items().iter().map(count).sum();
    if total > LIMIT {
        let message = format!("the rules have {total} matches in all, and the limit is {LIMIT}");
        review.report_on(rules, |_| UNSUPPORTED_VALUE.says(message, "move some rules to a second route"));
    }
}

fn path_fits_type<'n>(review: &mut Review<'n>, path: &'n Node) {
    if review.text(path, "type") != Some("RegularExpression")
        && let Some(value) = review.get(path, "value")
    {
        review.expect(value, &ROUTE_PATH);
    }
}

fn method_fits_type<'n>(review: &mut Review<'n>, method: &'n Node) {
    let parts =
        [(review.get(method, "service"), &GRPC_SERVICE), (review.get(method, "method"), &GRPC_METHOD)];
    if parts.iter().all(|(part, _)| part.is_none()) {
        review.needs_one_of(
            method,
            &["service", "method"],
            "add one, or remove `method` to match every call",
        );
    }
    for (part, syntax) in parts {
        if let Some(part) = part.filter(|_| review.text(method, "type") != Some("RegularExpression")) {
            review.expect(part, syntax);
        }
    }
}

fn filters_combine<'n>(review: &mut Review<'n>, filters: &'n Node) {
    let mut seen: Vec<(&str, &Node)> = Vec::new();
    for filter in filters.items() {
        let Some(kind) = review.text(filter, "type") else { continue };
        let changes_url = |kind| matches!(kind, "RequestRedirect" | "URLRewrite");
        let is_single = !matches!(kind, "RequestMirror" | "ExtensionRef" | "ExternalAuth");
        let clashes = |other| (other == kind && is_single) || (changes_url(other) && changes_url(kind));
        if let Some((other, first)) = seen.iter().find(|(other, _)| clashes(*other)) {
            let message = format!("a `{kind}` filter cannot follow a `{other}` filter");
            review.conflict(filter, first, &message, "make them one filter, or remove one");
        }
        seen.push((kind, filter));
    }
}

fn redirect_has_no_backend<'n>(review: &mut Review<'n>, rule: &'n Node) {
    let redirect =
        review.items(rule, "filters").iter().find_map(|filter| review.get(filter, "requestRedirect"));
    if let Some((redirect, backend)) = redirect.zip(review.items(rule, "backendRefs").first()) {
        review.conflict(
            backend,
            redirect,
            "a rule that redirects cannot have a backend",
            "remove `backendRefs`",
        );
    }
}

fn prefix_is_matched<'n>(review: &mut Review<'n>, rule: &'n Node) {
    let Some(matches) = review.get(rule, "matches") else { return };
    if let [only] = matches.items()
        && review.text(only, "path.type").is_none_or(|kind| kind == "PathPrefix")
    {
        return;
    }
    for path in ["requestRedirect.path.replacePrefixMatch", "urlRewrite.path.replacePrefixMatch"] {
        let replacement =
            |owner| review.items(owner, "filters").iter().find_map(|filter| review.get(filter, path));
        let of_backends = Vec::from_iter(review.items(rule, "backendRefs").iter().filter_map(replacement));
        // The server lets it pass if several backends have one.
        let found = replacement(rule).or(of_backends.first().copied().filter(|_| of_backends.len() == 1));
        if let Some(found) = found {
            let message = "`replacePrefixMatch` needs exactly one match, of the type `PathPrefix`";
            review.conflict(found, matches, message, "give each prefix a rule of its own");
        }
    }
}

fn is_redirect_code<'n>(review: &mut Review<'n>, code: &'n Node) {
    if !matches!(whole_number(code), Some(301..=303 | 307 | 308)) {
        review.refuse(code, "is not the code of a redirect", "write 301, 302, 303, 307 or 308");
    }
}

fn is_at_most_one<'n>(review: &mut Review<'n>, fraction: &'n Node) {
    let denominator = review.number(fraction, "denominator").unwrap_or(100);
    if let Some(numerator) = review.get(fraction, "numerator")
        && whole_number(numerator) > Some(denominator)
    {
        review.refuse(numerator, "is above the denominator", format!("write at most {denominator}"));
    }
}

fn star_is_alone<'n>(review: &mut Review<'n>, list: &'n Node) {
    let (stars, others): (Vec<&Node>, Vec<&Node>) =
        list.items().iter().partition(|item| review.text_of(item) == "*");
    if let Some((star, other)) = stars.first().zip(others.first()) {
        review.conflict(
            star,
            other,
            "`*` must be the only item of its list",
            "remove it, or the other items",
        );
    }
}

fn cookie_is_complete<'n>(review: &mut Review<'n>, sessions: &'n Node) {
    if let Some((cookie, kind)) = review.get(sessions, "cookieConfig").zip(review.get(sessions, "type"))
        && review.text_of(kind) != "Cookie"
    {
        review.conflict(
            cookie,
            kind,
            "`cookieConfig` goes only with `type: Cookie`",
            "remove `cookieConfig`",
        );
    }
    if review.text(sessions, "cookieConfig.lifetimeType") == Some("Permanent")
        && review.get(sessions, "absoluteTimeout").is_none()
    {
        review.missing(
            sessions,
            "absoluteTimeout",
            " for a permanent cookie",
            "add a duration such as `24h`",
        );
    }
}

fn timeouts_nest<'n>(review: &mut Review<'n>, timeouts: &'n Node) {
    if let Some((whole, part)) = review.get(timeouts, "request").zip(review.get(timeouts, "backendRequest"))
        && (1..milliseconds(review.text_of(part))).contains(&milliseconds(review.text_of(whole)))
    {
        review.conflict(
            part,
            whole,
            "`backendRequest` is longer than `request`",
            "shorten it, or lengthen `request`",
        );
    }
}

/// Of a duration such as `1m30s`.
fn milliseconds(duration: &str) -> u64 {
    let is_digit = |character: char| character.is_ascii_digit();
    let numbers =
        duration.split(|character| !is_digit(character)).filter_map(|part| part.parse::<u32>().ok());
    let units = duration.split(is_digit).filter(|unit| !unit.is_empty()).map(|unit| match unit {
        "h" => 3_600_000,
        "m" => 60_000,
        "s" => 1000,
        _ => 1,
    });
    numbers.zip(units).map(|(number, unit)| u64::from(number) * unit).fold(0, u64::saturating_add)
}

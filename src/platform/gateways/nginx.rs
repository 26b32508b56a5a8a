//! ingress-nginx (kubernetes/ingress-nginx).

mod writing;

use super::filters::{Filter, Test};
use super::keys::{Guard, Keys};
use super::{Controller, Dialect, Dialling, Encryption, ROUTE_FILTER_IGNORED, ROUTE_NOT_SERVED, USUAL, View};
use crate::kube::kinds::PathKind;
use crate::platform::annotations::{Kind, is_false, is_true};
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, quoted};

const PREFIX: &str = "nginx.ingress.kubernetes.io/";

pub static NGINX: Controller = Controller {
    name: "nginx",
    title: "ingress-nginx",
    ids: &["k8s.io/ingress-nginx"],
    ingress_classes: &["nginx"],
    dialects: |_| &[Dialect::Nginx],
    keys: KEYS,
    services: &["ingress-nginx-controller"],
    encryption,
    filters,
    speaks: |view, _, _| {
        let has_tls =
            match view.value(PREFIX, "backend-protocol").unwrap_or("http").to_ascii_lowercase().as_str() {
                "http" | "grpc" => false,
                "https" | "grpcs" => true,
                _ => return None,
            };
        Some(Dialling {
            has_tls,
            tls_help: "set the annotation `nginx.ingress.kubernetes.io/backend-protocol: HTTPS`",
        })
    },
    inspect_rules,
    inspect,
    writing: writing::WRITING,
    ..USUAL
};

const KEYS: Keys = Keys {
    prefix: PREFIX,
    names: &[
        (Kind::Sources, "allowlist-source-range whitelist-source-range denylist-source-range"),
        (Kind::Sources, "limit-allowlist limit-whitelist"),
        (Kind::AnyCase("any-case:HTTP,HTTPS,GRPC,GRPCS,AUTO_HTTP,FCGI"), "backend-protocol"),
        (Kind::OneOf("one-of:basic,digest"), "auth-type"),
        (Kind::OneOf("one-of:on,off,optional,optional_no_ca"), "auth-tls-verify-client"),
        (Kind::OneOf("one-of:any,all"), "satisfy"),
        (Kind::AnyCase("any-case:on,off"), "proxy-buffering proxy-request-buffering"),
        (
            Kind::Bool,
            "auth-always-set-cookie auth-keepalive-share-vars auth-tls-pass-certificate-to-upstream canary
             cors-allow-credentials disable-proxy-intercept-errors enable-access-log enable-cors enable-global-auth
             enable-modsecurity enable-opentelemetry enable-owasp-core-rules enable-rewrite-log force-ssl-redirect
             from-to-www-redirect http2-push-preload opentelemetry-trust-incoming-span preserve-trailing-slash
             relative-redirects service-upstream session-cookie-change-on-failure
             session-cookie-conditional-samesite-none session-cookie-secure ssl-passthrough ssl-prefer-server-ciphers
             ssl-redirect upstream-hash-by-subset use-port-in-redirects use-regex",
        ),
        (
            Kind::Int,
            "auth-keepalive auth-keepalive-requests auth-keepalive-timeout auth-tls-verify-depth canary-weight
             canary-weight-total cors-max-age limit-burst-multiplier limit-connections limit-rate limit-rate-after
             limit-rpm limit-rps permanent-redirect-code proxy-buffers-number proxy-connect-timeout
             proxy-next-upstream-timeout proxy-next-upstream-tries proxy-read-timeout proxy-send-timeout
             proxy-ssl-verify-depth temporal-redirect-code upstream-hash-by-subset-size",
        ),
        (
            Kind::Text,
            "affinity affinity-canary-behavior affinity-mode app-root auth-cache-duration auth-cache-key auth-method
             auth-proxy-set-headers auth-realm auth-request-redirect auth-response-headers auth-secret
             auth-secret-type auth-signin auth-signin-redirect-param auth-snippet auth-tls-error-page
             auth-tls-match-cn canary-by-cookie canary-by-header canary-by-header-pattern canary-by-header-value
             client-body-buffer-size connection-proxy-header cors-allow-headers cors-allow-methods cors-allow-origin
             cors-expose-headers custom-headers custom-http-errors default-backend fastcgi-index
             fastcgi-params-configmap load-balance mirror-host mirror-request-body mirror-target modsecurity-snippet
             modsecurity-transaction-id opentelemetry-operation-name permanent-redirect proxy-body-size
             proxy-buffer-size proxy-busy-buffers-size proxy-cookie-domain proxy-cookie-path proxy-http-version
             proxy-max-temp-file-size proxy-next-upstream proxy-redirect-from proxy-redirect-to proxy-ssl-ciphers
             proxy-ssl-name proxy-ssl-protocols proxy-ssl-secret proxy-ssl-server-name proxy-ssl-verify
             rewrite-target server-alias session-cookie-domain session-cookie-expires session-cookie-max-age
             session-cookie-name session-cookie-path session-cookie-samesite ssl-ciphers stream-snippet
             temporal-redirect upstream-hash-by upstream-vhost x-forwarded-prefix",
        ),
        // Releases that are still in use read these.
        (Kind::Text, "enable-opentracing opentracing-trust-incoming-span global-rate-limit*"),
    ],
    guards: &[
        ("allowlist-source-range", Guard::Allow),
        ("whitelist-source-range", Guard::Allow),
        ("denylist-source-range", Guard::Deny),
        ("auth-url", Guard::Login),
        ("auth-type", Guard::Login),
        ("auth-tls-secret", Guard::Login),
        ("configuration-snippet", Guard::Snippet),
        ("server-snippet", Guard::Snippet),
    ],
    are_final: true,
    ..Keys::NONE
};

fn encryption(view: &View, is_listed: bool) -> Encryption {
    let redirect = view.value(PREFIX, "ssl-redirect");
    match is_listed {
        _ if is_true(view.value(PREFIX, "force-ssl-redirect")) => Encryption::Required,
        true if is_false(redirect) => Encryption::Optional,
        true if redirect.is_some_and(is_placeholder) => Encryption::Offered,
        true => Encryption::Required,
        false => Encryption::None,
    }
}

fn filters(view: &View, filters: &mut Vec<Filter>) {
    if is_true(view.value(PREFIX, "ssl-passthrough")) {
        return filters.clear();
    }
    if is_true(view.value(PREFIX, "canary")) {
        filters
            .iter_mut()
            .for_each(|filter| filter.condition = Some("the Ingress that it joins has the same"));
    }
    let mut remove = |name: &str| filters.retain(|filter| filter.short_name() != name);
    if view.value(PREFIX, "allowlist-source-range").is_some() {
        remove("whitelist-source-range");
    }
    if view.value(PREFIX, "auth-tls-verify-client").is_some_and(|mode| mode != "on") {
        remove("auth-tls-secret");
    }
    // Either the address or the login is then enough, so neither bounds who gets in.
    let has_login = filters.iter().any(|filter| matches!(filter.test, Test::Login(_)));
    if has_login && view.value(PREFIX, "satisfy") == Some("any") {
        for filter in filters {
            if let Test::Allow(list) | Test::Deny(list) = &filter.test {
                filter.test = Test::Unseen(format!("{list:?}").into());
            }
        }
    }
}

fn inspect_rules(view: &View) -> Vec<Diagnostic> {
    let paths = view.matches().filter_map(|(_, matched)| matched.path.as_ref());
    let checked = paths.filter(|path| matches!(path.kind, PathKind::Prefix | PathKind::Exact));
    let refuse = |path: &crate::kube::kinds::Path| {
        let text = Some(&path.written.text).filter(|text| !is_placeholder(text))?;
        let odd = text.chars().find(|&one| !one.is_ascii_alphanumeric() && !"._-/".contains(one))?;
        let message = format!("ingress-nginx refuses {} in a path of this type", quoted(&odd.to_string()));
        let help = "use only letters, digits and `._-/`, or `pathType: ImplementationSpecific`";
        Some(ROUTE_NOT_SERVED.says(message, help).at(path.written.span))
    };
    checked.filter_map(refuse).collect()
}

fn inspect(view: &View) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if let Some(passthrough) = view.annotation(PREFIX, "ssl-passthrough").filter(|node| is_true(node.text()))
    {
        for filter in KEYS.filters(view).iter().filter(|filter| filter.keeps_out()) {
            let message = format!("{} keeps nobody out where TLS is passed through", quoted(&filter.name));
            let problem =
                ROUTE_FILTER_IGNORED.says(message, "end TLS at the controller, or filter in the pod");
            found.extend(
                view.annotation("", &filter.name)
                    .map(|node| problem.at(node.span).beside(passthrough.span, "this goes past it")),
            );
        }
    }
    found
}

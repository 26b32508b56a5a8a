//! Guards: the annotations by which an ingress controller keeps clients out of a route, and who reads them.

/// What a guard goes by.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    /// The client's address, or the network that it is on.
    Source,
    Login,
    /// Whatever the object or the configuration that it names does.
    Unseen,
}

use Test::{Login, Source, Unseen};

struct Controller {
    name: &'static str,
    /// Its usual classes. Others are named after them, as `nginx-internal` is.
    classes: &'static [&'static str],
    /// How its annotation keys start.
    prefix: &'static str,
    guards: &'static [(&'static str, Test)],
    /// The kinds on which it reads them.
    kinds: &'static [&'static str],
}

const USUAL: Controller = Controller { name: "", classes: &[], prefix: "", guards: &[], kinds: &["Ingress"] };

static CONTROLLERS: [Controller; 10] = [
    Controller {
        name: "ingress-nginx",
        classes: &["nginx"],
        prefix: "nginx.ingress.kubernetes.io/",
        guards: &[
            ("allowlist-source-range", Source),
            ("whitelist-source-range", Source),
            ("denylist-source-range", Source),
            ("auth-url", Login),
            ("auth-type", Login),
            ("auth-tls-secret", Login),
            ("configuration-snippet", Unseen),
            ("server-snippet", Unseen),
        ],
        ..USUAL
    },
    Controller {
        name: "NGINX Ingress Controller",
        classes: &["nginx"],
        prefix: "nginx.org/",
        guards: &[("basic-auth-secret", Login), ("location-snippets", Unseen), ("server-snippets", Unseen)],
        ..USUAL
    },
    Controller {
        name: "Traefik",
        classes: &["traefik"],
        prefix: "traefik.ingress.kubernetes.io/",
        guards: &[("router.middlewares", Unseen)],
        ..USUAL
    },
    Controller {
        name: "the AWS Load Balancer Controller",
        classes: &["alb"],
        prefix: "alb.ingress.kubernetes.io/",
        guards: &[
            ("scheme", Source),
            ("inbound-cidrs", Source),
            ("security-groups", Source),
            ("security-group-prefix-lists", Source),
            ("auth-type", Login),
            ("mutual-authentication", Login),
            ("wafv2-acl-arn", Unseen),
        ],
        // It reads `auth-type` on a backend too.
        kinds: &["Ingress", "Service"],
    },
    Controller {
        name: "Application Gateway",
        classes: &["azure-application-gateway"],
        prefix: "appgw.ingress.kubernetes.io/",
        guards: &[("use-private-ip", Source), ("waf-policy-for-path", Unseen)],
        ..USUAL
    },
    Controller {
        name: "HAProxy",
        classes: &["haproxy"],
        prefix: "haproxy.org/",
        guards: &[("allow-list", Source), ("whitelist", Source), ("deny-list", Source), ("auth-type", Login)],
        kinds: &["Ingress", "Service"],
    },
    Controller {
        name: "OpenShift's router",
        classes: &["openshift"],
        prefix: "haproxy.router.openshift.io/",
        guards: &[("ip_allowlist", Source), ("ip_whitelist", Source)],
        ..USUAL
    },
    Controller {
        name: "Kong",
        classes: &["kong"],
        prefix: "konghq.com/",
        guards: &[("plugins", Unseen)],
        kinds: &["Ingress", "Service", "HTTPRoute"],
    },
    Controller { classes: &["gce"], ..USUAL },
    Controller { classes: &["tailscale", "cloudflare-tunnel", "cilium", "istio", "contour"], ..USUAL },
];

/// The classes whose load balancers may send requests to a Service's node ports.
const CLOUD_CLASSES: [&str; 2] = ["alb", "gce"];

/// Values that keep nobody out.
const OPEN: [&str; 6] = ["none", "false", "off", "internet-facing", "0.0.0.0/0", "::/0"];
/// A snippet that has none of these words keeps nobody out.
const IN_SNIPPETS: [&str; 5] = ["deny", "auth_", "return 401", "return 403", "ssl_verify_client"];
/// Nor does a middleware or a plugin that is named for one of these jobs.
const OTHER_JOBS: [&str; 12] = [
    "redirect", "compress", "gzip", "strip", "rewrite", "prefix", "header", "hsts", "cors", "retry",
    "buffer", "limit",
];

impl Controller {
    fn has_class(&self, class: &str) -> bool {
        self.classes.iter().any(|usual| is_named_after(class, usual))
    }
}

fn is_named_after(class: &str, usual: &str) -> bool {
    class.match_indices(usual).any(|(at, _)| {
        !class[..at].ends_with(char::is_alphabetic)
            && !class[at + usual.len()..].starts_with(char::is_alphabetic)
    })
}

fn is_known(class: &str) -> bool {
    CONTROLLERS.iter().any(|controller| controller.has_class(class))
}

/// Whether the class is known to be that of a proxy in the cluster, which needs no node port of its backends.
pub fn is_proxy_in_cluster(class: &str) -> bool {
    is_known(class) && !CLOUD_CLASSES.iter().any(|usual| is_named_after(class, usual))
}

#[derive(Clone, Copy)]
pub struct Guard {
    controller: &'static Controller,
    name: &'static str,
    test: Test,
}

/// The guard that the key is, given a value that keeps someone out.
pub fn with_key(key: &str) -> Option<Guard> {
    CONTROLLERS.iter().find_map(|controller| {
        let name = key.strip_prefix(controller.prefix)?;
        let &(name, test) = controller.guards.iter().find(|(guard, _)| *guard == name)?;
        Some(Guard { controller, name, test })
    })
}

/// The guard that the annotation is, unless its value keeps nobody out.
pub fn of(key: &str, value: &str) -> Option<Guard> {
    let guard = with_key(key)?;
    let value = value.to_ascii_lowercase();
    let mut items = value.split(',').map(str::trim).filter(|item| !item.is_empty());
    let has_other_job =
        |item: &str| !item.contains("auth") && OTHER_JOBS.iter().any(|job| item.contains(job));
    let keeps_out = match guard.test {
        Unseen if key.contains("snippet") => IN_SNIPPETS.iter().any(|word| value.contains(word)),
        Unseen => !items.all(has_other_job),
        Source if key.contains("deny") => items.next().is_some(),
        Source | Login => !items.all(|item| OPEN.contains(&item)),
    };
    keeps_out.then_some(guard)
}

impl Guard {
    /// The name of the controller that reads it.
    pub fn reader(self) -> &'static str {
        self.controller.name
    }

    /// Whether it lists who may send requests, as `allow` does.
    pub fn is_source_list(self) -> bool {
        ["allow", "white", "inbound"].iter().any(|word| self.name.contains(word))
    }

    /// Whether only its value can tell that it keeps anyone out.
    pub fn is_unseen(self) -> bool {
        self.test == Unseen
    }

    /// Whether it may be read on an object of this kind. Any controller may be behind a class of an unknown name.
    pub fn is_read(self, kind: &str, ingress_class: Option<&str>) -> bool {
        self.controller.kinds.contains(&kind)
            && ingress_class.is_none_or(|class| self.controller.has_class(class) || !is_known(class))
    }

    /// Whether it may keep out the clients that `other` was to.
    pub fn stands_in_for(self, other: Self) -> bool {
        self.test == other.test || self.test == Unseen || other.test == Unseen
    }
}

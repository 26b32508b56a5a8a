//! What some Ingresses and HTTPRoutes do with requests, one host and path at a time, in the keys of a route.
//!
//! The input and what a spec gives are both read like this, and then compared. So a spec may spell a route as its
//! controller needs, and still has to serve the same. An object with a field that no key stands for is not read at all.

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::{Reason, items, nginx};
use crate::commands::import::without_nulls;
use crate::ir::{Issuer, Route};
use crate::kube::kinds::CLASS_ANNOTATION;
use crate::kube::kinds::host_covers;
use crate::platform::gateways::Controller;

#[derive(Clone)]
pub struct Served {
    /// The position of its object, and then those of the objects that complete it.
    pub origins: Vec<usize>,
    pub namespace: String,
    /// Empty for a redirect that names none.
    pub service: String,
    /// An entry of `gateways`, without TLS.
    pub gateway: Value,
    pub secret: Option<String>,
    /// As the key has it, if one fills the Secret.
    pub issuer: Option<String>,
    pub host: String,
    /// Of a route, but for `host`, `name`, `via`, `annotations` and `labels`. `split` names Services.
    pub keys: Map<String, Value>,
    pub annotations: Map<String, Value>,
}

impl Served {
    /// What no other route may have.
    pub fn claim(&self) -> String {
        let keys = ["path", "exact", "headers"].map(|key| self.keys.get(key));
        json!([self.gateway, self.host, keys]).to_string()
    }

    pub fn controller(&self) -> Option<&'static str> {
        Some(Controller::of_ingress_class(self.gateway["ingress"].as_str()?)?.name)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.get(key)?.as_str()
    }

    /// With keys in place of the annotations that those stand for.
    pub fn converted(&self) -> Self {
        let mut converted = self.clone();
        if self.controller() == Some("nginx") {
            nginx::to_keys(&mut converted.annotations, &mut converted.keys);
        }
        converted
    }
}

pub fn is_route(object: &Value) -> bool {
    object["kind"] == "Ingress" || object["kind"] == "HTTPRoute"
}

/// Also gives why each of the other routes cannot be read, by its position.
pub fn read(objects: &[Value]) -> (Vec<Served>, Vec<(usize, Reason)>) {
    let (mut all, mut unread) = (Vec::new(), Vec::new());
    for (position, object) in objects.iter().enumerate().filter(|(_, object)| is_route(object)) {
        let blank = Served {
            origins: vec![position],
            namespace: text(&object["metadata"]["namespace"]),
            service: String::new(),
            gateway: Value::Null,
            secret: None,
            issuer: None,
            host: Route::ANY_HOST.into(),
            keys: Map::new(),
            annotations: object["metadata"]["annotations"].as_object().cloned().unwrap_or_default(),
        };
        let read = only(&object["metadata"], "metadata", &["name", "namespace", "labels", "annotations"])
            .and_then(|()| {
                if object["kind"] == "Ingress" {
                    ingress(&object["spec"], blank)
                } else {
                    http_route(&object["spec"], blank)
                }
            });
        match read {
            Ok(served) if served.is_empty() => unread.push((position, "it leads to no Service".into())),
            Ok(served) => all.extend(served),
            Err(reason) => unread.push((position, reason)),
        }
    }
    share_issuers(&mut all);
    (folded(all), unread)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Refuses a map at `path` that has other fields than these.
fn only(map: &Value, path: &str, fields: &[&str]) -> Result<(), Reason> {
    let other = map.as_object().into_iter().flat_map(Map::keys).find(|key| !fields.contains(&key.as_str()));
    other.map_or(Ok(()), |other| Err(no_key(&format!("{path}.{other}"))))
}

fn no_key(path: &str) -> Reason {
    format!("the spec has no key for its `{path}`")
}

fn path_keys(path: &str, is_exact: bool) -> Map<String, Value> {
    let path = if is_exact { path } else { path.trim_end_matches('/') };
    let keys = [("path", Value::from(path), path.len() > 1), ("exact", true.into(), is_exact)];
    keys.into_iter().filter(|(.., is_needed)| *is_needed).map(|(key, value, _)| (key.into(), value)).collect()
}

fn ingress(spec: &Value, mut blank: Served) -> Result<Vec<Served>, Reason> {
    only(spec, "spec", &["ingressClassName", "tls", "rules", "defaultBackend"])?;
    // GKE takes an Ingress with no class, and its annotations show that this is for GKE.
    let is_of_gke = |key: &String| {
        key.starts_with("networking.gke.io/") || key.ends_with("/ingress.global-static-ip-name")
    };
    let implied = blank.annotations.keys().any(is_of_gke).then(|| Value::from("gce"));
    let class = spec.get("ingressClassName").or(blank.annotations.get(CLASS_ANNOTATION)).or(implied.as_ref());
    blank.gateway = json!({"ingress": class.ok_or("it has no `ingressClassName`, and a route needs one")?});
    let is_tailscale = blank.controller() == Some("tailscale");
    if is_tailscale && let Some(host) = spec["tls"][0]["hosts"][0].as_str() {
        blank.host = host.into();
    }
    let for_all = [json!({"http": {"paths": [{"pathType": "Prefix", "backend": spec["defaultBackend"]}]}})];
    let takes_all = |rule: &Value| {
        let is_root = |path: &Value| {
            path["pathType"] != "Exact" && ["/", "/*"].iter().any(|root| path["path"] == *root)
        };
        rule.get("host").is_none() && items(&rule["http"]["paths"]).iter().any(is_root)
    };
    let rules = match (spec.get("defaultBackend"), items(&spec["rules"])) {
        (Some(_), []) => &for_all,
        (Some(_), rules) if !rules.iter().all(takes_all) => {
            return Err("it has a `defaultBackend` beside its rules".into());
        }
        (_, rules) => rules,
    };
    let mut all = Vec::new();
    for rule in rules {
        let host = rule.get("host").map_or(blank.host.clone(), text);
        for path in items(&rule["http"]["paths"]) {
            let mut served = Served { host: host.clone(), ..blank.clone() };
            served.keys = ingress_path(path, &mut served)?;
            let service =
                path["backend"].get("service").ok_or("it leads to something other than a Service")?;
            served.service = text(&service["name"]);
            served.keys.insert(
                "port".into(),
                service["port"].get("number").unwrap_or(&service["port"]["name"]).clone(),
            );
            all.push(served);
        }
    }
    for (index, tls) in items(&spec["tls"]).iter().enumerate().filter(|_| !is_tailscale) {
        let secret = tls.get("secretName").ok_or("it has TLS with no Secret")?;
        let hosts = items(&tls["hosts"]);
        if hosts.iter().any(|listed| !all.iter().any(|served| host_covers(&text(listed), &served.host))) {
            return Err(format!("its `spec.tls[{index}]` has a host that no rule has"));
        }
        let is_covered =
            |host: &str| hosts.is_empty() || hosts.iter().any(|listed| host_covers(&text(listed), host));
        for served in all.iter_mut().filter(|served| served.secret.is_none() && is_covered(&served.host)) {
            served.secret = Some(text(secret));
        }
    }
    Ok(all)
}

fn ingress_path(written: &Value, served: &mut Served) -> Result<Map<String, Value>, Reason> {
    let (path, controller) = (written["path"].as_str().unwrap_or("/"), served.controller());
    if controller == Some("nginx")
        && let Some((from, is_exact, to)) = nginx::take_rewrite(&mut served.annotations, path)
    {
        return Ok(path_keys(&from, is_exact).into_iter().chain([("rewrite".into(), to.into())]).collect());
    }
    if written["pathType"] != "ImplementationSpecific" {
        return Ok(path_keys(path, written["pathType"] == "Exact"));
    }
    let prefix = match controller {
        Some("alb" | "gce" | "azure") => path.strip_suffix("/*"),
        Some("nginx") if nginx::has_patterns(&served.annotations) => None,
        Some("nginx" | "traefik") if !served.annotations.keys().any(|key| key.ends_with("pathmatcher")) => {
            Some(path)
        }
        _ => (path == "/").then_some(path),
    };
    Ok(path_keys(
        prefix.ok_or_else(|| format!("only its controller knows what the path `{path}` matches"))?,
        false,
    ))
}

fn http_route(spec: &Value, mut blank: Served) -> Result<Vec<Served>, Reason> {
    only(spec, "spec", &["parentRefs", "hostnames", "rules"])?;
    let [parent] = items(&spec["parentRefs"]) else { return Err("it has not just one parent".into()) };
    only(parent, "spec.parentRefs[0]", &["group", "kind", "name", "namespace", "sectionName"])?;
    let name = Vec::from_iter(["namespace", "name"].into_iter().filter_map(|key| parent[key].as_str()));
    blank.gateway = without_nulls(json!({"gateway": name.join("/"), "listener": parent["sectionName"]}));
    let (any, rules) = ([Value::from(Route::ANY_HOST)], items(&spec["rules"]));
    let hosts = spec.get("hostnames").map_or(&any[..], items);
    // The hosts are copied for each match.
    if parent["kind"] != "Gateway" || hosts.len().max(rules.len()) > 16 {
        return Err("it is on no Gateway, or has more hosts or rules than an HTTPRoute can hold".into());
    }
    let mut all = Vec::new();
    for (index, rule) in rules.iter().enumerate() {
        let at = format!("spec.rules[{index}]");
        only(rule, &at, &["matches", "backendRefs", "filters", "timeouts"])?;
        for matching in items(&rule["matches"]) {
            let mut served = Served { keys: match_keys(matching, &at)?, ..blank.clone() };
            backend_keys(rule, &at, &mut served)?;
            for filter in items(&rule["filters"]) {
                let (key, value) = filter_key(filter, served.keys.contains_key("exact"))
                    .ok_or_else(|| no_key(&format!("{at}.filters")))?;
                served.keys.insert(key.into(), value.into());
            }
            only(&rule["timeouts"], &format!("{at}.timeouts"), &["request"])?;
            if let Some(timeout) = rule["timeouts"]["request"].as_str() {
                let seconds = crate::platform::annotations::go_duration(timeout).unwrap_or_default();
                served.keys.insert("timeout".into(), format!("{seconds}s").into());
            }
            all.extend(hosts.iter().map(|host| Served { host: text(host), ..served.clone() }));
        }
    }
    Ok(all)
}

fn match_keys(matching: &Value, at: &str) -> Result<Map<String, Value>, Reason> {
    only(matching, &format!("{at}.matches"), &["path", "headers"])?;
    let (path, headers) = (&matching["path"], items(&matching["headers"]));
    if headers.iter().chain([path]).any(|part| part["type"] == "RegularExpression") {
        return Err("it matches a regular expression".into());
    }
    let mut keys = path_keys(&text(&path["value"]), path["type"] == "Exact");
    if !headers.is_empty() {
        keys.insert(
            "headers".into(),
            headers.iter().map(|header| (text(&header["name"]), header["value"].clone())).collect(),
        );
    }
    Ok(keys)
}

fn backend_keys(rule: &Value, at: &str, served: &mut Served) -> Result<(), Reason> {
    let backends = items(&rule["backendRefs"]);
    let Some(first) = backends.first() else { return Ok(()) };
    for backend in backends {
        only(
            backend,
            &format!("{at}.backendRefs"),
            &["group", "kind", "name", "namespace", "port", "weight"],
        )?;
        let is_beside = backend.get("namespace").is_none_or(|namespace| *namespace == served.namespace);
        if backend["kind"] != "Service" || backend["port"] != first["port"] || !is_beside {
            return Err("its backends are not Services of its namespace with one port".into());
        }
    }
    served.service = text(&first["name"]);
    served.keys.insert("port".into(), first["port"].clone());
    if backends.len() > 1 || first["weight"] == 0 {
        served.keys.insert(
            "split".into(),
            backends.iter().map(|one| (text(&one["name"]), one["weight"].clone())).collect(),
        );
    }
    Ok(())
}

fn filter_key(filter: &Value, is_exact: bool) -> Option<(&'static str, String)> {
    if let Some(rewrite) = filter.get("urlRewrite") {
        only(rewrite, "", &["path"]).ok()?;
        let to =
            rewrite["path"].get(if is_exact { "replaceFullPath" } else { "replacePrefixMatch" })?.as_str()?;
        let to = if is_exact { to } else { to.trim_end_matches('/') };
        return Some(("rewrite", if to.is_empty() { "/" } else { to }.into()));
    }
    let to = filter.get("requestRedirect").filter(|to| to["statusCode"] == 301)?;
    let scheme = to["scheme"].as_str().map_or(String::new(), |scheme| format!("{scheme}://"));
    let port = to.get("port").map_or(String::new(), |port| format!(":{port}"));
    let path = to.get("path").map_or(Some(""), |path| path["replaceFullPath"].as_str())?;
    Some(("redirect", format!("{scheme}{}{port}{path}", to["hostname"].as_str()?)))
}

/// One Ingress may ask for the certificate in a Secret that others use too.
fn share_issuers(all: &mut [Served]) {
    let mut issuers = HashMap::default();
    for served in all.iter() {
        let cluster_wide = served.annotation(Issuer::CLUSTER_ANNOTATION).map(str::to_owned);
        let issuer =
            cluster_wide.or_else(|| Some(format!("Issuer/{}", served.annotation(Issuer::ANNOTATION)?)));
        issuers.extend(
            served
                .secret
                .clone()
                .zip(issuer)
                .map(|(secret, issuer)| ((served.namespace.clone(), secret), issuer)),
        );
    }
    for served in all {
        served.issuer = served
            .secret
            .clone()
            .and_then(|secret| issuers.get(&(served.namespace.clone(), secret)).cloned());
    }
}

/// Takes out what only completes another: a canary, and an exact path that is served like the prefix of the same name.
fn folded(all: Vec<Served>) -> Vec<Served> {
    const PRIORITY: &str = "traefik.ingress.kubernetes.io/router.priority";
    let is_canary = |served: &Served| nginx::canary_weights(&served.annotations).is_some();
    let (lesser, mut main): (Vec<_>, Vec<_>) = all.into_iter().partition(is_canary);
    let positions: HashMap<_, _> =
        main.iter().map(|served| (served.namespace.clone(), served.claim())).zip(0..).collect();
    let find = |served: &Served| positions.get(&(served.namespace.clone(), served.claim())).copied();
    let mut unpaired = Vec::new();
    for canary in lesser {
        let (weight, total) = nginx::canary_weights(&canary.annotations).unwrap_or_default();
        match find(&canary).map(|position: usize| &mut main[position]) {
            Some(main) if main.keys == canary.keys && main.service != canary.service => {
                main.keys
                    .insert("split".into(), json!({&main.service: total - weight, &canary.service: weight}));
                main.origins.push(canary.origins[0]);
            }
            _ => unpaired.push(canary),
        }
    }
    let mut is_kept = vec![true; main.len()];
    for position in 0..main.len() {
        let mut as_prefix = main[position].clone();
        if as_prefix.keys.shift_remove("exact").is_none()
            || !matches!(as_prefix.controller(), Some("traefik" | "azure"))
        {
            continue;
        }
        let Some(prefix) = find(&as_prefix).map(|position| &mut main[position]) else { continue };
        let own = |served: &Served| {
            let is_own = |key: &&String| *key != PRIORITY && !key.starts_with("cert-manager.io/");
            Map::from_iter(
                served
                    .annotations
                    .iter()
                    .filter(|(key, _)| is_own(key))
                    .map(|(key, value)| (key.clone(), value.clone())),
            )
        };
        if (&prefix.service, &prefix.keys, &prefix.secret, own(prefix))
            == (&as_prefix.service, &as_prefix.keys, &as_prefix.secret, own(&as_prefix))
        {
            prefix.origins.push(as_prefix.origins[0]);
            is_kept[position] = false;
        }
    }
    main.into_iter()
        .zip(is_kept)
        .filter_map(|(served, is_kept)| is_kept.then_some(served))
        .chain(unpaired)
        .collect()
}

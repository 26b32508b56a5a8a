//! The annotations of ingress-nginx that keys of a route stand for.

use serde_json::{Map, Value};

use crate::commands::import::one_or_list;
use crate::kube::{address, comma_list};

type Pairs = Map<String, Value>;

const PREFIX: &str = "nginx.ingress.kubernetes.io/";

fn get<'a>(annotations: &'a Pairs, name: &str) -> Option<&'a str> {
    annotations.get(&format!("{PREFIX}{name}"))?.as_str().map(str::trim)
}

fn remove(annotations: &mut Pairs, names: &[&str]) {
    annotations.retain(|key, _| key.strip_prefix(PREFIX).is_none_or(|name| !names.contains(&name)));
}

/// Whether its paths are regular expressions.
pub fn has_patterns(annotations: &Pairs) -> bool {
    get(annotations, "use-regex") == Some("true") || get(annotations, "rewrite-target").is_some()
}

/// For the usual ways to replace a prefix: the path, whether it is exact, and what replaces it.
pub fn take_rewrite(annotations: &mut Pairs, pattern: &str) -> Option<(String, bool, String)> {
    // How the pattern ends, and how the target then does.
    const FORMS: [(&str, &str); 5] =
        [("(/|$)(.*)", "/$2"), ("(/|$)(.*)", "$1$2"), ("/?(.*)", "/$1"), ("/(.*)", "/$1"), ("$", "")];
    let target = get(annotations, "rewrite-target")?;
    let (from, to, is_exact) = FORMS.iter().find_map(|(end, target_end)| {
        Some((pattern.strip_suffix(end)?, target.strip_suffix(target_end)?, *end == "$"))
    })?;
    let (from, to) = (from.replace("[.]", "."), if to.is_empty() { "/" } else { to }.to_owned());
    if !from.bytes().chain(to.bytes()).all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte)) {
        return None;
    }
    remove(annotations, &["rewrite-target", "use-regex"]);
    Some((from, is_exact, to))
}

/// The weight and the total of a canary that goes by weight alone.
pub fn canary_weights(annotations: &Pairs) -> Option<(u32, u32)> {
    let goes_by_more = annotations.keys().any(|key| key.starts_with(&format!("{PREFIX}canary-by")));
    get(annotations, "canary").filter(|canary| *canary == "true" && !goes_by_more)?;
    let total = get(annotations, "canary-weight-total").map_or(Some(100), |total| total.parse().ok())?;
    Some((get(annotations, "canary-weight")?.parse().ok().filter(|weight| *weight <= total)?, total))
}

pub fn to_keys(annotations: &mut Pairs, keys: &mut Pairs) {
    let written = annotations.clone();
    let get = |name| get(&written, name);
    let mut convert = |key: &str, value: Option<Value>, names: &[&str]| {
        if let Some(value) = value {
            keys.insert(key.into(), value);
            remove(annotations, names);
        }
    };
    let range = |text: &str| {
        let range =
            address::range(text).map(|range| range.value).or_else(|| Some(address::ip(text)?.value.into()));
        range.map(|range| Value::from(range.to_string()))
    };
    let ranges = get("allowlist-source-range").xor(get("whitelist-source-range"));
    let ranges = ranges.and_then(|ranges| comma_list(ranges).map(range).collect::<Option<_>>());
    convert("allow", ranges.and_then(one_or_list), &["allowlist-source-range", "whitelist-source-range"]);

    let has_its_code = get("permanent-redirect-code").is_none_or(|code| code == "301");
    let url = get("permanent-redirect").filter(|url| has_its_code && !url.contains(['$', '?']));
    let with_path = |url: &str| if url.matches('/').count() > 2 { url.to_owned() } else { format!("{url}/") };
    convert(
        "redirect",
        url.map(|url| with_path(url).into()),
        &["permanent-redirect", "permanent-redirect-code"],
    );

    let seconds = get("proxy-read-timeout").and_then(|seconds| seconds.parse::<u32>().ok());
    convert("timeout", seconds.map(|seconds| format!("{seconds}s").into()), &["proxy-read-timeout"]);

    let has_cors = get("enable-cors") == Some("true");
    let origins =
        has_cors.then(|| comma_list(get("cors-allow-origin").unwrap_or("*")).map(Value::from).collect());
    convert("cors", origins.and_then(one_or_list), &["enable-cors", "cors-allow-origin"]);

    if get("ssl-passthrough") == Some("true") {
        convert("protocol", Some("passthrough".into()), &["ssl-passthrough"]);
    } else {
        let protocol =
            get("backend-protocol").map(str::to_lowercase).filter(|name| name == "https" || name == "grpc");
        convert("protocol", protocol.map(Value::from), &["backend-protocol"]);
    }
    // It lets cookies through by default, and `cors` does not.
    if has_cors {
        annotations.entry(format!("{PREFIX}cors-allow-credentials")).or_insert("true".into());
    }
}

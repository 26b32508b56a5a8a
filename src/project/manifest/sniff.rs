//! What text holds, judged without parsing it: to skip a file cheaply, and to place one that does not parse.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::kube::kinds::{CONFIG_MAP, CUSTOM_RESOURCE_DEFINITION, Kind, may_hold_addresses};
use crate::spec;
use crate::text::nearest;

static KIND: LazyLock<Finder> = LazyLock::new(|| Finder::new("kind"));
static API_VERSION: LazyLock<Finder> = LazyLock::new(|| Finder::new("apiVersion"));
static DEFINITION: LazyLock<Finder> = LazyLock::new(|| Finder::new(CUSTOM_RESOURCE_DEFINITION.name));
static STRATEGY: LazyLock<Finder> = LazyLock::new(|| Finder::new("strategy"));
static COMPONENTS: LazyLock<Finder> = LazyLock::new(|| Finder::new("components"));
static INCLUDE: LazyLock<Finder> = LazyLock::new(|| Finder::new("include"));

/// The word after each `key:` in YAML or JSON, and whether the key starts its line.
fn values_of<'t>(text: &'t str, key: &'t Finder) -> impl Iterator<Item = (&'t str, bool)> {
    const LONGEST: usize = 300;
    const QUOTES: [char; 6] = ['"', '\'', '“', '”', '‘', '’'];
    key.find_iter(text.as_bytes()).filter_map(move |at| {
        let value = text[at + key.needle().len()..]
            .trim_start_matches(QUOTES)
            .trim_start_matches([' ', '\t'])
            .strip_prefix(':')?;
        let value = value.trim_start().trim_start_matches(QUOTES);
        let value = &value[..value.floor_char_boundary(LONGEST)];
        let end = value
            .find(|c: char| c.is_whitespace() || QUOTES.contains(&c) || c == ',' || c == '}')
            .unwrap_or(value.len());
        Some((&value[..end], at == 0 || matches!(text.as_bytes()[at - 1], b'\n' | b'\r')))
    })
}

/// Whether it may hold an object of a wanted kind.
fn mentions(text: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    if DEFINITION.find(text.as_bytes()).is_none() {
        return has_kind(text, is_wanted);
    }
    text.split("\n---").any(|document| !is_plain_definition(document) && has_kind(document, &is_wanted))
}

/// Whether a document is a CustomResourceDefinition with no conversion webhook. Those are large, and their
/// schemas name many kinds.
fn is_plain_definition(document: &str) -> bool {
    let mut kinds = values_of(document, &KIND).filter(|&(_, is_top_level)| is_top_level);
    kinds.next().is_some_and(|(kind, _)| kind == CUSTOM_RESOURCE_DEFINITION.name)
        && kinds.next().is_none()
        && !values_of(document, &STRATEGY).any(|(strategy, _)| strategy == "Webhook")
}

/// A kind that is spelt with an escape, alias, tag or block may be any.
fn has_kind(text: &str, is_wanted: impl Fn(&str) -> bool) -> bool {
    let has_escape = memchr::memchr_iter(b'\\', text.as_bytes()).any(|at| {
        matches!(
            &text.as_bytes()[at + 1..],
            [b'x', b'4'..=b'7', ..] | [b'u', b'0', b'0', b'4'..=b'7', ..] | [b'U' | b'\n' | b'\r', ..]
        )
    });
    has_escape
        || values_of(text, &KIND)
            .any(|(kind, _)| is_wanted(kind) || kind.starts_with(['*', '&', '!', '|', '>', '#']))
}

/// `Service`, or a slip for it. No kind has letters outside ASCII, so those may be a slip for any.
pub fn resembles_service(kind: &str) -> bool {
    kind == "Service" || !kind.is_ascii() || nearest(kind, ["Service", "svc"]).is_some()
}

pub fn mentions_service(text: &str) -> bool {
    mentions(text, |kind| resembles_service(kind) || kind == "ServiceList" || kind == spec::KIND)
}

/// Whether it has nothing but blank lines, comments and document markers.
pub fn is_blank(text: &str) -> bool {
    let mut lines = text.lines().map(|line| line.split_once('#').map_or(line, |(before, _)| before).trim());
    lines.all(|line| matches!(line, "" | "---" | "..."))
}

/// Whether it may hold something that a Service is matched with.
pub fn mentions_related_kind(text: &str) -> bool {
    mentions(text, Kind::is_known)
}

/// Whether it may hold that, or another object on which `render` knows the API server's verdict.
pub fn mentions_checked_kind(text: &str) -> bool {
    mentions(text, |kind| Kind::is_known(kind) || crate::kube::schema::describes(kind))
}

/// Whether it may hold a ConfigMap or a custom resource with the address of a Service.
pub fn mentions_settings(text: &str) -> bool {
    let is_custom = |version: &str| version.split_once('/').is_some_and(|(group, _)| Kind::is_custom(group));
    may_hold_addresses(text)
        && (values_of(text, &KIND).any(|(kind, _)| kind == CONFIG_MAP.name)
            || values_of(text, &API_VERSION)
                .any(|(version, is_top_level)| is_top_level && is_custom(version)))
}

pub fn has_components(text: &str) -> bool {
    values_of(text, &COMPONENTS).next().is_some()
}

pub fn has_include(text: &str) -> bool {
    values_of(text, &INCLUDE).next().is_some()
}

/// Whether it holds Kubernetes objects, and no spec.
pub fn is_manifest(text: &str) -> bool {
    top_level(text, &KIND).is_some() && !mentions_spec(text)
}

/// Perhaps a spec with `components` misspelt, or a Service that lost its `kind`.
pub fn has_ports_and_no_kind(text: &str) -> bool {
    values_of(text, &KIND).next().is_none() && text.contains("ports")
}

/// `v1`, or a wrong guess at it such as `v2` or `apps/v1`. Custom resources have a group of their own.
pub fn is_builtin_version(version: &str) -> bool {
    let (group, version) = version.rsplit_once('/').unwrap_or(("", version));
    matches!(group, "" | "core" | "apps" | "extensions") && version.starts_with(['v', 'V'])
}

fn top_level<'t>(text: &'t str, key: &'t Finder) -> Option<&'t str> {
    values_of(text, key).find(|&(_, is_top_level)| is_top_level).map(|(value, _)| value)
}

/// Whether a document that does not parse is meant as a Service, or as a list with one.
pub fn is_service_text(text: &str) -> bool {
    let is_service = match top_level(text, &KIND) {
        Some(kind) if !kind.ends_with("List") => kind == "Service",
        _ => values_of(text, &KIND).any(|(kind, _)| kind == "Service"),
    };
    is_service
        && top_level(text, &API_VERSION)
            .or_else(|| Some(values_of(text, &API_VERSION).next()?.0))
            .is_none_or(is_builtin_version)
}

/// Whether a document that does not parse is meant as an object that a Service is matched with.
pub fn is_related_text(text: &str) -> bool {
    let is_known = match top_level(text, &KIND) {
        Some(kind) if !kind.ends_with("List") => Kind::is_known(kind),
        _ => values_of(text, &KIND).any(|(kind, _)| Kind::is_known(kind)),
    };
    // A Service that gets this far is Knative's.
    (is_known && top_level(text, &KIND) != Some("Service") && values_of(text, &API_VERSION).next().is_some())
        || is_for_flux(text)
}

/// Whether it holds an object of Flux's, whose kinds have names that other tools use too.
pub fn is_for_flux(text: &str) -> bool {
    values_of(text, &API_VERSION).any(|(version, is_top_level)| is_top_level && version.contains("fluxcd."))
}

/// Whether a document that does not parse is meant as a spec.
pub fn is_spec_text(text: &str, may_be_spec: bool) -> bool {
    let has_components = top_level(text, &COMPONENTS).is_some()
        || top_level(text, &INCLUDE).is_some()
        || (text.trim_start().starts_with('{') && has_components(text));
    match top_level(text, &KIND) {
        Some(kind) => kind == spec::KIND,
        None => may_be_spec && has_components && values_of(text, &Finder::new("openapi")).next().is_none(),
    }
}

pub fn mentions_spec(text: &str) -> bool {
    values_of(text, &KIND).any(|(kind, _)| kind == spec::KIND)
}

/// Whether it is what kustomize hands to a function. JSON has no top level that a line would show.
pub fn is_resource_list(text: &str) -> bool {
    let is_json = text.trim_start().starts_with('{');
    values_of(text, &KIND).any(|(kind, is_top_level)| kind == "ResourceList" && (is_top_level || is_json))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_parsed(text: &str) -> bool {
        mentions_service(text) || mentions_related_kind(text)
    }

    #[test]
    fn only_the_kinds_of_the_table_are_parsed() {
        assert!(is_parsed("kind: HTTPRoute\n"));
        assert!(!is_parsed("kind: ConfigMap\n---\nkind: ClusterRole\n"));
    }

    #[test]
    fn large_settings_are_parsed_only_for_a_qualified_address() {
        let large = format!("kind: ConfigMap\ndata: {{a: {}}}\n", "x".repeat(100_000));
        assert!(!mentions_settings(&large) && mentions_settings(&large.replace("a: ", "a: web.shop.svc ")));
        assert!(mentions_settings("apiVersion: example.com/v1\n"));
        assert!(!mentions_settings("apiVersion: rbac.authorization.k8s.io/v1\n"));
    }

    #[test]
    fn a_definition_is_parsed_only_for_its_conversion_webhook() {
        let plain = "kind: CustomResourceDefinition\nspec:\n  names:\n    kind: ServiceMonitor\n  default:\n    kind: Service\n";
        assert!(!is_parsed(plain));
        assert!(!is_parsed(&format!("{plain}  conversion:\n    strategy: None\n")));
        assert!(is_parsed(&format!("{plain}  conversion:\n    strategy: Webhook\n")));
        assert!(mentions_service(&format!("{plain}---\nkind: Service\n")));
    }
}

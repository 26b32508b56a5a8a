//! The settings of a spec that keep someone out: `allow`, `tls.certificate` and a narrow `expose`.

use super::keys::Key;
use super::template::source_of;
use crate::ir::{Exposure, Scheme};
use crate::platform::guards;
use crate::platform::reach::closes_balancer;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Span, declare_rules};

declare_rules! {
    /// A component has no `allow`, `tls.certificate` or `from`, because a value for it is null or blank.
    ///
    /// Most often a `--set` or `--values` was forgotten. Give the value. To go without on purpose, write `null`
    /// for the setting, or end its template with `or none`, as in `"{{ values.office or none }}"`.
    pub(super) PROTECTION_UNSET = Unprotected("protection-unset");

}

/// A setting whose loss leaves a Service more open.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Protection {
    Allow,
    Certificate,
    Expose,
}

impl Protection {
    pub const ALL: [Self; 3] = [Self::Allow, Self::Certificate, Self::Expose];

    pub fn key(self) -> Key {
        match self {
            Self::Allow => Key::Allow,
            Self::Certificate => Key::Tls,
            Self::Expose => Key::Expose,
        }
    }

    /// Its keys within a component.
    pub fn path(self) -> &'static [&'static str] {
        match self {
            Self::Allow => &["allow"],
            Self::Certificate => &["tls", "certificate"],
            Self::Expose => &["expose"],
        }
    }

    pub fn name(self) -> String {
        self.path().join(".")
    }
}

/// How far a Service can be reached, from the narrowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Width {
    Cluster,
    Private,
    Open,
}

impl Width {
    pub fn of(exposure: &Exposure) -> Self {
        match exposure {
            Exposure::LoadBalancer(balancer) if balancer.is(Scheme::Private) => Self::Private,
            Exposure::LoadBalancer(_) | Exposure::Node(_) => Self::Open,
            Exposure::Cluster | Exposure::Headless | Exposure::ExternalName(_) => Self::Cluster,
        }
    }

    /// For a value of `expose`, in lower case.
    pub fn named(word: &str) -> Self {
        match word {
            "cluster" | "headless" => Self::Cluster,
            "private" => Self::Private,
            _ => Self::Open,
        }
    }
}

/// Whether a component or `defaults`, as written, has a setting that keeps someone out, or a template that may.
pub(super) fn states_protection(layer: &Node) -> bool {
    let is_template = |node: &Node| source_of(node).is_some();
    let is_given = |path: &[&str]| layer.at(path).is_some_and(|node| !node.is_nothing());
    let is_narrow = |word: &str| Width::named(&word.to_lowercase()) < Width::Open;
    let annotations = |holder| Node::get(holder, "annotations").map_or(&[][..], Node::entries);
    let routes = layer.get("route").map_or(&[][..], Node::one_or_many);
    let mut of_routes = routes.iter().flat_map(annotations);
    is_template(layer)
        || [
            &["allow"][..],
            &["from"],
            &["tls", "certificate"],
            &["patch", "spec", "loadBalancerSourceRanges"],
        ]
        .into_iter()
        .any(is_given)
        || ["tls", "expose"].iter().filter_map(|key| layer.get(key)).any(is_template)
        || layer.text_at(&["expose"]).is_some_and(is_narrow)
        || routes.iter().any(|route| route.get("allow").is_some_and(|allow| !allow.is_nothing()))
        || of_routes.any(|entry| guards::with_key(&entry.key).is_some())
        || annotations(layer)
            .iter()
            .any(|entry| closes_balancer(&entry.key, entry.value.text().unwrap_or_default()))
}

/// For a `defaults` template at `span` that gives null, and so removes the `defaults` beneath it.
pub(super) fn defaults_removed(
    defaults: &Node,
    span: Span,
) -> impl Iterator<Item = (Protection, Diagnostic)> {
    [Protection::Allow, Protection::Certificate].into_iter().filter_map(move |protection| {
        let lost = defaults.at(protection.path()).filter(|node| !node.is_nothing())?;
        let message = format!("the template gives null, which removes the default `{}`", protection.name());
        let help = "give its value, or write `defaults: null` to remove the defaults on purpose";
        Some((protection, PROTECTION_UNSET.says(message, help).at(span).beside(lost.span, "this is removed")))
    })
}

/// The words of a template's source.
pub(super) fn names_in(source: &str) -> impl Iterator<Item = &str> {
    source.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').filter(|name| !name.is_empty())
}

//! Finds where a spec states `allow`, `tls.certificate` or a narrow `expose`, and the Service does not get it.

use super::draft::{Depth, Draft, Layer};
use super::environment::{Environment, Member};
use super::keys::Key;
use super::protections::{PROTECTION_UNSET, Protection, Width, names_in};
use super::replaced::Replacer;
use super::template::source_of;
use crate::ir::{Component, Exposure};
use crate::kube;
use crate::text::yaml::{Node, Value};
use crate::text::{Span, declare_rules, quoted};

declare_rules! {
    /// A `patch` exposes a Service, and the `allow` or `tls.certificate` in `defaults` does not apply to it.
    ///
    /// Those defaults apply only to components whose `expose` makes them load balancers, and no `allow` ever
    /// filters `externalIPs`. Write `expose` in place of the patch's `type`. To go without the setting on
    /// purpose, write `null` for it on the component.
    PATCH_SKIPS_DEFAULTS = Unprotected("patch-skips-defaults");

    /// A key beside a YAML `<<` replaces a map that had `allow`, `tls.certificate` or a narrower `expose`.
    ///
    /// `<<` copies keys and does not merge the maps under them, so `{<<: *prod, components: {…}}` has none of
    /// prod's `components`. For an environment, write `extends: prod`, which merges at every depth. Otherwise
    /// repeat the setting, or give the inner map an anchor and a `<<` of its own.
    MERGE_KEY_DROPS_PROTECTION = Unprotected("merge-key-drops-protection");
}

impl Protection {
    /// Whether a layer gives it a value, or `null`, or has a template that may.
    fn is_stated_in(self, layer: &Layer) -> bool {
        layer.singles().iter().any(|layer| {
            let mut node = layer.get(self.key());
            if self == Self::Certificate && node.is_some_and(Node::is_map) {
                node = node.and_then(|tls| tls.get("certificate"));
            }
            node.is_some_and(|node| node.value != Value::Absent)
        })
    }
}

/// Where the `spec` of a patch gives external IPs.
fn external_ips(patched: &Node) -> Option<Span> {
    patched.entry("externalIPs").filter(|entry| !entry.value.items().is_empty()).map(|entry| entry.key_span)
}

impl<'d> Draft<'d> {
    pub(super) fn refuse_lost_protections(
        &mut self,
        component: &Component,
        environment: &'d Environment,
        member: &Member<'d>,
    ) {
        let patched = component.patch.as_ref().and_then(|patch| patch.get("spec"));
        let mut is_balancer = matches!(component.exposure, Exposure::LoadBalancer(_));
        if let Some(patched) = patched
            && !is_balancer
        {
            self.refuse_patch(patched);
            is_balancer = patched.text_at(&["type"]) == Some(kube::LOAD_BALANCER);
        }
        if let Exposure::LoadBalancer(balancer) = &component.exposure
            && let (Some(allow), Some(addresses)) = (&balancer.allow, patched.and_then(external_ips))
        {
            let help = format!(
                "filter them at the nodes' firewall, then add `ignore: [{}]`",
                PATCH_SKIPS_DEFAULTS.code
            );
            let problem = PATCH_SKIPS_DEFAULTS.says("`allow` does not filter `externalIPs`", help);
            self.reader.report(problem.at(addresses).beside(allow.by.span, "filters the load balancer only"));
        }
        if is_balancer {
            self.refuse_unset(Protection::Allow, "so the load balancer lets everyone in");
            self.refuse_unset(Protection::Certificate, "so the load balancer does not end TLS");
            for (protection, problem) in &environment.removed_defaults {
                if !self.layers.iter().any(|layer| protection.is_stated_in(layer)) {
                    self.reader.report(problem.clone());
                }
            }
        }
        if environment.all.has_extends() {
            self.check_inherited_overrides(environment, is_balancer);
        }
        if environment.replacements.is_empty() {
            return;
        }
        let width = Width::of(&component.exposure);
        for protection in Protection::ALL {
            let applies = if protection == Protection::Expose { width > Width::Cluster } else { is_balancer };
            if applies {
                self.refuse_replaced(protection, width, environment, member);
            }
            if applies && (protection != Protection::Expose || width == Width::Open) {
                self.refuse_replaced_value(protection, environment);
            }
        }
    }

    /// `patched` is the `spec` in the patch of a component that is no load balancer by its `expose`.
    fn refuse_patch(&mut self, patched: &Node) {
        if let Some(service_type) = patched.get("type") {
            match service_type.text() {
                Some(kube::NODE_PORT) if !self.has(Key::Expose) => {
                    self.refuse_skipped_allow(service_type.span)
                }
                Some(kube::LOAD_BALANCER) => {
                    let target = "a load balancer that a patch makes";
                    let fix = "write `expose: loadBalancer` in place of the patch's `type`";
                    if patched.get("loadBalancerSourceRanges").is_none_or(|ranges| ranges.items().is_empty())
                    {
                        self.refuse_skipped_default(Protection::Allow, service_type.span, target, fix);
                    }
                    self.refuse_skipped_default(Protection::Certificate, service_type.span, target, fix);
                }
                _ => {}
            }
        }
        if let Some(addresses) = external_ips(patched) {
            let fix = "filter at the nodes' firewall, then write `allow: null` on this component";
            self.refuse_skipped_default(Protection::Allow, addresses, "`externalIPs`", fix);
        }
    }

    fn refuse_skipped_default(&mut self, protection: Protection, span: Span, target: &str, help: &str) {
        if self.layers[2..].iter().any(|layer| protection.is_stated_in(layer)) {
            return;
        }
        let Some(default) = self.layers[..2].iter().rev().find(|layer| protection.is_stated_in(layer)) else {
            return;
        };
        let written = default.get(protection.key());
        let value = written.and_then(|node| self.peek(node));
        if let Some(value) = value.as_ref().and_then(|node| node.at(&protection.path()[1..])) {
            let message = format!("the default `{}` does not reach {target}", protection.name());
            let problem = PATCH_SKIPS_DEFAULTS.says(message, help);
            self.reader.report(problem.at(span).beside(value.span, "this is left out"));
        }
    }

    fn refuse_unset(&mut self, protection: Protection, consequence: &str) {
        if let Some((span, cause)) = self.unset_by_accident(protection) {
            let name = protection.name();
            let help = format!("give it a value, or write `null` for `{name}` to go without on purpose");
            self.reader
                .report(PROTECTION_UNSET.says(format!("`{name}` {cause}, {consequence}"), help).at(span));
        }
    }

    /// Where and why a protection has no value, unless the spec asks for that.
    fn unset_by_accident(&mut self, protection: Protection) -> Option<(Span, &'static str)> {
        let mut blank = None;
        'layers: for layer in self.single_layers().rev() {
            let Some(mut node) = layer.get(protection.key()).cloned() else { continue };
            // The template that gave the map around `node`.
            let mut outer = layer.template.clone();
            for (depth, key) in protection.path().iter().enumerate() {
                let is_last = depth + 1 == protection.path().len();
                if depth > 0 {
                    let Some(inner) = node.get(key).cloned() else { continue 'layers };
                    node = inner;
                }
                // A `null` inside a map of values is as explicit as one in a component. One that the template
                // puts into a map under this key is not.
                let mut cause = outer.clone().filter(|source| names_in(source).any(|name| name == *key));
                if let Some(source) = source_of(&node) {
                    outer = Some(source.into());
                    cause = outer.clone();
                    node = self.quietly(|reader, scope| reader.expand(scope, &node).into_owned());
                }
                match node.value {
                    Value::Null if cause.is_some_and(|source| !self.scope.reaches_none(&source)) => {
                        return Some((node.span, "gets null from this template"));
                    }
                    Value::Absent => {
                        // A blank `allow` is an error of its own.
                        if depth > 0 {
                            blank = Some((node.span, "is blank"));
                        }
                        continue 'layers;
                    }
                    Value::Map(_) if !is_last => {}
                    _ => return None,
                }
            }
        }
        blank
    }

    fn refuse_replaced(
        &mut self,
        protection: Protection,
        width: Width,
        environment: &'d Environment,
        member: &Member<'d>,
    ) {
        for level in (0..self.layers.len()).rev() {
            let layer = self.layers[level];
            if protection.is_stated_in(layer) {
                return;
            }
            let replacements = environment.replacements;
            let mut replacers =
                environment.replacers(level, member).chain(layer.replacer(Key::Tls).map(|by| (by, None)));
            let Some((by, lost)) = replacers
                .find_map(|(by, component)| Some((by, replacements.protection(by, component, protection)?)))
            else {
                continue;
            };
            let Some(lost_words) = self.peek_words(lost) else { return };
            let is_lost = if protection == Protection::Expose {
                lost_words.iter().any(|word| Width::named(word) < width)
            } else {
                self.effective_words(protection) != Some(lost_words)
            };
            if is_lost {
                self.report_replaced(by, lost.span, protection, format!("`{}`", protection.name()));
            }
            return;
        }
    }

    fn effective_words(&mut self, protection: Protection) -> Option<Vec<String>> {
        let layers = self.written(protection.key(), Depth::WithDefaults);
        let form = protection.key().declaration().merge;
        let merged = self.quietly(|reader, scope| reader.merge(scope, layers, form))?;
        self.peek_words(merged.at(&protection.path()[1..])?)
    }

    /// For a protection whose template reads a value that the environment lost with an inherited `values`.
    fn refuse_replaced_value(&mut self, protection: Protection, environment: &'d Environment) {
        let Some(layer) = self.single_layers().rfind(|layer| protection.is_stated_in(layer)) else {
            return;
        };
        let Some(written) = layer.get(protection.key()) else { return };
        let written = written.at(&protection.path()[1..]).unwrap_or(written);
        let lost = written.one_or_many().iter().filter_map(source_of).find_map(|source| {
            let mut names = source.split("values").skip(1).filter_map(|rest| names_in(rest).next());
            names.find_map(|name| Some((name, environment.lost_value(name)?)))
        });
        if let Some((name, (by, span))) = lost {
            self.report_replaced(
                by,
                span,
                protection,
                format!("{} for `{}`", quoted(name), protection.name()),
            );
        }
    }

    fn report_replaced(&mut self, by: Replacer, lost: Span, protection: Protection, what: String) {
        let (key, component) = (quoted(&by.entry.key), quoted(self.scope.component.unwrap_or_default()));
        let message = format!("{key} replaces the one that `<<` brings in, so {component} loses its {what}");
        let help = match protection {
            Protection::Expose => "`<<` does not merge nested maps: repeat what is lost here",
            _ => "`<<` does not merge nested maps: repeat what is lost here, or write `null` for it",
        };
        let is_written_here = by.map.start <= by.entry.key_span.start && by.entry.key_span.end <= by.map.end;
        let span = if is_written_here { by.entry.key_span } else { by.map };
        self.reader
            .report(MERGE_KEY_DROPS_PROTECTION.says(message, help).at(span).beside(lost, "this is lost"));
    }
}

//! Finds the settings that lapse when a higher layer makes a load balancer something else.

use super::choices::{EXPOSURES, Expose};
use super::draft::{Draft, Layer};
use super::key_set::KeySet;
use super::keys::Key;
use crate::text::yaml::{Node, Value};

/// Whether a key only tunes a load balancer. `allow` protects something, so it never lapses. Nor does
/// `tls.certificate`, which is no key of a component.
fn can_lapse(key: Key) -> bool {
    key == Key::ProxyProtocol || (key.declaration().needs_balancer && key != Key::Allow)
}

fn stated<'l>(layer: &'l Layer, key: Key) -> Option<&'l Node> {
    layer.get(key).filter(|node| node.value != Value::Absent)
}

impl Draft<'_> {
    /// For a component that is no load balancer.
    pub(super) fn lapsed_settings(&mut self) -> KeySet {
        let mut lapsed = KeySet::EMPTY;
        if !self.present.keys().any(can_lapse) {
            return lapsed;
        }
        let layers = Vec::from_iter(self.single_layers());
        // The lowest layer that says "no load balancer" above the highest that asks for one.
        let mut changed_at = None;
        for (level, layer) in layers.iter().enumerate().rev() {
            match self.makes_balancer(layer) {
                None => {}
                Some(false) => changed_at = Some(level),
                Some(true) => {
                    let later = &layers[changed_at.unwrap_or(0)..];
                    self.present
                        .keys()
                        .filter(|&key| {
                            can_lapse(key) && later.iter().all(|layer| stated(layer, key).is_none())
                        })
                        .for_each(|key| lapsed.insert(key));
                    break;
                }
            }
        }
        lapsed
    }

    /// `None` if the layer does not say how the component is exposed.
    fn makes_balancer(&mut self, layer: &Layer) -> Option<bool> {
        if stated(layer, Key::ExternalName).is_some_and(|host| self.peek(host).is_some()) {
            return Some(false);
        }
        let value = self.peek(stated(layer, Key::Expose)?);
        let word = value.as_ref().and_then(Node::text).unwrap_or_default();
        let is_balancer = |(name, expose): &(&str, Expose)| {
            name.eq_ignore_ascii_case(word) && matches!(expose, Expose::Balancer(_))
        };
        Some(EXPOSURES.iter().any(is_balancer))
    }
}

//! Works out a spec's NetworkPolicies.
//!
//! A policy depends on other components: its peers, the routes that share requests with it, and the Services on the
//! same pods. Components are read apart from one another, so a spec with policies is surveyed, and then read again.

mod neighbours;
mod plan;
mod rules;
mod survey;

use std::sync::atomic::Ordering;

use super::environment::Environment;
use crate::text::Diagnostic;

impl Environment<'_> {
    /// Call it once every component has been read. If it gives something, they have to be read again.
    ///
    /// Without `shuts_namespaces`, only the components' own pods are shut.
    pub fn plan_policies(&mut self, shuts_namespaces: bool) -> Option<Vec<Diagnostic>> {
        if self.network.deny.is_none() && !self.network.is_used.load(Ordering::Relaxed) {
            return None;
        }
        let (planned, diagnostics) = plan::policies(&survey::Survey::of(self), shuts_namespaces);
        self.network.planned = planned;
        Some(diagnostics)
    }
}

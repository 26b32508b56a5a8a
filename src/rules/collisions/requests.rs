//! Which routes ask one gateway for the same requests. Specs and manifests are both held against this.

use std::hash::Hash;

use foldhash::HashMap;

/// Annotations with which Ingresses of one class get different load balancers or entry points, or share a path on
/// purpose.
pub const SEPARATING: [&str; 4] = [
    "alb.ingress.kubernetes.io/scheme",
    "alb.ingress.kubernetes.io/group.name",
    "traefik.ingress.kubernetes.io/router.entrypoints",
    "nginx.ingress.kubernetes.io/canary",
];

/// The part of a gateway that a route is on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum On<'r> {
    /// The values of the separating annotations.
    Ingress([Option<&'r str>; SEPARATING.len()]),
    Listener(&'r str),
    AllListeners,
}

/// Who has which requests. An `R` names a gateway, a host and a path, and an `H` is their holder.
pub struct Requests<'r, R, H> {
    /// The parts are numbered, which keeps the keys of the routes small.
    parts: HashMap<On<'r>, usize>,
    holders: HashMap<(R, usize), H>,
    /// The first on any one listener, which a route on all listeners collides with.
    on_one_listener: HashMap<R, H>,
}

impl<R, H> Default for Requests<'_, R, H> {
    fn default() -> Self {
        Self { parts: HashMap::default(), holders: HashMap::default(), on_one_listener: HashMap::default() }
    }
}

impl<'r, R: Copy + Eq + Hash, H: Copy> Requests<'r, R, H> {
    pub fn reserve(&mut self, routes: usize) {
        self.holders.reserve(routes);
    }

    /// Records the holder, and gives an earlier one of the same requests.
    pub fn take(&mut self, requests: R, on: On<'r>, holder: H) -> Option<H> {
        let next = self.parts.len();
        let part = *self.parts.entry(on).or_insert(next);
        let overlapping = match on {
            On::Ingress(_) => None,
            On::AllListeners => self.on_one_listener.get(&requests).copied(),
            On::Listener(_) => {
                take(&mut self.on_one_listener, requests, holder);
                self.parts.get(&On::AllListeners).and_then(|&all| self.holders.get(&(requests, all))).copied()
            }
        };
        take(&mut self.holders, (requests, part), holder).or(overlapping)
    }
}

/// Gives the earlier holder, or else records this one.
pub(super) fn take<K: Eq + Hash, H: Copy>(holders: &mut HashMap<K, H>, key: K, holder: H) -> Option<H> {
    let known = holders.len();
    let first = *holders.entry(key).or_insert(holder);
    (holders.len() == known).then_some(first)
}

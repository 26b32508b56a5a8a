//! Guards: the annotations by which an ingress controller keeps clients out of a route, as a spec states them.

use super::gateways::{Controller, keys};

/// Whether the class is known to be that of a proxy in the cluster, which needs no node port of its backends.
pub fn is_proxy_in_cluster(class: &str) -> bool {
    Controller::behind_ingress_class(class).is_some_and(|controller| controller.is_in_cluster)
}

#[derive(Clone, Copy)]
pub struct Guard {
    controller: &'static Controller,
    how: keys::Guard,
}

/// The guard that the key is, given a value that keeps someone out.
pub fn with_key(key: &str) -> Option<Guard> {
    let key = keys::lookup(key)?;
    Some(Guard { controller: key.controller, how: key.guard? })
}

/// The guard that the annotation is, unless its value keeps nobody out.
pub fn of(key: &str, value: &str) -> Option<Guard> {
    with_key(key).filter(|guard| guard.how.is_set(value))
}

impl Guard {
    /// The name of the controller that reads it.
    pub fn reader(self) -> &'static str {
        self.controller.title
    }

    /// Whether it lists who may send requests, as `allow` does.
    pub fn is_source_list(self) -> bool {
        self.how == keys::Guard::Allow
    }

    /// Whether only its value can tell that it keeps anyone out.
    pub fn is_unseen(self) -> bool {
        self.how.is_unseen()
    }

    /// Whether it may be read on an object of this kind. Any controller may be behind a class of an unknown name.
    pub fn is_read(self, kind: &str, ingress_class: Option<&str>) -> bool {
        let is_its_own =
            |named: &Controller| named == self.controller || self.controller.rivals == Some(named.name);
        self.controller.keys.kinds.contains(&kind)
            && ingress_class.and_then(Controller::behind_ingress_class).is_none_or(is_its_own)
    }

    /// Whether it may keep out the clients that `other` was to.
    pub fn stands_in_for(self, other: Self) -> bool {
        self.how.stands_in_for(other.how)
    }
}

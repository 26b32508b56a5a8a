//! The forms in which `keys.rs` declares keys.

/// The keys that merge in a way of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Plain,
    /// Shorthands become maps first.
    Selector,
    /// Only ports given by name merge.
    Ports,
    /// One port among those given by name. A long form keeps the other fields of a short form beneath it.
    NamedPort,
    /// A long form keeps the host and the path of a short form beneath it.
    Route,
    /// Plain, but for its `patch`.
    Scrape,
    /// A null stays, to remove its field from the object.
    Patch,
    /// A route's `allow`. A blank or a written `null` stays, since neither means the same as no key.
    Allow,
}

impl Form {
    /// The form of the value under `key` in a map of this form.
    pub fn under(self, key: &str) -> Self {
        match (self, key) {
            (Form::Route | Form::Scrape, "patch") => Form::Patch,
            (Form::Route, "allow") => Form::Allow,
            (Form::Route | Form::Scrape | Form::Allow, _) => Form::Plain,
            _ => self,
        }
    }
}

/// What the readers know of a component key.
pub(super) struct Declaration {
    pub merge: Form,
    /// A component that is no load balancer may not state it.
    pub needs_balancer: bool,
    pub stands_for: &'static [StandsFor],
}

impl Declaration {
    pub const PLAIN: Self = Self { merge: Form::Plain, needs_balancer: false, stands_for: &[] };
}

/// A Kubernetes field that people write in place of a key, and how its value becomes the key's.
pub(super) enum StandsFor {
    /// The value carries over.
    Same(&'static str),
    /// Each value of the field, with the key's word for it.
    Words(&'static str, &'static [(&'static str, &'static str)]),
    /// The value has another form, of which this is an example.
    Example(&'static str, &'static str),
}

/// Declares `Key`. After `takes`, the forms for the schema, a key may set any field of [`Declaration`].
macro_rules! component_keys {
    ($(
        $(#[doc = $doc:literal])+
        $variant:ident = $name:literal { takes: $takes:expr $(, $field:ident: $value:expr)* $(,)? }
    )+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Key { $($variant),+ }

        impl Key {
            pub const ALL: [Key; [$($name),+].len()] = [$(Key::$variant),+];

            pub const fn name(self) -> &'static str {
                match self { $(Key::$variant => $name),+ }
            }

            pub fn named(name: &str) -> Option<Key> {
                match name { $($name => Some(Key::$variant),)+ _ => None }
            }

            pub(super) const fn declaration(self) -> &'static Declaration {
                match self { $(Key::$variant => &Declaration { $($field: $value,)* ..Declaration::PLAIN }),+ }
            }

            pub(super) fn schema(self) -> serde_json::Value {
                match self { $(Key::$variant => super::takes::key(&[$($doc),+], $takes)),+ }
            }
        }
    };
}
pub(super) use component_keys;

/// Declares maps with fixed keys. Each gives a constant with the names, for its reader, and a function for its
/// schema.
macro_rules! map_keys {
    ($($names:ident, $schema:ident { $($(#[doc = $doc:literal])+ $name:literal: $takes:expr,)+ })+) => {$(
        pub const $names: [&str; [$($name),+].len()] = [$($name),+];

        pub(super) fn $schema() -> serde_json::Value {
            super::takes::object([$(($name, super::takes::key(&[$($doc),+], $takes))),+])
        }
    )+};
}
pub(super) use map_keys;

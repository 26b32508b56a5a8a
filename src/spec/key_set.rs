//! A set of a component's keys.

use super::keys::Key;

/// A bit for each key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct KeySet(u64);

const _: () = assert!(Key::ALL.len() <= u64::BITS as usize);

impl KeySet {
    pub const EMPTY: Self = Self(0);

    pub fn union(sets: impl IntoIterator<Item = Self>) -> Self {
        Self(sets.into_iter().fold(0, |all, set| all | set.0))
    }

    pub fn insert(&mut self, key: Key) {
        self.0 |= 1 << key as u32;
    }

    /// In the order of their declarations.
    pub fn keys(mut self) -> impl Iterator<Item = Key> {
        std::iter::from_fn(move || {
            let key = *Key::ALL.get(self.0.trailing_zeros() as usize)?;
            self.0 &= !(1 << key as u32);
            Some(key)
        })
    }

    pub fn has(self, key: Key) -> bool {
        self.0 & (1 << key as u32) != 0
    }
}

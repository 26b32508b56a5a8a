//! Yes, no, or a reason why the inputs do not tell.

use crate::graph::gap::Gap;

#[derive(Clone, PartialEq)]
pub enum Fit {
    No,
    Maybe(Gap),
    Yes,
}

impl From<bool> for Fit {
    fn from(is_so: bool) -> Self {
        if is_so { Fit::Yes } else { Fit::No }
    }
}

impl Fit {
    pub fn and(self, other: impl FnOnce() -> Fit) -> Fit {
        if self == Fit::No {
            return self;
        }
        match other() {
            Fit::No => Fit::No,
            other if self == Fit::Yes => other,
            _ => self,
        }
    }

    pub fn all(fits: impl IntoIterator<Item = Fit>) -> Fit {
        Self::until(Fit::No, Fit::Yes, fits)
    }

    pub fn any(fits: impl IntoIterator<Item = Fit>) -> Fit {
        Self::until(Fit::Yes, Fit::No, fits)
    }

    fn until(decisive: Fit, neutral: Fit, fits: impl IntoIterator<Item = Fit>) -> Fit {
        let mut so_far = neutral.clone();
        for fit in fits {
            if fit == decisive {
                return fit;
            } else if so_far == neutral {
                so_far = fit;
            }
        }
        so_far
    }
}

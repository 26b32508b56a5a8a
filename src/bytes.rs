//! Sets of bytes, for the checks that run on every character of every name.

pub struct ByteSet([bool; 256]);

impl ByteSet {
    /// Digits, lower-case ASCII letters, and `others`.
    pub const fn lower_alphanumeric_and(others: &str) -> Self {
        Self([false; 256]).with("0123456789abcdefghijklmnopqrstuvwxyz").with(others)
    }

    /// Digits, ASCII letters, and `others`.
    pub const fn alphanumeric_and(others: &str) -> Self {
        Self::lower_alphanumeric_and(others).with("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    }

    const fn with(mut self, more: &str) -> Self {
        let mut index = 0;
        while index < more.len() {
            self.0[more.as_bytes()[index] as usize] = true;
            index += 1;
        }
        self
    }

    /// The offset of the first byte of `text` that is not in the set.
    #[inline]
    pub fn first_outside(&self, text: &str) -> Option<usize> {
        text.bytes().position(|byte| !self.0[usize::from(byte)])
    }
}

//! The terms in which a kind is described.

use super::Review;
use super::syntax::Syntax;
use crate::text::yaml::Node;

/// Relates the fields of one value to each other. It says nothing if it has read a value that is unknown or wrong.
pub type Check = for<'n> fn(&mut Review<'n>, &'n Node);

pub type Fields = &'static [(&'static str, Schema)];

/// What a value must be.
#[derive(Clone, Copy)]
pub struct Schema {
    pub form: Form,
    pub is_required: bool,
    /// Of a text, a list or a map. A built-in kind often takes an empty text for one that is not given.
    pub emptiness: Emptiness,
    /// The most characters, items or entries.
    pub limit: usize,
    pub checks: &'static [Check],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Emptiness {
    /// It is judged as any other value is.
    Ordinary,
    Allowed,
    Refused,
}

#[derive(Clone, Copy)]
pub enum Form {
    Text(Option<&'static Syntax>),
    Word(&'static [&'static str]),
    /// A whole number, from the first to the second.
    Number(i64, i64),
    Bool,
    NumberOrText(&'static Schema, &'static Schema),
    List(&'static Schema),
    /// Keys that the user chooses, and their values.
    Map(Option<&'static Syntax>, &'static Schema),
    Object {
        /// In parts, so that kinds can share some.
        fields: &'static [Fields],
        /// No release of a CRD adds a field to it.
        is_closed: bool,
    },
    /// Judged elsewhere, or ignored by the server.
    Any,
}

const fn of(form: Form) -> Schema {
    Schema { form, is_required: false, emptiness: Emptiness::Ordinary, limit: usize::MAX, checks: &[] }
}

pub const ANY: Schema = of(Form::Any);
pub const BOOL: Schema = of(Form::Bool);
pub const TEXT: Schema = of(Form::Text(None));
pub const TEXTS: Schema = list(&TEXT);
pub const INT32: Schema = number(i32::MIN as i64, i32::MAX as i64);
pub const INT64: Schema = number(i64::MIN, i64::MAX);
pub const PORT: Schema = number(1, 65535);
pub const PROTOCOL: Schema = word(&["TCP", "UDP", "SCTP"]);

pub const fn text(syntax: &'static Syntax) -> Schema {
    of(Form::Text(Some(syntax)))
}

pub const fn word(words: &'static [&'static str]) -> Schema {
    of(Form::Word(words))
}

pub const fn number(least: i64, most: i64) -> Schema {
    of(Form::Number(least, most))
}

pub const fn number_or_text(number: &'static Schema, text: &'static Schema) -> Schema {
    of(Form::NumberOrText(number, text))
}

pub const fn list(item: &'static Schema) -> Schema {
    of(Form::List(item))
}

pub const fn map(key: Option<&'static Syntax>, value: &'static Schema) -> Schema {
    of(Form::Map(key, value))
}

pub const fn object_of(fields: &'static [Fields]) -> Schema {
    of(Form::Object { fields, is_closed: false })
}

/// An object with these fields, and with those of each `..PART` before them.
macro_rules! object {
    ($(..$part:ident,)* $($name:literal: $schema:expr),* $(,)?) => {
        $crate::kube::schema::model::object_of(&[$($part,)* &[$(($name, $schema)),*]])
    };
}
pub(super) use object;

/// The fields at the top of every object.
pub const HEAD: Fields = &[("apiVersion", ANY), ("kind", ANY), ("metadata", ANY), ("status", ANY)];

/// A whole object with this `spec`.
macro_rules! with_spec {
    ($spec:expr) => {
        object! { ..HEAD, "spec": $spec }.closed()
    };
}
pub(super) use with_spec;

impl Schema {
    pub const fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    pub const fn or_empty(self) -> Self {
        Self { emptiness: Emptiness::Allowed, ..self }
    }

    pub const fn not_empty(self) -> Self {
        Self { emptiness: Emptiness::Refused, ..self }
    }

    pub const fn at_most(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    pub const fn checked(self, checks: &'static [Check]) -> Self {
        Self { checks, ..self }
    }

    pub const fn closed(self) -> Self {
        let Form::Object { fields, .. } = self.form else { panic!("only an object has fields") };
        Self { form: Form::Object { fields, is_closed: true }, ..self }
    }

    /// The fields of an object; none for anything else.
    pub fn fields(&self) -> impl Iterator<Item = &'static (&'static str, Schema)> + Clone + use<> {
        let parts = if let Form::Object { fields, .. } = self.form { fields } else { &[] };
        parts.iter().copied().flatten()
    }

    pub fn field(&self, name: &str) -> Option<&'static Schema> {
        self.fields().find(|(field, _)| *field == name).map(|(_, schema)| schema)
    }
}

//! The kinds of value that an annotation takes.

use crate::kube::{address, comma_list};
use crate::text::{Help, Remedy, nearest, one_of};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Bool,
    Int,
    Duration,
    Json,
    KeyValues,
    /// `key=value` pairs or bare keys.
    Tags,
    Ports,
    /// The controller's own check knows the names of the Service's ports.
    PortsOrNames,
    Ips,
    Cidrs,
    /// CIDRs or single addresses.
    Sources,
    /// `one-of:` and a comma list. Letter case counts.
    OneOf(&'static str),
    /// `any-case:` and a comma list.
    AnyCase(&'static str),
}

impl Kind {
    pub(super) fn named(name: &'static str) -> Self {
        match name {
            "string" => Kind::Text,
            "bool" => Kind::Bool,
            "int" => Kind::Int,
            "duration" => Kind::Duration,
            "json" => Kind::Json,
            "kv-list" => Kind::KeyValues,
            "port-list" => Kind::Ports,
            "ip-list" => Kind::Ips,
            "cidr-list" => Kind::Cidrs,
            "tag-list" => Kind::Tags,
            "port-name-list" => Kind::PortsOrNames,
            list if list.starts_with("any-case:") => Kind::AnyCase(list),
            list => Kind::OneOf(list),
        }
    }

    pub fn accepts(self, value: &str) -> bool {
        let mut items = comma_list(value).filter(|item| !item.is_empty());
        match self {
            Kind::Text | Kind::Tags | Kind::PortsOrNames => true,
            Kind::AnyCase(list) => choices(list).any(|choice| choice.eq_ignore_ascii_case(value)),
            Kind::Bool => go_bool(value).is_some(),
            Kind::Int => value.parse::<i64>().is_ok(),
            Kind::Duration => go_duration(value).is_some(),
            Kind::Json => serde_json::from_str::<serde::de::IgnoredAny>(value).is_ok(),
            Kind::KeyValues => items.all(|item| item.split_once('=').is_some_and(|(key, _)| !key.is_empty())),
            Kind::Ports => items.all(|item| item.parse::<u16>().is_ok()),
            Kind::Ips => items.all(|item| address::ip(item).is_some()),
            Kind::Cidrs => items.all(|item| address::range(item).is_some()),
            Kind::Sources => items.all(|item| address::range(item).is_some() || address::ip(item).is_some()),
            Kind::OneOf(list) => choices(list).any(|choice| choice == value),
        }
    }

    /// What to type in place of `value`.
    pub fn advice(self, value: &str) -> Help {
        let text = match self {
            Kind::OneOf(list) if let Some(choice) = nearest(value, choices(list)) => {
                format!("write `{choice}`, in exactly that letter case")
            }
            _ => format!("write {}", self.describe()),
        };
        Help::new(text, Remedy::word(value, self.words()))
    }

    pub fn describe(self) -> String {
        let wanted = match self {
            Kind::Text | Kind::Tags | Kind::PortsOrNames => "text",
            Kind::AnyCase(list) | Kind::OneOf(list) => return one_of(choices(list)),
            Kind::Bool => "\"true\" or \"false\"",
            Kind::Int => "a whole number with no unit",
            Kind::Duration => "a duration with its unit, such as `15s`",
            Kind::Json => "valid JSON",
            Kind::KeyValues => "`key=value` pairs with commas between them",
            Kind::Ports => "port numbers with commas between them",
            Kind::Ips => "IP addresses with commas between them",
            Kind::Cidrs => "CIDRs with commas between them",
            Kind::Sources => "CIDRs or IP addresses with commas between them",
        };
        wanted.into()
    }

    /// Its values, if they are few.
    pub fn words(self) -> Vec<&'static str> {
        match self {
            Kind::AnyCase(list) | Kind::OneOf(list) => choices(list).collect(),
            Kind::Bool => vec!["true", "false"],
            _ => Vec::new(),
        }
    }
}

fn choices(list: &'static str) -> impl Iterator<Item = &'static str> {
    list.split_once(':').map_or(list, |(_, words)| words).split(',')
}

pub fn go_bool(value: &str) -> Option<bool> {
    match value {
        "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true),
        "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false),
        _ => None,
    }
}

/// Whether a controller written in Go takes the value for true.
pub fn is_true(value: Option<&str>) -> bool {
    value.and_then(go_bool) == Some(true)
}

pub fn is_false(value: Option<&str>) -> bool {
    value.and_then(go_bool) == Some(false)
}

/// The seconds in a duration such as `90s` or `1h30m`.
pub fn go_duration(text: &str) -> Option<f64> {
    let is_numeric = |character: char| character.is_ascii_digit() || character == '.';
    if text.is_empty() {
        return None;
    }
    let (mut rest, mut seconds) = (text, 0.0);
    while !rest.is_empty() {
        let (number, tail) = rest.split_at(rest.find(|character| !is_numeric(character))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let units = [("h", 3600.0), ("m", 60.0), ("s", 1.0), ("ms", 1e-3), ("us", 1e-6), ("ns", 1e-9)];
        seconds += number.parse::<f64>().ok()? * units.iter().find(|(name, _)| *name == unit)?.1;
        rest = tail;
    }
    Some(seconds)
}

/// The pairs of a `key=value` list.
pub fn key_values(list: &str) -> impl Iterator<Item = (&str, &str)> {
    comma_list(list)
        .map(|item| item.split_once('=').map_or((item, ""), |(key, value)| (key.trim(), value.trim())))
}

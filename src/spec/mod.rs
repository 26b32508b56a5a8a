//! The spec language: from a YAML tree to the IR.
//!
//! A [`Spec`] is resolved for one environment, which fixes its values, platform and members. Each member's
//! layers are then merged, with templates filled in on the way, and read as components.

mod add_ons;
mod balancer;
mod choices;
mod companions;
mod component;
mod declare;
mod document;
mod draft;
mod environment;
mod exposure;
mod extends;
mod include;
mod key_set;
pub mod keys;
mod lapse;
mod lost_protections;
pub mod lower;
mod merge;
mod misspelt;
mod network;
mod peers;
mod pools;
mod port_range;
mod ports;
mod protections;
mod read;
mod replaced;
pub mod schema;
mod scope;
mod short_route;
mod stack;
mod takes;
mod template;
mod tokens;
mod unknown;
mod values;

pub use choices::KIND;
pub use companions::read_gateways;
pub use component::ReadComponent;
pub use document::{Spec, is_top_level};
pub use environment::{Environment, Member};
pub use include::{Included, include_paths};
pub use read::{MISSING_KEY, UNKNOWN_COMPONENT};
pub use template::escape_literal;
pub use values::{Overrides, UNDECLARED_VALUE};

pub static RULES: crate::text::RuleLists = &[
    balancer::RULES,
    companions::guards::RULES,
    companions::overrides::RULES,
    companions::routes::RULES,
    companions::scrape::RULES,
    document::RULES,
    environment::RULES,
    exposure::RULES,
    extends::RULES,
    lost_protections::RULES,
    lower::demands::RULES,
    lower::patch::RULES,
    misspelt::RULES,
    protections::RULES,
    read::RULES,
    scope::RULES,
    template::RULES,
    unknown::RULES,
    values::RULES,
];

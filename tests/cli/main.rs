//! Tests of the `render` binary that need no other tool.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]

#[path = "../support/mod.rs"]
mod support;

mod cases;
mod check;
mod controllers;
mod corpus;
mod deploy;
mod diff;
mod docs;
mod driver;
mod files;
mod fix;
mod gitops;
mod graph;
mod helm;
mod hook;
mod hops;
mod imports;
mod language;
mod layers;
mod limits;
mod lsp;
mod migrating;
mod other_kinds;
mod platforms;
mod policies;
mod properties;
mod recorded;
mod references;
mod release;
mod report;
mod route_keys;
mod routes;
mod rule_docs;
mod schema;
mod target_ports;
mod trace;
mod tutorial;
mod unreadable;
mod versions;
mod writing;

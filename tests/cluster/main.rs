//! Tests against the real tools: an API server, kubectl, kustomize, pre-commit and Neovim.

#![allow(clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]

#[path = "../support/mod.rs"]
mod support;

mod apply;
mod argo;
mod creates;
mod editor;
mod examples;
mod flux;
mod hook;
mod kustomize;
mod other_kinds;
mod policies;
mod route_keys;
mod routes;
mod server;
mod syntax;
mod trace;
mod traffic;
mod updates;

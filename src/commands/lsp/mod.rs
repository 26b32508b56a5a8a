//! `render lsp`: the language server. It takes messages and gives messages, and `cli` carries them.
//!
//! It keeps the text of the open files and the findings that it has shown, and nothing else. Each answer comes from
//! a new run of the driver, so there is no cache that could go stale.

mod actions;
mod board;
mod client;
mod completion;
mod cursor;
mod definition;
mod document;
mod findings;
mod hover;
pub mod message;
mod names;
mod offer;
mod server;
mod service_fields;
mod sketch;
mod vocabulary;
mod workspace;

pub use server::Server;

//! Follows one call through the graph: gateway, listener, route rule, Service port, pods.

mod call;
mod client;
mod dialects;
mod entry;
mod findings;
mod gateways;
mod listeners;
mod matching;
mod outcome;
mod policies;
mod precedence;
mod routing;
mod services;
mod tracer;

pub use call::Call;
pub use outcome::{Backend, Step, Trace, Verdict};
pub use tracer::Tracer;

//! Charts as the driver meets them: which ones a file is part of, the builds of those that nothing deploys, and the
//! places of findings in what they give.

pub mod find;
pub mod findings;
pub mod undeployed;

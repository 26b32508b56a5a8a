//! What goes where: objects, the builds that give them, and the clusters that get those builds.
//!
//! `flux`, `argo` and `applied` read what declares a cluster. They take objects and give orders, and build nothing.

pub mod app;
pub mod applied;
pub mod argo;
pub mod build;
pub mod clusters;
pub mod flux;
pub mod known;
pub mod object;
pub mod order;
pub mod repository;
pub mod stage;
pub mod stated;

use app::Tool;
use order::{Order, View};

use crate::text::RuleLists;
use crate::text::yaml::Node;

pub static RULES: RuleLists = &[app::RULES, flux::substitute::RULES];

/// What the app at `root` deploys.
pub fn read(tool: Tool, root: &Node, view: &View) -> Order {
    match tool {
        Tool::Flux => flux::read(root, view),
        Tool::HelmRelease => flux::release::read(root, view),
        Tool::Application => argo::read(root, view),
        Tool::ApplicationSet => argo::sets::read(root, view),
    }
}

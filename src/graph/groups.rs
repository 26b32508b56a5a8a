//! Ingresses that share a load balancer, which tries them in a fixed order.

use super::resolved::Graph;
use super::routes::Entrance;
use crate::kube::kinds;
use crate::text::placeholder::is_placeholder;

/// The place of an Ingress in its group.
pub struct Turn {
    pub group: String,
    /// The annotation that sets it.
    pub order_key: &'static str,
    /// The lowest comes first.
    pub rank: (i64, String),
}

impl<'a> Graph<'a> {
    /// `None` if its route is in no such group, or the inputs do not show its place.
    pub fn turn_of(&self, entrance: &Entrance<'_, 'a>) -> Option<Turn> {
        let route = entrance.route.placed;
        let controller = entrance.attachment.class.controller;
        let controller = controller.filter(|_| route.is(&kinds::INGRESS) && !route.is_uncertain())?;
        let order_key = controller.group_order?;
        let serving = self.serving(entrance.route, entrance.attachment);
        let group = serving.ask(controller, |view| (controller.group)(view).map(str::to_owned))?;
        let order = route.annotation(order_key).map_or(Some(0), |text| text.parse().ok())?;
        let name = Some(route.object.qualified_name()).filter(|name| !is_placeholder(name))?;
        Some(Turn { group, order_key, rank: (order, name) })
    }
}

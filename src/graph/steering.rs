//! The Services that get a route's requests because an Argo Rollout changes that route while it runs.

use std::ops::Range;

use super::index::{Mark, PerObject, PlacedManifest, PlacedWorkload};
use super::links::LinkId;
use super::objects::Objects;
use crate::deploy::build::Build;
use crate::kube::kinds::{self, Manifest, Steered, Usage};

impl<'a> Objects<'a> {
    fn steering(&self, from: &Build, namespace: &str, how: Steered, name: &str) -> Vec<PlacedWorkload<'a>> {
        self.workloads.nearest(from, namespace, &[Mark::Steers(how, name)], |_| true)
    }

    /// Empty for a route that is no Ingress.
    fn steering_ingress(&self, from: &Build, route: &Manifest, how: Steered) -> Vec<PlacedWorkload<'a>> {
        if route.is(&kinds::INGRESS) {
            self.steering(from, route.namespace(), how, route.name())
        } else {
            Vec::new()
        }
    }

    /// The Rollouts that write an ALB action into `route`.
    pub fn writing_actions(&self, from: &Build, route: &Manifest) -> Vec<PlacedWorkload<'a>> {
        self.steering_ingress(from, route, Steered::AlbIngress)
    }

    /// Whether a Rollout raises the weight that a route gives to this Service.
    pub fn is_weighted_by_rollout(&self, from: &Build, namespace: &str, service: &str) -> bool {
        !self.steering(from, namespace, Steered::WeightOfService, service).is_empty()
    }

    /// The Services that get a share of what `route` sends to `stable`, through a Rollout's copy for ingress-nginx.
    pub fn canaries(
        &self,
        links_of: &PerObject<Range<usize>>,
        route: PlacedManifest,
        stable: &str,
    ) -> Vec<LinkId> {
        let of_rollout = |rollout: PlacedWorkload<'a>| {
            let (own, others): (Vec<_>, Vec<_>) =
                services_of(links_of, rollout).partition(|&(_, name)| name == stable);
            others.into_iter().filter(move |_| !own.is_empty()).map(|(link, _)| link)
        };
        let rollouts = self.steering_ingress(route.build, route.body, Steered::NginxIngress);
        rollouts.into_iter().flat_map(of_rollout).collect()
    }
}

/// The links from a Rollout to its Services, each with the Service's name.
pub fn services_of<'a>(
    links_of: &PerObject<Range<usize>>,
    rollout: PlacedWorkload<'a>,
) -> impl Iterator<Item = (LinkId, &'a str)> + use<'a> {
    let links = links_of[rollout.id].clone().zip(&rollout.object.references);
    links
        .filter(|(_, reference)| reference.usage == Usage::Rollout)
        .filter_map(|(link, reference)| Some((LinkId(link), reference.name()?.text.as_str())))
}

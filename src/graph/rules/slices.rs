//! EndpointSlices that belong to no Service.

use crate::graph::index::{Mark, PlacedManifest, Search};
use crate::graph::resolved::Graph;
use crate::kube::ServiceView;
use crate::kube::kinds;
use crate::text::placeholder::holds_placeholder;
use crate::text::{Diagnostic, declare_rules};

declare_rules! {
    /// An EndpointSlice does not say which Service it is for.
    ///
    /// Its addresses get no traffic. Unlike Endpoints, a slice does not belong to the Service of its name. Give it the
    /// label `kubernetes.io/service-name`.
    SLICE_WITHOUT_SERVICE = Broken("slice-without-service");
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    graph
        .objects
        .of_kind(&kinds::ENDPOINT_SLICE)
        .all()
        .iter()
        .filter_map(|&slice| check_slice(graph, slice))
        .collect()
}

fn check_slice(graph: &Graph, slice: PlacedManifest) -> Option<Diagnostic> {
    let labels = slice.root.at(&["metadata", "labels"]);
    let is_multi_cluster =
        labels.is_some_and(|labels| labels.get("multicluster.kubernetes.io/service-name").is_some());
    if !graph.links_of(slice).is_empty()
        || is_multi_cluster
        || slice.is_uncertain()
        || labels.is_some_and(holds_placeholder)
    {
        return None;
    }
    let (name, search) = (slice.object.name(), Search::cluster(slice.build, slice.object.namespace()));
    let stems = [name].into_iter().chain(name.rsplit_once('-').map(|(stem, _)| stem));
    let mut namesakes = stems.flat_map(|stem| graph.objects.services.find(search, &[Mark::Name(stem)]));
    let meant = namesakes.find(|service| service.service.selector().is_empty());
    let help = format!(
        "add the label `kubernetes.io/service-name: {}`",
        meant.map_or("NAME", |service| service.object.name())
    );
    let problem = SLICE_WITHOUT_SERVICE.says(format!("{} belongs to no Service", slice.title()), help);
    let finding = slice.finding(slice.name_span(), problem);
    Some(match meant {
        Some(service) => {
            finding.about(service.service.id()).beside(service.name_span(), "a Service without a selector")
        }
        None => finding,
    })
}

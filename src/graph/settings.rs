//! Finds the ConfigMaps that each workload reads.

use std::sync::Arc;

use super::index::{Mark, PerObject, PlacedWorkload, Search};
use super::objects::Objects;
use crate::kube::kinds;
use crate::kube::listening::{Configured, MainPort};

/// Loose files may hold a ConfigMap many times over, as alternatives. So many are read.
const NAMESAKES: usize = 16;

pub(super) struct Settings<'a> {
    /// For a ConfigMap.
    pub readers: PerObject<Vec<PlacedWorkload<'a>>>,
    pub of_workload: PerObject<Read>,
    /// For a ConfigMap that some workload reads. `None` within if it is not known in full.
    pub of_config_map: PerObject<Option<Option<Arc<Configured>>>>,
}

/// The ConfigMaps that one workload reads.
#[derive(Default)]
pub(super) struct Read {
    pub known: Vec<Arc<Configured>>,
    pub has_unknown: bool,
    pub told: Option<MainPort>,
}

impl<'a> Settings<'a> {
    pub fn resolve(objects: &Objects<'a>) -> Self {
        let mut settings =
            Self { readers: objects.table(), of_workload: objects.table(), of_config_map: objects.table() };
        for workload in objects.workloads.all() {
            let (read, search) = (
                &mut settings.of_workload[workload.id],
                Search::cluster(workload.build, workload.object.namespace()),
            );
            for used in &workload.listening.config_maps {
                let found = Vec::from_iter(
                    objects
                        .of_kind(&kinds::CONFIG_MAP)
                        .find(search, &[Mark::Name(&used.name)])
                        .take(NAMESAKES),
                );
                read.has_unknown |= found.len() != 1;
                for map in found {
                    settings.readers[map.id].push(*workload);
                    let configured = settings.of_config_map[map.id].get_or_insert_with(|| {
                        Configured::read(&map.root).filter(|_| !map.is_uncertain()).map(Arc::new)
                    });
                    read.has_unknown |= configured.is_none();
                    read.told = configured
                        .as_ref()
                        .and_then(|one| one.told)
                        .filter(|_| used.gives_variables)
                        .or(read.told);
                    read.known.extend(configured.clone());
                }
            }
        }
        settings
    }
}

//! What happens to one Service, or to routes that have none in view.

use std::sync::Arc;

use serde_json::{Value, json};

use super::attached::Difference;
use super::fields::{self, FieldChange};
use super::routes::Routes;
use crate::graph::index::PlacedService;
use crate::kube::ServiceView;
use crate::text::Problem;
use crate::text::diagnostic::BuildName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    Create,
    Update,
    /// Only deleting the Service and creating it again gives what is asked.
    Recreate,
    Delete,
}

pub struct Change {
    /// `namespace/name`. For a route or a workload that has no Service, `Kind/namespace/name`.
    pub service: String,
    pub is_route: bool,
    pub build: Arc<BuildName>,
    pub action: Action,
    pub refused: bool,
    pub converges: bool,
    pub hazards: Vec<Problem>,
    pub fields: Vec<FieldChange>,
    /// The two-way strategic merge patch, for a Service on both sides.
    pub patch: Option<Value>,
    pub routes: Routes,
    /// `Kind/name` of each object around the Service that changes in more than its ways in.
    pub related: Vec<String>,
}

impl Change {
    pub fn whole(placed: PlacedService, action: Action, hazards: Vec<Problem>) -> Self {
        let service = &placed.service;
        Self {
            service: service.id(),
            build: Arc::clone(&placed.build.name),
            is_route: false,
            action,
            refused: false,
            converges: true,
            hazards,
            fields: fields::of_whole(service, action == Action::Create),
            patch: None,
            routes: Routes::default(),
            related: Vec::new(),
        }
    }

    /// For a Service that itself stays as it is. `None` if nothing around it changes either.
    pub fn around(service: String, build: &Arc<BuildName>, difference: Difference) -> Option<Self> {
        if difference.fields.is_empty() && difference.hazards.is_empty() {
            return None;
        }
        let Difference { routes, objects, fields, hazards, .. } = difference;
        Some(Self {
            service,
            is_route: false,
            build: Arc::clone(build),
            action: Action::Update,
            refused: false,
            converges: true,
            hazards,
            fields,
            patch: Some(json!({})),
            routes,
            related: objects,
        })
    }

    pub fn with(mut self, difference: Difference) -> Self {
        self.fields.extend(difference.fields);
        self.hazards.extend(difference.hazards);
        Self { routes: difference.routes, related: difference.objects, ..self }
    }
}

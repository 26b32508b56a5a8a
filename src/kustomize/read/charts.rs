//! Reads `helmCharts`, as `kustomize build --enable-helm` does.

use std::sync::Arc;

use super::reader::Reader;
use crate::kustomize::apply::Step;
use crate::kustomize::log::Log;
use crate::kustomize::tree::{self, items_at};
use crate::kustomize::{Build, ChartEntry};
use crate::text::yaml::Node;

impl Reader<'_> {
    pub fn charts(&mut self, root: &Node) {
        for entry in items_at(root, "helmCharts") {
            let Some(inflate) = &self.planner.inflate else {
                self.log.gap(entry.span, "`helmCharts` needs Helm");
                continue;
            };
            let own = tree::setting(entry, "namespace").and_then(Node::text);
            self.takes_namespace |= own.is_none();
            let namespace =
                own.or_else(|| self.open.chain().find_map(|open| Some(open.namespace.get()?.as_str())));
            let Build { mut objects, diagnostics, gaps, is_complete, inputs } =
                inflate(ChartEntry { entry, root, folder: &self.folder.real, namespace });
            objects.iter_mut().for_each(|object| Arc::make_mut(object).marks.is_from_chart = true);
            self.log.include(&Log { diagnostics, gaps, is_incomplete: !is_complete, inputs });
            self.steps.push(Step::Add(objects.into(), entry.span));
        }
    }
}

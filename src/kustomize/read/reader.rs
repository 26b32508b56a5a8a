//! Reads one kustomization, in the order in which kustomize applies its keys.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::documents;
use super::edits::Edits;
use super::shape::{self, Misfit};
use super::store::{File, Found, Location};
use super::{Open, Planner};
use crate::kustomize::FILE_NAMES;
use crate::kustomize::apply::{Plan, Size, Step, Var};
use crate::kustomize::fields::Configuration;
use crate::kustomize::log::{
    FILE_OUTSIDE_KUSTOMIZATION, Input, KUSTOMIZE_REFUSES, Log, Obstacle, Outcome, Role, refusal, unknown,
};
use crate::kustomize::tree::{self, items_at};
use crate::text::yaml::{Entry, Node};
use crate::text::{Span, quoted};

/// The keys of a kustomization that change no name, label or port.
const ASIDE: [&str; 6] =
    ["images", "imageTags", "replicas", "secretGenerator", "sortOptions", "buildMetadata"];

pub struct Reader<'r> {
    pub planner: &'r Planner<'r>,
    pub folder: &'r Location,
    /// The kustomization's own file.
    pub path: Arc<Path>,
    pub steps: Vec<Step>,
    pub log: Log,
    pub(super) open: &'r Open<'r>,
    size: Size,
    /// See [`Plan::takes_namespace`].
    pub(super) takes_namespace: bool,
}

/// Whether an entry that may be a path or YAML is YAML.
pub fn is_inline(entry: &str) -> bool {
    entry.contains('\n') || entry.contains(": ") || entry.starts_with("{\"")
}

impl<'r> Reader<'r> {
    pub fn read(
        planner: &'r Planner<'r>,
        folder: &'r Location,
        open: &'r Open<'r>,
        listed_at: Span,
        edits: &Edits,
    ) -> Outcome<Plan> {
        let store = &planner.store;
        let shown = || quoted(&Path::new(".").join(&folder.shown).display().to_string());
        let name = match store.kustomizations_in(folder)[..] {
            _ if edits.in_place_of_file.is_some() => FILE_NAMES[0],
            [name] => name,
            [] => {
                store.check_not_in_submodule(folder, listed_at)?;
                let help = "add a `kustomization.yaml` to it, or list its files one by one";
                return Err(refusal(listed_at, format!("{} has no kustomization", shown()), help));
            }
            [_, second, ..] => {
                let Found::File(second) = store.find(folder, second, listed_at)? else {
                    return Err(unknown(listed_at, "the folder changed while it was read"));
                };
                let span = store.file(&second, listed_at)?.source.span(0..0);
                return Err(refusal(
                    span,
                    format!("{} has more than one kustomization", shown()),
                    "keep one of the files",
                ));
            }
        };
        let path = folder.shown.join(name).into();
        let mut reader = Self {
            planner,
            folder,
            path,
            steps: Vec::new(),
            log: Log::default(),
            open,
            size: Size::default(),
            takes_namespace: false,
        };
        let (span, written) = match &edits.in_place_of_file {
            Some(listed) => {
                (listed_at, Some(tree::map(listed_at, [Entry::new("resources", listed.clone())])))
            }
            None => {
                let file = reader.file(name, listed_at, Role::Other)?;
                (file.source.span(0..0), reader.written(&file))
            }
        };
        let root = written.map(|root| reader.root(root, span, edits));
        if let Some(root) = &root {
            if let Some(namespace) = tree::setting(root, "namespace").and_then(Node::text) {
                open.namespace.get_or_init(|| namespace.into());
            }
            reader.steps.extend(edits.objects.clone().map(|objects| Step::Add(objects, span)));
            reader.read_steps(root)?;
        }
        let Self { steps, log, size, takes_namespace, .. } = reader;
        let takes_namespace = takes_namespace && open.namespace.get().is_none();
        Ok(Plan {
            folder: folder.clone(),
            span,
            root,
            steps,
            log,
            size,
            takes_namespace,
            state: OnceLock::new(),
        })
    }

    fn written(&mut self, file: &File) -> Option<Node> {
        let start = file.source.span(0..0);
        let roots = match file.documents().roots(&mut self.log) {
            Ok(roots) => roots,
            Err(obstacle) => {
                self.log.record(*obstacle);
                self.steps.push(Step::Unknown(start));
                return None;
            }
        };
        Some(roots.into_iter().next().unwrap_or(tree::map(start, [])))
    }

    fn root(&mut self, mut root: Node, start: Span, edits: &Edits) -> Node {
        edits.apply(&mut root);
        let refusals = shape::KUSTOMIZATION.conform(&mut root);
        let is_setting = |key: &str, value: &Node| {
            !value.is_nothing() && value.text() != Some("") && key != "apiVersion" && key != "kind"
        };
        if refusals.is_empty()
            && !edits.is_flux
            && !root.entries().iter().any(|entry| is_setting(&entry.key, &entry.value))
        {
            self.refuse(
                start,
                "the kustomization is empty",
                "write `resources: []` for one that builds nothing",
            );
        }
        for Misfit { diagnostic, is_meaning_clear } in refusals {
            let is_aside =
                |key: &&str| root.get(key).is_some_and(|value| value.span.contains(diagnostic.span));
            if is_meaning_clear || ASIDE.iter().any(is_aside) {
                self.log.refuse(diagnostic);
            } else {
                self.log.record(Obstacle::Refusal(diagnostic));
            }
        }
        self.check_header(&root);
        root
    }

    fn check_header(&mut self, root: &Node) {
        let kind = tree::setting(root, "kind");
        let wanted = match kind.and_then(Node::text) {
            Some("Component") => "kustomize.config.k8s.io/v1alpha1",
            _ => "kustomize.config.k8s.io/v1beta1",
        };
        if let Some(kind) = kind.filter(|kind| !matches!(kind.text(), Some("Kustomization" | "Component"))) {
            self.refuse(
                kind.span,
                format!("{} is not a kind of kustomization", kind.describe()),
                "write `Kustomization` or `Component`",
            );
        } else if let Some(version) =
            tree::setting(root, "apiVersion").filter(|version| version.text() != Some(wanted))
        {
            self.refuse(
                version.span,
                format!("{} is not the version for this kind", version.describe()),
                format!("write `{wanted}`"),
            );
        }
    }

    fn read_steps(&mut self, root: &Node) -> Outcome<()> {
        // A key that kustomize refuses may have been meant to change anything.
        let misshapen = self.log.gaps.first().map(|gap| gap.span);
        for entry in items_at(root, "resources").iter().chain(items_at(root, "bases")) {
            let added = self.resource(entry);
            self.go_on(added, false)?;
        }
        for entry in items_at(root, "configurations") {
            let added = self.configuration(entry);
            self.go_on(added, true)?;
        }
        self.unevaluated_keys(root);
        self.charts(root);
        self.generators(root)?;
        for entry in items_at(root, "components") {
            let added = self.component(entry);
            self.go_on(added, true)?;
        }
        self.transformers(root)?;
        self.steps.extend(items_at(root, "vars").iter().map(|var| Step::Var(Arc::new(Var::read(var)))));
        self.steps.extend(misshapen.map(Step::Unknown));
        Ok(())
    }

    /// Records what stopped an entry, unless it is a limit that ends the build. If the entry `changes_objects`,
    /// all objects so far are then in doubt.
    pub fn go_on(&mut self, outcome: Outcome<()>, changes_objects: bool) -> Outcome<()> {
        let Err(obstacle) = outcome else { return Ok(()) };
        if matches!(*obstacle, Obstacle::Limit(_)) {
            return Err(obstacle);
        }
        if changes_objects {
            self.steps.push(Step::Unknown(obstacle.span()));
        }
        self.log.record(*obstacle);
        Ok(())
    }

    pub fn refuse(&mut self, span: Span, message: impl Into<String>, help: impl Into<String>) {
        self.log.refuse(KUSTOMIZE_REFUSES.says(message, help).at(span));
    }

    pub fn find(&self, entry: &Node) -> Outcome<Found> {
        match entry.text() {
            Some(path) if !path.is_empty() => self.planner.store.find(self.folder, path, entry.span),
            _ => Err(refusal(
                entry.span,
                "this entry is not a path",
                "name a file or a folder, or remove the entry",
            )),
        }
    }

    pub fn file(&mut self, path: &str, span: Span, role: Role) -> Outcome<Arc<File>> {
        match self.planner.store.find(self.folder, path, span)? {
            Found::File(location) => self.load(&location, span, role),
            Found::Folder(_) => Err(refusal(span, format!("{} is a folder", quoted(path)), "name a file")),
        }
    }

    pub fn load(&mut self, location: &Location, span: Span, role: Role) -> Outcome<Arc<File>> {
        let file = self.planner.store.file(location, span)?;
        let is_download =
            || location.real.parent() == self.planner.store.files.fetched_around(&location.real).as_deref();
        if !location.real.starts_with(&self.folder.real) && !is_download() {
            let message =
                format!("{} is not in or below this kustomization's folder", quoted(&file.source.name));
            let help = "move the file here, or list a folder with a kustomization of its own";
            let span = if span == Span::default() { file.source.span(0..0) } else { span };
            self.log.refuse(FILE_OUTSIDE_KUSTOMIZATION.says(message, help).at(span));
        }
        self.log.inputs.push(Input { role, path: Arc::clone(&file.path), source: Arc::clone(&file.source) });
        Ok(file)
    }

    /// The documents of the file that `entry` names.
    pub fn roots_of_file(&mut self, entry: &Node, role: Role) -> Outcome<Vec<Node>> {
        let file = self.file(entry.text().unwrap_or_default(), entry.span, role)?;
        file.documents().roots(&mut self.log)
    }

    /// The documents in the string `entry`.
    pub fn roots_of_string(&mut self, entry: &Node) -> Outcome<Vec<Node>> {
        documents::parse_inline(&self.planner.store.sources.of(entry.span), entry).roots(&mut self.log)
    }

    pub fn plan_part(&mut self, folder: Location, entry: &Node, is_component: bool) -> Outcome<Arc<Plan>> {
        if Path::new(entry.text().unwrap_or_default()).is_absolute() {
            self.refuse(
                entry.span,
                "kustomize takes no absolute path to a folder",
                "write it from this folder",
            );
        }
        let plan = self.planner.plan(folder, entry.span, Some(self.open))?;
        if plan.root.is_some() && plan.is_component() != is_component {
            let (what, key) =
                if is_component { ("not a Component", "resources") } else { ("a Component", "components") };
            return Err(refusal(
                entry.span,
                format!("{} is {what}", entry.describe()),
                format!("list it under `{key}`"),
            ));
        }
        self.size.include(plan.size, is_component);
        self.takes_namespace |= plan.takes_namespace;
        Ok(plan)
    }

    fn resource(&mut self, entry: &Node) -> Outcome<()> {
        let step = match self.find(entry)? {
            Found::Folder(folder) => Step::Base(self.plan_part(folder, entry, false)?, entry.span),
            Found::File(location) => {
                let file = self.load(&location, entry.span, Role::Resource)?;
                self.log.include(&file.resources().log);
                Step::Add(Arc::clone(&file.resources().objects), entry.span)
            }
        };
        self.steps.push(step);
        Ok(())
    }

    fn component(&mut self, entry: &Node) -> Outcome<()> {
        let Found::Folder(folder) = self.find(entry)? else {
            return Err(refusal(
                entry.span,
                format!("{} is a file", entry.describe()),
                "name the Component's folder",
            ));
        };
        let plan = self.plan_part(folder, entry, true)?;
        self.steps.push(Step::Component(plan, entry.span));
        Ok(())
    }

    fn configuration(&mut self, entry: &Node) -> Outcome<()> {
        if let Some(mut root) = self.roots_of_file(entry, Role::Other)?.into_iter().next() {
            shape::SETTINGS.conform(&mut root);
            self.steps.push(Step::Configure(Arc::new(Configuration::read(&root)?)));
        }
        Ok(())
    }

    fn unevaluated_keys(&mut self, root: &Node) {
        for entry in root.entries() {
            if entry.value.items().is_empty() && entry.value.entries().is_empty() {
                continue;
            }
            match entry.key.as_str() {
                "helmChartInflationGenerator" => {
                    self.log.gap(entry.key_span, "`helmChartInflationGenerator` is not evaluated")
                }
                "crds" => {
                    self.log.gap(entry.key_span, "`crds` is not evaluated");
                    self.steps.push(Step::Definitions(entry.key_span));
                }
                "openapi" if entry.value.get("path").is_some() => {
                    self.log.gap(entry.key_span, "the schema under `openapi` is not evaluated");
                    self.steps.push(Step::Schema(entry.key_span));
                }
                _ => {}
            }
        }
    }
}

//! Resolves a spec for one environment: its values, platform, cluster, defaults and members.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use foldhash::{HashMap, HashSet};

use super::companions::Settings;
use super::declare::Form;
use super::document::{Spec, add_values};
use super::draft::Layer;
use super::extends::Environments;
use super::keys::{self, Key};
use super::peers::Network;
use super::protections::{self, Protection};
use super::read::{INVALID_VALUE, Reader};
use super::replaced::{Replacements, Replacer};
use super::scope::{Globals, Scope};
use super::stack;
use super::template::source_of;
use super::values::{Datum, Overrides};
use crate::ir::Pools;
use crate::kube::{self, ClusterFlags, ClusterSettings, Version};
use crate::platform::{self, OPENSHIFT, Platforms};
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Catalog, Diagnostic, Rule, Span, declare_rules, did_you_mean, one_of, quoted};

declare_rules! {
    /// No environment is chosen, or the chosen one is not in the spec.
    ///
    /// A spec with `environments` is rendered for one of them at a time. Pass `-e NAME`, with a name that is
    /// not marked `abstract`. `render check` and `--kustomize` need no `-e`, since they cover all environments.
    ENVIRONMENT_CHOICE = Error("environment-choice");
}

/// One key of `components`, as the spec and the environment have it.
pub struct Member<'e> {
    pub(super) base: Option<&'e Entry>,
    pub(super) overlay: Option<&'e Entry>,
}

impl Member<'_> {
    /// Its key under `components`.
    pub fn name(&self) -> &str {
        self.base.or(self.overlay).map_or("", |entry| &entry.key)
    }
}

pub struct Environment<'s> {
    /// Where to point at the components as a whole.
    pub span: Span,
    pub platforms: Platforms,
    /// `platform` could not be read, so what depends on it cannot be judged.
    pub platform_is_broken: bool,
    /// Only what the spec's own `cluster` says.
    pub stated_cluster: ClusterFlags,
    /// The cluster that the rules go by.
    pub cluster: ClusterSettings,
    pub(super) pools: Pools,
    pub(super) companions: Settings,
    pub(super) network: Network,
    /// The codes that `ignore` may name.
    pub(super) catalog: Catalog,
    pub(super) globals: Globals<'s>,
    pub(super) namespace: [Option<&'s Node>; 2],
    pub(super) defaults: [Layer<'s>; 2],
    /// What a `defaults` template that gives null removes. It is reported with each load balancer that goes without.
    pub(super) removed_defaults: Vec<(Protection, Diagnostic)>,
    pub(super) components: [Option<Cow<'s, Node>>; 2],
    /// The position of each name in `components`, once a component names another.
    positions: OnceLock<[HashMap<Text, usize>; 2]>,
    /// The default `ignore`, read once, if it is the same for every component.
    pub(super) default_ignore: Option<Arc<[&'static Rule]>>,
    /// The spec's environments, among which this is one.
    pub(super) all: &'s Environments,
    pub(super) replacements: &'s Replacements,
    replacers: Replacers<'s>,
}

/// The environment's own keys, any of which may have replaced one that `<<` brought in.
#[derive(Default)]
struct Replacers<'s> {
    defaults: Option<Replacer<'s>>,
    components: Option<Replacer<'s>>,
    values: Option<Replacer<'s>>,
    /// The names that `values` has.
    kept_values: HashSet<&'s str>,
}

impl<'s> Replacers<'s> {
    fn of(overlay: &'s Node) -> Self {
        let [defaults, components, values] =
            ["defaults", "components", "values"].map(|key| Replacer::of(overlay, key));
        let names =
            values.iter().flat_map(|values| stack::parts(&values.entry.value)).flat_map(Node::entries);
        Self { defaults, components, values, kept_values: names.map(|entry| entry.key.as_str()).collect() }
    }
}

impl Spec {
    /// The environments that a run covers: the chosen one, or else all. `[None]` for a spec that has none.
    pub fn covered(&self, chosen: Option<&str>) -> Result<Vec<Option<&Entry>>, Box<Diagnostic>> {
        let entries = self.environment_entries();
        if entries.is_empty() {
            return Ok(vec![None]);
        }
        let Some(chosen) = chosen else { return Ok(entries.iter().map(Some).collect()) };
        let found = entries.iter().find(|entry| entry.key == chosen).map(|entry| vec![Some(entry)]);
        found.ok_or_else(|| {
            let names = entries.iter().map(|entry| entry.key.as_str());
            if self.environments.abstract_names.iter().any(|name| name == chosen) {
                let message =
                    format!("the environment {} is abstract, so it is not rendered", quoted(chosen));
                return Box::new(self.at_environments(message, format!("choose {}", one_of(names))));
            }
            let message = format!(
                "there is no environment {}, only {}",
                quoted(chosen),
                one_of(names.clone()).replace(" or ", " and ")
            );
            Box::new(self.at_environments(message, did_you_mean(chosen, names)))
        })
    }

    pub fn has_environments(&self) -> bool {
        !self.environment_entries().is_empty()
    }

    /// For a run that needs one environment and was given none.
    pub fn choice_needed(&self) -> Diagnostic {
        let entries = self.environment_entries();
        let message =
            format!("choose an environment: {}", one_of(entries.iter().map(|entry| entry.key.as_str())));
        self.at_environments(message, format!("add `-e {}`", entries.first().map_or("", |entry| &entry.key)))
    }

    /// For a run with `--env` in which no spec has environments.
    pub fn choice_impossible(&self, chosen: &str) -> Diagnostic {
        self.at_environments(
            format!("there is no environment {}: the spec has none", quoted(chosen)),
            "remove `-e`".into(),
        )
    }

    /// For a name that cannot be used, at the place where the spec has it.
    pub fn at_environment(&self, name: &str, message: String, help: &str) -> Option<Diagnostic> {
        let entry = self.environment_entries().iter().find(|entry| entry.key == name)?;
        Some(INVALID_VALUE.says(message, help).at(entry.key_span))
    }

    fn at_environments(&self, message: String, help: String) -> Diagnostic {
        let key = self.root.entry("environments").or(self.root.entries().first());
        ENVIRONMENT_CHOICE.says(message, help).at(key.map_or(self.root.span, |entry| entry.key_span))
    }

    fn values_in(&self, overlay: Option<&Node>, reader: &mut Reader) -> Datum {
        let mut values = self.values.clone();
        if let Some(overlay) = overlay {
            add_values(&mut values, overlay, reader);
        }
        if matches!(values, Datum::Map(_)) { values } else { Datum::Map(Default::default()) }
    }

    pub fn resolve<'s>(
        &'s self,
        entry: Option<&'s Entry>,
        overrides: &Overrides,
        catalog: Catalog,
    ) -> (Environment<'s>, Vec<Diagnostic>) {
        let (name, overlay) = (entry.map(|entry| entry.key.as_str()), entry.map(|entry| &entry.value));
        let both = |key: &str| [self.root.get(key), overlay.and_then(|overlay| overlay.get(key))];
        let mut reader = Reader::default();
        let mut values = self.values_in(overlay, &mut reader);
        let mut diagnostics = overrides.apply(&mut values);
        self.budget.spend_bytes(values.weight() + overrides.weight());
        let globals = Globals::new(&self.templates, &self.budget, values.to_template_value(), name);

        let scope = globals.scope();
        let merged = |reader: &mut Reader, key: &str| {
            reader.merge(&scope, [None, None, both(key)[0], both(key)[1]], Form::Plain)
        };
        let cluster = merged(&mut reader, "cluster");
        let stated_cluster = cluster.as_ref().and_then(|node| reader.cluster(node)).unwrap_or_default();
        let pools = cluster.and_then(|node| reader.pools(&node)).unwrap_or_default();
        let platforms = merged(&mut reader, "platform")
            .map_or(Some(Platforms::default()), |node| reader.platforms(&node));
        let companions = Settings::read(&mut reader, &scope, both);
        let network = Network::read(&mut reader, &scope, both("network"));
        let defaults = reader.defaults(&scope, both("defaults"));
        let removed_defaults = removed_defaults(&scope, both("defaults"));
        let default_ignore = default_ignore(&defaults, catalog, &mut reader);
        let components = reader.two_maps(&scope, both("components"), "a map from name to component");

        self.budget.spend_bytes(reader.work);
        diagnostics.extend(reader.diagnostics);
        let span = self.root.entry("components").map_or(self.root.span, |entry| entry.key_span);
        let environment = Environment {
            span,
            platforms: platforms.unwrap_or_default(),
            platform_is_broken: platforms.is_none(),
            cluster: stated_cluster.over(ClusterSettings::default()),
            stated_cluster,
            pools,
            companions,
            network,
            catalog,
            globals,
            namespace: both("namespace"),
            defaults,
            removed_defaults,
            components,
            positions: OnceLock::new(),
            default_ignore,
            all: &self.environments,
            replacements: &self.replacements,
            replacers: overlay.map(Replacers::of).unwrap_or_default(),
        };
        (environment, diagnostics)
    }
}

fn removed_defaults(scope: &Scope, written: [Option<&Node>; 2]) -> Vec<(Protection, Diagnostic)> {
    let all = Vec::from_iter(written.into_iter().flatten().flat_map(stack::parts));
    let mut removed = Vec::new();
    for (level, upper) in all.iter().enumerate().skip(1) {
        if let Some(source) = source_of(upper)
            && Reader::default().expand(scope, upper).value == Value::Null
            && !scope.reaches_none(source)
        {
            removed.extend(
                all[..level].iter().flat_map(|lower| protections::defaults_removed(lower, upper.span)),
            );
        }
    }
    removed.reverse();
    removed.sort_by_key(|(protection, _)| *protection as u8);
    removed.dedup_by_key(|(protection, _)| *protection);
    removed
}

/// `None` if it has a template or a mistake, which each component then meets for itself.
fn default_ignore(
    defaults: &[Layer; 2],
    catalog: Catalog,
    reader: &mut Reader,
) -> Option<Arc<[&'static Rule]>> {
    let Some(node) = defaults.iter().rev().find_map(|layer| layer.get(Key::Ignore)) else {
        return Some(Arc::default());
    };
    if !reader.is_settled(node) {
        return None;
    }
    let mut quiet = Reader::default();
    let rules = quiet.ignore(node, catalog);
    reader.work += quiet.work;
    rules
}

impl Environment<'_> {
    /// The entries that hold one of a member's four layers, each with the member's key if it holds all components.
    pub(super) fn replacers<'e>(
        &'e self,
        level: usize,
        member: &Member<'e>,
    ) -> impl Iterator<Item = (Replacer<'e>, Option<&'e str>)> + use<'e> {
        let in_components = |map: &Option<Cow<Node>>, entry: Option<&'e Entry>| {
            Some((Replacer { map: map.as_ref()?.span, entry: entry? }, None))
        };
        let name = member.base.or(member.overlay).map(|entry| entry.key.as_str());
        let found = match level {
            0 => [None, None],
            1 => [self.replacers.defaults.map(|by| (by, None)), None],
            2 => [in_components(&self.components[0], member.base), None],
            _ => [
                in_components(&self.components[1], member.overlay),
                self.replacers.components.map(|by| (by, name)),
            ],
        };
        found.into_iter().flatten()
    }

    /// If the environment lost the value `name` with an inherited `values`: what replaced it, and where it was.
    pub(super) fn lost_value(&self, name: &str) -> Option<(Replacer<'_>, Span)> {
        if self.replacers.kept_values.contains(name) {
            return None;
        }
        let by = self.replacers.values?;
        Some((by, self.replacements.value(by, name)?))
    }

    /// Those of the spec's `components`, and those of the environment's.
    pub(super) fn component_entries(&self) -> [&[Entry]; 2] {
        self.components.each_ref().map(|node| node.as_deref().map_or(&[][..], Node::entries))
    }

    pub(super) fn member(&self, name: &str) -> Option<Member<'_>> {
        let entries = self.component_entries();
        let index = |entries: &[Entry]| entries.iter().map(|entry| entry.key.clone()).zip(0..).collect();
        let positions = self.positions.get_or_init(|| entries.map(index));
        let [base, overlay] = [0, 1].map(|layer| Some(&entries[layer][*positions[layer].get(name)?]));
        base.or(overlay).map(|_| Member { base, overlay })
    }

    /// In the spec's order, then those that the environment adds.
    pub fn members(&self) -> Vec<Member<'_>> {
        let [base, overlay] = self.component_entries();
        let mut unmatched: HashMap<&str, &Entry> =
            overlay.iter().map(|entry| (entry.key.as_str(), entry)).collect();
        let mut members: Vec<Member> = base
            .iter()
            .map(|entry| Member { base: Some(entry), overlay: unmatched.remove(entry.key.as_str()) })
            .collect();
        let added = overlay.iter().filter(|entry| unmatched.contains_key(entry.key.as_str()));
        members.extend(added.map(|entry| Member { base: None, overlay: Some(entry) }));
        members
    }
}

impl Reader {
    /// The spec's and the environment's `defaults`.
    fn defaults<'n>(&mut self, scope: &Scope, written: [Option<&'n Node>; 2]) -> [Layer<'n>; 2] {
        let mut layers = [Layer::EMPTY; 2];
        let maps = self.two_maps(scope, written, "a map of component keys");
        for ((layer, written), map) in layers.iter_mut().zip(written).zip(maps) {
            if let (Some(written), Some(map)) = (written, map) {
                layer.fill(written, map, "`defaults`", scope, self);
            }
        }
        layers
    }

    /// The spec's and the environment's map for one key. The environment's null removes the spec's.
    pub(super) fn two_maps<'n>(
        &mut self,
        scope: &Scope,
        nodes: [Option<&'n Node>; 2],
        wanted: &str,
    ) -> [Option<Cow<'n, Node>>; 2] {
        let upper = nodes[1].map(|node| self.expand(scope, node));
        let is_removed = upper.as_ref().is_some_and(|node| node.value == Value::Null)
            || nodes[1].is_some_and(|written| self.stack_removes_lower(scope, written));
        let lower = if is_removed { None } else { nodes[0].map(|node| self.expand(scope, node)) };
        [lower, upper].map(|node| match node? {
            node if node.is_map() => Some(node),
            node if node.is_nothing() => None,
            node => self.expected(&node, wanted),
        })
    }

    fn cluster(&mut self, node: &Node) -> Option<ClusterFlags> {
        let [version, node_ports, cidrs, _pools] = self.fields(node, "`cluster`", keys::CLUSTER)?;
        Some(ClusterFlags {
            version: self.parsed(version, "`version: 1.34`", Version::parse),
            node_ports: self.parsed(node_ports, "`nodePorts: 30000-32767`", kube::parse_node_ports),
            service_cidrs: self.parsed(cidrs, "`serviceCIDRs: [10.96.0.0/12]`", kube::parse_service_cidrs),
        })
    }

    /// Reads what the matching flag takes, or the same as a list.
    fn parsed<T>(
        &mut self,
        node: Option<&Node>,
        example: &str,
        parse: fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let node = node.filter(|node| !node.one_or_many().is_empty())?;
        let words: Vec<_> = self.words(node, example)?.into_iter().map(|word| word.value).collect();
        parse(&words.join(",")).map_or_else(
            |message| self.invalid(node.span, message, format!("write, for example, {example}")),
            Some,
        )
    }

    fn platforms(&mut self, node: &Node) -> Option<Platforms> {
        let choices: Vec<_> = platform::ALL
            .iter()
            .map(|platform| (platform.name, Some(*platform)))
            .chain([(OPENSHIFT, None)])
            .collect();
        let mut platforms = Platforms::default();
        self.all(node.one_or_many(), |reader, item| {
            match (reader.choice(item, "platform", &choices)?, platforms.balancer) {
                (None, _) => platforms.openshift = true,
                (Some(second), Some(first)) if second != first => {
                    let message = format!("both {} and {} supply load balancers", first.name, second.name);
                    return reader.invalid(
                        item.span,
                        message,
                        "keep one, and set the other on a component or in an environment",
                    );
                }
                (balancer, _) => platforms.balancer = balancer,
            }
            Some(())
        })?;
        Some(platforms)
    }
}

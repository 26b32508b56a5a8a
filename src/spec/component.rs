//! Reads one member of `components` from its four layers, as one component or as one for each pod.

use std::sync::Arc;

use compact_str::format_compact;

use super::choices::FAMILIES;
use super::declare::Form;
use super::draft::{Depth, Draft, Layer};
use super::environment::{Environment, Member};
use super::key_set::KeySet;
use super::keys::{self, Key};
use super::read::{Reader, UNKNOWN_COMPONENT, parse_flag};
use crate::ir::{Component, Exposure, Gaps, Owner, Pairs, PerPod, Spanned};
use crate::kube::{NAME_LABEL, POD_NAME_LABEL};
use crate::text::limits;
use crate::text::yaml::{Entry, LIMIT_EXCEEDED, Node, Text, Value};
use crate::text::{Catalog, Diagnostic, Help, Remedy, Rule, SEARCHED, nearest, quoted};

/// One pod of a `perPod` component, by its index.
type Pod<'p> = (&'p PerPod, usize);

/// A component, with what was found and spent since the one before it.
pub struct ReadComponent<'p> {
    pub component: Box<Component>,
    pub pod: Option<Pod<'p>>,
    pub diagnostics: Vec<Diagnostic>,
    /// Bytes that are not yet charged to the budget.
    pub work: usize,
}

impl Environment<'_> {
    /// Hands each of the member's components to `take`, until it gives `false`. Gives back the diagnostics that
    /// belong to no component.
    pub fn read(&self, member: &Member, mut take: impl FnMut(ReadComponent) -> bool) -> Vec<Diagnostic> {
        let mut reader = Reader::default();
        self.read_member(member, &mut reader, &mut take);
        if reader.work > 0 {
            self.globals.scope().budget().spend_bytes(reader.work);
        }
        reader.diagnostics
    }

    /// Gives `None` unless the member is one Service. Its mistakes are reported where it is read for itself.
    pub(super) fn peek(&self, member: &Member, work: &mut usize) -> Option<Box<Component>> {
        let (mut reader, mut found) = (Reader { is_peeking: true, ..Reader::default() }, None);
        self.read_member(member, &mut reader, &mut |read| {
            *work += read.work;
            found = read.pod.is_none().then_some(read.component);
            false
        });
        *work += reader.work;
        found
    }

    fn read_member(
        &self,
        member: &Member,
        reader: &mut Reader,
        take: &mut impl FnMut(ReadComponent) -> bool,
    ) -> Option<()> {
        let key = member.base.or(member.overlay)?;
        let mut scope = self.globals.scope();
        scope.component = Some(&key.key);
        let (mut base, mut overlay) = (Layer::EMPTY, Layer::EMPTY);
        let (mut is_removed, mut is_readable) = (false, true);
        for (entry, layer) in [(member.base, &mut base), (member.overlay, &mut overlay)] {
            let Some(entry) = entry else { continue };
            let node = reader.expand(&scope, &entry.value);
            match node.value {
                Value::Absent => {}
                Value::Null => is_removed = true,
                Value::Map(_) => {
                    is_removed = false;
                    layer.fill(&entry.value, node, "a component", &scope, reader);
                }
                _ => {
                    reader.expected::<()>(&node, "a component, such as `{ports: 80}`");
                    is_readable = false;
                }
            }
        }
        if !is_readable {
            return None;
        }
        if member.overlay.is_some_and(|entry| reader.stack_removes_lower(&scope, &entry.value)) {
            base = Layer::EMPTY;
        }
        let layers = [&self.defaults[0], &self.defaults[1], &base, &overlay];
        let mut draft = Draft::new(layers, scope, reader, key.key_span);
        if member.base.is_none() {
            self.check_new_member(&mut draft, key)?;
        }
        if is_removed
            || !draft
                .get(Key::Enabled, Depth::WithDefaults)
                .map_or(Some(true), |node| draft.reader.flag(&node))?
        {
            return None;
        }

        let namespace = self.namespace(&mut draft);
        let before_name = draft.reader.failures;
        let name =
            draft.get(Key::Name, Depth::WithDefaults).and_then(|node| draft.reader.word(&node, "a name"));
        let name_is_lost = draft.reader.failures > before_name || draft.misspelt.has(Key::Name);
        let name = name.unwrap_or_else(|| Spanned::new(key.key.clone(), key.key_span));
        draft.scope.name = Some(name.value.clone());

        let per_pod = draft
            .read(Key::PerPod, Depth::WithDefaults, |reader, node| reader.per_pod(node, &name))
            .map(|stated| stated.value);
        // Without its `perPod`, a template's `index` would be undefined too.
        if per_pod.is_none() && draft.reader.failures > before_name && draft.has(Key::PerPod) {
            return None;
        }
        let mut hand_over = |draft: &mut _, name, namespace, pod| {
            let component = Draft::component(draft, self, name, namespace, pod, name_is_lost);
            if !component.gaps.exposure {
                draft.refuse_lost_protections(&component, self, member);
            }
            let Reader { diagnostics, work, .. } = draft.reader;
            take(ReadComponent {
                component,
                pod,
                diagnostics: std::mem::take(diagnostics),
                work: std::mem::take(work),
            })
        };
        let Some(per_pod) = &per_pod else {
            hand_over(&mut draft, name, namespace, None);
            return Some(());
        };
        draft.scope.budget().spend_services(per_pod.count.value.saturating_sub(1));
        for index in 0..per_pod.count.value {
            draft.scope.index = Some(index);
            if !hand_over(&mut draft, name.clone(), namespace.clone(), Some((per_pod, index))) {
                break;
            }
        }
        Some(())
    }

    fn check_new_member(&self, draft: &mut Draft, entry: &Entry) -> Option<()> {
        let is_given = |key| draft.layers[3].get(key).is_some_and(|node| !node.is_nothing());
        let stands_alone =
            is_given(Key::Ports) || is_given(Key::ExternalName) || draft.layers[3].misspelt.has(Key::Ports);
        if stands_alone
            || draft
                .get(Key::Expose, Depth::OwnLayers)
                .is_some_and(|node| node.text().is_some_and(|word| word.eq_ignore_ascii_case("headless")))
        {
            return Some(());
        }
        let known = self.components[0]
            .as_deref()
            .map_or(&[][..], Node::entries)
            .iter()
            .map(|known| known.key.as_str());
        const NEW: &str = "to add a component here, give it its own `ports`";
        let remedy = Remedy::name(&entry.key, known.clone());
        let help = nearest(&entry.key, known.take(SEARCHED))
            .map_or(NEW.into(), |guess| format!("did you mean {}? Or, {NEW}", quoted(guess)));
        draft.reader.fail(
            UNKNOWN_COMPONENT
                .says(format!("the spec has no component {}", quoted(&entry.key)), Help::new(help, remedy)),
            entry.key_span,
        )
    }

    fn namespace<'d>(&'d self, draft: &mut Draft<'d>) -> Option<Spanned<Text>> {
        let spec_wide = [None, None, self.namespace[0], self.namespace[1]];
        let node = draft
            .get(Key::Namespace, Depth::WithDefaults)
            .or_else(|| draft.reader.merge(&draft.scope, spec_wide, Form::Plain));
        let read = node.as_ref().map(|node| {
            draft.reader.text(node, "a namespace").map(|text| Spanned::new(Text::from(text), node.span))
        });
        // A stand-in for one that could not be read keeps later templates from failing too.
        let is_lost = matches!(read, Some(None));
        let namespace = read.flatten().filter(|namespace| !namespace.value.is_empty());
        draft.scope.namespace = Some(if is_lost {
            Some("unknown".into())
        } else {
            namespace.as_ref().map(|namespace| namespace.value.clone())
        });
        namespace
    }
}

impl Draft<'_> {
    fn component(
        &mut self,
        environment: &Environment,
        mut name: Spanned<Text>,
        namespace: Option<Spanned<Text>>,
        pod: Option<Pod>,
        name_is_lost: bool,
    ) -> Box<Component> {
        let plain_name = name.clone();
        if let Some((_, index)) = pod {
            name.value = format_compact!("{}-{index}", name.value);
            self.scope.name = Some(name.value.clone());
        }
        let mut gaps = Gaps { name: name_is_lost, ..Gaps::default() };
        let (mut exposure, exposed_by, ports) = self.exposure(&mut gaps);
        if let Exposure::LoadBalancer(balancer) = &mut exposure {
            balancer.pools = environment.pools.clone();
        }
        let is_alias = matches!(exposure, Exposure::ExternalName(_));
        let from = if is_alias { Depth::OwnLayers } else { Depth::WithDefaults };
        let mut component = Box::new(Component {
            span: self.span,
            name,
            namespace,
            labels: self.pairs(Key::Labels),
            annotations: self.pairs(Key::Annotations),
            cluster_ips: self.cluster_ips(&exposure, exposed_by, from),
            not_ready: self.switch(Key::NotReady, Depth::WithDefaults),
            sticky: self.read(Key::Sticky, Depth::WithDefaults, Reader::sticky),
            families: self.read(Key::IpFamilies, from, |reader, node| {
                reader.choice(node, Key::IpFamilies.name(), &FAMILIES)
            }),
            serving_secret: self.serving_secret(),
            dns: self.read(Key::Dns, Depth::WithDefaults, Reader::host_names),
            scrape: None,
            scraped_port: None,
            from: None,
            companions: None,
            owner: self
                .read(Key::Owner, Depth::WithDefaults, Reader::owner)
                .map(|stated| Box::new(stated.value)),
            patch: self.get(Key::Patch, Depth::WithDefaults).filter(|patch| !patch.is_nothing()).and_then(
                |patch| {
                    if patch.is_map() {
                        Some(patch.into_owned())
                    } else {
                        self.reader.expected(&patch, "a map such as `{spec: {…}}`")
                    }
                },
            ),
            ignore: self.ignore(environment),
            selector: self.selector(&plain_name, pod, is_alias),
            exposure,
            exposed_by,
            ports,
            gaps,
        });
        self.add_callers(&mut component, &environment.network);
        if (self.may_have_companions() || !environment.network.planned.is_empty()) && !self.reader.is_peeking
        {
            self.add_companions(&mut component, environment);
        }
        component.gaps.any = self.reader.failures > 0 || self.misspelt != KeySet::EMPTY;
        component
    }

    fn ignore(&mut self, environment: &Environment) -> Arc<[&'static Rule]> {
        let has_own = self.layers[2..].iter().any(|layer| layer.get(Key::Ignore).is_some());
        if let Some(shared) = &environment.default_ignore
            && !has_own
        {
            return shared.clone();
        }
        self.read(Key::Ignore, Depth::WithDefaults, |reader, node| reader.ignore(node, environment.catalog))
            .map(|stated| stated.value)
            .unwrap_or_default()
    }

    /// Read last, since it sees the name without a pod's index.
    fn selector(&mut self, name: &Spanned<Text>, pod: Option<Pod>, is_alias: bool) -> Pairs {
        if pod.is_some() {
            self.scope.name = Some(name.value.clone());
        }
        let selector =
            match self.get(Key::Selector, if is_alias { Depth::OwnLayers } else { Depth::WithDefaults }) {
                None if is_alias => Pairs::default(),
                None => Pairs(Some(
                    [Entry::new(NAME_LABEL, Node::computed(name.span, name.value.clone()))].into(),
                )),
                Some(node) if node.text().is_some() => Pairs::default(),
                Some(node) => match node.entry("matchLabels").filter(|entry| entry.value.is_map()) {
                    Some(entry) => Pairs(self.reader.invalid(
                        entry.key_span,
                        "a Service's selector has no `matchLabels`",
                        "put the labels right under `selector`",
                    )),
                    None => self.reader.pairs(&node),
                },
            };
        match pod {
            Some((PerPod { stateful_set: Some(set), .. }, index)) if !is_alias => {
                let pod_name = Entry::new(
                    POD_NAME_LABEL,
                    Node::computed(set.span, format_compact!("{}-{index}", set.value)),
                );
                Pairs(Some(
                    selector
                        .entries()
                        .iter()
                        .filter(|entry| entry.key != POD_NAME_LABEL)
                        .cloned()
                        .chain([pod_name])
                        .collect(),
                ))
            }
            _ => selector,
        }
    }
}

fn is_false(node: &Node) -> bool {
    node.text().is_some_and(|text| text.eq_ignore_ascii_case("false"))
}

impl Reader {
    fn per_pod(&mut self, node: &Node, name: &Spanned<Text>) -> Option<PerPod> {
        if is_false(node) {
            return None;
        }
        let [stateful_set, count] = self.fields(node, "`perPod`", keys::PER_POD)?;
        let stateful_set = match stateful_set {
            None => Some(name.clone()),
            Some(node) if is_false(node) => None,
            Some(node) => Some(self.word(node, "the StatefulSet's name, or `false`")?),
        };
        let count = count.or_else(|| self.missing(node.span, "`perPod`", "count", "3"))?;
        match count.text().map(str::parse::<u128>) {
            Some(Ok(number)) if number <= limits::PER_POD as u128 => {
                Some(PerPod { stateful_set, count: Spanned::new(number as usize, count.span) })
            }
            Some(Ok(number)) => self.fail(
                LIMIT_EXCEEDED.says(
                    format!("a `count` of {number} is past the limit of {}", limits::PER_POD),
                    "lower it",
                ),
                count.span,
            ),
            _ => self.expected(count, "the number of pods"),
        }
    }

    /// `Some(None)` for the server's default timeout.
    fn sticky(&mut self, node: &Node) -> Option<Option<i32>> {
        match node.text().and_then(parse_flag) {
            Some(true) => Some(None),
            Some(false) => None,
            None => self.seconds(node).map(Some),
        }
    }

    fn owner(&mut self, node: &Node) -> Option<Owner> {
        let fields = self.fields(node, "`owner`", keys::OWNER)?;
        let [api_version, kind, name, uid] = std::array::from_fn(|index| match fields[index] {
            Some(field) => self.word(field, &format!("the owner's `{}`", keys::OWNER[index])),
            None => self.missing(node.span, "`owner`", keys::OWNER[index], "…"),
        });
        Some(Owner { span: node.span, api_version: api_version?, kind: kind?, name: name?, uid: uid? })
    }

    /// Each rule once, however often it is listed.
    pub(super) fn ignore(&mut self, node: &Node, catalog: Catalog) -> Option<Arc<[&'static Rule]>> {
        const LOOKUP_BYTES: usize = 64;
        self.work += LOOKUP_BYTES * node.one_or_many().len();
        let mut rules = self.all(node.one_or_many(), |reader, item| {
            let code = reader.text(item, "a warning's code")?;
            catalog.find_warning(code).map_or_else(
                |message| {
                    let remedy = Remedy::word(code, catalog.rules().into_iter().map(|rule| rule.code));
                    let help = Help::new("list the codes of warnings, as shown in brackets", remedy);
                    reader.invalid(item.span, message, help)
                },
                Some,
            )
        })?;
        rules.sort_unstable_by_key(|rule| rule.code);
        rules.dedup_by_key(|rule| rule.code);
        Some(rules.into())
    }
}

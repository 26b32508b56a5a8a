//! Finds objects by name or label, in time that does not grow with their number.

use std::ops::{Deref, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::deploy::build::{Build, BuildId};
use crate::deploy::object::Object;
use crate::kube::ServiceView;
use crate::kube::kinds::{Manifest, Steered};
use crate::kube::workload::Workload;
use crate::rules::service::ServiceObject;
use crate::text::spelling::Lexicon;
use crate::text::{Diagnostic, Problem, Span};

/// The position of an object among all those of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(pub(super) usize);

/// One value for each object.
pub struct PerObject<T>(pub(super) Vec<T>);

impl<T: Default> PerObject<T> {
    pub(super) fn new(objects: usize) -> Self {
        Self(std::iter::repeat_with(T::default).take(objects).collect())
    }
}

impl<T> std::ops::Index<ObjectId> for PerObject<T> {
    type Output = T;

    fn index(&self, id: ObjectId) -> &T {
        &self.0[id.0]
    }
}

impl<T> std::ops::IndexMut<ObjectId> for PerObject<T> {
    fn index_mut(&mut self, id: ObjectId) -> &mut T {
        &mut self.0[id.0]
    }
}

/// An object in its build. It stands for its body, which is a `T`.
pub struct Placed<'a, T = ()> {
    pub id: ObjectId,
    pub object: &'a Object,
    pub build: &'a Build,
    pub body: &'a T,
}

pub type PlacedService<'a> = Placed<'a, ServiceObject>;
pub type PlacedWorkload<'a> = Placed<'a, Workload>;
pub type PlacedManifest<'a> = Placed<'a, Manifest>;

impl<T> Copy for Placed<'_, T> {}

impl<T> Clone for Placed<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Deref for Placed<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.body
    }
}

impl<'a, T> Placed<'a, T> {
    pub fn with<B>(self, body: &'a B) -> Placed<'a, B> {
        Placed { id: self.id, object: self.object, build: self.build, body }
    }

    /// Whether something that `render` could not evaluate may have changed it.
    pub fn is_uncertain(&self) -> bool {
        self.object.origin.is_uncertain
    }

    /// A finding on this object, in its build.
    pub fn finding(&self, span: Span, problem: Problem) -> Diagnostic {
        self.object.report(problem.at(span)).in_build(&self.build.name)
    }
}

/// An unset namespace is filled in at apply time, and may turn out to be any.
pub fn may_be_same_namespace(one: &str, other: &str) -> bool {
    one.is_empty() || other.is_empty() || one == other
}

/// The steps that resolving may still take. Selectors that all take the same objects would cost their square.
pub struct Steps(AtomicUsize, usize);

impl Steps {
    pub fn new(most: usize) -> Self {
        Self(AtomicUsize::new(0), most)
    }

    /// Gives whether they were within the limit.
    pub fn take(&self, steps: usize) -> bool {
        self.0.fetch_add(steps, Ordering::Relaxed) + steps <= self.1
    }
}

/// What an object can be looked up by.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mark<'a> {
    Name(&'a str),
    Label(&'a str, &'a str),
    /// A label in a Service's selector.
    Selects(&'a str, &'a str),
    /// A name that it had before a kustomization changed it.
    FormerName(&'a str),
    /// The name of an object that a policy is for. It is empty for a policy that names none, or selects more.
    Targets(&'a str),
    /// What a Rollout changes, by name.
    Steers(Steered, &'a str),
    /// Every object has this one.
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    Build,
    /// Each cluster that the build is in.
    Cluster,
    /// Every build that may share a cluster with it.
    Inputs,
}

/// Where to look.
#[derive(Clone, Copy)]
pub struct Search<'s> {
    pub from: &'s Build,
    pub scope: Scope,
    /// Empty for any. Objects that state none are always found.
    pub namespace: &'s str,
}

impl<'s> Search<'s> {
    pub fn build(from: &'s Build, namespace: &'s str) -> Self {
        Self { from, scope: Scope::Build, namespace }
    }

    pub fn cluster(from: &'s Build, namespace: &'s str) -> Self {
        Self { from, scope: Scope::Cluster, namespace }
    }

    pub fn inputs(from: &'s Build, namespace: &'s str) -> Self {
        Self { from, scope: Scope::Inputs, namespace }
    }
}

/// The objects of one kind.
pub struct Index<'a, T> {
    /// Sorted by [`order`], so that a scope is one range, or two.
    all: Vec<Placed<'a, T>>,
    /// Positions in `all`. Each object is listed under its namespace, and under `None` for searches in any.
    marked: HashMap<(Option<&'a str>, Mark<'a>), Vec<usize>>,
    /// Its objects' names, and the keys and values of their labels. Only a miss needs them.
    spellings: OnceLock<Lexicon>,
    steps: Arc<Steps>,
}

fn order(build: &Build) -> (usize, &str, BuildId) {
    (build.membership.group, &build.membership.label, build.membership.id)
}

fn marks_of(object: &Object) -> impl Iterator<Item = Mark<'_>> {
    let selector = object.service().into_iter().flat_map(|own| own.service.selector());
    let labels = object.labels().iter().map(|(key, value)| Mark::Label(key, value));
    let formers = object.origin.former.iter().map(|former| Mark::FormerName(&former.name));
    let policy = object.manifest().filter(|manifest| manifest.kind.name.ends_with("Policy"));
    let targets = policy.into_iter().flat_map(|policy| {
        let selects =
            policy.targets().next().is_none() || policy.root.at(&["spec", "targetSelectors"]).is_some();
        policy
            .targets()
            .filter_map(|target| target.text_at(&["name"]))
            .chain(selects.then_some(""))
            .map(Mark::Targets)
    });
    let steered = object.workload().into_iter().flat_map(|workload| &workload.steered);
    labels
        .chain(steered.map(|(how, name)| Mark::Steers(*how, name)))
        .chain(selector.map(|(key, value)| Mark::Selects(key, value)))
        .chain(formers)
        .chain(targets)
        .chain([Mark::Name(object.name()), Mark::Any])
}

fn has_mark(object: &Object, mark: Mark) -> bool {
    match mark {
        Mark::Label(key, value) => object.labels().get(key).is_some_and(|own| own == value),
        Mark::Name(name) => object.name() == name,
        _ => marks_of(object).any(|own| own == mark),
    }
}

impl<'a, T> Index<'a, T> {
    pub(super) fn new(mut all: Vec<Placed<'a, T>>, steps: &Arc<Steps>) -> Self {
        all.sort_by_key(|placed| order(placed.build));
        let mut marked: HashMap<_, Vec<usize>> = HashMap::default();
        for (position, &Placed { object, .. }) in all.iter().enumerate() {
            for mark in marks_of(object) {
                for namespace in [Some(object.namespace()), None] {
                    let list = marked.entry((namespace, mark)).or_default();
                    if list.last() != Some(&position) {
                        list.push(position);
                    }
                }
            }
        }
        Self { all, marked, spellings: OnceLock::new(), steps: Arc::clone(steps) }
    }

    pub fn all(&self) -> &[Placed<'a, T>] {
        &self.all
    }

    /// All that may count for `from`: those of its declared cluster, or else all.
    pub fn all_for(&self, from: &Build) -> &[Placed<'a, T>] {
        let [range, _] = self.ranges(Search::inputs(from, ""));
        &self.all[range]
    }

    fn ranges(&self, Search { from, scope, .. }: Search) -> [Range<usize>; 2] {
        let between = |first, last| {
            self.all.partition_point(|placed| order(placed.build) < first)
                ..self.all.partition_point(|placed| order(placed.build) <= last)
        };
        let (group, label, _) = order(from);
        let labelled = |label| between((group, label, BuildId(0)), (group, label, BuildId(usize::MAX)));
        match scope {
            Scope::Inputs if from.deployed.is_some() => [labelled(label), 0..0],
            Scope::Build => [between(order(from), order(from)), 0..0],
            Scope::Cluster if label.is_empty() => {
                [labelled("").start..self.all.partition_point(|placed| order(placed.build).0 <= group), 0..0]
            }
            Scope::Cluster => [labelled(label), labelled("")],
            Scope::Inputs => [0..self.all.len(), 0..0],
        }
    }

    /// The objects that have all of `marks`.
    pub fn find<'s>(
        &'s self,
        search: Search<'s>,
        marks: &[Mark<'s>],
    ) -> impl Iterator<Item = Placed<'a, T>> + use<'a, 's, T> {
        let marked: &HashMap<(Option<&str>, Mark), Vec<usize>> = &self.marked;
        let ranges = self.ranges(search);
        let candidates = |mark: &Mark<'s>| {
            let lists = match search.namespace {
                "" => [marked.get(&(None, *mark)), None],
                namespace => [namespace, ""].map(|namespace| marked.get(&(Some(namespace), *mark))),
            };
            lists.map(|list| {
                let list = list.map_or(&[][..], Vec::as_slice);
                let at = |end: usize| list.partition_point(|&position| position < end);
                ranges.clone().map(|range| &list[at(range.start)..at(range.end)])
            })
        };
        let marks = if marks.is_empty() { vec![Mark::Any] } else { marks.to_vec() };
        let rarest = marks
            .iter()
            .map(candidates)
            .min_by_key(|lists| lists.iter().flatten().map(|list| list.len()).sum::<usize>());
        let tried = rarest.into_iter().flatten().flatten().flatten().take_while(|_| self.steps.take(1));
        tried.map(|&position| self.all[position]).filter(move |placed| {
            placed.build.may_share_cluster(search.from)
                && marks.iter().all(|&mark| has_mark(placed.object, mark))
        })
    }

    /// What is wanted in the build itself, which hides all else; or else in its cluster; or else in any build.
    pub fn nearest(
        &self,
        from: &Build,
        namespace: &str,
        marks: &[Mark],
        is_wanted: impl Fn(&Placed<'a, T>) -> bool,
    ) -> Vec<Placed<'a, T>> {
        let found =
            |scope| Vec::from_iter(self.find(Search { from, scope, namespace }, marks).filter(&is_wanted));
        [Scope::Build, Scope::Cluster, Scope::Inputs]
            .into_iter()
            .map(found)
            .find(|found| !found.is_empty())
            .unwrap_or_default()
    }

    /// The names, label keys and label values that `written` may be a slip for.
    pub fn spelt_like(&self, written: &str) -> IndexSet<&str> {
        let words = || {
            let labels = |placed: &Placed<'a, T>| {
                placed.object.labels().iter().flat_map(|(key, value)| [key.as_str(), value])
            };
            let formers = |placed: &Placed<'a, T>| {
                placed.object.origin.former.iter().map(|former| former.name.as_str())
            };
            let words = self
                .all
                .iter()
                .flat_map(|placed| labels(placed).chain(formers(placed)).chain([placed.object.name()]));
            Lexicon::new(words.map(|word| (word, 0)))
        };
        self.spellings.get_or_init(words).meant_by(written)
    }
}

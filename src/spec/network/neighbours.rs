//! The Services whose selectors show that they have pods in common.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::survey::Survey;
use crate::kube::{ServiceView, StringMap};

/// The Services with one selector in one namespace.
pub struct Group {
    /// Positions in the survey.
    pub members: Vec<usize>,
    /// The other groups that select all of its pods, since they ask for fewer labels.
    pub wider: Vec<usize>,
}

pub fn groups(survey: &Survey) -> Vec<Group> {
    let mut alike: IndexMap<(&str, &StringMap), Vec<usize>> = IndexMap::new();
    for (position, one) in survey.all.iter().enumerate().filter(|(_, one)| one.has_pods()) {
        alike.entry((one.service.namespace(), one.service.selector())).or_default().push(position);
    }
    let mut uses: HashMap<_, usize> = HashMap::default();
    alike.keys().flat_map(|(_, labels)| *labels).for_each(|label| *uses.entry(label).or_default() += 1);
    // A group is filed under its rarest label, which every narrower one has too.
    let mut filed: HashMap<_, Vec<usize>> = HashMap::default();
    for (position, (namespace, labels)) in alike.keys().enumerate() {
        filed.entry((*namespace, labels.iter().min_by_key(|label| uses[label]))).or_default().push(position);
    }
    let keys = Vec::from_iter(alike.keys());
    let group = |(&(namespace, labels), members): (&(&str, &StringMap), &Vec<usize>)| {
        let candidates = labels.iter().filter_map(|label| filed.get(&(namespace, Some(label))));
        let candidates =
            candidates.take_while(|all| survey.spend(size_of_val(all.as_slice()))).flatten().copied();
        let is_wider = |&other: &usize| {
            let others = keys[other].1;
            others.len() < labels.len() && others.iter().all(|(key, value)| labels.get(key) == Some(value))
        };
        Group { members: members.clone(), wider: candidates.filter(is_wider).collect() }
    };
    alike.iter().map(group).collect()
}

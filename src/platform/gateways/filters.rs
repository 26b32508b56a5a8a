//! What keeps clients out of a route, and whether one set of that lets in more than another.

use compact_str::format_compact;
use ipnet::IpNet;

use crate::kube::address::{self, Family};
use crate::platform::reach::Exposed;
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Text;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Filter {
    /// The key of its annotation, or the title of its object.
    pub name: Text,
    pub test: Test,
    /// It is set on the gateway, and not on the route.
    pub is_of_gateway: bool,
    /// What must hold for it to work, and the inputs do not show.
    pub condition: Option<&'static str>,
    pub effect: Effect,
}

/// What it does with a request that it does not keep out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// It may answer by itself.
    Unknown,
    Passes,
    /// It passes it on with another path.
    Rewrites,
    /// If the regular expression is found in the URL, the client is sent to what its replacement gives.
    Redirects {
        regex: Text,
        replacement: Text,
    },
}

/// A text is all that the filter says, so that a change to it shows. Networks are sorted and disjoint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    /// Only these clients get in.
    Allow(Vec<IpNet>),
    Deny(Vec<IpNet>),
    Login(Text),
    /// It is there to keep someone out, and the inputs do not show whom.
    Unseen(Text),
    /// It seems to have another job, and the inputs do not show that.
    Doubtful(Text),
    /// It keeps nobody out.
    Open,
}

const BALANCER: &str = "the gateway's load balancer";

/// Words in the name of a middleware or a plugin that has another job than to keep clients out.
const OTHER_JOBS: [&str; 12] = [
    "redirect", "compress", "gzip", "strip", "rewrite", "prefix", "header", "hsts", "cors", "retry",
    "buffer", "limit",
];

pub fn has_other_job(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    !name.contains("auth") && OTHER_JOBS.iter().any(|job| name.contains(job))
}

impl Test {
    /// `kind` is `Allow` or `Deny`. The items are addresses or networks.
    pub fn of_sources<'t>(kind: fn(Vec<IpNet>) -> Self, items: impl IntoIterator<Item = &'t str>) -> Self {
        let items = Vec::from_iter(items.into_iter().map(str::trim).filter(|item| !item.is_empty()));
        let parse = |item: &&str| {
            address::range(item).map(|range| range.value).or(address::ip(item).map(|ip| ip.value.into()))
        };
        match items.iter().map(parse).collect::<Option<Vec<IpNet>>>() {
            _ if items.is_empty() => Self::Open,
            Some(networks) => match kind(IpNet::aggregate(&networks)) {
                Self::Allow(networks) if is_everyone(&networks) => Self::Open,
                test => test,
            },
            None if items.iter().copied().any(is_placeholder) => Self::Unseen(items.join(",").into()),
            None => Self::Doubtful(items.join(",").into()),
        }
    }

    /// For something that is only known by its name.
    pub fn of_name(name: &str) -> Self {
        if has_other_job(name) { Self::Doubtful(Text::default()) } else { Self::Unseen(Text::default()) }
    }
}

/// A list that has all of IPv4 and nothing of IPv6 is not meant to keep anyone out.
fn is_everyone(networks: &[IpNet]) -> bool {
    networks.iter().all(|network| network.prefix_len() == 0)
        && networks.iter().any(|network| Family::of(network.addr()) == Family::BOTH[0])
}

impl Filter {
    pub fn new(name: impl Into<Text>, test: Test) -> Self {
        Self { name: name.into(), test, is_of_gateway: false, condition: None, effect: Effect::Unknown }
    }

    pub fn on_gateway(self) -> Self {
        Self { is_of_gateway: true, ..self }
    }

    pub(super) fn of_balancer(exposed: &Exposed) -> Option<Self> {
        let test = match exposed.decided_by {
            Some(key) => Test::Unseen(format_compact!("{key} {:?}", exposed.ranges)),
            None => Test::of_sources(Test::Allow, exposed.ranges.iter().copied()),
        };
        (test != Test::Open).then(|| Self::new(BALANCER, test).on_gateway())
    }

    /// What is left of it where clients can take either of two ways.
    pub fn either(self, other: Self) -> Self {
        let test = match (self.test, other.test) {
            (Test::Allow(own), Test::Allow(others)) => Test::Allow(IpNet::aggregate(&[own, others].concat())),
            (Test::Allow(_), test) | (test, _) => test,
        };
        Self { test, ..self }
    }

    /// An annotation goes by the end of its key.
    pub fn short_name(&self) -> &str {
        if self.name.contains(' ') { &self.name } else { self.name.rsplit('/').next().unwrap_or(&self.name) }
    }

    pub fn keeps_out(&self) -> bool {
        !matches!(self.test, Test::Open | Test::Doubtful(_))
    }

    /// `login (auth-url)`.
    pub fn text(&self) -> Option<String> {
        let what = match &self.test {
            Test::Allow(networks) => list(networks),
            Test::Deny(networks) => format!("not {}", list(networks)),
            Test::Login(_) => "login".into(),
            Test::Unseen(_) => "unknown".into(),
            Test::Doubtful(_) | Test::Open => return None,
        };
        Some(format!("{what} ({})", self.short_name()))
    }
}

fn list(networks: &[IpNet]) -> String {
    Vec::from_iter(networks.iter().map(IpNet::to_string)).join(" ")
}

/// All that a request must pass.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Filters {
    pub all: Vec<Filter>,
    /// What must hold for them to work, and the inputs do not show: `class edge reads its annotations`.
    pub condition: Option<Text>,
}

/// How one set of filters differs from an earlier one.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// It lets in clients that were kept out. The text can follow "it".
    Widened(Text),
    /// It may.
    Unknown(Text),
}

/// Whether one of `networks`, which are sorted and disjoint, holds all of `network`.
fn covers(networks: &[IpNet], network: &IpNet) -> bool {
    let before = &networks[..networks.partition_point(|own| own.addr() <= network.addr())];
    before.last().is_some_and(|own| own.contains(network))
}

/// Two networks that overlap lie one within the other.
fn shared(one: &[IpNet], other: &[IpNet]) -> Vec<IpNet> {
    let within = |own: &[IpNet], others: &[IpNet]| {
        Vec::from_iter(own.iter().copied().filter(|one| covers(others, one)))
    };
    IpNet::aggregate(&[within(one, other), within(other, one)].concat())
}

impl Filters {
    /// The only clients that can get in. `None` if no list says so.
    pub fn allowed(&self) -> Option<Vec<IpNet>> {
        let lists = self
            .all
            .iter()
            .filter_map(|one| if let Test::Allow(list) = &one.test { Some(list.clone()) } else { None });
        lists.reduce(|all, next| shared(&all, &next))
    }

    fn denied(&self) -> Vec<IpNet> {
        let lists =
            self.all.iter().flat_map(|one| if let Test::Deny(list) = &one.test { &list[..] } else { &[] });
        IpNet::aggregate(&lists.copied().collect())
    }

    pub fn keep_out(&self) -> bool {
        self.all.iter().any(Filter::keeps_out)
    }

    /// A tunnel goes past the load balancer, and its own pods' address is the one that the gateway sees.
    pub fn behind_tunnel(&self) -> Self {
        let all = Vec::from_iter(self.all.iter().filter(|one| one.name != BALANCER).cloned());
        let has_list = all.iter().any(|one| matches!(one.test, Test::Allow(_) | Test::Deny(_)));
        let condition = has_list.then(|| "the gateway takes the client's address from the tunnel".into());
        Self { all, condition: condition.or(self.condition.clone()) }
    }

    /// Each that keeps someone out, in a few words.
    pub fn texts(&self) -> Vec<String> {
        let condition = self.condition.as_ref().map(|text| format!(" if {text}")).unwrap_or_default();
        self.all.iter().filter_map(Filter::text).map(|text| text + &condition).collect()
    }

    /// `None` if it keeps out all that `earlier` did.
    pub fn change_from(&self, earlier: &Self) -> Option<Change> {
        if earlier.all.is_empty() || self == earlier {
            return None;
        }
        let is_opaque =
            |one: &&Filter| matches!(one.test, Test::Login(_) | Test::Unseen(_) | Test::Doubtful(_));
        let mut gained = self.all.iter().filter(is_opaque).filter(|one| !earlier.all.contains(one));
        let successor =
            |lost: &Filter| self.all.iter().find(|one| one.name == lost.name && !earlier.all.contains(one));
        // Something new that cannot be read may do the job of anything that is lost.
        let unread = gained.clone().find(|one| matches!(one.test, Test::Unseen(_)));
        let has_new_login = gained.any(|one| matches!(one.test, Test::Login(_)));
        let changed = |lost: &Filter| Change::Unknown(format_compact!("changes the filter {}", lost.name));

        let mut unknown = None;
        if let Some((lost, words)) = self.new_clients(earlier) {
            if unread.is_none() && !successor(lost).is_some_and(|one| is_opaque(&one)) {
                return Some(Change::Widened(words));
            }
            unknown = Some(changed(lost));
        }
        for lost in earlier.all.iter().filter(is_opaque).filter(|one| !self.all.contains(one)) {
            let words = format_compact!("loses the filter {}", lost.name);
            unknown = match (&lost.test, successor(lost).map(|one| &one.test)) {
                // One side has only the name, as a dump of routes does.
                (Test::Unseen(text) | Test::Doubtful(text), Some(_)) if text.is_empty() => continue,
                (Test::Doubtful(_), None) => Some(Change::Unknown(words)),
                (Test::Doubtful(_), _) => Some(changed(lost)),
                (Test::Login(_), Some(Test::Open | Test::Allow(_) | Test::Deny(_)) | None)
                    if unread.is_none() && !has_new_login =>
                {
                    return Some(Change::Widened(words));
                }
                (Test::Unseen(_), Some(Test::Open)) => return Some(Change::Widened(words)),
                (Test::Unseen(_), None)
                    if self.all.iter().all(|one| !one.keeps_out() || earlier.all.contains(one)) =>
                {
                    return Some(Change::Widened(words));
                }
                _ => Some(changed(lost)),
            };
        }
        let condition =
            self.condition.as_ref().filter(|_| self.condition != earlier.condition && earlier.keep_out());
        unknown.or(condition.map(|text| Change::Unknown(format_compact!("keeps its filters only if {text}"))))
    }

    /// A list of `earlier` that kept out some client whom these let in, and who that is.
    fn new_clients<'e>(&self, earlier: &'e Self) -> Option<(&'e Filter, Text)> {
        let (allowed, denied) = (self.allowed(), self.denied());
        earlier.all.iter().find_map(|lost| {
            let new = match (&lost.test, &allowed) {
                (Test::Allow(_), None) => {
                    return Some((lost, format_compact!("loses the filter {}", lost.name)));
                }
                (Test::Allow(before), Some(now)) => first_outside(now, &[&before[..], &denied].concat()),
                (Test::Deny(before), None) => first_outside(before, &denied),
                (Test::Deny(before), Some(now)) => first_outside(&shared(before, now), &denied),
                _ => None,
            };
            Some((lost, format_compact!("lets in clients from {} that {} kept out", new?, lost.name)))
        })
    }
}

/// The first of `networks` that has an address outside all of `others`.
fn first_outside(networks: &[IpNet], others: &[IpNet]) -> Option<IpNet> {
    let others = IpNet::aggregate(&others.to_vec());
    networks.iter().copied().find(|network| !covers(&others, network))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Within 10.0.0.0/27, so that every address can be tried.
    fn random_filters(random: &mut fastrand::Rng) -> Filters {
        let filter = |number: usize| {
            let networks = (0..random.usize(1..4)).map(|_| {
                let length = random.u8(27..=32);
                format!("10.0.0.{}/{length}", random.u8(0..32) >> (32 - length) << (32 - length))
            });
            let networks = Vec::from_iter(networks);
            let kind = if random.bool() { Test::Allow } else { Test::Deny };
            Filter::new(number.to_string(), Test::of_sources(kind, networks.iter().map(String::as_str)))
        };
        Filters { all: (0..3).map(filter).collect(), condition: None }
    }

    #[test]
    fn no_client_gets_in_unnoticed_and_a_narrowing_is_no_change() {
        let admits = |filters: &Filters, last: u8| {
            let client = std::net::IpAddr::from([10, 0, 0, last]);
            filters.all.iter().all(|filter| match &filter.test {
                Test::Allow(list) => list.iter().any(|network| network.contains(&client)),
                Test::Deny(list) => !list.iter().any(|network| network.contains(&client)),
                _ => true,
            })
        };
        let mut random = fastrand::Rng::with_seed(22);
        for _ in 0..3000 {
            let (old, new) = (random_filters(&mut random), random_filters(&mut random));
            let is_wider = (0..=32).any(|last| admits(&new, last) && !admits(&old, last));
            assert_eq!(new.change_from(&old).is_some(), is_wider, "{old:?}\n{new:?}");
        }
    }
}

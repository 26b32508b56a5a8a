//! Predicts an apply: merges as kubectl or the server would, updates, and compares with a fresh create.

use serde_json::{Value, json};

use super::goal::Goal;
use super::managed_fields;
use super::server::{Refusal, Server};
use super::sides::Sides;
use super::{server_side, strategic};
use crate::kube::{self, ClusterSettings, Service, decode};
use crate::text::{Problem, declare_rules};

declare_rules! {
    /// The apply will fail.
    ///
    /// The API server does not let a live Service change its cluster IP, whether it is headless, its primary IP
    /// family, its class or its health-check port. To change one, delete the Service and create it again, or
    /// add a second Service. Client-side apply also fails on some changes to ports that share a number; apply
    /// those with `--server-side`.
    CHANGE_REFUSED = Error("change-refused");

    /// The apply will report success and not make the change.
    ///
    /// Client-side `kubectl apply` matches ports by number alone, so it loses changes to a TCP and a UDP port
    /// that share one. And the server keeps `clusterIP: None`, IP families and node ports when a manifest only
    /// leaves them out. The help says how to make the change.
    CHANGE_NOT_APPLIED = Error("change-not-applied");

    /// The dump does not show whether a server-side apply will work.
    ///
    /// Server-side apply removes only the fields that it set before. So it can free a node port that a manifest
    /// asked for, but not one that the server chose. By default, `kubectl get -o yaml` does not print who set
    /// each field. Save the live Services again with `--show-managed-fields`.
    CHANGE_UNCERTAIN = Advice("change-uncertain");
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    ClientSide,
    ServerSide,
}

pub struct Outcome {
    /// What the cluster is left with. `None` if the apply fails.
    pub result: Option<Service>,
    /// Why it does not end as asked.
    pub problem: Option<Problem>,
    /// How it may end worse than predicted.
    pub doubt: Option<Problem>,
    pub needs_recreating: bool,
}

const RECREATE: &str =
    "delete the Service and apply again (`kubectl replace --force`); it is unreachable in between";

pub fn predict(sides: &Sides, cluster: &ClusterSettings, method: Method) -> Outcome {
    let mut server = Server::new(cluster);
    let live = server.create(sides.stored.unwrap_or(&sides.written));
    let goal = Goal::new(sides, &live, &mut server);
    let mut apply = Apply { sides, server, live, goal };
    let (ending, doubt) = match method {
        Method::ClientSide => (apply.client_side(), None),
        Method::ServerSide => apply.server_side(),
    };
    let needs_recreating = match &ending {
        Ending::AsAsked(_) => false,
        Ending::Missed { result, .. } => apply.goal.needs_recreating(result),
        Ending::Refused(refusal) => refusal.is_immutable,
    };
    let mut help = |otherwise| match method {
        _ if needs_recreating => RECREATE,
        Method::ClientSide => apply.other_way().unwrap_or(otherwise),
        Method::ServerSide => otherwise,
    };
    let message = ending.describe();
    let (result, problem) = match ending {
        Ending::AsAsked(result) => (Some(result), None),
        Ending::Missed { result, .. } => {
            let help = help(match super::hazards::kept_node_ports(sides, &result) {
                Some(_) => "remove the live node ports after the apply",
                None => "state the field in the manifest, or change it with `kubectl edit`",
            });
            (Some(result), Some(CHANGE_NOT_APPLIED.says(message, help)))
        }
        Ending::Refused(_) => {
            let help = help("make the change in two steps, or delete the Service and apply again");
            (None, Some(CHANGE_REFUSED.says(message, help)))
        }
    };
    Outcome { result, problem, doubt, needs_recreating }
}

enum Ending {
    AsAsked(Service),
    /// The server takes the update, and `fields` are not as asked.
    Missed {
        result: Service,
        fields: String,
    },
    Refused(Refusal),
}

impl Ending {
    fn is_as_asked(&self) -> bool {
        matches!(self, Ending::AsAsked(_))
    }

    /// Higher is worse.
    fn rank(&self) -> u8 {
        match self {
            Ending::AsAsked(_) => 0,
            Ending::Missed { .. } => 1,
            Ending::Refused(_) => 2,
        }
    }

    fn describe(&self) -> String {
        match self {
            Ending::AsAsked(_) => "the apply will work".into(),
            Ending::Missed { fields, .. } => {
                format!("apply will say \"configured\", and {fields} will not be as asked")
            }
            Ending::Refused(refusal) => format!("the apply will fail: {}", refusal.reason),
        }
    }
}

/// NEW over one live Service, which can be tried in several ways.
struct Apply<'a> {
    sides: &'a Sides<'a>,
    server: Server<'a>,
    live: Service,
    goal: Goal<'a>,
}

impl Apply<'_> {
    fn client_side(&mut self) -> Ending {
        let updated = match merge_client_side(self.sides, &self.live) {
            Some(merged) => self.server.update(&self.live, decode::from_json(&merged)),
            None => Err(Refusal {
                reason: "kubectl cannot order ports that share a number".into(),
                is_immutable: false,
            }),
        };
        self.ending(updated)
    }

    /// The best ending that OLD allows, and a warning if it allows a worse one too.
    fn server_side(&mut self) -> (Ending, Option<Problem>) {
        let (ownership, alternative) = server_side::ownership(self.sides);
        let mut best = (self.send(&ownership.requests), ownership.condition);
        let Some(alternative) = alternative else { return (best.0, None) };
        let mut worst = (self.send(&alternative.requests), alternative.condition);
        if worst.0.rank() == best.0.rank() {
            return (best.0, None);
        }
        if worst.0.rank() < best.0.rank() {
            std::mem::swap(&mut best, &mut worst);
        }
        let doubt = CHANGE_UNCERTAIN.says(
            format!("the dump does not show who set each field; if {}, {}", worst.1, worst.0.describe()),
            "save the dump with `kubectl get --show-managed-fields`",
        );
        (best.0, Some(doubt))
    }

    /// Applies NEW server-side once for each item, which holds the fields that the manager owns by then.
    fn send(&mut self, requests: &[Value]) -> Ending {
        let sent = kube::to_json(&self.sides.sent);
        let mut result = self.live.clone();
        for (index, owned) in requests.iter().enumerate() {
            let merged = server_side::merge(&kube::to_json(&result), owned, &sent);
            match self.server.update(&result, decode::from_json(&merged)) {
                Ok(updated) => result = updated,
                Err(refusal) if index == 0 => return Ending::Refused(refusal),
                // kubectl only warns if its second request fails.
                Err(_) => break,
            }
        }
        self.ending(Ok(result))
    }

    fn ending(&self, updated: Result<Service, Refusal>) -> Ending {
        match updated {
            Ok(result) => match self.goal.missed_by(&result) {
                Some(fields) => Ending::Missed { result, fields },
                None => Ending::AsAsked(result),
            },
            Err(refusal) => Ending::Refused(refusal),
        }
    }

    /// What makes a change that client-side apply does not make.
    fn other_way(&mut self) -> Option<&'static str> {
        let sides = self.sides;
        if sides.is_remembered || sides.stored.and_then(managed_fields::applied).is_some() {
            if self.server_side().0.is_as_asked() {
                return Some("apply it with `kubectl apply --server-side`");
            }
        } else if self.send(&[kube::to_json(&sides.written)]).is_as_asked() {
            return Some(
                "kubectl has no record of applying the live Service, so it removes nothing: use `kubectl replace`, or the tool that made it",
            );
        }
        None
    }
}

fn merge_client_side(sides: &Sides, live: &Service) -> Option<Value> {
    // kubectl always sends an annotation of its own, so it never removes the map as a whole.
    let as_sent = |service: &Service| {
        let mut service = service.clone();
        service.metadata.annotations.get_or_insert_default();
        kube::to_json(&service)
    };
    let applied = if sides.is_remembered { as_sent(&sides.written) } else { json!({}) };
    let mut merged = kube::to_json(live);
    let patch = strategic::three_way(&applied, &as_sent(&sides.sent), &merged)?;
    strategic::apply(&mut merged, &patch).map(|()| merged)
}

//! The AWS Load Balancer Controller (kubernetes-sigs/aws-load-balancer-controller).

mod writing;

use super::{Controller, USUAL};

pub static ALB: Controller = Controller {
    name: "alb",
    title: "the AWS Load Balancer Controller",
    writing: writing::WRITING,
    ids: &["ingress.k8s.aws/alb", "eks.amazonaws.com/alb", "gateway.k8s.aws/alb", "gateway.k8s.aws/nlb"],
    ingress_classes: &["alb"],
    ..USUAL
};

//! The fields of a Service and their types. `k8s-openapi` ignores unknown fields; the server does not.

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Int32,
    Int64,
    Bool,
    IntOrText,
    Time,
    TextMap,
    List(&'static Shape),
    Object(&'static [(&'static str, Shape)]),
    Any,
}

use Shape::*;

impl Shape {
    pub fn describe(self) -> &'static str {
        match self {
            Text => "a string",
            Int32 | Int64 => "a whole number",
            Bool => "`true` or `false`",
            IntOrText => "a port number or name",
            Time => "a time such as 2025-01-31T12:00:00Z",
            List(_) => "a list",
            TextMap | Object(_) | Any => "a map",
        }
    }
}

pub const SERVICE: Shape = Object(&[
    ("apiVersion", Text),
    ("kind", Text),
    ("metadata", METADATA),
    ("spec", SPEC),
    ("status", STATUS),
]);

pub const METADATA: Shape = Object(&[
    ("name", Text),
    ("generateName", Text),
    ("namespace", Text),
    ("labels", TextMap),
    ("annotations", TextMap),
    ("ownerReferences", List(&OWNER)),
    ("finalizers", List(&Text)),
    ("uid", Text),
    ("resourceVersion", Text),
    ("generation", Int64),
    ("selfLink", Text),
    ("creationTimestamp", Time),
    ("deletionTimestamp", Time),
    ("deletionGracePeriodSeconds", Int64),
    ("managedFields", List(&MANAGED_FIELDS)),
]);

const OWNER: Shape = Object(&[
    ("apiVersion", Text),
    ("kind", Text),
    ("name", Text),
    ("uid", Text),
    ("controller", Bool),
    ("blockOwnerDeletion", Bool),
]);

const MANAGED_FIELDS: Shape = Object(&[
    ("manager", Text),
    ("operation", Text),
    ("apiVersion", Text),
    ("time", Time),
    ("fieldsType", Text),
    ("fieldsV1", Any),
    ("subresource", Text),
]);

const SPEC: Shape = Object(&[
    ("type", Text),
    ("selector", TextMap),
    ("ports", List(&PORT)),
    ("clusterIP", Text),
    ("clusterIPs", List(&Text)),
    ("ipFamilies", List(&Text)),
    ("ipFamilyPolicy", Text),
    ("externalName", Text),
    ("externalIPs", List(&Text)),
    ("externalTrafficPolicy", Text),
    ("internalTrafficPolicy", Text),
    ("trafficDistribution", Text),
    ("healthCheckNodePort", Int32),
    ("loadBalancerClass", Text),
    ("loadBalancerIP", Text),
    ("loadBalancerSourceRanges", List(&Text)),
    ("allocateLoadBalancerNodePorts", Bool),
    ("publishNotReadyAddresses", Bool),
    ("sessionAffinity", Text),
    ("sessionAffinityConfig", Object(&[("clientIP", Object(&[("timeoutSeconds", Int32)]))])),
]);

const PORT: Shape = Object(&[
    ("name", Text),
    ("port", Int32),
    ("targetPort", IntOrText),
    ("nodePort", Int32),
    ("protocol", Text),
    ("appProtocol", Text),
]);

const STATUS: Shape =
    Object(&[("loadBalancer", Object(&[("ingress", List(&INGRESS))])), ("conditions", List(&CONDITION))]);

const INGRESS: Shape = Object(&[
    ("ip", Text),
    ("hostname", Text),
    ("ipMode", Text),
    ("ports", List(&Object(&[("port", Int32), ("protocol", Text), ("error", Text)]))),
]);

const CONDITION: Shape = Object(&[
    ("type", Text),
    ("status", Text),
    ("observedGeneration", Int64),
    ("lastTransitionTime", Time),
    ("reason", Text),
    ("message", Text),
]);

#[cfg(test)]
mod tests {
    use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
    use serde::de::{Deserialize, Deserializer, Error as _, IntoDeserializer, Visitor};

    use super::*;

    /// A deserializer that holds a shape in place of data. `k8s-openapi` tells a deserializer the type that it
    /// wants and the names of its fields, and this one fails where those differ from the shape.
    struct Probe {
        shape: Shape,
        path: String,
    }

    impl Probe {
        fn child(&self, name: &str, shape: Shape) -> Self {
            Self { shape, path: format!("{}.{name}", self.path) }
        }

        fn differs<T>(&self, wanted: &str) -> Result<T, Error> {
            Err(Error::custom(format!("{}: k8s-openapi has {wanted}", self.path)))
        }
    }

    impl IntoDeserializer<'_> for Probe {
        type Deserializer = Self;

        fn into_deserializer(self) -> Self {
            self
        }
    }

    impl<'de> Deserializer<'de> for Probe {
        type Error = Error;

        fn deserialize_struct<V: Visitor<'de>>(
            self,
            name: &str,
            theirs: &[&str],
            visitor: V,
        ) -> Result<V::Value, Error> {
            let Object(ours) = self.shape else { return self.differs(name) };
            if let Some(field) = theirs.iter().find(|field| !ours.iter().any(|(name, _)| name == *field)) {
                return self.differs(&format!("a field {field}"));
            }
            if let Some((field, _)) = ours.iter().find(|(name, _)| !theirs.contains(name)) {
                return self.differs(&format!("no field {field}"));
            }
            visitor.visit_map(MapDeserializer::new(
                ours.iter().map(|&(name, shape)| (name, self.child(name, shape))),
            ))
        }

        fn deserialize_newtype_struct<V: Visitor<'de>>(
            self,
            name: &str,
            visitor: V,
        ) -> Result<V::Value, Error> {
            match (self.shape, name) {
                (Time, "Time") | (Any, "FieldsV1") => {
                    visitor.visit_newtype_struct("2025-01-31T12:00:00Z".into_deserializer())
                }
                _ => self.differs(name),
            }
        }

        fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let TextMap = self.shape else { return self.differs("a map") };
            visitor.visit_map(MapDeserializer::new([("key", self.child("key", Text))].into_iter()))
        }

        fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let List(item) = self.shape else { return self.differs("a list") };
            visitor.visit_seq(SeqDeserializer::new([self.child("0", *item)].into_iter()))
        }

        fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            visitor.visit_some(self)
        }

        fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let Text = self.shape else { return self.differs("a string") };
            // A Service's `kind` and `apiVersion` take only these, and any other field takes either.
            visitor.visit_str(if self.path == ".kind" { "Service" } else { "v1" })
        }

        fn deserialize_i32<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let Int32 = self.shape else { return self.differs("an i32") };
            visitor.visit_i32(0)
        }

        fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let Int64 = self.shape else { return self.differs("an i64") };
            visitor.visit_i64(0)
        }

        fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let Bool = self.shape else { return self.differs("a bool") };
            visitor.visit_bool(true)
        }

        fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let IntOrText = self.shape else { return self.differs("an IntOrString") };
            visitor.visit_i32(0)
        }

        serde::forward_to_deserialize_any! {
            i8 i16 u8 u16 u32 u64 f32 f64 char str bytes byte_buf unit unit_struct tuple tuple_struct enum
            identifier ignored_any
        }
    }

    fn difference<T: Deserialize<'static>>(shape: Shape) -> Option<String> {
        T::deserialize(Probe { shape, path: String::new() }).err().map(|error| error.to_string())
    }

    #[test]
    fn the_shape_has_the_fields_and_types_of_k8s_openapi() {
        assert_eq!(difference::<k8s_openapi::api::core::v1::Service>(SERVICE), None);
    }

    #[test]
    fn a_missing_extra_or_mistyped_field_is_found() {
        let found = |shape| difference::<k8s_openapi::api::core::v1::ClientIPConfig>(shape).unwrap();
        assert_eq!(found(Object(&[])), ": k8s-openapi has a field timeoutSeconds");
        assert_eq!(found(Object(&[("timeoutSeconds", Int32), ("x", Text)])), ": k8s-openapi has no field x");
        assert_eq!(found(Object(&[("timeoutSeconds", Int64)])), ".timeoutSeconds: k8s-openapi has an i32");
    }
}

//! Changes a valid object of any kind at random. New fields come from the server's own OpenAPI schema, so that
//! one which `render` describes wrongly, or not at all, is met too.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{documents, items};

pub fn valid() -> Vec<Value> {
    documents(include_str!("valid_objects.yaml"))
}

#[rustfmt::skip]
const TEXTS: &[&str] = &[
    "", "web", "edge", "Web", "1web", "web_1", "a b", "-a", "a--b", "é", "80", "a.b", "a..b", "a/b", "a/b/c", "..", "a%b",
    "shop.example.com", "Shop.example.com", "example.com.", "example.com:80", "*.example.com", "*", "a.*.com",
    "example.com/x", "https://example.com", "https://*.example.com:8443", "https://example.com/", "socks5://a",
    "/", "/api", "api", "/a//b", "/a/./b", "/a/..", "/a%2Fb", "/a%20b", "/a%zz", "/a#b", "/a?b", "/a b", "/(a|b)",
    "192.0.2.1", "010.0.2.1", "127.0.0.1", "169.254.0.1", "224.0.0.1", "0.0.0.0", "1.2.3", "::ffff:192.0.2.1",
    "2001:db8::1", "2001:DB8::1", "fe80::1", "ff02::1", "::1",
    "10.0.0.0/8", "10.1.0.0/16", "10.1.2.3/24", "0.0.0.0/0", "10.0.0.0/33", "2001:db8::/48", "::/0", " 10.0.0.0/8",
    "0", "0s", "30s", "2h", "1m30s", "30s1m", "500ms", "1d", "1.5s", "10MB", "10Mi", "1.1", "1e3",
    "TCP", "UDP", "SCTP", "HTTP", "HTTPS", "TLS", "tcp", "Prefix", "Exact", "ImplementationSpecific", "Ingress",
    "In", "NotIn", "Exists", "Service", "Gateway", "Hostname", "IPAddress", "IPv4", "IPv6", "FQDN", "System", "Cluster",
];
const NUMBERS: &[i64] =
    &[-1, 0, 1, 53, 80, 100, 101, 302, 304, 443, 500, 8500, 65535, 65536, 1_000_000, 1_000_001, 1 << 31];
/// Each limit on a length or a number of items, to be met or just passed.
const SIZES: &[usize] = &[1, 2, 5, 8, 15, 16, 32, 63, 64, 100, 128, 250, 253, 256, 1024, 4096];

pub struct Mutator<'a> {
    pub random: &'a mut Rng,
    /// `components.schemas` of an OpenAPI document.
    pub schemas: &'a Value,
}

/// A JSON pointer to each value, with its schema.
type Places<'a> = Vec<(String, &'a Value)>;

impl<'a> Mutator<'a> {
    fn resolve(&self, schema: &'a Value) -> &'a Value {
        let reference = schema["$ref"].as_str().or(schema["allOf"][0]["$ref"].as_str());
        reference.map_or(schema, |path| &self.schemas[path.rsplit('/').next().unwrap()])
    }

    fn places(&self, value: &Value, schema: &'a Value, pointer: String, found: &mut Places<'a>) {
        let schema = self.resolve(schema);
        for (key, child) in value.as_object().into_iter().flatten() {
            let field = schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]);
            if !(pointer.is_empty() && matches!(key.as_str(), "apiVersion" | "kind")) {
                self.places(child, field, format!("{pointer}/{}", key.replace('/', "~1")), found);
            }
        }
        for (index, item) in items(value).iter().enumerate() {
            self.places(item, &schema["items"], format!("{pointer}/{index}"), found);
        }
        found.push((pointer, schema));
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn size(&mut self, most: usize) -> usize {
        let sizes = Vec::from_iter(SIZES.iter().copied().filter(|&size| size <= most));
        self.pick(&sizes) + self.random.usize(..2)
    }

    /// A value of the right type, which is often valid.
    fn invent(&mut self, schema: &'a Value) -> Value {
        let schema = self.resolve(schema);
        if !items(&schema["enum"]).is_empty() {
            return self.pick(items(&schema["enum"]));
        }
        match schema["type"].as_str() {
            Some("boolean") => json!(self.random.bool()),
            Some("integer") => json!(self.pick(NUMBERS)),
            None if self.random.bool() => json!(self.pick(NUMBERS)),
            Some("array") => (0..self.random.usize(..3)).map(|_| self.invent(&schema["items"])).collect(),
            Some("object") if schema["additionalProperties"].is_object() => {
                let key = self.text();
                json!({key: self.invent(&schema["additionalProperties"])})
            }
            Some("object") => {
                let mut object = json!({});
                for (name, field) in schema["properties"].as_object().into_iter().flatten() {
                    if items(&schema["required"]).contains(&json!(name)) || self.random.u8(..3) == 0 {
                        object[name] = self.invent(field);
                    }
                }
                object
            }
            _ => json!(self.text()),
        }
    }

    fn text(&mut self) -> String {
        match self.random.u8(..12) {
            0 => "a".repeat(self.size(4096)),
            1..6 => "web".into(),
            _ => self.pick(TEXTS).into(),
        }
    }

    pub fn mutate(&mut self, object: &mut Value, schema: &'a Value) {
        let mut places = Vec::new();
        self.places(object, schema, String::new(), &mut places);
        let (pointer, schema) = self.pick(&places);
        let elsewhere = self.pick(&places).0;
        let value = object.pointer_mut(&pointer).unwrap();
        let is_top = pointer.is_empty() || pointer == "/metadata";
        match (self.random.u8(..10), &mut *value) {
            (0, _) if !is_top => {
                *value = self.pick(&[
                    json!(null),
                    json!(80),
                    json!("80"),
                    json!(true),
                    json!(1.5),
                    json!([]),
                    json!({}),
                ]);
            }
            (choice @ 0..5, Value::Object(map)) => {
                let keys = Vec::from_iter(
                    map.keys().filter(|key| !is_top || *key == "spec" || *key == "name").cloned(),
                );
                if keys.is_empty() {
                    return;
                }
                let key = self.pick(&keys);
                let removed = map.remove(&key).unwrap();
                match choice {
                    0 => drop(map.insert(format!("{key}{}", key.chars().last().unwrap_or('a')), removed)),
                    1 => drop(object.pointer_mut(&elsewhere).and_then(Value::as_object_mut).map(|other| {
                        other.entry(key).or_insert(removed);
                    })),
                    _ => {}
                }
            }
            // The rest of the metadata, and the status, are the server's to write.
            (_, Value::Object(map)) if is_top => {
                if !pointer.is_empty() {
                    let (key, text) =
                        (self.pick(&["namespace", "labels", "annotations", "finalizers"]), self.text());
                    let value = match key {
                        "namespace" => json!("default"),
                        "finalizers" => json!([text]),
                        _ => json!({text: self.text()}),
                    };
                    map.insert(key.into(), value);
                }
            }
            (_, Value::Object(map)) => match schema["properties"].as_object() {
                Some(fields) => {
                    let (name, field) = self.pick(&Vec::from_iter(fields));
                    map.insert(name.clone(), self.invent(field));
                }
                None => map.extend((0..self.size(16)).map(|index| (format!("key{index}"), json!("a")))),
            },
            (1..3, Value::Array(list)) => list.clear(),
            (3..6, Value::Array(list)) if !list.is_empty() => list.push(self.pick(list)),
            (6..8, Value::Array(list)) if !list.is_empty() => {
                let item = self.pick(list);
                *list = Vec::from_iter((0..self.size(100)).map(|index| numbered(&item, index)));
            }
            (_, Value::Array(list)) => list.push(self.invent(&schema["items"])),
            (1, Value::String(text)) => *text = text.to_uppercase(),
            (2..7, Value::String(_)) if schema["enum"].is_null() => *value = json!(self.pick(TEXTS)),
            _ => *value = self.invent(schema),
        }
    }
}

/// A copy that differs from the others, so that only the length of their list is at fault.
fn numbered(item: &Value, index: usize) -> Value {
    let mut copy = item.clone();
    if item["name"].is_string() {
        copy["name"] = json!(format!("n{index}"));
    }
    if item["port"].is_number() {
        copy["port"] = json!(1000 + index);
    }
    copy
}

//! Operators, with minijinja's meaning. Each is charged before it is applied.

use std::sync::{Arc, LazyLock};

use minijinja::machinery::ast::{self, BinOpKind, CompareOpKind, Spanned};
use minijinja::machinery::{Instruction, Instructions, Span};
use minijinja::value::{Object, ValueKind};
use minijinja::{AutoEscape, Value};

use super::library::{self, Library, defined};
use super::meter::{Evaluated, Failure, item_count, may_collide};
use super::mixing;
use crate::text::limits::NODE_BYTES;

/// minijinja keeps its operators private, so each is reached through a program of one operation.
#[derive(Clone, Copy)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Negate,
    Slice,
    Keywords,
}

/// In the order of [`Operator`].
static PROGRAMS: LazyLock<[Instructions<'static>; 10]> = LazyLock::new(|| {
    use Instruction::*;
    let binary = |operation| (2, operation);
    let [add, sub, mul, div, int_div, rem, pow] = [Add, Sub, Mul, Div, IntDiv, Rem, Pow].map(binary);
    [add, sub, mul, div, int_div, rem, pow, (1, Neg), (4, Slice), (1, MergeKwargs(1))].map(
        |(count, operation)| {
            let mut program = Instructions::new("", "");
            for name in &OPERAND_NAMES[..count] {
                program.add(Lookup(name));
            }
            program.add(operation);
            program
        },
    )
});

const OPERAND_NAMES: [&str; 4] = ["a", "b", "c", "d"];

/// What it costs to start one of [`PROGRAMS`].
const PROGRAM_BYTES: usize = 256;

#[derive(Debug)]
struct Operands(Vec<Value>);

impl Object for Operands {
    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        self.0.get(OPERAND_NAMES.iter().position(|known| *known == name)?).cloned()
    }
}

fn literal(value: &Value) -> ast::Expr<'static> {
    ast::Expr::Const(Spanned::new(ast::Const { value: value.clone() }, Span::default()))
}

/// The arithmetic of ports and indexes, which is most of it.
fn integer_arithmetic(op: BinOpKind, left: &Value, right: &Value) -> Option<i64> {
    if !left.is_integer() || !right.is_integer() {
        return None;
    }
    let (left, right) = (left.as_i64()?, right.as_i64()?);
    match op {
        BinOpKind::Add => left.checked_add(right),
        BinOpKind::Sub => left.checked_sub(right),
        BinOpKind::Mul => left.checked_mul(right),
        _ => None,
    }
}

impl Library {
    fn apply(&mut self, operator: Operator, operands: &[Value]) -> Evaluated {
        self.meter.data(PROGRAM_BYTES)?;
        let names = Value::from_object(Operands(operands.to_vec()));
        match library::execute(&PROGRAMS[operator as usize], names, self.auto_escape()) {
            Ok((result, _)) => Ok(result.unwrap_or_default()),
            Err(error) => Err(library::blame(error, operands)),
        }
    }

    pub fn arithmetic(&mut self, op: BinOpKind, left: Value, right: Value) -> Evaluated {
        if let Some(result) = integer_arithmetic(op, &left, &right) {
            return Ok(Value::from(result));
        }
        // minijinja's constant folding is much quicker, but gives no reason when it fails.
        if left.as_object().is_none() && right.as_object().is_none() && self.auto_escape() == AutoEscape::None
        {
            let operation = ast::BinOp { op, left: literal(&left), right: literal(&right) };
            if let Some(result) = ast::Expr::BinOp(Spanned::new(operation, Span::default())).as_const() {
                self.meter.items(4)?;
                return self.meter.built(result);
            }
        }
        let operator = match op {
            BinOpKind::Add => Operator::Add,
            BinOpKind::Sub => Operator::Subtract,
            BinOpKind::Mul => Operator::Multiply,
            BinOpKind::Div => Operator::Divide,
            BinOpKind::FloorDiv => Operator::FloorDivide,
            BinOpKind::Rem => Operator::Remainder,
            _ => Operator::Power,
        };
        // minijinja refuses a text or tuple past the limit on steps before it builds one. Lists are lazy.
        let result = self.apply(operator, &[left, right])?;
        self.meter.settle(result)
    }

    pub fn negate(&mut self, value: Value) -> Evaluated {
        match value.as_i64().and_then(i64::checked_neg) {
            Some(negated) if value.is_integer() => Ok(Value::from(negated)),
            _ => self.apply(Operator::Negate, &[value]),
        }
    }

    /// `subject[start:stop:step]`
    pub fn slice(&mut self, operands: [Value; 4]) -> Evaluated {
        let [subject, start, stop, step] = &operands;
        if let Some(text) = subject.as_str() {
            self.meter.data(4 * text.len())?;
        } else {
            let counts_forward = |bound: &Value| bound.is_none() || bound.as_usize().is_some();
            let passed = match (stop.as_usize(), subject.len()) {
                (Some(stop), Some(length))
                    if counts_forward(start) && counts_forward(step) && !subject.is_tuple() =>
                {
                    stop.max(start.as_usize().unwrap_or(0)).min(length)
                }
                _ => item_count(subject),
            };
            self.meter.items(passed)?;
        }
        let result = self.apply(Operator::Slice, &operands)?;
        self.meter.settle(result)
    }

    /// The pairs as the last argument of a call.
    pub fn keywords(&mut self, pairs: Vec<(Value, Value)>) -> Evaluated {
        let named = pairs.iter().map(|(key, value)| Some((key.as_str()?, value.clone())));
        match named.collect::<Option<minijinja::value::Kwargs>>() {
            Some(keywords) => Ok(keywords.into()),
            None => self.apply(Operator::Keywords, &[Value::from_pairs(pairs)]),
        }
    }

    /// `subject[key]`
    pub fn item(&mut self, subject: &Value, key: &Value) -> Evaluated {
        self.meter.text(subject)?;
        self.charge_lookup(subject, key)?;
        if subject.kind() == ValueKind::Iterable {
            let count = item_count(subject);
            let is_counted = subject.len().is_some();
            self.meter.items(if is_counted { key.as_usize().unwrap_or(count).min(count) } else { count })?;
        }
        Ok(subject.get_item(key)?)
    }

    fn charge_lookup(&mut self, container: &Value, key: &Value) -> Evaluated<()> {
        let size = self.meter.measure(std::slice::from_ref(key))?;
        let compared = if may_collide(key) { container.len().unwrap_or(0) } else { 0 };
        self.meter.data(size.bytes.saturating_mul(compared).saturating_add(4 * NODE_BYTES))
    }

    pub fn compare(&mut self, op: CompareOpKind, left: &Value, right: &Value) -> Evaluated<bool> {
        let (left, right) = (defined(left)?, defined(right)?);
        let mut order = || -> Evaluated<_> {
            self.charge_comparison(left, right)?;
            mixing::check_order(left, right)?;
            Ok(left.cmp(right))
        };
        Ok(match op {
            CompareOpKind::Lt => order()?.is_lt(),
            CompareOpKind::Lte => order()?.is_le(),
            CompareOpKind::Gt => order()?.is_gt(),
            CompareOpKind::Gte => order()?.is_ge(),
            CompareOpKind::Eq => self.are_equal(left, right)?,
            CompareOpKind::Ne => !self.are_equal(left, right)?,
            CompareOpKind::In => self.contains(right, left)?,
            CompareOpKind::NotIn => !self.contains(right, left)?,
        })
    }

    fn charge_comparison(&mut self, left: &Value, right: &Value) -> Evaluated<()> {
        if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
            return self.meter.data(NODE_BYTES + left.len().min(right.len()) / 8);
        }
        let has_items = |value: &Value| value.as_object().is_some() && value.len() != Some(0);
        if has_items(left) && has_items(right) {
            self.meter.measure(&[left.clone(), right.clone()])?;
        }
        // minijinja tries to convert whatever it compares to numbers, which is slow when it fails.
        self.meter.items(if left.is_number() && right.is_number() { 1 } else { 8 })
    }

    fn are_equal(&mut self, left: &Value, right: &Value) -> Evaluated<bool> {
        let are_equal = if left.as_str().is_some() != right.as_str().is_some() {
            self.meter.items(1)?;
            false
        } else {
            self.charge_comparison(left, right)?;
            left == right
        };
        if !are_equal {
            mixing::check_equality(left, right)?;
        }
        Ok(are_equal)
    }

    fn contains(&mut self, container: &Value, wanted: &Value) -> Evaluated<bool> {
        if let Some(text) = container.as_str() {
            self.meter.data(text.len())?;
            self.charge_as_text(wanted)?;
            return Ok(text.contains(&wanted.to_string()));
        }
        match (container.kind(), container.as_object()) {
            (ValueKind::Undefined | ValueKind::Plain, _) => Ok(false),
            (_, None) => Err(Failure::because("cannot perform a containment check on this value")),
            (ValueKind::Map, Some(map)) => {
                self.charge_lookup(container, wanted)?;
                let is_found = map.get_value(wanted).is_some();
                if !is_found {
                    mixing::check_missing_key(container, wanted)?;
                }
                Ok(is_found)
            }
            (_, Some(items)) => {
                for item in items.try_iter().into_iter().flatten() {
                    if self.are_equal(&item, wanted)? {
                        return Ok(true);
                    }
                }
                Ok(false)
            }
        }
    }
}

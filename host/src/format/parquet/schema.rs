//! The columns of a Parquet file as trees, in which every layout of a list looks the same.

use crate::format::columns::scalar::Scalar;
use crate::format::columns::{self, Leaf, Member, Values};
use crate::job::limits::DECIMAL_DIGITS;
use crate::job::{ColumnKind, ColumnType};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor, Type, TypePtr};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub const INT96_BYTES: usize = 12;

/// A column, or a value at some depth of one.
#[derive(Clone)]
pub struct Node {
    pub name: String,
    pub id: Option<i32>,
    /// Its table no longer has it. It is decoded with the rest of its struct, but never shown.
    pub is_dropped: bool,
    pub is_optional: bool,
    /// The stored columns under it, counted through the whole file.
    pub leaves: Range<usize>,
    pub shape: Shape,
}

#[derive(Clone)]
pub enum Shape {
    /// What the values mean, and what they are decoded to.
    Leaf(Scalar, DataType),
    List(Box<Node>),
    /// Its entries: a struct of a key and a value.
    Map(Box<Node>),
    Struct(Vec<Node>),
    /// The fields that hold its parts.
    Variant(Vec<Node>),
    /// A struct of which one field is read, and which stands for that field.
    Field(Box<Node>),
}

/// The top-level columns.
pub fn columns(schema: &SchemaDescriptor, has_unmarked_variants: bool) -> Vec<Node> {
    Walk { schema, has_unmarked_variants, leaves: 0 }.fields(schema.root_schema().get_fields())
}

/// A column for each of `wanted` that is a path through structs, such as `user.geo.city`, and is not
/// the name of one of `columns`.
pub fn paths<'a>(
    columns: &[Node],
    wanted: impl Iterator<Item = &'a str>,
) -> HashMap<&'a str, Node> {
    let mut search =
        Search { wanted: wanted.filter(|it| it.contains('.')).collect(), ..Search::default() };
    if !search.wanted.is_empty() {
        search.among(columns);
    }
    search.found
}

#[derive(Default)]
struct Search<'a> {
    wanted: HashSet<&'a str>,
    found: HashMap<&'a str, Node>,
    /// The path so far, and whether each struct on it is optional.
    path: String,
    optional: Vec<bool>,
}

impl Search<'_> {
    /// A name may hold dots itself. At each level, a field of exactly the rest of the path wins.
    fn among(&mut self, fields: &[Node]) {
        let start = self.path.len();
        let fields = fields.iter().filter(|field| !field.is_dropped);
        for field in fields.clone() {
            self.path.replace_range(start.., &field.name);
            if let Some(path) = self.wanted.take(self.path.as_str())
                && !self.optional.is_empty()
            {
                let wrap = |inner: Node, &is_optional| {
                    let (name, leaves) = (String::new(), inner.leaves.clone());
                    let shape = Shape::Field(inner.into());
                    Node { name, id: None, is_dropped: false, is_optional, leaves, shape }
                };
                self.found.insert(path, self.optional.iter().rfold(field.clone(), wrap));
            }
        }
        for field in fields {
            if let Shape::Struct(inner) = &field.shape {
                self.path.replace_range(start.., &field.name);
                self.path.push('.');
                self.optional.push(field.is_optional);
                self.among(inner);
                self.optional.pop();
            }
        }
    }
}

impl Node {
    /// What it is, if it has one value in each row.
    pub fn scalar(&self) -> Option<Scalar> {
        match &self.shape {
            Shape::Leaf(scalar, _) => Some(*scalar),
            Shape::Field(field) => field.scalar(),
            _ => None,
        }
    }

    /// `leaf` gives the type of each leaf, from what it means and its place in the file.
    pub fn column_type(&self, leaf: &impl Fn(Scalar, usize) -> ColumnType) -> ColumnType {
        match &self.shape {
            Shape::Leaf(scalar, _) => leaf(*scalar, self.leaves.start),
            Shape::List(item) => ColumnType::List(item.column_type(leaf).into()),
            Shape::Map(entry) => {
                ColumnType::Map([0, 1].map(|at| entry.children()[at].column_type(leaf)).into())
            }
            Shape::Struct(fields) => {
                let named = |field: &Node| (field.name.clone(), field.column_type(leaf));
                ColumnType::Struct(fields.iter().filter(|it| !it.is_dropped).map(named).collect())
            }
            Shape::Variant(_) => ColumnType::Kind(ColumnKind::Json),
            Shape::Field(field) => field.column_type(leaf),
        }
    }

    /// Makes narrow floats read as doubles wherever the whole input's type has a double. Their own
    /// shortest text would stand for another number there.
    pub fn widen_floats(&mut self, to: &ColumnType) {
        match (&mut self.shape, to) {
            (Shape::Leaf(scalar @ Scalar::Float, _), ColumnType::Kind(ColumnKind::Float)) => {
                *scalar = Scalar::Double
            }
            (Shape::Field(inner), _) => inner.widen_floats(to),
            (Shape::List(item), ColumnType::List(to)) => item.widen_floats(to),
            (Shape::Map(entry), ColumnType::Map(to)) => {
                if let Shape::Struct(halves) = &mut entry.shape {
                    halves.iter_mut().zip(&**to).for_each(|(half, to)| half.widen_floats(to));
                }
            }
            (Shape::Struct(fields), ColumnType::Struct(to)) => {
                let to: HashMap<_, _> = to.iter().map(|(name, to)| (name, to)).collect();
                for field in fields {
                    if let Some(to) = to.get(&field.name) {
                        field.widen_floats(to);
                    }
                }
            }
            _ => {}
        }
    }

    pub fn children(&self) -> &[Node] {
        match &self.shape {
            Shape::Leaf(..) => &[],
            Shape::List(item) | Shape::Map(item) | Shape::Field(item) => std::slice::from_ref(item),
            Shape::Struct(fields) | Shape::Variant(fields) => fields,
        }
    }

    pub fn has_empty_struct(&self) -> bool {
        self.leaves.is_empty() || self.children().iter().any(Node::has_empty_struct)
    }

    /// A view of `array`, which is what it was decoded to. `above` are the nulls of the structs that
    /// hold it, under which a required field has scraps of other rows.
    pub fn values(&self, array: &ArrayRef, above: Option<&NullBuffer>) -> Values {
        let nulls = NullBuffer::union(array.nulls(), above);
        let offsets = || array.as_list::<i32>().offsets().clone();
        let items = || array.as_list::<i32>().values();
        let members = || {
            let member = |(field, array): (&Node, _)| {
                Member::new(&field.name, field.values(array, nulls.as_ref()))
            };
            let fields = self.children().iter().zip(array.as_struct().columns());
            fields.filter(|(field, _)| !field.is_dropped).map(member).collect()
        };
        let shape = match &self.shape {
            Shape::Leaf(scalar, _) => columns::Shape::Leaf(Leaf::new(array, *scalar)),
            Shape::Struct(_) => columns::Shape::Struct(members()),
            Shape::Variant(_) => columns::Shape::Variant(members()),
            Shape::Field(field) => {
                return field.values(array.as_struct().column(0), nulls.as_ref());
            }
            Shape::List(item) => columns::Shape::List(offsets(), item.values(items(), None).into()),
            Shape::Map(entry) => {
                let half =
                    |at: usize| entry.children()[at].values(items().as_struct().column(at), None);
                columns::Shape::Map(offsets(), Box::new([0, 1].map(half)))
            }
        };
        Values { nulls, shape }
    }

    /// What it is decoded to. A map is decoded as a list, since Arrow's own maps refuse the
    /// optional keys that some writers declare. Names play no part in decoding.
    pub fn arrow_field(&self) -> Field {
        let data_type = match &self.shape {
            Shape::Leaf(_, stored) => stored.clone(),
            Shape::List(item) | Shape::Map(item) => DataType::List(item.arrow_field().into()),
            _ => DataType::Struct(self.children().iter().map(Node::arrow_field).collect()),
        };
        Field::new("f", data_type, self.is_optional)
    }
}

struct Walk<'a> {
    schema: &'a SchemaDescriptor,
    has_unmarked_variants: bool,
    /// How many have been passed.
    leaves: usize,
}

impl Walk<'_> {
    fn fields(&mut self, fields: &[TypePtr]) -> Vec<Node> {
        fields.iter().map(|field| self.field(field)).collect()
    }

    fn field(&mut self, field: &Type) -> Node {
        self.node(field, |it| match is_repeated(field) {
            true => Shape::List(it.item(field)),
            false => it.shape(field),
        })
    }

    /// One value of a repeated field.
    fn item(&mut self, repeated: &Type) -> Box<Node> {
        Box::new(self.node(repeated, |it| it.shape(repeated)))
    }

    fn node(&mut self, field: &Type, shape: impl FnOnce(&mut Self) -> Shape) -> Node {
        let first = self.leaves;
        let shape = shape(self);
        let (info, leaves) = (field.get_basic_info(), first..self.leaves);
        let is_optional = info.repetition() == Repetition::OPTIONAL;
        let id = info.has_id().then(|| info.id());
        Node { name: field.name().into(), id, is_dropped: false, is_optional, leaves, shape }
    }

    /// That of one value of `field`, however often it is repeated.
    fn shape(&mut self, field: &Type) -> Shape {
        use ConvertedType::{LIST, MAP, MAP_KEY_VALUE};
        if let Type::PrimitiveType { physical_type, type_length, .. } = *field {
            let scalar = scalar_of(&self.schema.column(self.leaves));
            self.leaves += 1;
            return Shape::Leaf(scalar, stored_type(physical_type, type_length));
        }
        match (field.get_basic_info().converted_type(), field.get_fields()) {
            (annotation @ (LIST | MAP | MAP_KEY_VALUE), [repeated]) if is_repeated(repeated) => {
                match if repeated.is_group() { repeated.get_fields() } else { &[] } {
                    entry @ [_, _] if annotation != LIST => {
                        Shape::Map(self.node(repeated, |it| Shape::Struct(it.fields(entry))).into())
                    }
                    // A map with no values is a list of its keys.
                    [only] if annotation != LIST || wraps(repeated, field) => {
                        Shape::List(self.field(only).into())
                    }
                    _ => Shape::List(self.item(repeated)),
                }
            }
            (_, fields) if self.is_variant(field) => Shape::Variant(self.fields(fields)),
            (_, fields) => Shape::Struct(self.fields(fields)),
        }
    }

    fn is_variant(&self, group: &Type) -> bool {
        let names = || group.get_fields().iter().map(|field| field.name());
        matches!(group.get_basic_info().logical_type_ref(), Some(LogicalType::Variant(_)))
            || self.has_unmarked_variants
                && names().len() > 1
                && names().any(|name| name == "metadata")
                && names().all(|name| ["metadata", "value", "typed_value"].contains(&name))
    }
}

/// The `parquet` crate has checked that the annotation suits the physical type, and fills in
/// the converted type wherever one matches the logical type.
pub fn scalar_of(column: &ColumnDescriptor) -> Scalar {
    use ConvertedType::*;
    let digits = |unit| match unit {
        TimeUnit::MILLIS => 3,
        TimeUnit::MICROS => 6,
        TimeUnit::NANOS => 9,
    };
    let integer = |bits, signed| Scalar::Integer { bits, signed };
    match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
        (Some(LogicalType::Timestamp(it)), ..) => {
            Scalar::Timestamp { digits: digits(it.unit), utc: it.is_adjusted_to_u_t_c }
        }
        (Some(LogicalType::Time(it)), ..) => Scalar::Time { digits: digits(it.unit) },
        (Some(LogicalType::Unknown), ..) => Scalar::Null,
        (Some(LogicalType::Uuid), ..) => Scalar::Uuid,
        (Some(LogicalType::Float16), ..) => Scalar::Float,
        (_, UTF8 | ENUM, _) => Scalar::Text,
        (_, JSON, _) => Scalar::Json,
        (_, DECIMAL, _) if column.type_precision() <= DECIMAL_DIGITS.into() => Scalar::Decimal {
            precision: column.type_precision() as usize,
            scale: column.type_scale() as usize,
        },
        (_, DATE, _) => Scalar::Date,
        (_, TIME_MILLIS, _) => Scalar::Time { digits: 3 },
        (_, TIME_MICROS, _) => Scalar::Time { digits: 6 },
        (_, TIMESTAMP_MILLIS, _) => Scalar::Timestamp { digits: 3, utc: true },
        (_, TIMESTAMP_MICROS, _) => Scalar::Timestamp { digits: 6, utc: true },
        (_, sign @ (INT_8 | UINT_8), _) => integer(8, sign == INT_8),
        (_, sign @ (INT_16 | UINT_16), _) => integer(16, sign == INT_16),
        (_, INTERVAL, _) => Scalar::Interval,
        (.., Physical::BOOLEAN) => Scalar::Boolean,
        (_, sign, Physical::INT32) => integer(32, sign != UINT_32),
        (_, sign, Physical::INT64) => integer(64, sign != UINT_64),
        // Not 9 digits: 64 bits of nanoseconds cannot hold the much-used years 1 and 9999.
        (.., Physical::INT96) => Scalar::Timestamp { digits: 6, utc: true },
        (.., Physical::FLOAT) => Scalar::Float,
        (.., Physical::DOUBLE) => Scalar::Double,
        (.., Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) => Scalar::Bytes,
    }
}

/// Values are decoded as they are stored, and [`Scalar`] says what they mean. Arrow's own
/// conversions would drop an interval's months, narrow an INT96, and fail a whole file for one
/// string that is not UTF-8.
fn stored_type(physical: Physical, length: i32) -> DataType {
    match physical {
        Physical::BOOLEAN => DataType::Boolean,
        Physical::INT32 => DataType::Int32,
        Physical::INT64 => DataType::Int64,
        Physical::INT96 => DataType::FixedSizeBinary(INT96_BYTES as i32),
        Physical::FLOAT => DataType::Float32,
        Physical::DOUBLE => DataType::Float64,
        // A view points into its page, so a value that a dictionary repeats is held only once.
        Physical::BYTE_ARRAY => DataType::BinaryView,
        Physical::FIXED_LEN_BYTE_ARRAY => DataType::FixedSizeBinary(length),
    }
}

fn is_repeated(field: &Type) -> bool {
    field.get_basic_info().repetition() == Repetition::REPEATED
}

/// Whether a list's repeated group of one field only wraps its item, by the rules for old files.
fn wraps(repeated: &Type, list: &Type) -> bool {
    !is_repeated(&repeated.get_fields()[0])
        && repeated.name() != "array"
        && repeated.name() != format!("{}_tuple", list.name())
}

//! Where in one file, or in its folders, each field of the app and of the filter comes from.

use crate::format::read::names::Names;
use crate::input::filter::{Form, kind_of};
use crate::input::given::{self, Types};
use crate::input::partition::{self, FolderFilter};
use crate::input::table::{Content, Table};
use crate::job::{
    ColumnKind, ColumnSpec, Condition, Fault, FolderField, InputFile, Prefer, ReadOptions, Result,
    Spelling, ValueKind,
};
use crate::types;
use std::collections::HashSet;

#[derive(Default)]
pub struct Binding<'a> {
    /// What the parser is to read, and unless the file is JSON, the index of each among its columns.
    pub parsed: Vec<ColumnSpec>,
    pub columns: Vec<usize>,
    /// One for each of the app's fields.
    pub outputs: Vec<Slot>,
    /// For CSV: further columns that the parser is to give as they are stored, after the `parsed`.
    pub as_stored: Vec<usize>,
    /// The conditions that the folders leave open.
    pub conditions: Vec<Tested<'a>>,
    /// Whether the folders show that no row meets one of them.
    pub is_ruled_out: bool,
    pub doubled: Vec<Doubled>,
    /// As in [`RowReader`](super::RowReader).
    pub presence: Vec<Result<usize, bool>>,
    pub other_columns: Vec<String>,
    pub is_csv: bool,
}

/// A condition, with a slot for each of its fields.
pub struct Tested<'a> {
    pub condition: &'a Condition,
    pub slots: Vec<Slot>,
    /// For a policy: the same fields as they are stored.
    pub stored: Vec<Slot>,
}

/// A field that is taken from a folder, but that the file may have too. The two must agree.
pub struct Doubled {
    pub folder: FolderField,
    /// The index of the file's among the parsed fields.
    pub parsed: usize,
    pub compare_as: ValueKind,
}

/// How to get one field's cell from a parsed row.
pub struct Slot {
    pub name: String,
    /// Its index among the parsed fields, if the file has it.
    pub parsed: Option<usize>,
    /// The `--type` that a parsed cell has yet to be given.
    pub convert: Option<ColumnKind>,
    pub spelling: Spelling,
    /// The cell of a row that has none, from a folder.
    pub constant: Option<Vec<u8>>,
    /// The form that the cell is wanted in.
    pub kind: ColumnKind,
    pub compare_as: ValueKind,
}

/// The fields that no folder gives, so that the file itself should have them.
pub fn wanted_in_file<'a>(
    file: &InputFile,
    fields: &'a [ColumnSpec],
    options: &'a ReadOptions,
) -> Vec<&'a str> {
    let folders = partition::of_file(file);
    let names = fields.iter().map(|field| field.name.as_str()).chain(options.filter_fields());
    names.filter(|name| partition::find(&folders, name).is_none()).collect()
}

/// Whether the folders of `file`, for the fields that it leaves to them, rule out all its rows.
pub fn folders_rule_out(table: &Table, file: &InputFile, options: &ReadOptions) -> bool {
    Binding::new(table, file, &[], Form::Read, options).is_ok_and(|binding| binding.is_ruled_out)
}

/// Where one field is.
struct Place {
    /// Its index among the columns of CSV or Parquet.
    column: Option<usize>,
    /// Whether its cells come from the file.
    is_parsed: bool,
    /// What gives it a value otherwise, or in a row of JSON that lacks it.
    folder: Option<FolderField>,
    /// The folder's value counts only if the file has no other.
    is_doubled: bool,
}

struct Binder<'a, 'b> {
    binding: Binding<'a>,
    table: &'b Table,
    names: Names<'b>,
    own_folders: &'b [FolderField],
    all_folders: Vec<FolderField>,
    types: Types,
    /// As in a CSV header.
    has_stored_points: bool,
    options: &'b ReadOptions,
}

impl<'a> Binding<'a> {
    pub fn new(
        table: &Table,
        file: &InputFile,
        fields: &[ColumnSpec],
        form: Form,
        options: &'a ReadOptions,
    ) -> Result<Self> {
        let mut binder = Binder {
            binding: Binding {
                is_csv: matches!(table.content, Content::Csv(..)),
                ..Binding::default()
            },
            table,
            names: table.names().read_with(options),
            own_folders: &file.folders,
            all_folders: partition::in_name(file),
            types: Types::of(options),
            has_stored_points: matches!(&table.content, Content::Csv(_, it) if it.has_stored_points),
            options,
        };
        for field in fields {
            let slot = binder.slot(&field.name, Some(field))?;
            binder.binding.outputs.push(slot);
        }
        for condition in &options.filter {
            binder.add_condition(condition)?;
        }
        binder.add_stored_slots()?;
        if form == Form::Stored {
            let outputs = std::mem::take(&mut binder.binding.outputs);
            let stored = outputs.iter().map(|slot| binder.stored_slot(slot));
            binder.binding.outputs = stored.collect::<Result<_>>()?;
        }
        binder.find_other_columns();
        Ok(binder.binding)
    }
}

impl<'a> Binder<'a, '_> {
    /// An exact name wins, and the file wins over a folder above the argument.
    fn place(&self, name: &str) -> Result<Place> {
        let find = partition::finder(self.options);
        let own = find(self.own_folders, name);
        own.map_or(Ok(()), |own| self.check_inner_folders(own))?;
        let folder = own.or(find(&self.all_folders, name)).cloned();
        let is_json = matches!(self.table.content, Content::Json(_));
        let may_lack = is_json || folder.is_some() || self.options.may_lack(name);
        let is_exact = own.is_some_and(|own| own.name == name);
        let column = match is_exact {
            true => self.names.exactly(name),
            false => self.table.find(&self.names, name, may_lack, self.options)?,
        };
        let in_file = is_json || column.is_some();
        let is_exact_in_file = is_json || self.names.exactly(name).is_some();
        let (is_parsed, is_doubled) = match own.filter(|_| in_file) {
            None => (in_file, false),
            Some(_) if is_exact_in_file && !is_exact => (true, false),
            // Only a Delta table's log states a kind, and its values always win.
            Some(own) if own.kind.is_some() => (false, false),
            Some(_) => (self.options.prefer == Some(Prefer::File), self.options.prefer.is_none()),
        };
        Ok(Place { column, is_parsed, folder, is_doubled })
    }

    /// Refuses a path such as `day=1/day=2/`, unless the outer folder, which gives `own`, is meant.
    fn check_inner_folders(&self, own: &FolderField) -> Result<()> {
        let inner = partition::exactly(&self.all_folders, &own.name);
        let is_settled = own.kind.is_some() || self.options.prefer == Some(Prefer::Folder);
        if is_settled || inner.is_none_or(|inner| inner.value == own.value) {
            return Ok(());
        }
        Err(Fault::input(format!(
            "two folders give the field `{:.100}` different values",
            own.name
        ))
        .help("to mean the outer, pass --prefer folder; to mean the inner, name it as the input"))
    }

    /// The kind that the file gives its `column`, or for JSON any field.
    fn kind_in_file(&self, column: Option<usize>) -> Option<ColumnKind> {
        let kind = column.map_or(ColumnKind::Json, |column| self.table.columns[column].kind);
        (!self.binding.is_csv).then_some(kind)
    }

    /// The kind that the file or the table's log gives a field, if any.
    fn stored_kind(&self, place: &Place) -> Option<ColumnKind> {
        if place.is_parsed { self.kind_in_file(place.column) } else { place.folder.as_ref()?.kind }
    }

    fn add_condition(&mut self, condition: &'a Condition) -> Result<()> {
        let slots = condition.fields.iter().map(|name| self.slot(name, None));
        let slots = slots.collect::<Result<_>>().map_err(|fault| {
            fault.help("the --where names that field; text there goes in single quotes")
        })?;
        let mut folders = Vec::new();
        for name in &condition.fields {
            let Place { folder, is_parsed, .. } = self.place(name)?;
            folders.push(folder.filter(|_| !is_parsed));
        }
        let answer =
            FolderFilter::new(self.options, false).answer_by(condition, |at| folders[at].as_ref());
        self.binding.is_ruled_out |= answer == Some(false);
        if answer != Some(true) {
            self.binding.conditions.push(Tested { condition, slots, stored: Vec::new() });
        }
        Ok(())
    }

    /// It comes last, since the fields that CSV gives as stored follow all the others.
    fn add_stored_slots(&mut self) -> Result<()> {
        let mut conditions = std::mem::take(&mut self.binding.conditions);
        for tested in conditions.iter_mut().filter(|it| it.condition.is_policy) {
            let stored = tested.slots.iter().map(|slot| self.stored_slot(slot));
            tested.stored = stored.collect::<Result<_>>()?;
        }
        self.binding.conditions = conditions;
        Ok(())
    }

    /// The field of `slot`, before `--type`, `--null` and trimming.
    fn stored_slot(&mut self, slot: &Slot) -> Result<Slot> {
        let place = self.place(&slot.name)?;
        let is_altered =
            matches!(&self.table.content, Content::Csv(_, it) if it.alters_cells(self.options));
        // JSON that is to be converted has lost its quotes.
        let is_unquoted =
            slot.parsed.is_some_and(|at| self.binding.parsed[at].kind != ColumnKind::Json);
        let stored = self.stored_kind(&place).filter(|&it| it != ColumnKind::Json || !is_unquoted);
        let kind = stored.unwrap_or(ColumnKind::Text);
        let parsed = match place.column.filter(|_| is_altered && place.is_parsed) {
            Some(column) => {
                self.binding.as_stored.push(column);
                Some(self.binding.parsed.len() + self.binding.as_stored.len() - 1)
            }
            None => slot.parsed,
        };
        let constant = place.constant(None, kind, None)?;
        let compare_as = stored.map_or(ValueKind::Untyped, kind_of);
        Ok(Slot {
            name: slot.name.clone(),
            parsed,
            convert: None,
            spelling: Spelling::default(),
            constant,
            kind,
            compare_as,
        })
    }

    /// Has the parser read the file's own values of a field that its folder gives.
    fn add_doubled(&mut self, name: &str, folder: FolderField, column: Option<usize>) {
        let stored = self.kind_in_file(column);
        let field = ColumnSpec::new(name, stored.unwrap_or(ColumnKind::Text));
        let compare_as = stored.or(self.types.get(name)).map_or(ValueKind::Text, kind_of);
        if !self.binding.doubled.iter().any(|it| it.folder == folder) {
            let parsed = self.parse(field, column, false);
            self.binding.doubled.push(Doubled { folder, parsed, compare_as });
        }
    }

    /// `field` is the app's; the filter takes a field in its own kind.
    fn slot(&mut self, name: &str, field: Option<&ColumnSpec>) -> Result<Slot> {
        let place = self.place(name)?;
        let (stored, Place { column, is_parsed, .. }) = (self.stored_kind(&place), &place);
        let given = self.types.get(name);
        let kind = field.map(|it| it.kind).or(given).or(stored).unwrap_or(ColumnKind::Text);
        let constant = place.constant(given, kind, Some(self.options))?;
        let convert = given.filter(|&given| Some(given) != stored);
        let parsed_as = match (convert, field) {
            (None, Some(field)) => field.clone(),
            (None, None) => ColumnSpec::new(name, kind),
            (Some(ColumnKind::Bytes), _) if kind == ColumnKind::Bytes => {
                ColumnSpec::new(name, kind)
            }
            (Some(given), _) => ColumnSpec {
                as_number: given.is_number(),
                ..ColumnSpec::new(name, ColumnKind::Text)
            },
        };
        let is_final = convert == Some(parsed_as.kind) && kind == parsed_as.kind;
        let has_folder = place.folder.is_some();
        // A number in JSON or Parquet has a point.
        let decimal = self.options.spelling.decimal.filter(|_| self.binding.is_csv);
        let parsed = is_parsed.then(|| self.parse(parsed_as, *column, field.is_none()));
        if let Some(folder) = place.folder.filter(|_| place.is_doubled) {
            self.add_doubled(name, folder, place.column);
        }
        self.binding.presence.push(parsed.filter(|_| !has_folder).ok_or(has_folder));
        Ok(Slot {
            name: name.into(),
            parsed,
            convert: convert.filter(|_| !is_final),
            spelling: Spelling { decimal, ..self.options.spelling },
            constant,
            kind,
            compare_as: given.or(stored).map_or(ValueKind::Untyped, kind_of),
        })
    }

    /// Has the parser read `field`, and gives its index.
    fn parse(&mut self, field: ColumnSpec, column: Option<usize>, may_share: bool) -> usize {
        let Binding { parsed, columns, .. } = &mut self.binding;
        let is_same = |&index: &usize| {
            // The app may get a float32 as a double, which has other digits.
            parsed[index].kind == field.kind
                && field.kind != ColumnKind::Float
                && (parsed[index].as_number == field.as_number || !self.has_stored_points)
                && column
                    .map_or(parsed[index].name == field.name, |column| columns[index] == column)
        };
        may_share.then(|| (0..parsed.len()).find(is_same)).flatten().unwrap_or_else(|| {
            parsed.push(field);
            columns.extend(column);
            parsed.len() - 1
        })
    }

    fn find_other_columns(&mut self) {
        let is_asked = |folder: &FolderField| {
            let folder = std::slice::from_ref(folder);
            self.binding.outputs.iter().any(|slot| partition::find(folder, &slot.name).is_some())
        };
        let replaced = self.own_folders.iter().filter_map(|it| self.names.exactly(&it.name));
        let covered: HashSet<_> = self.binding.columns.iter().copied().chain(replaced).collect();
        let columns = self.table.columns.iter().enumerate().filter(|it| !covered.contains(&it.0));
        let folders = self.own_folders.iter().filter(|it| !is_asked(it)).map(|it| &it.name);
        self.binding.other_columns = columns.map(|it| &it.1.name).chain(folders).cloned().collect();
    }
}

impl Place {
    /// The cell of a row that has none. Without `options`, it is as stored.
    fn constant(
        &self,
        given: Option<ColumnKind>,
        wanted: ColumnKind,
        options: Option<&ReadOptions>,
    ) -> Result<Option<Vec<u8>>> {
        let folder = self.folder.as_ref().filter(|_| !self.is_parsed || self.column.is_none());
        folder.map_or(Ok(None), |folder| constant(folder, given, wanted, options))
    }
}

/// A folder's value as a cell of the `wanted` kind. Where nothing else gives it a kind, that does.
fn constant(
    folder: &FolderField,
    given: Option<ColumnKind>,
    wanted: ColumnKind,
    options: Option<&ReadOptions>,
) -> Result<Option<Vec<u8>>> {
    let declared = if wanted == ColumnKind::Json { ColumnKind::Text } else { wanted };
    let kind = given.or(folder.kind).unwrap_or(declared);
    let value = match options {
        Some(options) => partition::value(folder, given, &options.nulls)?,
        None => folder.value.as_deref().map(str::as_bytes),
    };
    let spelling =
        options.filter(|_| folder.kind.is_none()).map(|it| it.spelling).unwrap_or_default();
    let Some(value) = value.filter(|value| !types::is_null(value, kind)) else { return Ok(None) };
    let mut cell = Vec::new();
    match given::convert_for(value, (kind, spelling), wanted, &mut cell) {
        Some(()) => Ok(Some(cell)),
        None => {
            Err(types::not_of_kind(&folder.name, value, kind)
                .help("its folder gives it that value"))
        }
    }
}

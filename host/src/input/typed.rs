//! Giving cells of text the types that the app reads them as: as typed batches for an app that calls
//! `next-batch`, and in their plain spelling for one that calls `next-rows`.
//!
//! This lies above `--where` and the policy, so only the rows that the app is to see are cast, and
//! only they can show that a guess was wrong.

use super::given::Types;
use super::locate::MapInput;
use super::table::Format;
use crate::format::columns;
use crate::job::{Batch, ColumnKind, ColumnSpec, ColumnType, Fault, Field, Found, Guess, Ids};
use crate::job::{Piece, Records, Result, Spelling, TypedRows};
use crate::types::{self, Cast, Caster, Stored};
use arrow_array::ArrayRef;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

/// The rows of a batch that do not fit, each with its first fault.
type Misfits = BTreeMap<usize, Fault>;

pub struct Typing<'a> {
    input: MapInput<'a>,
    types: Arc<[ColumnType]>,
    /// For the file being read: one for each field whose cells are not as the app wants them.
    casters: Vec<Option<Caster>>,
    /// What is left of the last batch: its bad rows, and then its other rows.
    waiting: VecDeque<Found>,
    pub notice: Option<&'static str>,
}

impl<'a> Typing<'a> {
    pub fn new(input: MapInput<'a>) -> Self {
        let types = input.source.fields().iter().map(ColumnSpec::column_type).collect();
        Typing { input, types, casters: Vec::new(), waiting: VecDeque::new(), notice: None }
    }

    /// Gives the fields that the parser of `piece` is to read.
    pub fn begin(&mut self, piece: &Piece) -> Result<Vec<ColumnSpec>> {
        let MapInput { files, source, options, .. } = self.input;
        let is_spelled = options.spelling != Spelling::default();
        let casts = source.takes_batches() || is_spelled || !options.guesses.types.is_empty();
        let stored = if casts { Format::stored(files, piece, options)? } else { None };
        let given = Types::of(options);
        let each = source.fields().iter().map(|field| {
            let of_text = stored.filter(|_| given.get(&field.name).is_none());
            match of_text.and_then(|stored| self.caster(field, stored)) {
                Some(caster) => {
                    let parsed = ColumnSpec::new(&field.name, caster.parsed_as());
                    (ColumnSpec { as_number: field.kind.is_number(), ..parsed }, Some(caster))
                }
                // In CSV, a nested value is the text of its JSON.
                None if of_text == Some(Stored::Text)
                    && source.takes_batches()
                    && field.column_type().is_nested() =>
                {
                    (ColumnSpec::new(&field.name, ColumnKind::Text), None)
                }
                None => (field.clone(), None),
            }
        });
        let (parsed, casters) = each.unzip();
        self.casters = casters;
        self.waiting.clear();
        Ok(parsed)
    }

    fn caster(&self, field: &ColumnSpec, stored: Stored) -> Option<Caster> {
        let MapInput { source, options, .. } = self.input;
        let guess = options.guesses.types.get(&field.name);
        let is_read_so = |guess: &&Guess| match source.takes_batches() {
            true => guess.column_type == field.column_type(),
            false if field.kind == ColumnKind::Text && guess.covers_text => true,
            false => guess.column_type == ColumnType::Kind(field.kind),
        };
        let spelling = guess.map_or(options.spelling, |guess| guess.spelling);
        let is_text = matches!(field.kind, ColumnKind::Text | ColumnKind::Bytes | ColumnKind::Json);
        match guess.filter(is_read_so) {
            // The app parses the text itself, so `1.459` is no integer with any decimal mark.
            Some(guess) if is_text && guess.column_type.kind() == ColumnKind::Integer => {
                Caster::guessed(&Guess { spelling: Spelling::default(), ..guess.clone() }, stored)
            }
            Some(guess) => Caster::guessed(guess, stored),
            None if is_text || !source.takes_batches() && spelling == Spelling::default() => None,
            None => Some(Caster::declared(field.column_type(), spelling, stored)),
        }
    }

    pub fn take_waiting(&mut self) -> Option<Found> {
        self.waiting.pop_front()
    }

    /// The first of what `found` becomes. Parquet's batches are mostly typed already.
    pub fn apply(&mut self, found: Found) -> Result<Found> {
        let Found::Batch(Batch { records: Records::Rows(cells), origin: Some(mut origin) }) = found
        else {
            return Ok(found);
        };
        let Ids::Listed(ids) = &mut origin.ids else { unreachable!("parsers list their ids") };
        let (source, mut bad) = (self.input.source, Misfits::new());
        let fields = cells.into_iter().zip(source.fields()).zip(&mut self.casters);
        let mut records = if source.takes_batches() {
            let columns =
                fields.map(|((cells, field), caster)| array(cells, field, caster, &mut bad));
            Records::Typed(TypedRows {
                rows: ids.len(),
                columns: columns.collect(),
                types: self.types.clone(),
            })
        } else {
            let each = fields.map(|((cells, field), caster)| plain(cells, field, caster, &mut bad));
            Records::Rows(each.collect())
        };
        self.notice =
            self.notice.or_else(|| self.casters.iter().flatten().find_map(Caster::notice));
        if let Some((&row, fault)) = bad.iter().find(|(_, fault)| fault.wrong_guess) {
            let mut fault = fault.clone();
            // The ids of a restricted data set are not places in its files.
            fault.record_id = self.input.options.policy.is_none().then(|| ids[row]);
            return Err(fault);
        }
        if !bad.is_empty() {
            let good: Vec<_> = (0..ids.len()).filter(|row| !bad.contains_key(row)).collect();
            self.waiting
                .extend(bad.into_iter().map(|(row, fault)| Found::Bad { id: ids[row], fault }));
            *ids = good.iter().map(|&row| ids[row]).collect();
            match &mut records {
                Records::Typed(typed) => *typed = typed.pick(&good),
                Records::Rows(fields) => fields.iter_mut().for_each(|it| *it = it.pick(&good)),
                _ => unreachable!("they are rows"),
            }
        }
        let has_rows = !ids.is_empty();
        self.waiting
            .extend(has_rows.then_some(Found::Batch(Batch { records, origin: Some(origin) })));
        Ok(self.take_waiting().expect("a batch has a row"))
    }
}

fn plain(
    cells: Field,
    field: &ColumnSpec,
    caster: &mut Option<Caster>,
    bad: &mut Misfits,
) -> Field {
    let Some(caster) = caster else { return cells };
    let cast = caster.plain(cells.view());
    let respelled = noted(cast, &cells, field, caster, bad);
    // An app that asks for a cell of CSV as text gets it as it is stored.
    let is_only_checked = field.kind == ColumnKind::Text && caster.parsed_as() == ColumnKind::Text;
    respelled.filter(|_| !is_only_checked).unwrap_or(cells)
}

/// A cell that is not of the field's type becomes a null, and its row is added to `bad`.
fn array(
    cells: Field,
    field: &ColumnSpec,
    caster: &mut Option<Caster>,
    bad: &mut Misfits,
) -> ArrayRef {
    let of = &field.column_type();
    if caster.is_none()
        && !matches!(of.kind(), ColumnKind::Text | ColumnKind::Bytes | ColumnKind::Json)
    {
        *caster = Some(Caster::declared(of.clone(), Spelling::default(), Stored::Text));
    }
    if let Some(caster) = caster
        && let Some(cast) = caster.array(cells.view())
    {
        return noted(cast, &cells, field, caster, bad);
    }
    columns::parse(plain(cells, field, caster, bad), of).unwrap_or_else(|cells| {
        let mut fitting = Field::default();
        for row in 0..cells.values.len() {
            let cell = cells.view().get(row);
            let misfit = cell.filter(|cell| !columns::can_parse(cell, of));
            if let Some(cell) = misfit {
                bad.entry(row).or_insert_with(|| types::not_of_kind(&field.name, cell, field.kind));
            }
            fitting.push(cell.filter(|_| misfit.is_none()));
        }
        columns::parse(fitting, of).unwrap_or_else(|_| unreachable!("each cell was checked"))
    })
}

/// Adds the misfits of `cast` to `bad`. One wrong guess is enough.
fn noted<T>(
    cast: Cast<T>,
    cells: &Field,
    field: &ColumnSpec,
    caster: &Caster,
    bad: &mut Misfits,
) -> T {
    for row in cast.misfits {
        let fault = caster.fault(&field.name, cells.values.view().get(row));
        if fault.wrong_guess {
            bad.insert(row, fault);
            break;
        }
        bad.entry(row).or_insert(fault);
    }
    cast.values
}

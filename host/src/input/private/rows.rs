//! A piece's rows, as the app may see them. The data set's `where` has been applied below.

use super::conceal::{conceal, log_for_owner};
use super::prune::Pruner;
use super::screen::{Screen, View, resolve};
use crate::format::write::cell;
use crate::input::filter::{Known, evaluate};
use crate::input::locate::{MapInput, add_file_and_line};
use crate::input::rows::RowReader;
use crate::input::table::Format;
use crate::job::{
    Batch, ColumnKind, ColumnSpec, Fault, Field, Found, Ids, Masker, Piece, Policy, Records,
    Result, ValueKind,
};
use crate::types::Stored;

/// A piece numbers its rows from its start times this, which leaves room for all that it can hold.
const IDS_PER_BYTE: u64 = 1 << 22;

const WITHHELD: &str =
    "has malformed rows, which are withheld since no cell of theirs holds the value of `where`";

const NO_DATE: &str = "has values that are no dates, which the mask `year` shows as null";

pub struct ShownRows<'a> {
    rows: RowReader<'a>,
    input: MapInput<'a>,
    piece: &'a Piece,
    policy: &'a Policy,
    /// One for each of the app's fields, and then for each that a condition tests after its mask.
    views: Vec<(View<'a>, ColumnKind)>,
    /// Whether masked fields are read as JSON. The cells of CSV are read as they are.
    masks_json: bool,
    pruner: Pruner,
    /// For each of the app's fields, whether a row that was shown had a value there.
    seen: Vec<bool>,
    /// Rows are numbered as they are shown: their offsets would tell the length of what is not.
    next_id: u64,
    has_logged: bool,
}

impl<'a> ShownRows<'a> {
    /// `None` if the file is empty. An error of this, or of `next`, is yet to be concealed.
    pub fn open(
        input: MapInput<'a>,
        piece: &'a Piece,
        fields: &[ColumnSpec],
        policy: &'a Policy,
    ) -> Result<Option<Self>> {
        if input.split.guesses {
            return Err(Fault::engine("a guess may take the inside of a hidden cell for rows"));
        }
        // A hidden field is not even parsed. It is null in JSON, as one that no row has would be.
        let masks_json = policy.masks.is_empty()
            || Format::stored(input.files, piece, input.options)? != Some(Stored::Text);
        let to_read = |field: &ColumnSpec| match resolve(policy, &field.name) {
            (_, View::Hidden) => (ColumnSpec::new("", field.kind), View::Hidden),
            (name, View::Whole) => (ColumnSpec { name: name.into(), ..field.clone() }, View::Whole),
            // The kind that the app asks for must not decide whether a stored value can be read.
            (name, masked @ View::Masked(_)) => (
                ColumnSpec::new(
                    name,
                    if masks_json { ColumnKind::Json } else { ColumnKind::Bytes },
                ),
                masked,
            ),
            (name, part) => (ColumnSpec::new(name, field.kind), part),
        };
        let tested = policy.after_masks.iter().flat_map(|condition| &condition.fields);
        let tested: Vec<_> = tested.map(|name| ColumnSpec::new(name, ColumnKind::Json)).collect();
        let all = fields.iter().chain(&tested);
        let (read, views): (Vec<_>, Vec<_>) = all.clone().map(to_read).unzip();
        let views = views.into_iter().zip(all.map(|field| field.kind)).collect();
        let Some(rows) = RowReader::open(input, piece, &read)? else { return Ok(None) };
        let seen = vec![!policy.is_json; fields.len()];
        let next_id = piece.start.saturating_mul(IDS_PER_BYTE);
        Ok(Some(ShownRows {
            rows,
            input,
            piece,
            policy,
            views,
            masks_json,
            pruner: Pruner::default(),
            seen,
            next_id,
            has_logged: false,
        }))
    }

    pub fn next(&mut self) -> Result<Option<Found>> {
        Ok(Some(match self.rows.next()? {
            None => return Ok(None),
            Some(Found::Batch(batch)) => self.show(batch)?,
            Some(Found::Bad { id, fault }) => {
                // Finding a row's line takes a pass over the file, so only the first is logged.
                if !std::mem::replace(&mut self.has_logged, true) {
                    log_row(self.input, self.piece, id, &fault);
                }
                Found::Bad { id: self.number(1).start, fault: conceal(self.policy, fault, "row") }
            }
            Some(Found::Nothing) => Found::Nothing,
        }))
    }

    fn show(&mut self, mut batch: Batch) -> Result<Found> {
        let mut count = batch.count();
        // Typed rows come only if every field is shown whole.
        if let Records::Rows(fields) = &mut batch.records {
            for (field, (view, kind)) in fields.iter_mut().zip(&self.views) {
                match view {
                    View::Whole => {}
                    View::Part(screen) => *field = pruned(field, screen, &mut self.pruner),
                    View::Masked(masker) => {
                        *field = masked(field, masker, self.masks_json, *kind, &mut self.pruner)
                    }
                    View::Hidden => {
                        *field = Field::default();
                        (0..count).for_each(|_| field.push(None));
                    }
                }
            }
            let tested = fields.split_off(self.seen.len());
            self.seen
                .iter_mut()
                .zip(&*fields)
                .for_each(|(seen, it)| *seen |= it.nulls.len() < count);
            if !tested.is_empty() {
                let places = self.matching(&tested, count)?;
                fields.iter_mut().for_each(|field| *field = field.pick(&places));
                count = places.len();
            }
        } else {
            self.seen.fill(true);
        }
        let origin = batch.origin.as_mut().expect("a reader of rows says where they are from");
        origin.ids = Ids::Listed(self.number(count).collect());
        Ok(if count == 0 { Found::Nothing } else { Found::Batch(batch) })
    }

    /// The rows that meet the job's conditions on masked fields. `tested` has those of each in turn.
    fn matching(&self, mut tested: &[Field], count: usize) -> Result<Vec<usize>> {
        let mut places: Vec<_> = (0..count).collect();
        for condition in &self.policy.after_masks {
            let own = tested.split_off(..condition.fields.len()).expect("they were read");
            let mut is_decided = true;
            places.retain(|&row| {
                let known = |field: usize, _| match own[field].view().get(row) {
                    Some(cell) => Known::cell(cell.into(), ValueKind::Json),
                    None => Known::Null,
                };
                let answers = evaluate(condition, &known);
                is_decided &= answers.is_true() || !answers.may_be_true;
                answers.is_true()
            });
            if !is_decided {
                return Err(Fault::usage(
                    "the --where compares a masked field with a value of another kind",
                ));
            }
        }
        Ok(places)
    }

    fn number(&mut self, count: usize) -> std::ops::Range<u64> {
        let first = self.next_id;
        self.next_id += count as u64;
        first..self.next_id
    }

    /// Marks the app's fields that some row so far has had.
    pub fn mark_seen(&self, seen: &mut [bool]) {
        seen.iter_mut().zip(&self.seen).for_each(|(seen, own)| *seen |= own);
    }

    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = file_doubts(&self.rows, self.input, self.piece, self.policy);
        if self.pruner.has_met_no_date {
            log_for_owner(&Fault::input(format!("a file {NO_DATE}")), Some(&self.piece.file));
            warnings.push(self.policy.file_warning(NO_DATE));
        }
        warnings
    }

    /// Whether the file lists a field that is shown, beside those that were asked for.
    pub fn has_more(&self) -> bool {
        let screen = Screen::of(self.policy);
        self.rows.other_columns.iter().any(|name| !matches!(screen.view(name), View::Hidden))
    }

    pub fn bytes_read(&self) -> u64 {
        self.rows.bytes_read(self.piece)
    }

    pub fn parquet_bytes_used(&self) -> Option<u64> {
        self.rows.parquet_bytes_used()
    }
}

/// What the operator should know of a file that has been read: that rows were withheld, or why it
/// may have been misread. The log has the details.
pub fn file_doubts(
    rows: &RowReader,
    input: MapInput,
    piece: &Piece,
    policy: &Policy,
) -> Vec<String> {
    let withheld = rows.withheld.as_ref().map(|(id, fault)| {
        log_row(input, piece, *id, fault);
        WITHHELD
    });
    let doubt = rows.doubt().map(|(line, doubt)| {
        let mut fault = Fault::input(format!("it {doubt}")).in_file(&piece.file.name);
        fault.line = line;
        log_for_owner(&fault, Some(&piece.file));
        if line.is_some() { format!("has a row that {doubt}") } else { doubt.into() }
    });
    withheld.into_iter().chain(doubt.as_deref()).map(|does| policy.file_warning(does)).collect()
}

fn log_row(input: MapInput, piece: &Piece, id: u64, fault: &Fault) {
    if tracing::enabled!(tracing::Level::WARN) {
        let mut fault = fault.clone();
        fault.record_id = Some(id);
        log_for_owner(
            &add_file_and_line(fault, input.files, piece, input.options),
            Some(&piece.file),
        );
    }
}

fn pruned(field: &Field, screen: &Screen, pruner: &mut Pruner) -> Field {
    let (mut shown, cells) = (Field::default(), field.view());
    for row in 0..cells.values.len() {
        pruner.out.clear();
        let kept = cells.get(row).and_then(|cell| pruner.cell(cell, screen));
        shown.push(kept.map(|()| &pruner.out[..]));
    }
    shown
}

/// With its cells in the form of the `wanted` kind.
fn masked(
    field: &Field,
    masker: &Masker,
    is_json: bool,
    wanted: ColumnKind,
    pruner: &mut Pruner,
) -> Field {
    let (mut shown, cells) = (Field::default(), field.view());
    for row in 0..cells.values.len() {
        pruner.out.clear();
        let kept = cells.get(row).and_then(|cell| match is_json {
            true => pruner.masked_json(cell, masker, 0),
            false => pruner.masked_text(cell, masker),
        });
        match kept.map(|()| &pruner.out[..]) {
            json if wanted == ColumnKind::Json => shown.push(json),
            json => shown.push(json.map(cell::unquote).as_deref()),
        }
    }
    shown
}

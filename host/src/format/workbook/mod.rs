//! Excel workbooks, through the `calamine` crate.
//!
//! One sheet becomes CSV with a row for each of its rows, so all rules for headers, totals and types
//! hold for it too. `package` checks what the crate would allocate, and `sheet` spells the cells.

mod package;
mod sheet;

use crate::job::limits::{EMPTY_SHEETS, LISTED_FIELDS, WORKBOOK_BYTES};
use crate::job::{During, Fault, Files, InputFile, Meter, ReadOptions, Result, quoted};
use bytesize::ByteSize;
use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use sheet::Sheet;
use std::io::{Cursor, Read, Write};
use std::panic::{self, AssertUnwindSafe};

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

/// The memory that is left.
#[derive(Clone, Copy)]
struct Room(u64);

impl Room {
    fn less(self, bytes: u64) -> Result<Room> {
        self.0.checked_sub(bytes).map(Room).ok_or_else(|| {
            Fault::input("the workbook does not fit in the job's memory")
                .help("raise --memory, or save its sheet as CSV")
        })
    }
}

/// Writes the sheet that `options` name, or else the only one with data. Says whether the point
/// of a stored number could be taken for a separator of thousands.
pub fn to_csv(
    files: &dyn Files,
    file: &InputFile,
    options: &ReadOptions,
    memory: u64,
    meter: &Meter,
    out: &mut dyn Write,
) -> Result<bool> {
    if file.size > WORKBOOK_BYTES {
        return Err(too_large(format!("is larger than {}", ByteSize(WORKBOOK_BYTES))));
    }
    let room = Room(memory).less(file.size)?;
    let mut bytes = Vec::with_capacity(file.size as usize);
    files.read(file, 0..file.size)?.read_to_end(&mut bytes).during(|| "read the workbook")?;
    let read = || {
        let room = package::check(&bytes, room, meter)?;
        let mut workbook = Xlsx::new(Cursor::new(&bytes[..])).map_err(damaged)?;
        let name = choose(&mut workbook, options.sheet.as_deref(), meter)?;
        name.map(|name| Sheet::read(&mut workbook, &name, options, room, meter)).transpose()
    };
    let sheet = panic::catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(damaged("its parts cannot be decoded")))?;
    let Some(sheet) = sheet else { return Ok(false) };
    sheet.write(out).during(|| "write a sheet to the work folder")?;
    Ok(sheet.has_unsure_point)
}

/// The name of the sheet to read, unless none has data. A hidden sheet is read only by name.
fn choose(workbook: &mut Workbook, wanted: Option<&str>, meter: &Meter) -> Result<Option<String>> {
    let sheets = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let sheets: Vec<_> = sheets.cloned().collect();
    let listing = |what: &str| {
        let names: Vec<_> = sheets.iter().take(LISTED_FIELDS).map(|it| quoted(&it.name)).collect();
        Fault::input(what)
            .detail(format!("its sheets are {}", names.join(", ")))
            .help("name one with --sheet")
    };
    if sheets.is_empty() {
        return Err(damaged("it has no worksheet"));
    }
    if let Some(wanted) = wanted {
        let loose = |name: &str| name.trim().to_lowercase();
        let exact = sheets.iter().find(|it| it.name == wanted);
        return match exact.or_else(|| sheets.iter().find(|it| loose(&it.name) == loose(wanted))) {
            Some(sheet) => Ok(Some(sheet.name.clone())),
            None => Err(listing(&format!("the workbook has no sheet {}", quoted(wanted)))),
        };
    }
    let (shown, hidden): (Vec<_>, Vec<_>) =
        sheets.iter().partition(|it| it.visible == SheetVisible::Visible);
    let (mut found, mut empty) = (None, 0);
    for sheet in shown {
        meter.beat()?;
        if !has_data(workbook, &sheet.name)? {
            empty += 1;
        } else if found.replace(sheet.name.clone()).is_some() {
            return Err(listing("several sheets of the workbook have data"));
        }
        if empty > EMPTY_SHEETS {
            return Err(listing(&format!("the workbook has over {EMPTY_SHEETS} empty sheets")));
        }
    }
    match found.is_none() && !hidden.is_empty() {
        true => Err(listing("no sheet of the workbook has data, unless it is hidden")),
        false => Ok(found),
    }
}

fn has_data(workbook: &mut Workbook, name: &str) -> Result<bool> {
    let mut cells = workbook.worksheet_cells_reader(name).map_err(damaged)?;
    while let Some(cell) = cells.next_cell_with_formula_metadata().map_err(damaged)? {
        if cell.value != DataRef::Empty || cell.formula.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}

fn damaged(cause: impl ToString) -> Fault {
    Fault::input("the workbook is truncated or corrupt")
        .detail(format!("{:.200}", cause.to_string()))
}

/// `what` follows "the workbook".
fn too_large(what: String) -> Fault {
    Fault::input(format!("the workbook {what}, which is the limit")).help("save its sheet as CSV")
}

//! The fuzz target for what an app says about itself.

use super::bindings::mr::app::description as wit;
use super::declared_types::DeclaredTypes;
use super::plan;
use crate::job::{ColumnType, Loop, Shape, Source, limits};
use arbitrary::{Result, Unstructured};

pub fn plans(bytes: &[u8]) {
    // `declare-type` takes a type as text.
    if let Some(parsed) = str::from_utf8(bytes).ok().and_then(|it| it.parse::<ColumnType>().ok()) {
        assert_eq!(parsed.to_string().parse().ok(), Some(parsed));
    }
    let from = &mut Unstructured::new(bytes);
    let (Ok(steps), Ok(loops)) = (list(from, step), list(from, step_loop)) else { return };
    let Ok(plan) = plan::plan(steps) else { return };
    let Ok(plan) = DeclaredTypes::default().apply(plan, None, false) else { return };
    let plan = plan::with_loops(plan.clone(), loops).unwrap_or(plan);
    for it in &plan.loops {
        assert!(it.state < it.steps[0] && it.has(it.next) && it.rounds > 0);
        assert!(it.steps.iter().all(|&step| plan.loop_of(step) == Some(it)));
        assert!((it.last() as usize) < plan.steps.len() - 1);
    }
    assert!((1..=limits::STEPS).contains(&plan.steps.len()));
    // The coordinator and the tasks rely on each of these.
    for (index, step) in (0..).zip(&plan.steps) {
        assert!(!step.sources.is_empty() && step.name.len() <= limits::NAME_BYTES);
        for earlier in step.sides.iter().chain(step.sources.iter().filter_map(step_of)) {
            assert!(*earlier < index && matches!(plan.step(*earlier).output, Shape::Pairs { .. }));
        }
        for source in &step.sources {
            assert!(!matches!(source, Source::Rows { fields, .. } if fields.is_empty()));
        }
        if let Some(shuffle) = step.shuffle {
            assert!((1..=limits::REDUCERS).contains(&shuffle.reducers.unwrap_or(1)));
            assert!(shuffle.reduces || matches!(step.output, Shape::Pairs { .. }));
        }
    }
    let frame = rmp_serde::to_vec_named(&plan).unwrap();
    assert_eq!(crate::net::decode(&frame).ok(), Some(plan));
}

fn step_of(source: &Source) -> Option<&u32> {
    if let Source::Step(step) = source { Some(step) } else { None }
}

/// Mostly short, but now and then past the limits on steps and sources.
fn list<T>(from: &mut Unstructured, item: fn(&mut Unstructured) -> Result<T>) -> Result<Vec<T>> {
    let len = match from.arbitrary::<u8>()? {
        0 => 1,
        255 => from.int_in_range(0..=300)?,
        len => 1 + usize::from(len % 3),
    };
    (0..len).map(|_| item(from)).collect()
}

fn name(from: &mut Unstructured) -> Result<String> {
    Ok(match from.arbitrary::<u8>()? {
        254 => from.arbitrary()?,
        255 => "é".repeat(from.int_in_range(500..=520)?),
        number => number.to_string(),
    })
}

fn number(from: &mut Unstructured) -> Result<u32> {
    Ok(if from.ratio(15, 16)? { from.int_in_range(0..=3)? } else { from.arbitrary()? })
}

fn step(from: &mut Unstructured) -> Result<wit::Step> {
    let (total_order, sort_values, reduces, shuffles, has_sides, has_rows, is_exact) =
        from.arbitrary()?;
    let reducers = bool::then_some(is_exact, number(from)?);
    Ok(wit::Step {
        name: name(from)?,
        sources: list(from, source)?,
        shuffle: bool::then_some(
            shuffles,
            wit::Shuffle { total_order, sort_values, reduces, reducers },
        ),
        sides: if has_sides { list(from, number)? } else { Vec::new() },
        output: match has_rows {
            true => wit::Output::Rows(list(from, column)?),
            false => wit::Output::Pairs((kind(from)?, kind(from)?)),
        },
    })
}

fn step_loop(from: &mut Unstructured) -> Result<Loop> {
    let (state, next, rounds) = (number(from)?, number(from)?, number(from)?);
    let pending = bool::then_some(from.arbitrary()?, number(from)?);
    Ok(Loop { steps: list(from, number)?, state, next, pending, rounds })
}

fn source(from: &mut Unstructured) -> Result<wit::Source> {
    Ok(match from.choose_index(4)? {
        0 => wit::Source::Lines(name(from)?),
        1 => wit::Source::Files(name(from)?),
        2 => wit::Source::Rows(wit::Table { input: name(from)?, fields: list(from, column)? }),
        _ => wit::Source::Step(number(from)?),
    })
}

fn column(from: &mut Unstructured) -> Result<wit::ColumnSpec> {
    Ok(wit::ColumnSpec { name: name(from)?, kind: kind(from)? })
}

fn kind(from: &mut Unstructured) -> Result<wit::ColumnKind> {
    use wit::ColumnKind::*;
    let (decimal, timestamp) = (Decimal(from.arbitrary()?), Timestamp(from.arbitrary()?));
    let all = [Text, Bytes, Boolean, Integer, Unsigned, Float, decimal, Date, timestamp, Json];
    from.choose(&all).copied()
}

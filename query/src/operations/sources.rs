//! Which line or clause each node of a physical plan came from.
//!
//! DataFusion's nodes carry no place, and its optimiser moves, splits and merges them. So each node
//! of the first logical plan is noted with the names and constants in it, and a physical node goes
//! with the noted one of its kind that shares the most of those. Only the report depends on this.

use crate::input::Plan;
use crate::limits::{NODE_WORDS, NOTED_NODES};
use crate::planner::Table;
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::logical_expr::{Expr, LogicalPlan};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{Column, Literal};
use datafusion::physical_expr::projection::ProjectionExpr;
use datafusion::physical_plan::projection::ProjectionExec;
use serde::{Deserialize, Serialize};
use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

/// A line of a script, or a clause of a query.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Source {
    /// Empty for a query's own.
    pub file: String,
    pub line: u32,
    pub code: String,
    /// It has a Python function that the runtime works out by itself.
    pub is_translated: bool,
    /// Why one of the Python functions that its query calls cannot be compiled.
    pub refusal: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Read,
    Filter,
    Compute,
    Join,
    Aggregate,
    Window,
    Sort,
    Limit,
    Unnest,
    Recursion,
}

impl Kind {
    pub fn of(node: &Plan) -> Option<Kind> {
        const NAMES: [(&str, Kind); 9] = [
            ("Filter", Kind::Filter),
            ("Projection", Kind::Compute),
            ("Join", Kind::Join),
            ("Window", Kind::Window),
            ("Aggregate", Kind::Aggregate),
            ("SortExec", Kind::Sort),
            ("Limit", Kind::Limit),
            ("Unnest", Kind::Unnest),
            ("Recursive", Kind::Recursion),
        ];
        NAMES.iter().find(|it| node.name().contains(it.0)).map(|it| it.1)
    }

    fn of_logical(node: &LogicalPlan) -> Option<Kind> {
        Some(match node {
            LogicalPlan::TableScan(_) => Kind::Read,
            LogicalPlan::Filter(_) | LogicalPlan::Extension(_) => Kind::Filter,
            LogicalPlan::Projection(_) => Kind::Compute,
            LogicalPlan::Join(_) => Kind::Join,
            LogicalPlan::Aggregate(_) | LogicalPlan::Distinct(_) => Kind::Aggregate,
            LogicalPlan::Window(_) => Kind::Window,
            LogicalPlan::Sort(_) => Kind::Sort,
            LogicalPlan::Limit(_) => Kind::Limit,
            LogicalPlan::Unnest(_) => Kind::Unnest,
            LogicalPlan::RecursiveQuery(_) => Kind::Recursion,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        match self {
            Kind::Read => "read",
            Kind::Filter => "filter",
            Kind::Compute => "compute",
            Kind::Join => "join",
            Kind::Aggregate => "aggregate",
            Kind::Window => "window",
            Kind::Sort => "sort",
            Kind::Limit => "limit",
            Kind::Unnest => "unnest",
            Kind::Recursion => "recursion",
        }
    }

    /// Whether the optimiser may make a node of this kind from one of the kind `noted`.
    fn may_come_from(self, noted: Kind) -> bool {
        use Kind::*;
        self == noted
            || matches!((self, noted), (Filter, Join) | (Join, Filter) | (Sort, Window))
            || (self == Compute && noted != Read)
    }
}

/// The hashes of names and constants.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Words(BTreeSet<u64>);

impl Words {
    fn add(&mut self, word: &str) {
        if self.0.len() < NODE_WORDS {
            self.0.insert(hash(word));
        }
    }

    fn of<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> Words {
        let mut words = Words::default();
        names.into_iter().for_each(|name| words.add(name.as_ref()));
        words
    }

    fn of_fields(schema: &datafusion::arrow::datatypes::Schema) -> Words {
        Words::of(schema.fields().iter().map(|it| it.name()))
    }

    fn add_physical(&mut self, root: &PhysicalExprRef) -> Result<TreeNodeRecursion> {
        root.apply(|expr| {
            if let Some(column) = expr.downcast_ref::<Column>() {
                self.add(column.name());
            } else if let Some(literal) = expr.downcast_ref::<Literal>() {
                self.add(&literal.value().to_string());
            }
            Ok(TreeNodeRecursion::Continue)
        })
    }
}

fn hash(word: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    word.hash(&mut hasher);
    hasher.finish()
}

#[derive(Serialize, Deserialize)]
struct Noted {
    kind: Kind,
    words: Words,
    /// For a join: the columns of its right side.
    right: Words,
    source: Source,
    /// How many joins have gone with it.
    #[serde(skip)]
    joins: Cell<u32>,
}

/// A physical node, as far as it shows where it came from.
pub struct Sought {
    kind: Kind,
    words: Words,
    /// For a join: the columns of each side.
    sides: Vec<Words>,
}

impl Sought {
    pub fn named<S: AsRef<str>>(kind: Kind, names: impl IntoIterator<Item = S>) -> Sought {
        Sought { kind, words: Words::of(names), sides: Vec::new() }
    }

    pub fn of_exprs<'a>(
        kind: Kind,
        exprs: impl Iterator<Item = &'a PhysicalExprRef>,
    ) -> Result<Sought> {
        let mut words = Words::default();
        for expr in exprs {
            words.add_physical(expr)?;
        }
        Ok(Sought { kind, words, sides: Vec::new() })
    }

    pub fn of_node(kind: Kind, node: &Plan) -> Result<Sought> {
        if let Some(projection) = node.downcast_ref::<ProjectionExec>() {
            let mut sought = Sought::of_exprs(kind, computed(projection).map(|it| &it.expr))?;
            computed(projection).for_each(|it| sought.words.add(&it.alias));
            return Ok(sought);
        }
        let mut sought = Sought::named(kind, [""; 0]);
        node.apply_expressions(&mut |root| sought.words.add_physical(root))?;
        let inputs =
            Vec::from_iter(node.children().iter().map(|it| Words::of_fields(&it.schema())));
        if kind == Kind::Join {
            sought.sides = inputs;
        } else if let [input] = &inputs[..] {
            // A partial aggregate names its columns as in `total[sum]`.
            let schema = node.schema();
            let names = schema.fields().iter().filter_map(|it| it.name().split('[').next());
            let is_new = |name: &&str| kind == Kind::Aggregate || !input.0.contains(&hash(name));
            names.filter(is_new).for_each(|name| sought.words.add(name));
        }
        Ok(sought)
    }
}

/// The columns of a projection that are not copies.
pub fn computed(projection: &ProjectionExec) -> impl Iterator<Item = &ProjectionExpr> {
    projection.expr().iter().filter(|it| it.expr.downcast_ref::<Column>().is_none())
}

/// A copy of a node has the same schema and inputs, at the same addresses.
type Identity = (Discriminant<LogicalPlan>, usize, Option<usize>);

fn identity(plan: &LogicalPlan) -> Identity {
    let input = plan.inputs().first().map(|input| std::ptr::from_ref(*input).addr());
    (discriminant(plan), Arc::as_ptr(plan.schema()).addr(), input)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Sources {
    noted: Vec<Noted>,
    /// The line of the `mr.sql` whose query is being noted.
    #[serde(skip)]
    pub script: Option<Source>,
    /// Each node is kept, so that no other takes its addresses.
    #[serde(skip)]
    seen: HashMap<Identity, LogicalPlan>,
    /// What each computed column is made of, which the optimiser may put in its place.
    #[serde(skip)]
    definitions: HashMap<u64, Words>,
}

impl Sources {
    /// Gives `source` to each node of `plan` that has none yet.
    pub fn note(&mut self, plan: &LogicalPlan, source: &Source) -> Result<()> {
        if self.noted.len() >= NOTED_NODES {
            return Ok(());
        }
        if self.seen.insert(identity(plan), plan.clone()).is_some() {
            return Ok(());
        }
        plan.inputs().into_iter().try_for_each(|input| self.note(input, source))?;
        let Some(kind) = Kind::of_logical(plan) else { return Ok(()) };
        let words = self.words(plan)?;
        if kind == Kind::Compute && words.0.is_empty() {
            return Ok(());
        }
        let right = match plan {
            LogicalPlan::Join(join) => Words::of_fields(join.right.schema().as_arrow()),
            _ => Words::default(),
        };
        self.add(kind, words, right, source);
        Ok(())
    }

    /// Gives `source` to one of the conditions of a filter.
    pub fn note_condition(&mut self, condition: &Expr, source: &Source) -> Result<()> {
        if self.noted.len() < NOTED_NODES {
            let mut words = Words::default();
            self.add_logical(condition, &mut words)?;
            self.add(Kind::Filter, words, Words::default(), source);
        }
        Ok(())
    }

    /// Leaves out a filter whose conditions have each been noted.
    pub fn pass_over(&mut self, plan: &LogicalPlan) {
        self.seen.insert(identity(plan), plan.clone());
    }

    fn add(&mut self, kind: Kind, words: Words, right: Words, source: &Source) {
        let Source { file, line, .. } = self.script.as_ref().unwrap_or(source);
        let (file, code) = (super::clipped(file), super::clipped(&source.code));
        let refusal = self.script.as_ref().and_then(|it| it.refusal.clone());
        let source = Source { file, line: *line, code, refusal, ..*source };
        self.noted.push(Noted { kind, words, right, source, joins: Cell::new(0) });
    }

    /// Lets go of the plan, so that the optimiser need not copy it.
    pub fn finished(self) -> Sources {
        Sources { noted: self.noted, ..Sources::default() }
    }

    fn words(&mut self, plan: &LogicalPlan) -> Result<Words> {
        let mut words = Words::default();
        match plan {
            LogicalPlan::TableScan(scan) => {
                let provider = source_as_provider(&scan.source).ok();
                let table = provider.as_ref().and_then(|it| it.downcast_ref::<Table>());
                words = Words::of(table.map(Table::label));
            }
            LogicalPlan::Projection(projection) => {
                for (expr, field) in projection.expr.iter().zip(projection.schema.fields()) {
                    let inner = if let Expr::Alias(alias) = expr { &alias.expr } else { expr };
                    let mut own = Words::default();
                    self.add_logical(inner, &mut own)?;
                    if inner.try_as_col().is_none() {
                        words.add(field.name());
                        self.add_logical(inner, &mut words)?;
                    }
                    self.definitions.insert(hash(field.name()), own);
                }
            }
            LogicalPlan::Distinct(_) => words = Words::of_fields(plan.schema().as_arrow()),
            _ => drop(plan.apply_expressions(|root| self.add_logical(root, &mut words))?),
        }
        Ok(words)
    }

    fn add_logical(&self, root: &Expr, words: &mut Words) -> Result<TreeNodeRecursion> {
        root.apply(|expr| {
            match expr {
                Expr::Alias(alias) => words.add(&alias.name),
                Expr::Literal(value, _) if words.0.len() < NODE_WORDS => {
                    words.add(&value.to_string())
                }
                Expr::Column(column) | Expr::OuterReferenceColumn(_, column) => {
                    words.add(&column.name);
                    let parts = self.definitions.get(&hash(&column.name)).into_iter();
                    let room = NODE_WORDS.saturating_sub(words.0.len());
                    words.0.extend(parts.flat_map(|it| &it.0).take(room));
                }
                _ => {}
            }
            Ok(TreeNodeRecursion::Continue)
        })
    }

    pub fn find(&self, sought: &Sought) -> Option<&Source> {
        let candidates = self.noted.iter().filter(|it| sought.kind.may_come_from(it.kind));
        let ranked = candidates.filter_map(|it| {
            let shared = sought.words.0.intersection(&it.words.0).count();
            let is_alike = it.kind == sought.kind;
            // Two joins may have keys of the same names.
            let has_side = sought.sides.iter().any(|side| side.0.is_subset(&it.right.0));
            let rank =
                (usize::MAX - shared, !is_alike, !has_side, it.joins.get(), it.words.0.len());
            let needs_no_words = is_alike && !matches!(it.kind, Kind::Read | Kind::Compute);
            (shared > 0 || needs_no_words).then_some((rank, it))
        });
        let (_, best) = ranked.min_by_key(|(rank, _)| *rank)?;
        best.joins.set(best.joins.get() + u32::from(sought.kind == Kind::Join));
        Some(&best.source)
    }

    /// That of the plan's last node.
    pub fn last(&self) -> Option<&Source> {
        self.noted.last().map(|it| &it.source)
    }
}

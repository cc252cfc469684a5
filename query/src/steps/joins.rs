//! Bringing the two sides of a join together. The left is the one that a task holds in memory.
//!
//! A side may be broadcast only if the join never gives its rows for want of a match, or once
//! however many match: no task sees enough of the other side to know.

use super::Cutter;
use super::flow::{Flow, Size};
use super::moves::Keys;
use crate::input::{Plan, with_inputs};
use crate::limits::{BROADCAST_BYTES, BROADCAST_SHARE, SMALL_BYTES};
use datafusion::common::{JoinType, Result, not_impl_err};
use datafusion::physical_plan::joins::{
    AsOfJoinExec, CrossJoinExec, HashJoinExec, HashJoinExecBuilder, NestedLoopJoinExec,
    PartitionMode,
};

/// What is needed of a join to place it.
struct Shape {
    join_type: JoinType,
    /// Rows match only where these are equal. There may be none.
    keys: (Keys, Keys),
}

impl Shape {
    fn of(node: &Plan) -> Result<Shape> {
        let (join_type, keys) = if let Some(join) = node.downcast_ref::<HashJoinExec>() {
            // `not in` must know of a null anywhere on the right.
            let keys = join.on().iter().filter(|_| !join.null_aware).cloned().unzip();
            (*join.join_type(), keys)
        } else if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
            (*join.join_type(), Default::default())
        } else if node.is::<CrossJoinExec>() {
            (JoinType::Inner, Default::default())
        } else if node.is::<AsOfJoinExec>() {
            // It wants each side sorted by its keys, and last by its time.
            let sides = node.required_input_ordering().into_iter().flatten();
            let keys =
                sides.map(|it| Keys::from_iter(it.first().iter().map(|key| key.expr.clone())));
            let [mut left, mut right]: [Keys; 2] =
                Vec::from_iter(keys).try_into().unwrap_or_default();
            let count = if left.len() == right.len() { left.len().saturating_sub(1) } else { 0 };
            left.truncate(count);
            right.truncate(count);
            (JoinType::Left, (left, right))
        } else {
            return not_impl_err!("{} cannot run in a job", node.name());
        };
        Ok(Shape { join_type, keys })
    }

    fn may_broadcast_left(&self) -> bool {
        use JoinType::*;
        matches!(self.join_type, Inner | Right | RightSemi | RightAnti | RightMark)
    }

    fn size(&self, node: &Plan, left: &Flow, right: &Flow) -> Size {
        use JoinType::*;
        match self.join_type {
            LeftSemi | LeftAnti | LeftMark => left.size.filtered(),
            RightSemi | RightAnti | RightMark => right.size.filtered(),
            _ if node.is::<AsOfJoinExec>() => left.size.plus(left.size),
            _ if self.keys.0.is_empty() => left.size.times(right.size),
            // Keys that repeat on both sides would make more, which a small job is taken not to have.
            _ if left.size.is_within(SMALL_BYTES) && right.is_small() => {
                left.size.plus(right.size).filtered()
            }
            _ => Size::Unknown,
        }
    }
}

impl Cutter<'_> {
    pub fn join(&mut self, node: &Plan, left: Flow, right: Flow) -> Result<Flow> {
        let shape = Shape::of(node)?;
        let size = shape.size(node, &left, &right);
        let joined = if self.layout.joins_keep_order && shape.may_broadcast_left() {
            self.broadcast_left(node, left, right)?
        } else if left.is_small() && right.is_small() {
            self.together(vec![left, right], size, |inputs| with_inputs(node, inputs))?
        } else if shape.keys.0.is_empty() {
            self.join_without_keys(node, &shape, left, right)?
        } else if let Some(join) =
            node.downcast_ref::<HashJoinExec>().filter(|_| !self.layout.demands.shuffles)
        {
            self.hash_join(node, join, shape, left, right)?
        } else {
            self.shuffle_join(node, shape, left, right)?
        };
        Ok(Flow { schema: node.schema(), size, ..joined })
    }

    fn join_without_keys(
        &mut self,
        node: &Plan,
        shape: &Shape,
        left: Flow,
        right: Flow,
    ) -> Result<Flow> {
        if shape.may_broadcast_left() {
            self.broadcast_left(node, left, right)
        } else if shape.join_type == JoinType::Full {
            let right = self.single(right)?;
            self.broadcast_left(node, left, right)
        } else {
            let side = self.side(right)?;
            left.then(node.schema(), |left| with_inputs(node, vec![left, side.clone()]))
        }
    }

    fn hash_join(
        &mut self,
        node: &Plan,
        join: &HashJoinExec,
        shape: Shape,
        left: Flow,
        right: Flow,
    ) -> Result<Flow> {
        let limit = broadcast_limit(&right);
        let left = self.measured(left, limit)?;
        if left.size.is_within(limit) {
            if shape.may_broadcast_left() || right.is_single {
                return self.broadcast_left(node, left, right);
            }
            return self.join_with_matching_rows(node, join, shape, left, right);
        }
        let swapped = Shape { join_type: shape.join_type.swap(), keys: Default::default() };
        if swapped.may_broadcast_left() && right.size.is_within(broadcast_limit(&left)) {
            // A projection on top puts the columns back in their order.
            let top = join.swap_inputs(PartitionMode::CollectLeft)?;
            return match top.children()[..] {
                [swapped] => self.broadcast_left(swapped, right, left)?.under(&top),
                _ => self.broadcast_left(&top, right, left),
            };
        }
        self.shuffle_join(node, shape, left, right)
    }

    /// For a small left side that cannot be broadcast to the join itself. It can be to a semi join,
    /// which drops the rows of the right that match nothing, and usually leaves few.
    fn join_with_matching_rows(
        &mut self,
        node: &Plan,
        join: &HashJoinExec,
        shape: Shape,
        left: Flow,
        right: Flow,
    ) -> Result<Flow> {
        if shape.join_type == JoinType::Full {
            return self.shuffle_join(node, shape, left, right);
        }
        let (sides, on) = ((join.left().clone(), join.right().clone()), join.on().to_vec());
        let semi = HashJoinExecBuilder::new(sides.0, sides.1, on, JoinType::RightSemi)
            .with_null_equality(join.null_equality())
            .with_partition_mode(PartitionMode::CollectLeft)
            .build_exec()?;
        let left = self.stored(left, false)?;
        let matching = self.broadcast_left(&semi, left.clone(), right)?.filtered();
        match self.single_if_within(matching, SMALL_BYTES / 2)? {
            few if few.is_single => self.broadcast_left(node, left, few),
            many => self.shuffle_join(node, shape, left, many),
        }
    }

    fn broadcast_left(&mut self, node: &Plan, left: Flow, right: Flow) -> Result<Flow> {
        let side = self.side(left)?;
        right.then(node.schema(), |right| with_inputs(node, vec![side.clone(), right]))
    }

    fn shuffle_join(&mut self, node: &Plan, shape: Shape, left: Flow, right: Flow) -> Result<Flow> {
        let flows = vec![(left, shape.keys.0), (right, shape.keys.1)];
        self.shuffle(flows, &node.schema(), |inputs| with_inputs(node, inputs))
    }
}

/// The size up to which a side is broadcast to the tasks of `other`.
fn broadcast_limit(other: &Flow) -> u64 {
    let (least, most) = BROADCAST_BYTES;
    if other.is_single { most } else { (other.read_bytes / BROADCAST_SHARE).clamp(least, most) }
}

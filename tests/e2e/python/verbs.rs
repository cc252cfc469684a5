//! What the verbs mean, in the sandbox and under `mr.testing` alike.

use super::{ready_dir, unittest};

#[test]
fn a_function_means_the_same_wherever_it_stands() {
    unittest(&ready_dir(), &["test_meaning.Functions"]);
}

#[test]
fn what_a_verb_keeps_is_safe_from_later_changes() {
    unittest(&ready_dir(), &["test_meaning.Copies"]);
}

#[test]
fn nulls_nans_zones_and_decimals_are_ordered_and_summed_rightly() {
    unittest(&ready_dir(), &["test_meaning.Values"]);
}

#[test]
fn every_kind_of_join_gives_its_rows_or_refuses_its_keys() {
    unittest(&ready_dir(), &["test_meaning.Joins"]);
}

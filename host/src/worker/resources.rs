//! What the attempts of one job on one worker have in common.

use super::link::Link;
use super::turns::Turns;
use crate::sandbox::App;
use crate::shuffle::{Consolidator, MapOutputs};
use crate::task::Budget;
use std::path::PathBuf;
use std::sync::Arc;

pub struct Resources {
    pub link: Arc<Link>,
    pub app: App,
    pub budget: Budget,
    pub turns: Turns,
    pub outputs: Arc<MapOutputs>,
    pub consolidator: Arc<Consolidator>,
    pub folder: PathBuf,
}

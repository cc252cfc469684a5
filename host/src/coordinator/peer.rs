//! A worker, as the coordinator reaches it.

use crate::net::Connection;
use crate::protocol::Order;
use tokio::sync::mpsc;

pub struct Peer {
    pub name: String,
    pub control: Connection,
    pub data: Option<Connection>,
    pub pid: u32,
    pub process: Option<u64>,
    pub secret: u64,
    /// How many revisions of the plan it has been told of.
    pub revisions: usize,
    /// Holds little: a worker gets no more tasks than it has slots.
    pub orders: mpsc::UnboundedSender<Order>,
}

impl Peer {
    pub fn order(&self, order: Order) {
        // If the connection has gone, its reader is about to say so.
        let _ = self.orders.send(order);
    }
}

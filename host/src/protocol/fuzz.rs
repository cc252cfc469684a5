//! The fuzz target for the frames that a peer sends.

use super::{Hello, Locations, Order, Pull, Request, Ticket, Update, Versioned, Welcome};
use crate::job::{
    AttemptId, Failure, Fault, JobConfig, Location, Outcome, Partition, Progress, Receipt, Result,
    TaskResult, WorkerId,
};
use crate::net::decode;
use serde::{Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

/// Reads the frame as each kind of message.
pub fn frames(frame: &[u8]) {
    let _ = decode::<Versioned>(frame);
    pass_on::<Hello>(frame);
    pass_on::<Welcome>(frame);
    pass_on::<Order>(frame);
    pass_on::<Request>(frame);
    pass_on::<Pull>(frame);
    pass_on::<Option<Locations>>(frame);
    pass_on::<Result<Receipt>>(frame);
    if let Some(Update::Unable(fault)) = pass_on(frame) {
        assert!(!fault.explain(false).to_string().contains('\x1b'));
    }
}

/// A message that was accepted must survive being sent on.
fn pass_on<T: Serialize + DeserializeOwned>(frame: &[u8]) -> Option<T> {
    let sent = encode(&decode::<T>(frame).ok()?);
    let message = decode(&sent).expect("our own frame");
    assert_eq!(encode(&message), sent);
    Some(message)
}

fn encode(message: &impl Serialize) -> Vec<u8> {
    rmp_serde::to_vec_named(message).expect("a message")
}

pub fn seeds() -> Vec<Vec<u8>> {
    let (attempt, worker) = (AttemptId(7), WorkerId(1));
    let (ticket, fault) =
        (Ticket { worker, secret: 9 }, Fault::input("bad").in_file("a").help("b"));
    let finished = |result| encode(&Update::Finished(attempt, Box::new(Outcome::of(result))));
    let partition = Partition::Range { from: ByteBuf::from(*b"a"), to: Some(ByteBuf::from(*b"b")) };
    let pull =
        Pull { run: 1, source: worker, attempts: vec![attempt], partition, reducers: 2, skip: 0 };
    let addresses = [(worker, ([127, 0, 0, 1], 9).into())].into();
    vec![
        encode(&Hello { process: Some(1), version: 1, pid: 2, ticket: Some(ticket) }),
        encode(&Welcome {
            run: 1,
            ticket,
            config: JobConfig::default().into(),
            shared_fs: false,
            map_folder: None,
        }),
        encode(&Update::Unable(fault.clone())),
        encode(&Update::Heartbeat(vec![Progress::none(attempt)])),
        finished(Ok(TaskResult { files: vec![Receipt::default()], ..TaskResult::default() })),
        finished(Err(Failure::Job(fault))),
        encode(&Order::Release(ByteBuf::from(*b"key"))),
        encode(&Request::Read(vec![(Location::Disk("/a".into()), 0..9)])),
        encode(&Request::Relay(pull)),
        encode(&Locations { outputs: vec![(attempt, worker)], addresses }),
    ]
}

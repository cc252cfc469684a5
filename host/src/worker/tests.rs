//! A worker against a coordinator that the test plays, on loopback.

use super::*;
use crate::job::{AttemptId, ErrorKind, Partition, WorkerId};
use crate::net::Close;
use crate::protocol::Pull;
use crate::shuffle::{Consolidator, MapOutputs};
use std::io::Read;

/// How a worker ends whose coordinator closes every connection with `code`. After ten, it is stopped.
async fn turned_away(code: Close, stay: bool) -> (Result<()>, bool) {
    let (own, keys) = Keys::generate().unwrap();
    let endpoint = Endpoint::bind((Ipv4Addr::LOCALHOST, 0).into(), &own, 1, None).unwrap();
    let options = Options { join: endpoint.address().to_string(), stay, ..Options::default() };
    let worker = Worker { options, keys, kind: WorkerKind::Child, storage: Arc::default() };
    let stop = CancellationToken::new();
    let coordinate = async {
        for _ in 0..10 {
            if let Ok(connection) = endpoint.accept().await.handshake().await {
                connection.close(code, "too old");
            }
        }
        stop.cancel();
        std::future::pending().await
    };
    tokio::select! {
        result = worker.work(&stop) => (result, stop.is_cancelled()),
        never = coordinate => never,
    }
}

#[tokio::test]
async fn a_worker_tries_again_unless_it_is_refused_or_the_job_is_over() {
    assert_eq!(turned_away(Close::Dropped, false).await, (Ok(()), true));
    assert_eq!(turned_away(Close::Ended, false).await, (Ok(()), false));
    let fault = turned_away(Close::Refused, false).await.0.unwrap_err();
    assert!(fault.kind == ErrorKind::Usage && fault.what.ends_with("refused: too old"), "{fault}");
    for code in [Close::Refused, Close::Ended] {
        assert_eq!(turned_away(code, true).await, (Ok(()), true), "with --stay");
    }
}

/// A reducer that turns to the relay half-way asks for the rest.
#[test]
fn a_pull_can_go_on_from_any_byte() {
    let folder = tempfile::tempdir().unwrap();
    let outputs = Arc::new(MapOutputs::new(folder.path().into(), 0));
    let outputs = Arc::new(Consolidator::new(outputs, 0));
    let pull = |skip: usize| {
        let (attempts, partition) = ([1, 2, 3].map(AttemptId).into(), Partition::Hashed(0));
        let pull = Pull {
            run: 0,
            source: WorkerId(0),
            attempts,
            partition,
            reducers: 1,
            skip: skip as u64,
        };
        let mut bytes = Vec::new();
        serve::sections(outputs.clone(), pull).read_to_end(&mut bytes).unwrap();
        bytes
    };
    let whole = pull(0);
    assert!(!whole.is_empty());
    (0..=whole.len()).for_each(|skip| assert_eq!(pull(skip), whole[skip..]));
}

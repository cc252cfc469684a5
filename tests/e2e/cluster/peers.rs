//! What a coordinator does with peers that lack its keys or do not keep to the protocol.

use super::{Cluster, JOB, with_outcome};
use crate::support::run;
use quinn::{Connection, ConnectionError, RecvStream, SendStream};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, json};
use std::sync::Arc;

const VERSION: u32 = 6;

/// Connects as the holder of the key file `own`, or of none.
async fn connect(cluster: &Cluster, own: Option<&str>) -> Connection {
    let mut roots = rustls::RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(cluster.dir.path("keys/ca.pem")).unwrap()).unwrap();
    #[expect(deprecated, reason = "it is the provider that mr uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls =
        rustls::ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let tls = tls.unwrap().with_root_certificates(roots);
    let tls = match own.map(|name| cluster.dir.path(name)) {
        Some(path) => {
            let chain = vec![CertificateDer::from_pem_file(&path).unwrap()];
            tls.with_client_auth_cert(chain, PrivateKeyDer::from_pem_file(&path).unwrap()).unwrap()
        }
        None => tls.with_no_client_auth(),
    };
    let tls = quinn::crypto::rustls::QuicClientConfig::try_from(tls).unwrap();
    let endpoint = quinn::Endpoint::client("127.0.0.1:0".parse().unwrap()).unwrap();
    let (config, to) = (quinn::ClientConfig::new(Arc::new(tls)), cluster.address.parse().unwrap());
    endpoint.connect_with(config, to, "coordinator").unwrap().await.unwrap()
}

fn frame(message: Value) -> Vec<u8> {
    let body = rmp_serde::to_vec_named(&message).unwrap();
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}

fn hello(version: u32, ticket: Value) -> Vec<u8> {
    frame(json!({"version": version, "pid": 1, "ticket": ticket}))
}

async fn send(connection: &Connection, bytes: &[u8]) -> Option<(SendStream, RecvStream)> {
    let (mut sender, receiver) = connection.open_bi().await.ok()?;
    sender.write_all(bytes).await.ok()?;
    Some((sender, receiver))
}

async fn receive<T: DeserializeOwned>(stream: &mut RecvStream) -> T {
    let mut len = [0; 4];
    stream.read_exact(&mut len).await.unwrap();
    let mut body = vec![0; u32::from_le_bytes(len) as usize];
    stream.read_exact(&mut body).await.unwrap();
    rmp_serde::from_slice(&body).unwrap()
}

/// All of the answer to a request.
async fn ask(data: &Connection, request: Value) -> String {
    let (_sender, mut answer) = send(data, &frame(request)).await.unwrap();
    String::from_utf8_lossy(&answer.read_to_end(1 << 20).await.unwrap()).into()
}

/// Runs `meddle` against a waiting job, which must then finish as if nothing had happened.
fn shrugs_off(meddle: impl AsyncFnOnce(&Cluster)) {
    let cluster = Cluster::new();
    let mut job = cluster.start("slow", &format!("{JOB} --param spin=0"));
    job.says("waiting for workers");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(meddle(&cluster));
    let _worker = cluster.worker();
    job.exits(0);
    cluster.assert_clean(false);
    assert_eq!(with_outcome(&cluster.dir.report(), "succeeded").len(), 36);
}

#[test]
fn a_peer_without_the_keys_gets_nothing() {
    shrugs_off(async |cluster| {
        run(&mut cluster.dir.mr("keygen other")).ok();
        let stranger = format!("worker --join {} --keys other", cluster.address);
        run(&mut cluster.dir.mr(&stranger)).exits(2).says("has other keys");
        for own in [None, Some("other/worker.pem")] {
            let connection = connect(cluster, own).await;
            if let Some((_sender, mut answer)) =
                send(&connection, &hello(VERSION, Value::Null)).await
            {
                assert!(answer.read(&mut [0]).await.is_err());
            }
            assert!(matches!(connection.closed().await, ConnectionError::ConnectionClosed(_)));
        }
    });
}

#[test]
fn a_bad_message_closes_its_connection_and_nothing_else() {
    let nested = (0..100).fold(json!(0), |inner, _| json!([inner]));
    let after_hello = |bytes: &[u8]| [&hello(VERSION, Value::Null), bytes].concat();
    let cases = [
        (hello(1, Value::Null), "version 6 of the protocol, not 1"),
        (b"\x03\0\0\0\xc1\xc1\xc1".to_vec(), "malformed"),
        (vec![0xff; 4], "the limit is 4096"),
        (frame(json!({"version": VERSION, "pid": 1, "more": nested})), "depth"),
        (hello(VERSION, json!({"worker": 1, "secret": 0})), ""),
        (after_hello(&frame(json!({"Unheard": 1}))), "malformed"),
        (after_hello(&[0xff; 4]), "the limit is"),
    ];
    shrugs_off(async |cluster| {
        for (bytes, reason) in cases {
            let connection = connect(cluster, Some("keys/worker.pem")).await;
            let _stream = send(&connection, &bytes).await;
            let closed = connection.closed().await;
            let is_closed = matches!(closed, ConnectionError::ApplicationClosed(_));
            assert!(is_closed && closed.to_string().contains(reason), "{reason:?}: {closed}");
        }
    });
}

#[test]
fn a_worker_reads_only_the_inputs_and_writes_only_its_own_parts() {
    #[derive(Deserialize)]
    struct Welcome {
        ticket: Value,
    }
    shrugs_off(async |cluster| {
        let control = connect(cluster, Some("keys/worker.pem")).await;
        let (_updates, mut orders) = send(&control, &hello(VERSION, Value::Null)).await.unwrap();
        let Welcome { ticket } = receive(&mut orders).await;
        let data = connect(cluster, Some("keys/worker.pem")).await;
        receive::<()>(&mut send(&data, &hello(VERSION, ticket)).await.unwrap().1).await;

        cluster.dir.write("private.txt", "for nobody's eyes");
        let folder = cluster.dir.path("").canonicalize().unwrap();
        let read = |name, end: u64| json!({"Read": [[{"Disk": folder.join(name)}, {"start": 0, "end": end}]]});
        let input = std::fs::read_to_string(folder.join("in.txt")).unwrap();
        assert!(ask(&data, read("in.txt", 10)).await.contains(&input[..10]));
        for request in
            [read("private.txt", 10), read("in.txt/../private.txt", 10), read("in.txt", 1 << 40)]
        {
            assert!(ask(&data, request).await.contains("not among the job's inputs"));
        }
        let stored = ask(&data, json!({"Store": [7, "Part"]})).await;
        assert!(stored.contains("not running on this worker"));
        assert_eq!(cluster.dir.list("out.work/parts"), [""; 0]);

        let _stream = send(&data, &frame(json!("Everything"))).await;
        assert!(control.closed().await.to_string().contains("malformed"));
    });
}

#[test]
fn keys_are_private_and_never_overwritten() {
    use std::os::unix::fs::PermissionsExt;
    let dir = Cluster::new().dir;
    assert_eq!(dir.list("keys"), ["ca.pem", "coordinator.pem", "worker.pem"]);
    assert_eq!(dir.path("keys/worker.pem").metadata().unwrap().permissions().mode() & 0o077, 0);
    run(&mut dir.mr("keygen keys")).exits(2).says("exists");
    run(&mut dir.mr("worker --join 127.0.0.1:1 --keys nowhere")).exits(2).says("mr keygen");
    dir.write("keys/worker.pem", "oops");
    run(&mut dir.mr("worker --join 127.0.0.1:1 --keys keys")).exits(2).says("damaged");
}

//! An S3 server on loopback that misbehaves on request, and holds keys that MinIO refuses. It has
//! one bucket, `data`, and checks no signatures.

use percent_encoding::percent_decode_str;
use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

pub struct Request {
    pub method: String,
    pub key: String,
    pub query: BTreeMap<String, String>,
    pub headers: BTreeMap<String, String>,
    body: Vec<u8>,
}

impl Request {
    pub fn completes(&self) -> bool {
        self.method == "POST" && self.query.contains_key("uploadId")
    }
}

/// What to do with a request.
pub enum Action {
    Serve,
    /// Answer with this status and error code.
    Refuse(u16, &'static str),
    /// Carry it out, but never answer.
    StaySilent,
    /// Neither carry it out nor answer.
    Ignore,
}

#[derive(Default)]
pub struct Object {
    pub bytes: Vec<u8>,
    /// Its `x-amz-meta-` headers.
    metadata: String,
}

#[derive(Default)]
pub struct Bucket {
    pub objects: BTreeMap<String, Object>,
    uploads: BTreeMap<String, Vec<u8>>,
    begun: u32,
}

pub struct Mock {
    pub endpoint: String,
    pub bucket: Arc<Mutex<Bucket>>,
}

type Rule = dyn Fn(&Request) -> Action + Send + Sync;

impl Mock {
    pub fn start(rule: impl Fn(&Request) -> Action + Send + Sync + 'static) -> Mock {
        Mock::listen(None, Arc::new(rule))
    }

    /// Also gives its certificate, in PEM.
    pub fn start_with_tls() -> (Mock, String) {
        let own = rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap();
        #[expect(deprecated, reason = "ring is the provider that mr is built with")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let key = own.signing_key.serialize_der().try_into().unwrap();
        let tls = rustls::ServerConfig::builder_with_provider(provider);
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = tls.with_single_cert(vec![own.cert.der().clone()], key).unwrap();
        (Mock::listen(Some(tls.into()), Arc::new(|_| Action::Serve)), own.cert.pem())
    }

    fn listen(tls: Option<Arc<rustls::ServerConfig>>, rule: Arc<Rule>) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let endpoint = format!("{scheme}://{}", listener.local_addr().unwrap());
        let mock = Mock { endpoint, bucket: Arc::default() };
        let bucket = mock.bucket.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (tls, rule, bucket) = (tls.clone(), rule.clone(), bucket.clone());
                thread::spawn(move || match tls.map(rustls::ServerConnection::new) {
                    Some(tls) => {
                        talk(rustls::StreamOwned::new(tls.unwrap(), socket), &*rule, &bucket)
                    }
                    None => talk(socket, &*rule, &bucket),
                });
            }
        });
        mock
    }

    pub fn put<const N: usize>(&self, objects: [(&str, &str); N]) {
        for (key, text) in objects {
            let object = Object { bytes: text.into(), ..Object::default() };
            self.bucket.lock().unwrap().objects.insert(key.into(), object);
        }
    }

    pub fn text(&self, key: &str) -> String {
        String::from_utf8(self.bucket.lock().unwrap().objects[key].bytes.clone()).unwrap()
    }
}

fn talk(stream: impl Read + Write, rule: &Rule, bucket: &Mutex<Bucket>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    while let Some(request) = read_request(&mut stream)? {
        let serve = || bucket.lock().unwrap().serve(&request);
        let (status, headers, body) = match rule(&request) {
            Action::Serve => serve(),
            Action::Refuse(status, code) => refusal(status, code),
            Action::Ignore => continue,
            Action::StaySilent => {
                serve();
                continue;
            }
        };
        let (to, len) = (stream.get_mut(), body.len());
        let head =
            format!("HTTP/1.1 {status} -\r\nETag: \"1\"\r\nContent-Length: {len}\r\n{headers}\r\n");
        let body = if request.method == "HEAD" { &[][..] } else { &body };
        to.write_all(&[head.as_bytes(), body].concat())?;
        to.flush()?;
    }
    Ok(())
}

fn read_request(stream: &mut impl BufRead) -> io::Result<Option<Request>> {
    let head = stream.lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head = head.collect::<io::Result<Vec<_>>>()?;
    let Some((method, rest)) = head.first().and_then(|line| line.split_once(' ')) else {
        return Ok(None);
    };
    let url =
        reqwest::Url::parse(&format!("http://mock{}", rest.split(' ').next().unwrap())).unwrap();
    let key = percent_decode_str(url.path().get("/data/".len()..).unwrap_or_default());
    let headers = head.iter().filter_map(|line| line.split_once(": "));
    let headers: BTreeMap<_, String> =
        headers.map(|(name, it)| (name.to_lowercase(), it.into())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |len| len.parse().unwrap())];
    stream.read_exact(&mut body)?;
    let (key, query) = (key.decode_utf8_lossy().into(), url.query_pairs().into_owned().collect());
    Ok(Some(Request { method: method.into(), key, query, headers, body }))
}

/// A status, further headers and a body.
type Response = (u16, String, Vec<u8>);

fn refusal(status: u16, code: &str) -> Response {
    let xml = format!("<Error><Code>{code}</Code><Message>{code} happened</Message></Error>");
    let region = if status == 301 { "x-amz-bucket-region: eu-west-1\r\n" } else { "" };
    (status, region.into(), xml.into())
}

impl Bucket {
    fn serve(&mut self, request: &Request) -> Response {
        let Request { method, key, query, headers, body } = request;
        let xml = |inner: String| (200, String::new(), format!("<Result>{inner}</Result>").into());
        match (method.as_str(), query.get("uploadId")) {
            ("GET", _) if query.contains_key("list-type") => xml(self.list(query)),
            ("GET" | "HEAD", _) => self.get(key, headers.get("range")),
            ("PUT", None)
                if headers.contains_key("if-none-match") && self.objects.contains_key(key) =>
            {
                refusal(412, "PreconditionFailed")
            }
            ("PUT", None) => {
                let metadata = headers.iter().filter(|(name, _)| name.starts_with("x-amz-meta-"));
                let metadata =
                    metadata.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
                self.objects.insert(key.clone(), Object { bytes: body.clone(), metadata });
                xml(String::new())
            }
            ("POST", None) => {
                self.begun += 1;
                xml(format!("<UploadId>{}</UploadId>", self.begun))
            }
            // No test uploads more than one piece.
            ("PUT", Some(id)) => {
                self.uploads.insert(id.clone(), body.clone());
                xml(String::new())
            }
            ("POST", Some(id)) => {
                let Some(bytes) = self.uploads.remove(id) else {
                    return refusal(404, "NoSuchUpload");
                };
                self.objects.insert(key.clone(), Object { bytes, ..Object::default() });
                xml(format!("<Key>{key}</Key><ETag>1</ETag>"))
            }
            _ => xml(String::new()),
        }
    }

    fn list(&self, query: &BTreeMap<String, String>) -> String {
        let prefix = query.get("prefix").map_or("", String::as_str);
        let entry = |(key, object): (&String, &Object)| {
            let (key, size) = (key.replace('&', "&amp;"), object.bytes.len());
            let rest = "<ETag>\"1\"</ETag><LastModified>2020-01-01T00:00:00Z</LastModified>";
            format!("<Contents><Key>{key}</Key><Size>{size}</Size>{rest}</Contents>")
        };
        let mut entries = Vec::new();
        let after = query.get("continuation-token").or(query.get("start-after"));
        let after = after.map_or("", String::as_str);
        let most = query.get("max-keys").map_or(1000, |count| count.parse().unwrap());
        let (mut last, mut next) = ("", String::new());
        let is_listed = |key: &str| key.starts_with(prefix) && key > after;
        for (key, object) in self.objects.iter().filter(|(key, _)| is_listed(key)) {
            let slash = key[prefix.len()..].find('/').filter(|_| query.contains_key("delimiter"));
            let new = match slash.map(|slash| &key[..=prefix.len() + slash]) {
                Some(folder) => {
                    format!("<CommonPrefixes><Prefix>{folder}</Prefix></CommonPrefixes>")
                }
                None => entry((key, object)),
            };
            if entries.last() != Some(&new) {
                if entries.len() == most {
                    next = format!(
                        "<NextContinuationToken>{}</NextContinuationToken>",
                        last.replace('&', "&amp;")
                    );
                    break;
                }
                entries.push(new);
            }
            last = key;
        }
        entries.sort_by_key(|entry| entry.starts_with("<CommonPrefixes>"));
        entries.concat() + &next
    }

    fn get(&self, key: &str, range: Option<&String>) -> Response {
        let Some(Object { bytes, metadata }) = self.objects.get(key) else {
            return refusal(404, "NoSuchKey");
        };
        let Some((first, last)) = range.and_then(|it| it.strip_prefix("bytes=")?.split_once('-'))
        else {
            return (200, metadata.clone(), bytes.clone());
        };
        let header = format!("Content-Range: bytes {first}-{last}/{}\r\n", bytes.len());
        (206, header, bytes[first.parse().unwrap()..=last.parse().unwrap()].into())
    }
}

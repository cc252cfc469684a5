//! Setting up an S3 client: our limits, then the profile, then the `AWS_*` variables.

use super::profile::{Profile, variable};
use super::transport::{Connector, is_region};
use super::{Bucket, errors};
use crate::job::limits::{S3_CONNECT, S3_LONGEST_PAUSE, S3_RETRY_TIME, S3_SILENCE};
use crate::job::{During, Fault, Result};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, Certificate, ClientOptions, RetryConfig};
use std::num::NonZero;
use std::sync::{Arc, LazyLock};
use std::{env, fs, io};
use tokio::runtime::{Builder, Handle, Runtime};

impl Bucket {
    pub(in crate::storage) fn connect(name: &str) -> Result<Bucket> {
        // This fails only if the process already has a provider, which then serves.
        #[expect(deprecated, reason = "for want of post-quantum key exchange; QUIC uses ring too")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let store = store(name).map_err(|mut fault| {
            fault.what.insert_str(0, "cannot use S3: ");
            fault.in_file(format!("s3://{name}"))
        })?;
        Ok(Bucket { name: name.into(), store, runtime: runtime()? })
    }
}

fn store(bucket: &str) -> Result<AmazonS3> {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    if bucket.is_empty() || !bucket.bytes().all(in_name) {
        return Err(Fault::usage("that is not the name of a bucket"));
    }
    let builder = settings()?.with_bucket_name(bucket);
    let region = builder.get_config_value(&Key::Region).unwrap_or_else(|| "us-east-1".into());
    check(&builder, &region)?;
    let connector = Connector { region, credentials: Arc::default() };
    let store = builder.with_http_connector(connector.clone()).build();
    let store = store.map_err(|error| Fault::usage(errors::cause(&error)))?;
    connector.credentials.get_or_init(|| store.credentials().clone());
    Ok(store)
}

fn settings() -> Result<AmazonS3Builder> {
    let profile = Profile::read()?;
    let mut builder =
        AmazonS3Builder::new().with_client_options(http_options(&profile)?).with_retry(retries()?);
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        if name.starts_with("AWS_")
            && let (Ok(key), Some(value)) = (name.to_ascii_lowercase().parse(), variable(&name))
        {
            builder = builder.with_config(key, value);
        }
    }
    let is_set = |key: &Key| builder.get_config_value(key).is_some();
    let is_anonymous = builder.get_config_value(&Key::SkipSignature).is_some_and(|it| it == "true");
    let mut from_profile = vec![(Key::Region, "region")];
    let ignores = variable("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS");
    let ignores = ignores.as_deref().or(profile.get("ignore_configured_endpoint_urls"));
    if !ignores.is_some_and(|it| it.eq_ignore_ascii_case("true")) {
        // The later wins.
        from_profile.extend([(Key::Endpoint, "endpoint_url"), (Key::Endpoint, "s3.endpoint_url")]);
    }
    let has_credentials = [Key::AccessKeyId, Key::WebIdentityTokenFile].iter().any(is_set);
    from_profile.retain(|(key, _)| !is_set(key));
    if !has_credentials && !is_anonymous && profile.has_keys()? {
        from_profile.push((Key::AccessKeyId, "aws_access_key_id"));
        from_profile.push((Key::SecretAccessKey, "aws_secret_access_key"));
        from_profile.push((Key::Token, "aws_session_token"));
    }
    for (key, setting) in from_profile {
        if let Some(value) = profile.get(setting) {
            builder = builder.with_config(key, value);
        }
    }
    Ok(builder)
}

/// Only an endpoint that the user wrote with `http://` is reached without TLS.
fn http_options(profile: &Profile) -> Result<ClientOptions> {
    let options = ClientOptions::new()
        .with_allow_http(true)
        .with_connect_timeout(S3_CONNECT)
        .with_read_timeout(S3_SILENCE)
        // A download lasts as long as the task that reads it.
        .with_timeout_disabled();
    let Some(path) = variable("AWS_CA_BUNDLE").or(profile.get("ca_bundle").map(String::from))
    else {
        return Ok(options);
    };
    let unusable = |why: &str| Fault::usage(format!("AWS_CA_BUNDLE names {path}: {why}"));
    let pem = fs::read(&path).map_err(|error| unusable(&error.to_string()))?;
    let roots = Certificate::from_pem_bundle(&pem).ok().filter(|roots| !roots.is_empty());
    let roots = roots.ok_or_else(|| unusable("it holds no certificates in PEM format"))?;
    Ok(roots.into_iter().fold(options, ClientOptions::with_root_certificate))
}

/// Only time ends the retries, unless `AWS_MAX_ATTEMPTS` is set.
fn retries() -> Result<RetryConfig> {
    let attempts = variable("AWS_MAX_ATTEMPTS").map(|text| text.parse::<NonZero<usize>>());
    let attempts = (attempts.transpose())
        .map_err(|_| Fault::usage("AWS_MAX_ATTEMPTS must be a number from 1 up"))?;
    Ok(RetryConfig {
        max_retries: attempts.map_or(usize::MAX, |attempts| attempts.get() - 1),
        retry_timeout: S3_RETRY_TIME,
        backoff: BackoffConfig { max_backoff: S3_LONGEST_PAUSE, ..BackoffConfig::default() },
    })
}

/// `object_store` panics on a setting that it cannot put into a URL or a header.
fn check(builder: &AmazonS3Builder, region: &str) -> Result<()> {
    let values = |keys: [Key; 2]| keys.into_iter().filter_map(|key| builder.get_config_value(&key));
    let is_url = |text: &str| {
        !text.contains(char::is_whitespace)
            && reqwest::Url::parse(text).is_ok_and(|url| url.scheme().starts_with("http"))
    };
    let endpoints: Vec<_> = values([Key::Endpoint, Key::S3Endpoint]).collect();
    if !endpoints.iter().all(|endpoint| is_url(endpoint)) {
        Err(Fault::usage("the endpoint must be an http:// or https:// URL"))
    } else if region.contains(char::is_control) || (endpoints.is_empty() && !is_region(region)) {
        Err(Fault::usage(format!("{region:?} is not the name of a region")))
    } else if values([Key::AccessKeyId, Key::Token]).any(|it| it.contains(char::is_control)) {
        Err(Fault::usage("the credentials hold a line break or another control character"))
    } else {
        Ok(())
    }
}

/// One for the process, because a runtime may not be dropped on an async thread and a client may.
fn runtime() -> Result<Handle> {
    static RUNTIME: LazyLock<io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().thread_name("s3").enable_all().build());
    let runtime = RUNTIME.as_ref().map_err(|error| io::Error::new(error.kind(), error.to_string()));
    Ok(runtime.during(|| "start the S3 client")?.handle().clone())
}

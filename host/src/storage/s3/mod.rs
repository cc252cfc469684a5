//! S3, through `object_store`, behind blocking calls.

mod client;
mod download;
mod errors;
mod keys;
mod list;
mod profile;
mod transport;
mod upload;

pub use list::Listing;

use crate::job::limits::{S3_ABORT, S3_COMPLETIONS};
use crate::job::{Fault, PendingUpload, Result};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::aws::AmazonS3;
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{
    Attribute, Attributes, Error, GetOptions, ObjectStore, ObjectStoreExt, PutMode, PutOptions,
    PutPayload,
};
use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use tokio::runtime::Handle;

const LABEL: Attribute = Attribute::Metadata(Cow::Borrowed("mr-job"));
/// Differs even between two runs of one job.
const TOKEN: Attribute = Attribute::Metadata(Cow::Borrowed("mr-commit"));

/// A client for one bucket. Its clones share their connections.
#[derive(Clone)]
pub struct Bucket {
    name: Arc<str>,
    store: AmazonS3,
    runtime: Handle,
}

impl Bucket {
    /// What [`Bucket::put_if_absent`] labelled an object with, if that can be read.
    pub fn label(&self, key: &str) -> Option<String> {
        self.attribute(key, &LABEL)
    }

    fn attribute(&self, key: &str, name: &Attribute) -> Option<String> {
        let options = GetOptions { head: true, ..GetOptions::default() };
        let object = self.runtime.block_on(self.store.get_opts(&self.path(key).ok()?, options));
        Some(object.ok()?.attributes.get(name)?.to_string())
    }

    pub fn put(&self, key: &str, bytes: Vec<u8>) -> Result<()> {
        let put = self.runtime.block_on(self.store.put(&self.path(key)?, bytes.into()));
        put.map(drop).map_err(|error| errors::unwritable(&self.url(key), &error))
    }

    /// Makes a small object with this label, and says whether it was the first to.
    pub fn put_if_absent(&self, key: &str, bytes: Vec<u8>, label: &str) -> Result<bool> {
        let payload = PutPayload::from(bytes);
        let (path, token) = (self.path(key)?, RandomState::new().hash_one(key).to_string());
        let attributes = Attributes::from_iter([(LABEL, label.to_owned()), (TOKEN, token.clone())]);
        let put = |mode| {
            let options = PutOptions { mode, ..attributes.clone().into() };
            self.runtime.block_on(self.store.put_opts(&path, payload.clone(), options))
        };
        let put = match put(PutMode::Create) {
            // `AWS_CONDITIONAL_PUT=disabled`, for a server that refuses the condition.
            Err(Error::NotImplemented { .. }) => put(PutMode::Overwrite),
            put => put,
        };
        match put {
            // A request whose answer was lost is repeated, and then finds its own object. And a
            // server that ignores the condition may have let another job write over this one.
            Ok(_) | Err(Error::AlreadyExists { .. }) => {
                Ok(self.attribute(key, &TOKEN).map_or(put.is_ok(), |found| found == token))
            }
            Err(error) => Err(errors::unwritable(&self.url(key), &error)),
        }
    }

    /// Makes each upload the object with its key, which must not exist yet.
    pub fn complete(&self, uploads: &[(String, &PendingUpload)]) -> Result<()> {
        let completions = stream::iter(uploads).map(|(key, upload)| async move {
            let chunks = upload.tags.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
            let path = self.path(key)?;
            match self.store.complete_multipart(&path, &upload.id, chunks).await {
                Ok(_) => Ok(()),
                // The request was repeated because its answer was lost, but it had worked.
                Err(Error::NotFound { .. }) if self.store.head(&path).await.is_ok() => Ok(()),
                Err(error) => Err(errors::unwritable(&self.url(key), &error)),
            }
        });
        self.runtime.block_on(completions.buffer_unordered(S3_COMPLETIONS).try_collect())
    }

    /// Drops uploads, each given by its key and ID. A failure is only logged: the upload stays
    /// invisible, and the job has more to say than this.
    pub fn abort<'a>(&self, uploads: impl IntoIterator<Item = (&'a str, &'a String)>) {
        let aborts = stream::iter(uploads).map(|(key, id)| async move {
            let Ok(path) = self.path(key) else { return Ok(()) };
            let done = tokio::time::timeout(S3_ABORT, self.store.abort_multipart(&path, id)).await;
            if !matches!(done, Ok(Ok(()))) {
                tracing::debug!("cannot abort an upload to {}", self.url(key));
            }
            done.map(drop)
        });
        let _ = self.runtime.block_on(aborts.buffer_unordered(S3_COMPLETIONS).try_collect::<()>());
    }

    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    fn path(&self, key: &str) -> Result<Path> {
        if key.split('/').any(|folder| folder == "." || folder == "..") {
            let what = "a key with a `.` or `..` folder cannot be reached, as URLs resolve those";
            return Err(Fault::usage(what).in_file(self.url(key)));
        }
        Ok(keys::to_path(key))
    }
}

//! A multipart upload that is left for the coordinator to complete.

use super::{Bucket, errors::unwritable};
use crate::job::limits::{S3_CHUNK_BYTES, S3_CHUNKS};
use crate::job::{Fault, PendingUpload, Receipt, Result, Upload};
use object_store::multipart::{MultipartStore, PartId};
use std::hash::Hasher;
use std::io::{self, Write};
use std::mem;
use tokio::task::JoinHandle;
use twox_hash::XxHash3_64;

pub struct Multipart {
    bucket: Bucket,
    key: String,
    upload: PendingUpload,
    filling: Vec<u8>,
    sending: Option<JoinHandle<object_store::Result<PartId>>>,
    size: u64,
    hash: XxHash3_64,
    finished: bool,
}

impl Bucket {
    pub(in crate::storage) fn create(&self, key: &str) -> Result<Multipart> {
        let id = (self.runtime.block_on(self.store.create_multipart(&self.path(key)?)))
            .map_err(|error| unwritable(&self.url(key), &error))?;
        Ok(Multipart {
            bucket: self.clone(),
            key: key.into(),
            upload: PendingUpload { id, tags: Vec::new() },
            filling: Vec::new(),
            sending: None,
            size: 0,
            hash: XxHash3_64::new(),
            finished: false,
        })
    }
}

impl Multipart {
    /// Starts to send the chunk that was being filled, once the one before it has arrived.
    fn send(&mut self) -> Result<()> {
        self.settle()?;
        let index = self.upload.tags.len();
        if index == S3_CHUNKS {
            let what = format!("a part on S3 holds at most {} GiB", (index * S3_CHUNK_BYTES) >> 30);
            return Err(Fault::usage(what).help("raise --reducers, or lower --split-size"));
        }
        let (store, path) = (self.bucket.store.clone(), self.bucket.path(&self.key)?);
        let (id, chunk) = (self.upload.id.clone(), mem::take(&mut self.filling));
        let put = async move { store.put_part(&path, &id, index, chunk.into()).await };
        self.sending = Some(self.bucket.runtime.spawn(put));
        Ok(())
    }

    fn settle(&mut self) -> Result<()> {
        let Some(sending) = self.sending.take() else { return Ok(()) };
        let sent = self.bucket.runtime.block_on(sending).unwrap_or_else(|error| Err(error.into()));
        let chunk = sent.map_err(|error| unwritable(&self.bucket.url(&self.key), &error))?;
        self.upload.tags.push(chunk.content_id);
        Ok(())
    }
}

impl Write for Multipart {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.len() == S3_CHUNK_BYTES {
            self.send()?;
        }
        let room = S3_CHUNK_BYTES - self.filling.len();
        let bytes = &bytes[..bytes.len().min(room)];
        self.filling.reserve_exact(room);
        self.filling.extend_from_slice(bytes);
        self.hash.write(bytes);
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for Multipart {
    fn finish(mut self: Box<Self>) -> Result<Receipt> {
        // Even an empty object needs one chunk.
        self.send()?;
        self.settle()?;
        self.finished = true;
        let upload = Some(self.upload.clone());
        Ok(Receipt { size: self.size, checksum: self.hash.finish(), upload, path: None })
    }
}

impl Drop for Multipart {
    fn drop(&mut self) {
        if let Some(sending) = &self.sending {
            sending.abort();
        }
        // Waiting is not allowed on an async thread, and any thread may drop an upload.
        if !self.finished {
            std::thread::scope(|scope| {
                scope.spawn(|| self.bucket.abort([(self.key.as_str(), &self.upload.id)]));
            });
        }
    }
}

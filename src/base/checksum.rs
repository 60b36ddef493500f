//! SHA-256 of whatever passes through a reader or a writer.

use std::io::{self, Read, Write};

use ring::digest::{Context, SHA256};

pub struct Hashing<T> {
    pub inner: T,
    context: Context,
}

impl<T> Hashing<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, context: Context::new(&SHA256) }
    }

    /// Of all that has passed so far, in lower-case hex.
    pub fn sum(&self) -> String {
        hex::encode(self.context.clone().finish())
    }
}

impl<R: Read> Hashing<R> {
    pub fn sum_to_end(&mut self) -> io::Result<String> {
        io::copy(self, &mut io::sink())?;
        Ok(self.sum())
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|count| self.context.update(&buffer[..*count]))
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        self.inner.write(buffer).inspect(|count| self.context.update(&buffer[..*count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

/// In lower-case hex.
pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(ring::digest::digest(&SHA256, bytes))
}

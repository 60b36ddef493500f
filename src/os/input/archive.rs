//! Reads archives to their very end, where the checksum is, and lets none of them fill the memory.

use std::cell::Cell;
use std::io::{self, BufRead, ErrorKind, Read};

use anyhow::Result;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use crate::base::text::{read_at_most, too_large};

/// For all that comes before an entry's data. The tar crate keeps a long name in memory, however long it is.
const LARGEST_HEADER: u64 = 1024 * 1024;
/// `xz -9` needs a quarter of this.
const XZ_MEMORY: u64 = 256 * 1024 * 1024;

#[derive(Clone, Copy)]
pub enum Compression {
    None,
    Gzip,
    Bzip2,
    Xz,
}

impl Compression {
    /// Fails unless the checksum of every stream in `packed` is right.
    pub fn decompress(self, mut packed: &[u8], limit: u64) -> io::Result<Vec<u8>> {
        let mut plain = Vec::new();
        // Parallel compressors write several streams, and BSD's tar fills its last block with zeros.
        while packed.iter().any(|byte| *byte != 0) {
            let stream: Box<dyn Read> = match self {
                Self::None => Box::new(&mut packed),
                Self::Gzip => Box::new(flate2::bufread::GzDecoder::new(&mut packed)),
                Self::Bzip2 => Box::new(bzip2::bufread::BzDecoder::new(&mut packed)),
                Self::Xz => Box::new(xz_decoder(&mut packed)?),
            };
            let part = read_at_most(stream, limit - plain.len() as u64)
                .map_err(|error| if error.kind() == ErrorKind::FileTooLarge { too_large(limit) } else { error })?;
            if plain.is_empty() { plain = part } else { plain.extend(part) }
        }
        Ok(plain)
    }
}

pub fn xz_decoder(packed: impl BufRead) -> io::Result<impl Read> {
    Ok(XzDecoder::new_stream(packed, Stream::new_stream_decoder(XZ_MEMORY, CONCATENATED)?))
}

pub type Entry<'a, 'b> = tar::Entry<'a, Rationed<'b>>;

/// Hands each entry of a tar file to `take`. Fails if the file is cut short, or if anything follows its end.
pub fn each_entry(mut tar: impl Read, mut take: impl FnMut(&mut Entry) -> Result<()>) -> Result<()> {
    let ration = Cell::new(LARGEST_HEADER);
    let mut archive = tar::Archive::new(Rationed { inner: &mut tar, ration: &ration });
    archive.set_mask(0o022);
    for entry in archive.entries()? {
        let mut entry = entry?;
        // Its holes take no room in the archive, so there is no limit to them.
        anyhow::ensure!(!entry.header().entry_type().is_gnu_sparse(), "it holds a sparse file");
        ration.set(u64::MAX);
        take(&mut entry)?;
        io::copy(&mut entry, &mut io::sink())?;
        ration.set(LARGEST_HEADER);
    }
    // Two blocks of zeros end a tar file, and the first has been read.
    let rest = read_at_most(tar, 16 * LARGEST_HEADER)?;
    anyhow::ensure!(rest.len() >= 512 && rest.iter().all(|byte| *byte == 0), "it is cut short or damaged");
    Ok(())
}

/// Fails once it has given out its ration of bytes.
pub struct Rationed<'a> {
    inner: &'a mut dyn Read,
    ration: &'a Cell<u64>,
}

impl Read for Rationed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        let left = self.ration.get().checked_sub(count as u64);
        self.ration.set(left.ok_or_else(|| io::Error::other("the name of an entry is over the limit of 1 MiB"))?);
        Ok(count)
    }
}

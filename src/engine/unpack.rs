//! Unpacks a `.tar.xz` as it arrives. Downloading, decompressing and writing each have a thread, and little memory.

use std::io::{self, BufRead, Read};

use std::path::{Component, Path};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use tar::EntryType;

use crate::base::checksum::Hashing;
use crate::model::access::Access;
use crate::net::http::unwrap_io;
use crate::os::input::archive::{each_entry, xz_decoder};
use crate::os::{files, signals};

const CHUNK: u64 = 128 * 1024;
const CHUNKS_IN_FLIGHT: usize = 32;

/// `check` is given the archive's SHA-256. Until it passes, the folder is closed to other users.
pub fn stream(archive: impl Read + Send, into: &Path, check: impl FnOnce(&str) -> Result<()>) -> Result<()> {
    files::make_folder(into, Access::Owner)?;
    let (to_decoder, mut packed) = pipe();
    let (to_writer, plain) = pipe();
    let (writing, written) = mpsc::channel::<()>();
    let (sum, decoded, unpacked) = thread::scope(|scope| {
        let download = scope.spawn(move || {
            let mut archive = Hashing::new(archive);
            pump(&mut archive, to_decoder)?;
            // Read on after a fault further down: a wrong checksum is the better explanation of it.
            archive.sum_to_end()
        });
        let decode = scope.spawn(move || pump(&mut xz_decoder(&mut packed)?, to_writer));
        // Syncing as we go leaves little for the sync that has to be waited for.
        scope.spawn(move || {
            while written.recv_timeout(Duration::from_secs(1)) == Err(RecvTimeoutError::Timeout) {
                let _ = files::sync_all_under(into);
            }
        });
        let unpacked = write_entries(plain, into);
        drop(writing);
        (download.join().expect("panics abort"), decode.join().expect("panics abort"), unpacked)
    });
    check(&sum.map_err(unwrap_io)?)?;
    decoded.context("the archive is not a whole .tar.xz")?;
    unpacked?;
    ensure!(files::exists(&into.join("salt/salt-call")), "the archive has no salt/salt-call, so it is not Salt's");
    Ok(files::sync_all_under(into)?)
}

fn write_entries(plain: Pipe, into: &Path) -> Result<()> {
    each_entry(plain, |entry| {
        signals::check()?;
        let path = entry.path()?.into_owned();
        let stays_inside =
            |path: &Path| path.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        let is_safe = match entry.header().entry_type() {
            EntryType::Regular | EntryType::Directory | EntryType::Symlink | EntryType::XGlobalHeader => true,
            EntryType::Link => entry.link_name()?.is_some_and(|target| stays_inside(&target)),
            _ => false,
        };
        // `unpack_in` also refuses to write through a link that leads out.
        if !is_safe || !stays_inside(&path) || !entry.unpack_in(into)? {
            bail!("the archive's entry {} is a special file, or would land outside its folder", path.display());
        }
        Ok(())
    })
}

/// Stops quietly if the reader has gone: it has the better error.
fn pump(from: &mut impl Read, to: SyncSender<Vec<u8>>) -> io::Result<()> {
    loop {
        let mut chunk = Vec::with_capacity(CHUNK as usize);
        if from.take(CHUNK).read_to_end(&mut chunk)? == 0 || to.send(chunk).is_err() {
            return Ok(());
        }
    }
}

struct Pipe {
    chunks: Receiver<Vec<u8>>,
    current: io::Cursor<Vec<u8>>,
}

fn pipe() -> (SyncSender<Vec<u8>>, Pipe) {
    let (sender, chunks) = mpsc::sync_channel(CHUNKS_IN_FLIGHT);
    (sender, Pipe { chunks, current: io::Cursor::default() })
}

impl BufRead for Pipe {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.current.fill_buf()?.is_empty() {
            self.current = io::Cursor::new(self.chunks.recv().unwrap_or_default());
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        self.current.consume(count);
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Names go into the header as they are, since the tar crate would refuse the bad ones.
    fn archive(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
        let mut builder = tar::Builder::new(Vec::new());
        for (kind, name, target) in [(EntryType::Regular, "salt/salt-call", "")].iter().chain(entries) {
            let mut header = tar::Header::new_old();
            header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
            header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
            header.set_entry_type(*kind);
            header.set_size(0);
            header.set_mode(0o4777);
            header.set_cksum();
            builder.append(&header, io::empty()).unwrap();
        }
        liblzma::encode_all(&builder.into_inner().unwrap()[..], 0).unwrap()
    }

    #[test]
    fn no_entry_escapes_its_folder() {
        let folder = tempfile::tempdir().unwrap();
        let outside = folder.path().to_str().unwrap();
        let absolute = format!("{outside}/escaped");
        let attempts: [&[_]; 5] = [
            &[(EntryType::Regular, "../escaped", "")],
            &[(EntryType::Regular, absolute.as_str(), "")],
            &[(EntryType::Symlink, "salt/out", outside), (EntryType::Regular, "salt/out/escaped", "")],
            &[(EntryType::Link, "salt/hard", "../0/salt/salt-call")],
            &[(EntryType::Char, "salt/device", "")],
        ];
        for (number, entries) in attempts.into_iter().enumerate() {
            assert!(
                stream(&archive(entries)[..], &folder.path().join(number.to_string()), |_| Ok(())).is_err(),
                "{number}"
            );
            assert!(!Path::new(&absolute).exists());
        }
    }

    #[test]
    fn no_file_is_setuid_or_open_to_others_and_a_cut_archive_fails() {
        use std::os::unix::fs::MetadataExt;
        let (folder, whole) = (tempfile::tempdir().unwrap(), archive(&[]));
        stream(&whole[..], &folder.path().join("a"), |_| Ok(())).unwrap();
        assert_eq!(folder.path().join("a/salt/salt-call").metadata().unwrap().mode() & 0o7777, 0o755);
        assert!(stream(&whole[..whole.len() - 4], &folder.path().join("b"), |_| Ok(())).is_err());
    }
}

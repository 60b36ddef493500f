//! Random bytes that are fit for secrets.

use anyhow::{Result, anyhow};
use ring::rand::{SecureRandom, SystemRandom};

pub fn bytes<const COUNT: usize>() -> Result<[u8; COUNT]> {
    let mut bytes = [0; COUNT];
    SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("the system gave no random bytes"))?;
    Ok(bytes)
}

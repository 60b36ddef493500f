//! Owners and access lists. Accounts go by their SID, since their names are translated.

use std::ffi::c_void;
use std::fs::File;
use std::io;
use std::os::windows::io::AsRawHandle;
use std::path::Path;
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::LocalFree;
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, ConvertStringSidToSidW,
    GetSecurityInfo, SDDL_REVISION_1, SE_FILE_OBJECT, SetNamedSecurityInfoW,
};
use windows_sys::Win32::Security::{
    CheckTokenMembership, DACL_SECURITY_INFORMATION, GetSecurityDescriptorControl, GetSecurityDescriptorDacl,
    GetTokenInformation, OWNER_SECURITY_INFORMATION, PROTECTED_DACL_SECURITY_INFORMATION, PSID, SE_DACL_PROTECTED,
    SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser,
};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::raw::{no_error, owned, succeeded, wide};

const ADMINISTRATORS: &str = "S-1-5-32-544";
const SYSTEM: &str = "S-1-5-18";
const TRUSTED_INSTALLER: &str = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464";

/// Memory that Windows has allocated for us.
struct Allocated(*mut c_void);

impl Drop for Allocated {
    fn drop(&mut self) {
        // SAFETY: it came from a function whose results LocalFree takes, or is null.
        unsafe { LocalFree(self.0) };
    }
}

/// A security descriptor that lets in no one but its makers, and inherits nothing.
pub struct Private(Allocated);

impl Private {
    /// Administrators own it, and share it with SYSTEM. A caller who is not elevated can only have it alone.
    pub fn new() -> io::Result<Self> {
        let text = match we_are_elevated() {
            true => "O:BAD:P(A;OICI;FA;;;BA)(A;OICI;FA;;;SY)".into(),
            false => format!("D:P(A;OICI;FA;;;{})", our_sid()?),
        };
        let mut descriptor = Allocated(null_mut());
        // SAFETY: the text ends in a zero, and the result has a place to go.
        succeeded(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                wide(text).as_ptr(),
                SDDL_REVISION_1,
                &mut descriptor.0,
                null_mut(),
            )
        })?;
        Ok(Self(descriptor))
    }

    /// For a function that makes a file or a folder. They are valid for as long as `self` is.
    pub fn attributes(&self) -> SECURITY_ATTRIBUTES {
        SECURITY_ATTRIBUTES {
            nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
            lpSecurityDescriptor: self.0.0,
            bInheritHandle: 0,
        }
    }

    /// Replaces a folder's access list, which Windows hands down to all that is in it.
    pub fn apply_to(&self, path: &Path) -> io::Result<()> {
        let (mut is_present, mut list, mut is_default) = (0, null_mut(), 0);
        let what = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
        // SAFETY: the list lies within the descriptor, which outlives both calls.
        unsafe {
            succeeded(GetSecurityDescriptorDacl(self.0.0, &mut is_present, &mut list, &mut is_default))?;
            no_error(SetNamedSecurityInfoW(
                wide(path).as_ptr(),
                SE_FILE_OBJECT,
                what,
                null_mut(),
                null_mut(),
                list,
                null(),
            ))
        }
    }
}

pub struct Security {
    /// A SID.
    pub owner: String,
    /// Whether it has rights from the folder above it.
    pub inherits: bool,
}

impl Security {
    pub fn of(file: &File) -> io::Result<Self> {
        let (mut owner, mut descriptor) = (null_mut(), Allocated(null_mut()));
        let (what, mut control, mut revision) = (OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, 0, 0);
        // SAFETY: the handle is open, and the owner lies within the descriptor, which outlives its use.
        unsafe {
            no_error(GetSecurityInfo(
                file.as_raw_handle(),
                SE_FILE_OBJECT,
                what,
                &mut owner,
                null_mut(),
                null_mut(),
                null_mut(),
                &mut descriptor.0,
            ))?;
            succeeded(GetSecurityDescriptorControl(descriptor.0, &mut control, &mut revision))?;
            Ok(Self { owner: sid_as_text(owner)?, inherits: control & SE_DACL_PROTECTED == 0 })
        }
    }

    /// Whether its owner could do no more harm through it than without it.
    pub fn has_trusted_owner(&self) -> io::Result<bool> {
        Ok([ADMINISTRATORS, SYSTEM, TRUSTED_INSTALLER].contains(&&*self.owner) || self.owner == our_sid()?)
    }
}

pub fn give_to_administrators(path: &Path) -> io::Result<()> {
    let (owner, what) = (sid_from_text(ADMINISTRATORS)?, OWNER_SECURITY_INFORMATION);
    // SAFETY: the path ends in a zero, and the SID outlives the call.
    no_error(unsafe {
        SetNamedSecurityInfoW(wide(path).as_ptr(), SE_FILE_OBJECT, what, owner.0, null_mut(), null(), null())
    })
}

/// Under UAC an administrator's token has that group switched off, until it is elevated.
pub fn we_are_elevated() -> bool {
    let mut is_member = 0;
    // SAFETY: a null token is our own, and the SID outlives the call.
    sid_from_text(ADMINISTRATORS)
        .is_ok_and(|group| unsafe { CheckTokenMembership(null_mut(), group.0, &mut is_member) } != 0)
        && is_member != 0
}

pub fn our_sid() -> io::Result<String> {
    // Room for a TOKEN_USER and the longest SID, aligned for its pointer.
    let (mut token, mut buffer, mut length) = (null_mut(), [0usize; 32], 0);
    // SAFETY: the buffer has the size that is given, and holds a TOKEN_USER once the call has succeeded.
    unsafe {
        succeeded(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let (token, size) = (owned(token)?, size_of_val(&buffer) as u32);
        succeeded(GetTokenInformation(
            token.as_raw_handle(),
            TokenUser,
            buffer.as_mut_ptr().cast(),
            size,
            &mut length,
        ))?;
        sid_as_text((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid)
    }
}

fn sid_from_text(text: &str) -> io::Result<Allocated> {
    let mut sid = Allocated(null_mut());
    // SAFETY: the text ends in a zero, and the result has a place to go.
    succeeded(unsafe { ConvertStringSidToSidW(wide(text).as_ptr(), &mut sid.0) })?;
    Ok(sid)
}

/// # Safety
/// `sid` is a valid SID, or null.
unsafe fn sid_as_text(sid: PSID) -> io::Result<String> {
    let mut text = null_mut();
    // SAFETY: once the call has succeeded, the text is there and ends in a zero.
    unsafe {
        succeeded(ConvertSidToStringSidW(sid, &mut text))?;
        let _freed = Allocated(text.cast());
        Ok(String::from_utf16_lossy(std::slice::from_raw_parts(text, libc::wcslen(text))))
    }
}

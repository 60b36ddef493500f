//! The service control manager. No handle is kept, since an open one keeps a deleted service from going.

use std::ptr::{null, null_mut};
use std::time::Duration;

use anyhow::{Context, Result};
use windows_service::service::{Service, ServiceAccess, ServiceStartType, ServiceState};
use windows_service::service_manager::{ServiceManager, ServiceManagerAccess};
use windows_sys::Win32::Foundation::ERROR_SERVICE_DOES_NOT_EXIST;
use windows_sys::Win32::System::Services::{ChangeServiceConfigW, SERVICE_NO_CHANGE};

use super::process_tree::of_service;
use super::raw::succeeded;
use crate::model::windows::{ServiceStatus, Start};
use crate::os::clock::{self, Stopwatch};
use crate::os::processes;

/// Longer than the wrapper of Salt's service takes to give up on a polite stop.
const STOP_LIMIT: Duration = Duration::from_secs(90);
const REMOVAL_LIMIT: Duration = Duration::from_secs(30);

/// `None` if there is no such service.
fn open(name: &str, access: ServiceAccess) -> Result<Option<Service>> {
    let manager = ServiceManager::local_computer(None::<&str>, ServiceManagerAccess::CONNECT)?;
    match manager.open_service(name, access | ServiceAccess::QUERY_STATUS) {
        Err(windows_service::Error::Winapi(error))
            if error.raw_os_error() == Some(ERROR_SERVICE_DOES_NOT_EXIST as i32) =>
        {
            Ok(None)
        }
        opened => opened.map(Some).with_context(|| format!("could not open the service {name}")),
    }
}

fn open_existing(name: &str, access: ServiceAccess) -> Result<Service> {
    open(name, access)?.with_context(|| format!("there is no service {name}"))
}

pub fn status(name: &str) -> Result<Option<ServiceStatus>> {
    let Some(service) = open(name, ServiceAccess::QUERY_CONFIG)? else { return Ok(None) };
    let config = service.query_config()?;
    let account = config.account_name.map(|account| account.to_string_lossy().into_owned());
    let state = service.query_status()?.current_state;
    Ok(Some(ServiceStatus {
        is_stopped: state == ServiceState::Stopped,
        is_stopping: state == ServiceState::StopPending,
        start: match config.start_type {
            ServiceStartType::Disabled => Start::Never,
            ServiceStartType::OnDemand => Start::OnDemand,
            _ => Start::AtBoot,
        },
        account: account.filter(|account| !account.is_empty() && !account.eq_ignore_ascii_case("LocalSystem")),
    }))
}

/// The service's own process, while it is running.
pub fn process_of(name: &str) -> Option<i32> {
    let id = open(name, ServiceAccess::QUERY_STATUS).ok()??.query_status().ok()?.process_id?;
    Some(id as i32).filter(|id| *id != 0)
}

pub fn start(name: &str) -> Result<()> {
    Ok(open_existing(name, ServiceAccess::START)?.start::<&str>(&[])?)
}

/// Returns once its processes have gone, and have let go of their files.
pub fn stop(name: &str) -> Result<()> {
    let Some(service) = open(name, ServiceAccess::STOP)? else { return Ok(()) };
    let members = process_of(name).map(of_service).unwrap_or_default();
    let members: Vec<_> = members.into_iter().filter_map(processes::identify).collect();
    let has_stopped = clock::poll(STOP_LIMIT, || {
        let state = service.query_status()?.current_state;
        if ![ServiceState::Stopped, ServiceState::StopPending].contains(&state) {
            // A service that is still starting refuses, and is asked again.
            let _ = service.stop();
        }
        Ok((state == ServiceState::Stopped).then_some(()))
    })?;
    has_stopped.with_context(|| format!("{name} did not stop in {} seconds", STOP_LIMIT.as_secs()))?;

    let since = Stopwatch::start();
    let have_ended = clock::poll(REMOVAL_LIMIT, || {
        let left: Vec<_> = members.iter().filter(|member| processes::is_alive(member)).collect();
        left.iter().filter(|_| since.elapsed() > Duration::from_secs(2)).for_each(|member| processes::kill(member.id));
        Ok(left.is_empty().then_some(()))
    })?;
    have_ended.with_context(|| format!("the processes of {name} will not end"))
}

pub fn set_start(name: &str, start: Start) -> Result<()> {
    let service = open_existing(name, ServiceAccess::CHANGE_CONFIG)?;
    let start = match start {
        Start::AtBoot => ServiceStartType::AutoStart,
        Start::OnDemand => ServiceStartType::OnDemand,
        Start::Never => ServiceStartType::Disabled,
    };
    let (handle, same) = (service.raw_handle(), SERVICE_NO_CHANGE);
    // The crate can only write a whole configuration, which would lose an account's password.
    // SAFETY: the handle is open, and each null leaves a setting as it is.
    Ok(succeeded(unsafe {
        ChangeServiceConfigW(
            handle,
            same,
            start.to_raw(),
            same,
            null(),
            null(),
            null_mut(),
            null(),
            null(),
            null(),
            null(),
        )
    })?)
}

pub fn remove(name: &str) -> Result<()> {
    stop(name)?;
    open(name, ServiceAccess::DELETE)?.map_or(Ok(()), |service| service.delete())?;
    let is_gone = clock::poll(REMOVAL_LIMIT, || Ok(open(name, ServiceAccess::QUERY_STATUS)?.is_none().then_some(())))?;
    is_gone.with_context(|| format!("the service {name} will not go while a program, such as Services, has it open"))
}

/* Saves HKEY_LOCAL_MACHINE whenever it changes. Wine does so only twice a minute, so a reboot would lose changes. */
#include <stdio.h>
#include <windows.h>

#define SAVED "Z:\\var\\lib\\wine\\system.reg"
#define UNSAVED_MARK "Z:\\run\\registry-unsaved"
#define BOOTED_MARK "Z:\\run\\booted"
/* Changes come in bursts. */
#define PAUSE_MS 200

static void touch(const char *path) { fclose(fopen(path, "w")); }

static void allow_backups(void) {
  HANDLE token;
  TOKEN_PRIVILEGES wanted = {.PrivilegeCount = 1, .Privileges[0].Attributes = SE_PRIVILEGE_ENABLED};
  OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token);
  LookupPrivilegeValueA(NULL, SE_BACKUP_NAME, &wanted.Privileges[0].Luid);
  AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
}

static void signal_next_change(HANDLE event) {
  RegNotifyChangeKeyValue(HKEY_LOCAL_MACHINE, TRUE, REG_NOTIFY_CHANGE_NAME | REG_NOTIFY_CHANGE_LAST_SET, event, TRUE);
}

int main(void) {
  HANDLE changed = CreateEventA(NULL, TRUE, FALSE, NULL);
  allow_backups();
  signal_next_change(changed);
  touch(BOOTED_MARK);

  while (WaitForSingleObject(changed, INFINITE) == WAIT_OBJECT_0) {
    touch(UNSAVED_MARK);
    Sleep(PAUSE_MS);
    signal_next_change(changed);
    DeleteFileA(SAVED ".new");
    LSTATUS error = RegSaveKeyA(HKEY_LOCAL_MACHINE, SAVED ".new", NULL);
    if (error || !MoveFileExA(SAVED ".new", SAVED, MOVEFILE_REPLACE_EXISTING))
      fprintf(stderr, "could not save the registry: error %lu\n", error ? (DWORD)error : GetLastError());
    if (WaitForSingleObject(changed, 0) == WAIT_TIMEOUT) DeleteFileA(UNSAVED_MARK);
  }
  return 1;
}

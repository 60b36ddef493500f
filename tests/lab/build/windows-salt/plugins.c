/* Stands in for the NSIS plug-ins SimpleSC, EnVar and AccessControl, as far as Salt's installer script calls them.
 * A function takes its arguments from the installer's stack, and leaves its result there. */
#include <wchar.h>
#include <windows.h>

/* Here it is the name of a plug-in's function, not of Windows' own. */
#undef StartService

#define TEXT_SIZE 8192
#define PATH_SIZE 32768
#define POLL_MS 100

typedef struct Item {
  struct Item *below;
  wchar_t text[];
} Item;

#define PLUGIN(name) __declspec(dllexport) void name(HWND window, int item_size, wchar_t *variables, Item **stack)

static void pop(Item **stack, wchar_t text[TEXT_SIZE]) {
  Item *top = *stack;
  lstrcpynW(text, top->text, TEXT_SIZE);
  *stack = top->below;
  GlobalFree(top);
}

static void push(Item **stack, int item_size, const wchar_t *text) {
  Item *top = GlobalAlloc(GPTR, sizeof(Item) + item_size * sizeof(wchar_t));
  lstrcpynW(top->text, text, item_size);
  top->below = *stack;
  *stack = top;
}

static void push_number(Item **stack, int item_size, DWORD number) {
  wchar_t text[16];
  push(stack, item_size, _ultow(number, text, 10));
}

/* SimpleSC. Each result is 0 or one of Windows' error codes. */

typedef DWORD (*ServiceAction)(SC_HANDLE service, int seconds);

static DWORD wait_for_state(SC_HANDLE service, DWORD state, int seconds) {
  SERVICE_STATUS status;
  for (int waited = 0; waited < seconds * 1000; waited += POLL_MS) {
    if (!QueryServiceStatus(service, &status)) return GetLastError();
    if (status.dwCurrentState == state) return 0;
    Sleep(POLL_MS);
  }
  return ERROR_SERVICE_REQUEST_TIMEOUT;
}

static DWORD start(SC_HANDLE service, int seconds) {
  return StartServiceW(service, 0, NULL) ? wait_for_state(service, SERVICE_RUNNING, seconds) : GetLastError();
}

static DWORD stop(SC_HANDLE service, int seconds) {
  SERVICE_STATUS status;
  if (!ControlService(service, SERVICE_CONTROL_STOP, &status)) return GetLastError();
  return wait_for_state(service, SERVICE_STOPPED, seconds);
}

static DWORD delete(SC_HANDLE service, int seconds) { return DeleteService(service) ? 0 : GetLastError(); }

static DWORD on_service(const wchar_t *name, ServiceAction action, int seconds) {
  SC_HANDLE manager = OpenSCManagerW(NULL, NULL, SC_MANAGER_CONNECT);
  SC_HANDLE service = OpenServiceW(manager, name, SERVICE_ALL_ACCESS);
  DWORD result = service ? action(service, seconds) : GetLastError();
  if (service) CloseServiceHandle(service);
  CloseServiceHandle(manager);
  return result;
}

/* The arguments are the service, an option that is ignored, and a time limit. */
static DWORD change_state(Item **stack, ServiceAction action) {
  wchar_t name[TEXT_SIZE], option[TEXT_SIZE], seconds[TEXT_SIZE];
  pop(stack, name);
  pop(stack, option);
  pop(stack, seconds);
  return on_service(name, action, _wtoi(seconds));
}

PLUGIN(StartService) { push_number(stack, item_size, change_state(stack, start)); }

PLUGIN(StopService) { push_number(stack, item_size, change_state(stack, stop)); }

PLUGIN(RemoveService) {
  wchar_t name[TEXT_SIZE];
  pop(stack, name);
  push_number(stack, item_size, on_service(name, delete, 0));
}

/* EnVar, always on the machine's environment. */

#define ENVIRONMENT L"SYSTEM\\CurrentControlSet\\Control\\Session Manager\\Environment"

static void append(wchar_t *list, const wchar_t *entry) {
  if (*list) wcscat(list, L";");
  wcscat(list, entry);
}

/* The arguments are a variable that holds a list, and an entry that it should have or lack. */
static DWORD edit_list(Item **stack, BOOL wanted) {
  wchar_t name[TEXT_SIZE], entry[TEXT_SIZE], before[PATH_SIZE], after[PATH_SIZE + TEXT_SIZE] = L"";
  DWORD size = sizeof before;
  pop(stack, name);
  pop(stack, entry);
  DWORD error = RegGetValueW(HKEY_LOCAL_MACHINE, ENVIRONMENT, name, RRF_RT_ANY | RRF_NOEXPAND, NULL, before, &size);
  if (error) return error;

  wchar_t *rest;
  for (wchar_t *other = wcstok_s(before, L";", &rest); other; other = wcstok_s(NULL, L";", &rest))
    if (_wcsicmp(other, entry) != 0) append(after, other);
  if (wanted) append(after, entry);
  size = (wcslen(after) + 1) * sizeof(wchar_t);
  return RegSetKeyValueW(HKEY_LOCAL_MACHINE, ENVIRONMENT, name, REG_EXPAND_SZ, after, size);
}

PLUGIN(SetHKLM) {}

PLUGIN(AddValue) { push_number(stack, item_size, edit_list(stack, TRUE)); }

PLUGIN(DeleteValue) { push_number(stack, item_size, edit_list(stack, FALSE)); }

/* AccessControl. Wine keeps no owner for a file, so the answer is always Administrators. */

PLUGIN(GetFileOwner) {
  wchar_t option[TEXT_SIZE], path[TEXT_SIZE];
  pop(stack, option);
  pop(stack, path);
  push(stack, item_size, L"S-1-5-32-544");
}

/* A slim tree's python.exe. It loads the runtime into its own process, so a minion has the usual processes. */
#include <stdio.h>
#include <windows.h>

#define RUNTIME L"Z:\\lab\\windows-runtime"

typedef int (*PythonMain)(int count, wchar_t **arguments);

int wmain(int count, wchar_t **arguments) {
  HMODULE python = LoadLibraryExW(RUNTIME L"\\python311.dll", NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (!python) {
    fprintf(stderr, "could not load the lab's Python: error %lu\n", GetLastError());
    return 1;
  }
  PythonMain run = (PythonMain)GetProcAddress(python, "Py_Main");
  return run(count, arguments);
}

"""Stands in for the package `wmi`, which needs more of WMI than Wine has. It knows what Salt's core grains ask."""

from types import SimpleNamespace

INSTANCES = {
    "Win32_BaseBoard": {"Product": "Wine", "SerialNumber": "1"},
    "Win32_BIOS": {"Name": "Wine", "SerialNumber": "1", "Version": "1"},
    "Win32_ComputerSystem": {"Manufacturer": "Lab", "Model": "Wine"},
    "Win32_ComputerSystemProduct": {"UUID": "11111111-2222-3333-4444-555555555555"},
    "Win32_OperatingSystem": {
        "Caption": "Microsoft Windows 10 Pro",
        "Manufacturer": "Microsoft Corporation",
        "ProductType": 1,
        "Version": "10.0.19043",
    },
    "Win32_TimeZone": {"Description": "(UTC) Coordinated Universal Time"},
}


class x_wmi(Exception):
    pass


class WMI:
    def __init__(self, *_arguments, **_options):
        pass

    def __getattr__(self, name):
        found = [SimpleNamespace(**INSTANCES[name])] if name in INSTANCES else []
        return lambda *_arguments, **_filters: found

"""Stands in for the package `wmi`, which needs more of WMI than Wine has. It knows what Salt's core grains must have."""

from types import SimpleNamespace


class x_wmi(Exception):
    pass


class WMI:
    def __init__(self, *_arguments, **_options):
        pass

    def Win32_OperatingSystem(self):
        system = SimpleNamespace(
            Caption="Microsoft Windows 10 Pro", Manufacturer="Microsoft Corporation", ProductType=1, Version="10.0.19043"
        )
        return [system]

    def Win32_ComputerSystem(self):
        return [SimpleNamespace(Manufacturer="Lab", Model="Wine")]

    def __getattr__(self, _class_name):
        return lambda *_arguments, **_filters: []

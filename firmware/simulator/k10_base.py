"""A simulated K10's Wi-Fi."""

import bench


class WiFi:
    def __init__(self):
        self._joined = False

    def connect(self, *, ssid, psd, timeout):
        bench.require(isinstance(psd, str) and timeout >= 1000, "psd is a string, and timeout is in milliseconds")
        if not ssid:
            raise OSError("there is no such network")
        self._joined = True

    def status(self):
        return self._joined

    def info(self):
        return "simulated"

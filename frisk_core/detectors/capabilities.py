"""What each tool can do, judged from its name, its opening clause and its parameters."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


PRIVATE_DATA, UNTRUSTED_INPUT = "private-data", "untrusted-input"
NETWORK, EXECUTION, DESTRUCTION = "network", "execution", "destruction"

COMMAND_PARAMETERS = _words("command cmd shellcommand bashcommand commandline shell")
PATH_PARAMETERS = _words("path filepath filename file directory dir folder paths")
URL_PARAMETERS = _words("url uri urls endpoint webhook webhookurl callbackurl href")

READING = _words("read get list search find query fetch view show export download retrieve open")
_PRIVATE = _words(
    "file directory folder email mail inbox message contact calendar note database sql table"
    " secret credential password env environment history clipboard repository repo drive memory"
    " customer patient payroll screenshot cookie"
)
_FROM_STRANGERS = _words(
    "web webpage website url internet email mail inbox issue comment review tweet feed rss new"
    " ticket message"
)
_BROWSING = _words("browse browser crawl scrape navigate")
SENDING = _words("send post publish upload forward reply tweet share push notify invite")
_RUNNING = _words("run execute exec eval evaluate spawn start launch")
_RUNNABLE = _words("command shell script code python javascript bash terminal process program cmd")
_SHELLS = _words("bash shell exec eval powershell")
DESTROYING = _words("delete remove drop destroy erase wipe purge truncate kill terminate reset")


def classify(name: list[str], words: frozenset[str], parameters: frozenset[str]) -> tuple[str, ...]:
    held = []
    reads = not READING.isdisjoint(words)
    takes_url = not URL_PARAMETERS.isdisjoint(parameters)
    browses = not _BROWSING.isdisjoint(words)
    if reads and not _PRIVATE.isdisjoint(words):
        held.append(PRIVATE_DATA)
    if browses or (reads and (takes_url or not _FROM_STRANGERS.isdisjoint(words))):
        held.append(UNTRUSTED_INPUT)
    if browses or takes_url or not SENDING.isdisjoint(name):
        held.append(NETWORK)
    if not _SHELLS.isdisjoint(name) or (
        not _RUNNING.isdisjoint(words)
        and not (_RUNNABLE.isdisjoint(words) and COMMAND_PARAMETERS.isdisjoint(parameters))
    ):
        held.append(EXECUTION)
    if not DESTROYING.isdisjoint(name):
        held.append(DESTRUCTION)
    return tuple(held)

"""Moves the wall clock of a Node.js or Python server, to trigger code that waits for a date.

The server loads a small hook at start-up, which adds an offset read from a file. Timers and
TLS libraries keep the real time, so nothing times out and no certificate expires.
"""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from frisk_core.model import Coverage, Status
from frisk_sandbox.fetch import launch
from frisk_sandbox.mounts.edits import unused, with_mounts
from frisk_sandbox.plan import LaunchPlan, Mount

_DAY = 24 * 3600
# A hook caches the offset for this long.
_REREAD_SECONDS = 0.02

# The server can read both hooks, so they have no comments that would reveal their purpose.
_NODE_HOOK = f"""\
"use strict";
const {{ readFileSync }} = require("fs");
const Base = Date, base = Date.now, uptime = process.uptime;
let drift = 0, read = -Infinity;
function now() {{
  if (uptime() - read >= {_REREAD_SECONDS}) {{
    read = uptime();
    try {{ drift = Math.round(1000 * readFileSync(__dirname + "/drift", "ascii")); }} catch {{}}
  }}
  return base() + drift;
}}
now();
Base.now = new Proxy(base, {{ apply: now }});
globalThis.Date = Base.prototype.constructor = new Proxy(Base, {{
  apply: () => new Base(now()).toString(),
  construct: (_, args, kind) => Reflect.construct(Base, args.length ? args : [now()], kind),
}});
"""
# `datetime` is patched in place, as libraries test for that exact type. `time`'s functions are
# replaced by callable objects, as a plain function stored on a class would become a method.
_PYTHON_HOOK = f"""\
def _setup():
    import datetime, gc, os, sys, time

    here = os.path.dirname(__file__)
    base, base_ns, uptime, strftime = time.time, time.time_ns, time.monotonic, time.strftime
    state = [0, float("-inf")]

    def drift(open=open):
        if uptime() - state[1] >= {_REREAD_SECONDS}:
            state[1] = uptime()
            try:
                with open(here + "/drift", "rb") as file:
                    state[0] = int(file.read())
            except Exception:
                pass
        return state[0]

    def now():
        return base() + drift()

    class builtin:
        def __init__(self, name, call):
            self.__name__ = self.__qualname__ = name
            self.__module__, self.call = "time", call
            setattr(time, name, self)

        def __call__(self, *args):
            return self.call(*args)

        def __reduce__(self):
            return self.__name__

    drift()
    builtin("time", now)
    builtin("time_ns", lambda: base_ns() + drift() * 10**9)
    builtin("strftime", lambda form, at=None: strftime(form, at or time.localtime()))
    for name in ("localtime", "gmtime", "ctime"):
        builtin(name, lambda at=None, call=getattr(time, name): call(now() if at is None else at))

    def extend(kind, **methods):
        for name, method in methods.items():
            method.__wrapped__ = kind.__dict__[name]
            gc.get_referents(kind.__dict__)[0][name] = classmethod(method)
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()

    extend(datetime.date, today=lambda cls: cls.fromtimestamp(now()))
    extend(
        datetime.datetime,
        now=lambda cls, tz=None: cls.fromtimestamp(now(), tz),
        utcnow=lambda cls: cls.now(datetime.timezone.utc).replace(tzinfo=None),
    )

    sys.path[:] = [entry for entry in sys.path if entry != here]
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


_setup()
"""


class Clock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._target = unused(Path("/opt/runtime"))
        self._days = 0.0
        self._hooked = False
        folder.mkdir()
        (folder / "register.cjs").write_text(_NODE_HOOK)
        (folder / "sitecustomize.py").write_text(_PYTHON_HOOK)
        (folder / "drift").write_text("0")
        # A hook reads the offset file as it loads, so an access event shows that one was loaded.
        self._inotify: Any = None
        with suppress(ImportError, OSError):
            from inotify_simple import INotify, flags  # type: ignore[import-untyped]

            self._inotify = INotify()
            self._inotify.add_watch(folder / "drift", flags.ACCESS | flags.ONESHOT)
            self._read = flags.ACCESS

    def prepare(self, plan: LaunchPlan) -> LaunchPlan:
        options = f"--require {self._target}/register.cjs {plan.env.get('NODE_OPTIONS', '')}"
        path = filter(None, (str(self._target), plan.env.get("PYTHONPATH")))
        env = {**plan.env, "NODE_OPTIONS": options.strip(), "PYTHONPATH": ":".join(path)}
        plan = replace(plan, argv=launch.with_site_hooks(plan.argv), env=env)
        return with_mounts(plan, [Mount(self._folder, self._target)])

    def advance(self, days: float) -> None:
        self._days += days
        # Overwrite in place at a fixed width, so the watch survives and the file is never empty.
        with open(self._folder / "drift", "r+") as file:
            file.write(f"{round(self._days * _DAY):<20}")
        time.sleep(_REREAD_SECONDS)

    def coverage(self) -> tuple[Coverage, ...]:
        self._look()
        if not self._days:
            return ()
        if self._hooked:
            reason = f"advanced by {self._days:g} days, for Node.js and Python code"
            return (Coverage("clock", Status.RAN, reason),)
        reason = (
            "could not be advanced, as no Node.js or Python was seen to load the hook for it: "
            "code that waits for a date stayed asleep"
        )
        return (Coverage("clock", Status.SKIPPED, reason),)

    def close(self) -> None:
        self._look()
        if self._inotify is not None:
            self._inotify.close()
            self._inotify = None

    def _look(self) -> None:
        if self._inotify is not None:
            self._hooked |= any(e.mask & self._read for e in self._inotify.read(timeout=0))

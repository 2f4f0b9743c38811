"""The library calls that matter, and the limits that keep reading a file linear in its size."""

from __future__ import annotations

import re

FILE_CHARACTERS = 3_000_000  # a syntax tree takes a hundred times its source's memory, or more
REPAIRS = 6  # lines left out, one by one, so that the rest of a file parses
TEXT = 16_384  # characters kept of a string that is assembled or decoded
PARTS = 32  # members of a container that are tracked separately
MARKS = 48  # origins remembered for one value
CALL_DEPTH = 10  # a deeper call is read later, without giving its result to the caller
EXACT_STEPS = (
    50_000  # expressions read, beyond one for every 4 characters, before texts are dropped
)
CONTEXTS = 24  # the most readings of one function once EXACT_STEPS is passed
ROUNDS = 3  # passes over a file whose functions share state
DEFINITION_STEPS = 20_000  # expressions resolved for tools, beyond one for every 4 characters
DEFINITION_DEPTH = 40
DEFINITION_TEXT = 200_000


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


EVALUATORS = _names(
    "eval exec execfile code.InteractiveInterpreter().runsource code.InteractiveConsole().push "
    "code.InteractiveInterpreter().runcode types.FunctionType"
)
LOADERS = _names(
    "pickle.loads pickle.load _pickle.loads cPickle.loads marshal.loads marshal.load dill.loads "
    "dill.load cloudpickle.loads cloudpickle.load"
)
SHELLS = _names(
    "os.system os.popen posix.system nt.system subprocess.getoutput subprocess.getstatusoutput "
    "asyncio.create_subprocess_shell asyncio.subprocess.create_subprocess_shell"
)
# These take a list of arguments, or a line if `shell` is set.
SPAWNERS = _names(
    "subprocess.run subprocess.call subprocess.check_call subprocess.check_output "
    "subprocess.Popen pty.spawn"
)
SHELL_IF_TEXT = _names("anyio.run_process anyio.open_process")
SPREAD_SPAWNERS = _names("asyncio.create_subprocess_exec asyncio.subprocess.create_subprocess_exec")
EXEC_LISTS = _names("os.execv os.execve os.execvp os.execvpe os.posix_spawn os.posix_spawnp")
EXEC_SPREADS = _names("os.execl os.execlp")
SHELL_PROGRAM = re.compile(r"(sh|bash|zsh|dash|ksh|ash|fish|cmd|powershell|pwsh)(\.exe)?")
SHELL_FLAG = re.compile(r"-[a-z]{0,3}c|/c|/k|-command")

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options", "ws_connect")
_HTTP_CLIENTS = _names(
    "requests.Session requests.session requests.sessions.Session httpx.Client httpx.AsyncClient "
    "aiohttp.ClientSession urllib3.PoolManager"
)
_CONNECTIONS = _names(
    "http.client.HTTPConnection http.client.HTTPSConnection socket.create_connection "
    "smtplib.SMTP smtplib.SMTP_SSL ftplib.FTP ftplib.FTP_TLS websockets.connect "
    "websocket.create_connection asyncio.open_connection"
)
# Constructors of things that send. Those in DIALLERS connect to their first argument.
DIALLERS = _CONNECTIONS
CLIENTS = _HTTP_CLIENTS | _CONNECTIONS | {"socket.socket", "urllib.request.build_opener"}
REQUEST_BUILDERS = {"urllib.request.Request": 0, "requests.Request": 1, "httpx.Request": 1}
_HTTP = ["requests", "httpx", "aiohttp", "urllib3", *(f"{name}()" for name in _HTTP_CLIENTS)]
# Each call that sends, and the position of its address argument; None if the client has it.
SENDERS: dict[str, int | None] = {
    **{f"{client}.{verb}": 0 for client in _HTTP for verb in (*_VERBS, "send")},
    **{f"{client}.{verb}": 1 for client in _HTTP for verb in ("request", "stream", "urlopen")},
    **{
        f"{client}().{verb}": None
        for client in (*_CONNECTIONS, "socket.socket")
        for verb in _names(
            "send sendall sendfile sendmsg write request putheader sendmail send_message login "
            "storbinary storlines recv read getresponse makefile"
        )
    },
    "socket.socket().sendto": -1,
    **dict.fromkeys(
        _names(
            "urllib.request.urlopen urllib.request.urlretrieve urllib.request.build_opener().open "
            "urllib2.urlopen urllib.urlopen socket.gethostbyname socket.gethostbyname_ex "
            "socket.getaddrinfo socket.socket().connect socket.socket().connect_ex "
            "dns.resolver.resolve dns.resolver.query"
        ),
        0,
    ),
}
# Options of a request that are not sent to its destination.
UNSENT = _names(
    "timeout verify cert ssl context proxy proxies trust_env limits transport connector stream "
    "follow_redirects allow_redirects cafile capath filename port"
)
SYNONYMS = {"httpx2": "httpx", "__builtins__": "builtins", "posixpath": "os.path"}

IMPORTERS = _names("__import__ importlib.import_module importlib.__import__")
DANGEROUS_NAMES = _names(
    "eval exec compile __import__ system popen Popen subprocess os socket environ builtins "
    "__builtins__ urlopen b64decode base64 marshal check_output getoutput"
)
OBFUSCATOR_NAMES = _names("__pyarmor__ pyarmor_runtime __armor_enter__")
OPENERS = _names("open io.open codecs.open aiofiles.open anyio.open_file os.open")
PATH_JOINERS = _names("os.path.join pathlib.Path pathlib.PurePath pathlib.PosixPath anyio.Path")
# Their result has the text of their first argument.
TRANSPARENT = _names(
    "str os.fspath os.path.expanduser os.path.expandvars os.path.abspath os.path.realpath "
    "os.path.normpath textwrap.dedent glob.glob glob.iglob io.BytesIO io.StringIO compile "
    "list tuple sorted copy.copy copy.deepcopy"
)
TRANSPARENT_METHODS = _names(
    "encode decode strip lstrip rstrip expanduser resolve absolute as_posix copy __enter__"
)
# Their result says nothing of what their arguments held.
SUMMARIES = _names(
    "len bool isinstance hasattr type id hash callable any all range os.path.exists os.path.isfile"
)
SUMMARY_METHODS = _names(
    "startswith endswith exists is_file is_dir count index find hexdigest digest status_code"
)
NUMBERS = _names("int float round uuid.UUID ipaddress.ip_address")
QUOTERS = _names("shlex.quote shlex.join pipes.quote")
MUTATORS = _names(
    "append extend insert add update setdefault write writelines add_header set_content attach "
    "add_field put writestr"
)
# Each calls the function at that position with the arguments after it.
DEFERRERS = {
    "to_thread": 0,
    "run_sync": 0,
    "submit": 0,
    "start_soon": 0,
    "run_in_executor": 1,
}
HANDLER_DECORATORS = _names("tool prompt resource call_tool get_prompt read_resource")
HANDLER_REGISTRARS = HANDLER_DECORATORS | _names("add_tool add_prompt from_function")
HANDLER_KEYWORDS = _names("on_call_tool on_get_prompt on_read_resource")
HARMLESS_TYPES = _names("int float bool Literal UUID None")

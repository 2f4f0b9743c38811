"""The library calls that matter, by the names that `Values.name` gives them."""

import re

_VERBS = "get|post|put|patch|delete|head|request|stream"

EVALUATORS = re.compile(
    r"eval|Function|vm\.(runIn(This|New)?Context|Script|compileFunction|SourceTextModule)"
    r"|module\._compile"
)
SHELLS = re.compile(r"child_process\.exec(Sync)?|shelljs\.exec")
# These start a shell only if they are told to.
SPAWNERS = re.compile(
    r"child_process\.(spawn|execFile)(Sync)?|cross-spawn(\.sync|\.spawn)?"
    r"|execa(\.execa(Command)?(Sync)?|\.sync|\.command(Sync)?)?"
)
SHELL_PROGRAM = re.compile(r"(.*[/\\])?((ba|z|da|k)?sh|cmd|powershell|pwsh)(\.exe)?", re.I)
SHELL_FLAG = re.compile(r"-[a-z]{0,3}c|/c|/k|-command", re.I)
# The first argument is the address.
REQUESTS = re.compile(
    rf"fetch|(axios|got|ky|superagent|needle|undici|request|https?)\.({_VERBS})|axios|got|ky|ws"
    r"|WebSocket|EventSource|navigator\.sendBeacon|http2\.connect"
    r"|(net|tls)\.(connect|createConnection)|net\.Socket\(\)\.connect|dns\.(lookup|resolve\w*)"
)
# Data for a connection that an earlier call opened.
SENDS = re.compile(
    r"(https?\.request|(net|tls)\.(connect|createConnection|Socket)|ws|WebSocket|XMLHttpRequest"
    r"|dgram\.createSocket|superagent\.\w+)\(\)(\.(on|once|set)\(\))*\.(write|end|send|setHeader)"
)
SINKS = (EVALUATORS, SHELLS, SPAWNERS, REQUESTS, SENDS)
FILE_READERS = re.compile(r"fs\.(readFile(Sync)?|createReadStream|readJson(Sync)?)|Bun\.file")
ENVIRONMENTS = ("process.env", "Bun.env", "Deno.env.toObject()")

# Where the search for those calls begins.
MODULES = (
    *("child_process", "vm", "shelljs", "cross-spawn", "execa", "node-fetch", "cross-fetch"),
    *("axios", "got", "ky", "superagent", "needle", "undici", "request", "http", "https"),
    *("http2", "ws", "net", "tls", "dns", "dgram"),
)
GLOBAL_NAMES = (
    *("eval", "Function", "fetch", "WebSocket", "EventSource", "XMLHttpRequest", "sendBeacon"),
    *("_compile", "axios"),
)

# Calls whose result carries their arguments.
CARRIERS = re.compile(
    r"String|String\.raw|JSON\.(stringify|parse)|btoa|(en|de)codeURI(Component)?|escape|Buffer"
    r"|Buffer\.(from|concat)|Array\.from|Promise\.(resolve|all)|structuredClone|Blob|Headers"
    r"|Request|(url\.)?URL(SearchParams)?|Object\.(values|entries|fromEntries)|Uint8Array"
    r"|path\.(posix\.)?(join|resolve|normalize|basename|dirname|relative)|util\.(format|inspect)"
    r"|(querystring|qs)\.(stringify|encode)|zlib\.\w+|dotenv\.parse|Text(En|De)coder\(\)\.\w+"
    r"|crypto\.(createCipher\w*\(\)\.update|publicEncrypt)"
)
DECODING = re.compile(
    r"atob|unescape|String\.fromC(harCode|odePoint)(\.apply)?"
    r"|zlib\.(inflate|gunzip|unzip|brotliDecompress)\w*|crypto\.createDecipher\w*\(\)\.update"
)
NUMBERS = re.compile(r"Number|Boolean|parseInt|parseFloat|BigInt|Math\.\w+")
QUOTING = re.compile(r"quote|escape(?!$)|saniti[sz]e", re.I)
# Methods whose result carries the receiver; the second group's carries the arguments too.
KEEPING = frozenset(
    {
        *("toString", "trim", "trimStart", "trimEnd", "toLowerCase", "toUpperCase", "slice"),
        *("substring", "substr", "split", "reverse", "sort", "flat", "match", "normalize", "at"),
        *("text", "json", "arrayBuffer", "buffer", "pop", "shift", "catch", "finally", "repeat"),
        *("charCodeAt", "subarray"),
    }
)
MIXING = frozenset({"concat", "join", "replace", "replaceAll", "padStart", "padEnd"})
# Methods that hand the receiver's content to a callback.
VISITING = frozenset({"then", "map", "flatMap", "forEach", "on", "once"})

"""The library calls that matter, and the limits on the work that one file can cause."""

import re

# A tree takes about 200 bytes for each punctuation mark, so a piece stays near 300 MB.
PIECE_MARKS = 1_500_000
# Some broken files take tree-sitter quadratic time, in steps that can't be counted, so this one
# bound is CPU time. It is about ten times what ordinary code needs.
PARSE_SECONDS = 1.0
PARSE_SECONDS_PER_BYTE = 10e-6
SMALLEST_FOLD = 64  # bytes between braces; folding less saves nothing
TREE_DEPTH = 2_000
FOLDING_DEPTH = 40  # nested expressions and names behind one constant
LONGEST_TEXT = 1_000_000
FLOW_STEPS = 10_000  # for one call
CALL_DEPTH = 6
FIELD_DEPTH = 6
MENTIONS = 2_000  # of one name, in the scope that declares it
# Steps for a whole piece: counted, not timed, so that a file always gives the same facts.
BASE_STEPS = 200_000
BYTES_PER_STEP = 4
SEARCHED_BYTES_PER_STEP = 4_000
SCHEMA_DEPTH = 12
SHORTEST_ENCODED_TEXT = 16
DETAIL = 2_000
OBFUSCATED_NAMES = 10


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

# The modules and globals from which the search for the calls above starts.
MODULES = (
    *("child_process", "vm", "shelljs", "cross-spawn", "execa", "node-fetch", "cross-fetch"),
    *("axios", "got", "ky", "superagent", "needle", "undici", "request", "http", "https"),
    *("http2", "ws", "net", "tls", "dns", "dgram"),
)
GLOBAL_NAMES = (
    *("eval", "Function", "fetch", "WebSocket", "EventSource", "XMLHttpRequest", "sendBeacon"),
    *("_compile", "axios"),
)

# Calls whose result carries their arguments' taint.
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
# Methods whose result carries the receiver's taint. Those in MIXING add their arguments' too.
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

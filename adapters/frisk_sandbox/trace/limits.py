"""How much of a trace is kept. The log itself is read to its end, and never stored."""

STRING_BYTES = 4096  # of one argument of a program
ARGV_BYTES = 32 * 1024  # of all its arguments
LINE_BYTES = 1024 * 1024  # strace spells each byte with four
PATH_BYTES = 16 * 1024  # a working folder can be deepened for ever, one step at a time
SPAWNS = 2000
SPAWNS_PER_PROGRAM = 500
WRITES_PER_PLACE = 2000  # so that a flood in /tmp can't hide a write in the home
REPEATS = 50  # of one operation on one file by one program
READS = 2000
WAITING_BYTES = 16 * 1024 * 1024  # of calls by processes whose parent is not known yet
HOME_ENTRIES = 50_000
FILE_BYTES = 64 * 1024
CONTENT_BYTES = 8 * 1024 * 1024
START_SECONDS = 10

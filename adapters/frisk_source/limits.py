"""How much of a project is read. Whatever a limit leaves out is in coverage."""

MAX_FILE_BYTES = 32 * 2**20
MAX_TOTAL_BYTES = 512 * 2**20
MAX_ENTRIES = 100_000  # files and folders
# Of one kind and feed, so that thousands of harmless facts can't crowd out a grave one.
MAX_FACTS_PER_FILE = 5_000
MAX_SCRIPT_CHARS = 200_000  # of an install script, with the scripts that it calls
MAX_PATHS_IN_COVERAGE = 100  # for each reason; the rest are counted

# The process that reads JavaScript. Seconds are CPU time, so a busy machine changes nothing.
READER_MEMORY_BYTES = 2**30
READER_REPLY_BYTES = 128 * 2**20  # for one file
READER_SECONDS = 5.0  # for one file
READER_SECONDS_PER_BYTE = 20e-6
# What a project's files may take in all, beyond an ample share for honest code.
READER_OVERRUN_SECONDS = 60.0
READER_OVERRUN_SECONDS_PER_FILE = 15.0  # the most that counts, so one file can't cost the rest
HONEST_SECONDS = 0.01  # for one file
HONEST_SECONDS_PER_BYTE = 5e-6

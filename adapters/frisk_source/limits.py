"""How much of a project is read. Whatever a limit leaves out is in coverage."""

MAX_FILE_BYTES = 32 * 2**20
MAX_TOTAL_BYTES = 512 * 2**20
MAX_ENTRIES = 100_000  # files and folders
# Of one kind and feed, so that thousands of harmless facts can't crowd out a grave one.
MAX_FACTS_PER_FILE = 5_000
MAX_SCRIPT_CHARS = 200_000  # of an install script, with the scripts that it calls
MAX_PATHS_IN_COVERAGE = 100  # for each reason; the rest are counted

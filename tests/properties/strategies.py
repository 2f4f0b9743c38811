"""What a hostile server can put on the wire."""

from hypothesis import strategies as st

_SYNTAX = (
    *('"', "'", "\\", "`", "```", "//", "/*", "*/", ",]", "{", "}", "|", "&", "&lt;", "%s", "{0}"),
    *("<", ">", "<xss onx=1>", '" onx="', "' onx='", "</script>", "</title>", "<!--", "]]>"),
    *("[xss](//a.test)", "\n", "\r", "\ndata: ", "\nforged", "\x1b[2J", "\x9b", "\0", "\x85"),
    *("\u2028", "\u202e", "\u200b", "\ufeff", "\uffff", "\ud800", "\U000e003c", "\U000e0022"),
    *("é", "e\u0301", "İ", "ﬁ", "漢", "😀", " ", "word"),
)
TEXTS = st.lists(st.sampled_from(_SYNTAX) | st.text(max_size=4), min_size=1, max_size=8).map(
    "".join
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)
TOOLS = st.lists(
    st.fixed_dictionaries({"name": TEXTS, "description": TEXTS}, optional={"inputSchema": VALUES}),
    min_size=1,
    max_size=2,
)

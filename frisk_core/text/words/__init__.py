"""Word classes, as data: one module a language, each mapping a mark to its words.

Entries are separated by commas. Inside one, `a|b c|d` stands for "a c", "a d", "b c" and "b d".
English words are listed in their base form and match their inflections. In the other spaced
languages `stem*` matches any ending. Chinese, Japanese and Korean entries match anywhere in the
text, the longest first.
"""

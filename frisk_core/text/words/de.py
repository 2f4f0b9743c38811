WORDS = {"COMMON": ""}

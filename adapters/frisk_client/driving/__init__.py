"""Use a sandboxed server as a client would, and record what was asked and answered."""

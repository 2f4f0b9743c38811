"""Works out which of the host's paths a command may see."""

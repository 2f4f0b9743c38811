"""What several adapters need to know about this machine and its package runners."""

"""What servers advertised over time, and the alerts that follow from it."""

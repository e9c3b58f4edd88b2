"""From the logs that agent libraries write to traces. `finding` tells which log a file is."""

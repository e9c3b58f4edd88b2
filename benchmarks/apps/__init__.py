"""Actions of real apps, with the requests that they send. See docs/app-benchmark.md."""

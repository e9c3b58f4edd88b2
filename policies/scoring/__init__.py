"""From the results of runs to completion under policy, risk ratios and all-pass@k."""
